//! What can be said of URLs without a server. The program's tests have one.

use pivotry_io::{open, without_secrets};

use super::*;

fn refusal(url: &str) -> String {
    let inputs = [Input::Path(url.into())];
    open(&inputs, &ReadOptions::default(), &Context::default()).err().unwrap().to_string()
}

#[test]
fn secrets_are_hidden_in_place() {
    assert_eq!(
        without_secrets(
            "{a: 'https://me:é@h:80/k?s=1', b: s3://id:x/y@b/k?.csv, c: az://c/k?sig=1 }"
        ),
        "{a: 'https://*****@h:80/k?***', b: s3://******@b/k?.csv, c: az://c/k?***** }"
    );
    let plain = "s3://b/me@x:y/a#b?.csv c://d?e ://";
    assert_eq!(without_secrets(plain), plain);
}

#[test]
fn a_url_that_is_refused_is_named_without_its_secrets() {
    assert!(refusal("ftp://me:hush@host/a.csv?hush").starts_with("ftp://host/a.csv "));
}

#[cfg(not(feature = "object-store"))]
#[test]
fn a_build_without_object_storage_says_how_to_add_it() {
    assert!(refusal("s3://shop/a.csv").contains("feature `object-store`"));
}

#[cfg(feature = "object-store")]
#[test]
fn a_caller_may_be_inside_a_runtime() {
    use std::io::{BufRead, BufReader, Write};

    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/a.csv", server.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = server.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(b"HTTP/1.1 410 Gone\r\nContent-Length: 0\r\n\r\n").unwrap();
    });
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert!(runtime.block_on(async { refusal(&url) }).ends_with("the server answered 410 Gone"));
}
