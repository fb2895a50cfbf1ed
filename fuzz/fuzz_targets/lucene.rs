//! Any text as a query in Lucene's syntax: it may be refused, but translating and running it never panics.
//!
//! Run it with `cargo +nightly fuzz run lucene`. The first byte chooses the options.

#![no_main]

mod query;

use libfuzzer_sys::fuzz_target;
use serde_json::json;

fuzz_target!(|input: (u8, &str)| {
    let (choice, text) = (usize::from(input.0), input.1);
    query::run(&json!({"query_string": {
        "query": text,
        "default_operator": (["or", "and"][choice % 2]),
        "default_field": (["s", "message", "t", "*"][choice / 2 % 4]),
    }}));
});
