//! Any bytes as CSV or JSON: opening may fail, but never panics, and whatever opens can be scanned.
//!
//! Run it with `cargo +nightly fuzz run text`. The first byte chooses the options.

#![no_main]

use std::sync::Arc;

use libfuzzer_sys::fuzz_target;
use pivotry_base::{Format, Notes, ReadOptions, Scan};
use pivotry_io::{Context, Input, open};

fuzz_target!(|bytes: &[u8]| {
    let Some((&choices, text)) = bytes.split_first() else { return };
    let chosen = |bit: u8| choices >> bit & 1 == 1;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    std::fs::write(&path, text).unwrap();
    let options = ReadOptions {
        from: Some(if chosen(0) { Format::Json } else { Format::Csv }),
        no_header: chosen(1),
        keep_blank_rows: chosen(2),
        rejects: chosen(3).then(|| folder.path().join("rejects")),
        thousands: chosen(4).then_some('.'),
        skip_footer: chosen(5).then_some(1),
        types: chosen(6).then(|| ("a".into(), "integer".into())).into_iter().collect(),
        ..ReadOptions::default()
    };
    let context = Context { combines_rows: chosen(7), ..Context::default() };
    let Ok(source) = open(&[Input::Path(path)], &options, &context) else { return };
    let Ok(source) = source.settled().map(|settled| settled.unwrap_or(Arc::clone(&source))) else {
        return;
    };
    let scan = Scan { schema: source.schema(), condition: None, keep_codes: false };
    for piece in source.scan(&scan, &Notes::default()).unwrap().pieces {
        for batch in piece.unwrap().batches() {
            batch.unwrap();
        }
    }
});
