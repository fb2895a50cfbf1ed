//! Spreads, whose rows are always routed.

use criterion::Criterion;
use pivotry_kernels::{Across, Spread};

use crate::data::Column::*;
use crate::data::ROWS;
use crate::time;

pub fn all(criterion: &mut Criterion) {
    for (case, by, values, size) in [
        ("adjacent groups", Sorted(ROWS / 10), Floats, None),
        ("scattered groups", Scattered(ROWS / 10), Floats, None),
        ("long groups of text", Narrow(100), ShortText(1000), Some(8)),
    ] {
        time(criterion, ("spread", case), &[("by", by), ("x", values)], |input| {
            input.group(None, Across::Rows(Spread { size, ..Spread::of(input.columns("x")) }))
        });
    }
}
