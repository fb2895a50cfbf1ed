//! States that one grouping exports and another imports give what a single grouping would.

use std::sync::Arc;

use arrow::array::{Float64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Schema, TimeUnit};
use pivotry_kernels::aggregate::{Call, Position};
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{
    Across, GroupBy, Grouped, Grouping, Measure, Named, Pivot, Result, Thresholds, plain_batch,
};

use super::{Case, assert_outcome, for_all, settings, table};
use crate::generate::{FUNCTIONS, Family, batches};
use crate::reference::{self, Function, signals};

fn group_by(schema: &Schema, pivot: &reference::Pivot) -> GroupBy {
    let column = |name: &String| Expr::named(schema, name).unwrap();
    let text = |text: &str| Expr::literal(Arc::new(StringArray::from(vec![text])));
    let keys =
        |names: &[String]| names.iter().map(|key| column(key).into()).collect::<Vec<Named>>();
    let measure = |reference::Measure { name, call, .. }: &reference::Measure| {
        let mut arguments: Vec<_> = call.arguments.iter().map(column).collect();
        match call.function {
            Function::Quantile(q) => {
                arguments.push(Expr::literal(Arc::new(Float64Array::from(vec![q]))));
            }
            Function::StringAgg(separator) => arguments.push(text(separator)),
            Function::TimeDecay => {
                let [half_life, now] = signals::HALF_LIFE_AND_NOW.map(text);
                let now = now.cast(&DataType::Timestamp(TimeUnit::Millisecond, None)).unwrap();
                arguments.splice(2..2, [half_life, now]);
            }
            Function::WeightedSum => arguments.push(text(&signals::weights())),
            _ => {}
        }
        let mut bound = Call::new(call.function.name(), arguments).unwrap();
        bound.distinct = call.distinct;
        bound.order_by = call.order_by.iter().map(|(key, down)| (column(key), *down)).collect();
        bound.filter = call.filter.as_ref().map(column);
        Measure::new(name, bound)
    };
    let across = match &pivot.on[..] {
        [] => Across::Nothing,
        on => Across::Values(Pivot::on(keys(on))),
    };
    GroupBy { by: keys(&pivot.by), agg: pivot.agg.iter().map(measure).collect(), across }
}

/// Deals the batches to three groupings. The last also imports what the other two export.
fn in_three_shares(
    spec: &GroupBy,
    schema: &Schema,
    batches: &[RecordBatch],
    thresholds: &Thresholds,
) -> Result<Grouped> {
    let share = |share: usize| -> Result<Grouping> {
        let grouping = Grouping::new(spec, schema, thresholds)?;
        for (piece, batch) in batches.iter().enumerate().skip(share).step_by(3) {
            grouping.deliver(grouping.absorb(batch, Position::new(piece, 0)?)?.as_slice())?;
        }
        Ok(grouping)
    };
    let last = share(1)?;
    for exporter in [share(2)?.finish()?, share(0)?.finish()?] {
        for index in 0..exporter.batches() {
            exporter.export(index)?.iter().try_for_each(|states| last.import(states))?;
        }
    }
    last.finish()
}

#[test]
fn exported_states_import_to_the_result_of_a_single_run() {
    for_all(120, |draft| {
        let function = draft.pick(&FUNCTIONS);
        let agg = vec![reference::Measure { is_formula: false, ..draft.measure(function) }];
        let by = draft.columns(0..=2);
        let mut pivot = reference::Pivot { by, agg, ..Default::default() };
        let on = draft.key(Family::Any, 4);
        let expected = if draft.rng.bool() {
            pivot.on.push(on);
            draft.table.pivot(&pivot)
        } else {
            draft.table.aggregate(&pivot.by, &pivot.agg)
        };

        let (schema, batches) = batches(&mut draft.rng, &draft.table);
        let spec = group_by(&schema, &pivot);
        for (thresholds, threads) in settings(&mut draft.rng) {
            let _case = Case(&|| format!("{schema}\n{pivot:?}\n{thresholds:?}, {threads} threads"));
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let actual = pool.install(|| {
                let grouped = in_three_shares(&spec, &schema, &batches, &thresholds)?;
                let schema = grouped.schema();
                let batches =
                    (0..grouped.batches()).map(|i| plain_batch(&grouped.batch(i)?, &schema));
                Ok(table(&schema, &batches.collect::<Result<Vec<_>>>()?))
            });
            assert_outcome(&expected, actual);
        }
    });
}
