//! Explodes, on one thread. Items pass through uncopied unless an empty list needs a row of its own.

use criterion::Criterion;
use pivotry_kernels::{Explode, Notes, Split, Thresholds};

use crate::data::Column::*;
use crate::data::ROWS;
use crate::{drain, time};

pub fn all(criterion: &mut Criterion) {
    for (case, lists) in [
        ("floats", Lists(&(1..8), &Floats)),
        ("text", Lists(&(1..8), &ShortText(1000))),
        ("text with empty lists", Lists(&(0..8), &ShortText(1000))),
        ("structs with empty lists", Lists(&(0..8), &Records)),
        ("split", Words),
    ] {
        let columns = [("id", Sorted(ROWS)), ("name", LongText(1000)), ("items", lists)];
        time(criterion, ("explode", case), &columns, |input| {
            let mut explode = Explode::new(&input.schema, "items").unwrap();
            explode.split =
                matches!(lists, Words).then(|| Split { separator: ",".into(), trim: true });
            let exploder = explode.bind(&Thresholds::default()).unwrap();
            drain(input.batches.iter().map(|batch| exploder.apply(batch, &Notes::default())))
        });
    }
}
