//! Pivots of each shape: the grid decides between dense and sparse cells, and merging and routing.

use criterion::Criterion;
use pivotry_kernels::{Across, Pivot};

use crate::data::Column::*;
use crate::data::ROWS;
use crate::time;

pub fn all(criterion: &mut Criterion) {
    for (case, by, on, has_totals) in [
        ("small", CodedText(200), CodedText(12), false),
        ("wide", Narrow(365), Narrow(1000), false),
        ("tall", Scattered(ROWS / 10), CodedText(12), false),
        ("sorted", Sorted(ROWS / 50), Narrow(50), false),
        ("sparse", Narrow(ROWS / 10), Sorted(200), false),
        ("text", ShortText(ROWS / 100), ShortText(30), false),
        ("totals", Narrow(1000), Narrow(50), true),
    ] {
        time(criterion, ("pivot", case), &[("by", by), ("on", on), ("x", Floats)], |input| {
            let pivot = Pivot::on(input.columns("on"));
            let pivot = Pivot { total_column: has_totals, total_row: has_totals, ..pivot };
            input.group(Some(input.call("sum")), Across::Values(pivot))
        });
    }
}
