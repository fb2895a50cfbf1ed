//! `sequence`: the integers, dates or timestamps from a start to an end.

use arrow::datatypes::DataType::{Date32, Int64, Timestamp};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
use pivotry_base::{Error, Result};

use crate::values::call::Call;
use crate::values::call::Wants::Coarse;
use crate::values::time::Span;
use crate::values::types::{MIXED, WALL_TIME, list_of};

/// The most items in one sequence.
const MOST_ITEMS: usize = 100_000_000;

/// Both ends are included. Without a step, it goes up or down by one, or by one day.
pub fn sequence(mut call: Call) -> Result<Expr> {
    call.counts(matches!(call.args.len(), 2 | 3))?;
    let (scope, step) = (call.scope, call.args.split_off(2).pop());
    let ends = Call::new(scope, call.name, call.args)?.takes(&[Coarse, Coarse])?.unified()?;
    let kind = ends.kind(0);
    let day = lit(ScalarValue::new_interval_mdn(0, 1, 0));
    let (item, step_type, unit) = match kind {
        Date32 => (WALL_TIME, MIXED, day),
        Timestamp(..) => (kind.clone(), MIXED, day),
        _ if kind.is_integer() => (Int64, Int64, lit(1)),
        _ => return Err(ends.unsuited()),
    };
    let [start, end] = ends.cast(0, &item)?.cast(1, &item)?.apart()?;
    let step = match step {
        Some(step) => step,
        None => scope.call(
            "if",
            [start.clone().lt_eq(end.clone()), unit.clone(), scope.call("negative", [unit])?],
        )?,
    };
    let call = Call::new(scope, "sequence", vec![start, end, step])?.cast(2, &step_type)?;
    let (clock, counts) = (call.clock(0), item == Int64);
    let lists = call.gives_numbers(item, move |row, items| {
        let (start, end) = (row.int(0), row.int(1));
        // Each item is reckoned from the start, so that a short month does not shorten the later ones.
        let nth = |n: i32| match counts {
            true => i64::try_from(i128::from(start) + i128::from(row.int(2)) * i128::from(n)).ok(),
            false => Span::at(row.cell(2))?.times(n)?.after(start, clock),
        };
        if start != end && nth(1).is_some_and(|next| next.cmp(&start) != end.cmp(&start)) {
            return row.check(Err(Error::data("the step does not lead from the start to the end")));
        }
        let is_within = |item: &i64| (start.min(end)..=start.max(end)).contains(item);
        if start != end && nth(MOST_ITEMS as i32).is_some_and(|item| is_within(&item)) {
            return row.check(Err(Error::data(format!("there are more than {MOST_ITEMS} items"))));
        }
        let count = if start == end { 1 } else { MOST_ITEMS };
        items.extend((0..).map_while(nth).take_while(is_within).take(count));
        Some(())
    })?;
    scope.cast(lists, &list_of(kind))
}
