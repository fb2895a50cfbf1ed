//! Any text as the end of a range of dates, and after a line break as its format: it may be refused, but
//! translating and running it never panics.
//!
//! Run it with `cargo +nightly fuzz run date_math`. The first byte chooses the field, the end and the zone.

#![no_main]

mod query;

use libfuzzer_sys::fuzz_target;
use serde_json::json;

fuzz_target!(|input: (u8, &str)| {
    let (choice, mut lines) = (usize::from(input.0), input.1.splitn(2, '\n'));
    let field = ["t", "d", "i", "s"][choice % 4];
    let end = ["gte", "gt", "lte", "lt"][choice / 4 % 4];
    let zone = ["UTC", "Europe/Berlin", "Pacific/Apia", "-03:30"][choice / 16 % 4];
    let range = json!({end: lines.next(), "format": lines.next(), "time_zone": zone});
    query::run(&json!({"range": {field: range}}));
});
