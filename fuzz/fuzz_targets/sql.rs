//! Any text as a query in Spark's SQL: it may be refused, but reading and planning it never panics.
//!
//! Run it with `cargo +nightly fuzz run --features sql sql`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pivotry::{ErrorKind, Run, Sql};

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/spark/tables/nested.parquet");

fuzz_target!(|query: &str| {
    if let Err(error) = Run::from_files([TABLE]).sql(Sql::new(query).as_("t")).threads(1).explain()
    {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
});
