//! Unpivots of six columns, on one thread.

use criterion::Criterion;
use pivotry_kernels::{Notes, Thresholds, Unpivot};

use crate::data::Column::*;
use crate::data::ROWS;
use crate::{drain, time};

pub fn all(criterion: &mut Criterion) {
    for (case, values, drop_nulls) in [
        ("floats", [Floats; 2], false),
        ("drop nulls", [FloatsWithNulls; 2], true),
        ("integers with floats", [Narrow(ROWS), Floats], false),
        ("text", [ShortText(1000); 2], false),
        ("coded text", [CodedText(1000); 2], false),
    ] {
        let values =
            ["x1", "x2", "x3", "x4", "x5", "x6"].into_iter().zip(values.into_iter().cycle());
        let kept = [("keep_id", Sorted(ROWS)), ("keep_name", LongText(1000))];
        time(criterion, ("unpivot", case), &values.chain(kept).collect::<Vec<_>>(), |input| {
            let unpivot = Unpivot::new(input.columns("keep"), input.columns("x")).unwrap();
            let unpivoter = Unpivot { drop_nulls, ..unpivot }.bind(&Thresholds::default()).unwrap();
            drain(input.batches.iter().map(|batch| unpivoter.apply(batch, &Notes::default())))
        });
    }
}
