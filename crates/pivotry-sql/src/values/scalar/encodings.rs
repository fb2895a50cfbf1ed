//! Base 64, character sets and URLs.

use std::fmt::Write;

use arrow::datatypes::DataType::Utf8;
use datafusion::logical_expr::{Expr, lit};
use datafusion_spark::function::{string, url};
use pivotry_base::{Error, Result};

use crate::values::call::Wants::{Bytes, Text};
use crate::values::call::{Call, Function};

pub const FUNCTIONS: &[Function] = &[
    Function(&["base64"], base64),
    Function(&["unbase64"], |call| {
        let (scope, [lines]) = (call.scope, call.apart()?);
        let line = scope.call("translate", [lines, lit("\r\n"), lit("")])?;
        Call::new(scope, "unbase64", vec![line])?.takes(&[Bytes])?.by(string::unbase64())
    }),
    Function(&["encode"], |call| call.takes(&[Text, Text])?.by(string::encode())),
    Function(&["decode"], decode),
    Function(&["url_encode"], |call| call.takes(&[Text])?.by(url::url_encode())),
    Function(&["url_decode"], |call| call.takes(&[Text])?.by(url::url_decode())),
    Function(&["try_url_decode"], |call| call.takes(&[Text])?.by(url::try_url_decode())),
    Function(&["parse_url", "try_parse_url"], |call| match call.args.len() {
        3 => call.takes(&[Text; 3])?.gives_text(|row, out| {
            let query = url_part(row.text(0), row.text(1)).filter(|_| row.text(1) == "QUERY")?;
            let mut values = query
                .split('&')
                .filter_map(|pair| pair.strip_prefix(row.text(2))?.strip_prefix('='));
            out.write_str(values.next()?).ok()
        }),
        _ => call
            .takes(&[Text; 2])?
            .gives_text(|row, out| out.write_str(url_part(row.text(0), row.text(1))?).ok()),
    }),
];

/// `decode(bytes, 'UTF-8')`, or `decode(value, if_this, then_that, ..., [otherwise])`.
fn decode(call: Call) -> Result<Expr> {
    if let [value, choices @ ..] = &call.args[..]
        && choices.len() > 1
    {
        let mut parts = choices.to_vec();
        for pair in parts.chunks_exact_mut(2) {
            pair[0] = call.scope.call("<=>", [value.clone(), pair[0].clone()])?;
        }
        return call.scope.call("case", parts);
    }
    if !call.constant_text(1)?.eq_ignore_ascii_case("UTF-8") {
        return Err(Error::job("decode reads only 'UTF-8'"));
    }
    call.takes(&[Bytes, Text])?.means(|scope, [bytes, _]| scope.cast(bytes, &Utf8))
}

/// In lines, as mail has it.
fn base64(call: Call) -> Result<Expr> {
    const LINE: usize = 76;
    let (scope, line) = (call.scope, call.takes(&[Bytes])?.by(string::base64())?);
    Call::new(scope, "in_lines", vec![line])?.gives_text(|row, out| {
        let mut rest = row.text(0);
        while rest.len() > LINE {
            out.extend([&rest[..LINE], "\r\n"]);
            rest = &rest[LINE..];
        }
        out.write_str(rest).ok()
    })
}

/// A part of a URL exactly as it is written, if Java takes the URL and it has that part.
fn url_part<'a>(url: &'a str, part: &str) -> Option<&'a str> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if url.contains(|c: char| c.is_whitespace() || "\"<>\\^`{|}".contains(c))
        || !url.split('%').skip(1).all(is_escape)
    {
        return None;
    }
    let before =
        |text: &'a str, sign| text.split_once(sign).map_or((text, None), |(a, b)| (a, Some(b)));
    let (rest, fragment) = before(url, '#');
    let scheme = rest.split_once(':').filter(|(scheme, _)| !scheme.contains(['/', '?']));
    let (scheme, rest) = (scheme.map(|split| split.0), scheme.map_or(rest, |split| split.1));
    let (authority, file) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
        None => ("", rest),
    };
    let file = Some(file).filter(|_| scheme.is_none() || rest.starts_with('/'));
    let (user, place) = authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
    let host = place
        .rsplit_once(':')
        .filter(|(_, port)| !port.ends_with(']'))
        .map_or(place, |split| split.0);
    match part {
        "PROTOCOL" => scheme,
        "AUTHORITY" => Some(authority).filter(|authority| !authority.is_empty()),
        "USERINFO" => user,
        "HOST" => {
            Some(host).filter(|host| !host.is_empty() && host.is_ascii() && !host.contains('_'))
        }
        "FILE" => file,
        "PATH" => Some(before(file?, '?').0),
        "QUERY" => before(file?, '?').1,
        "REF" => fragment,
        _ => None,
    }
}
