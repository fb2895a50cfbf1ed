//! `aggregate(list, start, (total, item) -> total)`, which DataFusion lacks.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_null_array};
use arrow::compute::{interleave, take, take_arrays};
use arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::ValueOrLambda::{self, Lambda, Value};
use datafusion::logical_expr::{
    ColumnarValue, HigherOrderFunctionArgs, HigherOrderReturnFieldArgs, HigherOrderSignature,
    HigherOrderUDF, HigherOrderUDFImpl, LambdaParametersProgress, Volatility,
};
use pivotry_base::types::list_item;

/// The function. Its list must be a `List`, and its lambda must give the type of its start.
pub fn fold() -> Arc<HigherOrderUDF> {
    Arc::new(HigherOrderUDF::new_from_impl(Fold))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Fold;

fn nullable(field: &Field) -> FieldRef {
    Arc::new(field.clone().with_nullable(true))
}

impl HigherOrderUDFImpl for Fold {
    fn name(&self) -> &str {
        "aggregate"
    }

    fn signature(&self) -> &HigherOrderSignature {
        static THREE: LazyLock<HigherOrderSignature> =
            LazyLock::new(|| HigherOrderSignature::any(3, Volatility::Immutable));
        &THREE
    }

    fn lambda_parameters(
        &self,
        _: usize,
        fields: &[ValueOrLambda<FieldRef, Option<FieldRef>>],
    ) -> Result<LambdaParametersProgress> {
        match fields {
            [Value(list), Value(start), _] if let Some(item) = list_item(list.data_type()) => {
                Ok(LambdaParametersProgress::Complete(vec![vec![nullable(start), nullable(item)]]))
            }
            _ => misused(),
        }
    }

    fn return_field_from_args(&self, call: HigherOrderReturnFieldArgs) -> Result<FieldRef> {
        if let [_, Value(start), _] = call.arg_fields { Ok(nullable(start)) } else { misused() }
    }

    /// Each round takes the next item of every list that still has one.
    fn invoke_with_args(&self, call: HigherOrderFunctionArgs) -> Result<ColumnarValue> {
        let [Value(lists), Value(start), Lambda(step)] = call.args.as_slice() else {
            return misused();
        };
        let (lists, count) = (lists.to_array(call.number_rows)?, call.number_rows);
        let lists = lists.as_list::<i32>();
        let mut rounds = vec![new_null_array(call.return_type(), 1), start.to_array(count)?];
        // The round, and the place in it, of each row's total so far.
        let mut totals = Vec::from_iter(
            (0..count).map(|row| if lists.is_valid(row) { (1, row) } else { (0, 0) }),
        );
        let mut rows = Vec::from_iter((0..count).filter(|&row| lists.is_valid(row)));
        for position in 0.. {
            rows.retain(|&row| lists.value_length(row) > position);
            if rows.is_empty() {
                break;
            }
            let indices = |index: &dyn Fn(usize) -> usize| {
                UInt32Array::from_iter_values(rows.iter().map(|&row| index(row) as u32))
            };
            let total =
                || Ok(take(&rounds[rounds.len() - 1], &indices(&|row| totals[row].1), None)?);
            let item = || {
                Ok(take(
                    lists.values(),
                    &indices(&|row| (lists.offsets()[row] + position) as usize),
                    None,
                )?)
            };
            let spread =
                |columns: &[ArrayRef]| Ok(take_arrays(columns, &indices(&|row| row), None)?);
            let round = step.evaluate(&[&total, &item], spread)?.into_array(rows.len())?;
            rows.iter().enumerate().for_each(|(at, &row)| totals[row] = (rounds.len(), at));
            rounds.push(round);
        }
        Ok(ColumnarValue::Array(interleave(
            &Vec::from_iter(rounds.iter().map(Arc::as_ref)),
            &totals,
        )?))
    }
}

fn misused<T>() -> Result<T> {
    internal_err!("aggregate takes a list, a start and a lambda")
}
