//! Sorts that carry one column besides their keys.

use criterion::Criterion;
use pivotry_kernels::Sort;

use crate::data::Column::{self, *};
use crate::data::ROWS;
use crate::time;

pub fn all(criterion: &mut Criterion) {
    let cases: [(_, &[Column], _); _] = [
        ("integers", &[Scattered(ROWS)], None),
        ("sorted integers", &[Sorted(ROWS)], None),
        ("long text", &[LongText(ROWS)], None),
        ("two keys", &[CodedText(100), FloatsWithNulls], None),
        ("first hundred", &[Floats], Some(100)),
    ];
    for (case, keys, limit) in cases {
        let keys = ["by1", "by2"].into_iter().zip(keys.iter().copied());
        time(
            criterion,
            ("sort", case),
            &keys.chain([("x", Floats)]).collect::<Vec<_>>(),
            |input| {
                let keys = input.columns("by").into_iter().map(|key| (key.expr, false)).collect();
                Sort { keys, limit }.apply(&input.schema, &input.batches).unwrap()
            },
        );
    }
}
