//! `UNION`, `INTERSECT` and `EXCEPT`.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::NullEquality;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Distinct, ExprFunctionExt, JoinType, LogicalPlan, LogicalPlanBuilder, Union,
};
use pivotry_base::Error;

use super::Binder;
use super::fault::Result;
use super::relation::{Named, Relation};
use crate::language::tree::{Set, SetOperator};
use crate::reshape::projected;
use crate::values::{common_type, no_common_type};

impl Binder<'_> {
    /// Columns pair up by position, and have the names of the first operand.
    pub(super) fn set(self, set: &Set) -> Result<Relation> {
        let operands =
            set.operands.iter().map(|body| self.body(body)).collect::<Result<Vec<_>>>()?;
        let types = self.common_types(&operands)?;
        let names: Vec<_> = operands[0].columns.iter().map(|named| named.name.clone()).collect();
        let new_columns = || names.iter().map(|name| self.new_column(name)).collect::<Vec<_>>();
        let (columns, mut plans) = (new_columns(), Vec::new());
        for rows in operands {
            let is_joined = set.operator != SetOperator::Union && !plans.is_empty();
            let own = if is_joined { &new_columns() } else { &columns };
            plans.push(self.converted(rows, &types, own)?);
        }
        let plan = match set.operator {
            SetOperator::Union => {
                LogicalPlan::Union(Union::try_new(plans.into_iter().map(Arc::new).collect())?)
            }
            SetOperator::Intersect => self.matched(plans, JoinType::LeftSemi, set.keeps_repeats)?,
            SetOperator::Except => self.matched(plans, JoinType::LeftAnti, set.keeps_repeats)?,
        };
        let plan = if set.keeps_repeats {
            plan
        } else {
            LogicalPlan::Distinct(Distinct::All(Arc::new(plan)))
        };
        Ok(Relation { plan, columns })
    }

    fn common_types(self, operands: &[Relation]) -> Result<Vec<DataType>> {
        let width = operands[0].columns.len();
        if let Some(other) = operands.iter().map(|rows| rows.columns.len()).find(|&it| it != width)
        {
            let message = format!(
                "these queries must have as many columns as each other, not {width} and {other}"
            );
            return Err(Error::schema(message).into());
        }
        let common = |(at, named): (usize, &Named)| {
            let types =
                operands.iter().map(|rows| self.over(rows).type_of(&rows.columns[at].expr()));
            let types = types.collect::<Result<Vec<_>>>()?;
            let error = || no_common_type(&types).context(format!("the column '{}'", named.name));
            Ok(common_type(&types).ok_or_else(error)?)
        };
        operands[0].columns.iter().enumerate().map(common).collect()
    }

    fn converted(self, rows: Relation, types: &[DataType], to: &[Named]) -> Result<LogicalPlan> {
        let scope = self.over(&rows);
        let exprs = rows.columns.iter().zip(types).zip(to).map(|((from, data_type), to)| {
            Ok(scope.values().cast(from.expr(), data_type)?.alias(&to.column.name))
        });
        let exprs = exprs.collect::<Result<_>>()?;
        Ok(projected(rows.plan, exprs)?)
    }

    /// The rows of the first of two plans that have an equal in the second, or that have none.
    fn matched(
        self,
        mut plans: Vec<LogicalPlan>,
        kind: JoinType,
        keeps_repeats: bool,
    ) -> Result<LogicalPlan> {
        if keeps_repeats {
            plans = plans
                .into_iter()
                .map(|plan| self.with_copy_numbers(plan))
                .collect::<Result<_>>()?;
        }
        let (right, left) = (plans.remove(1), plans.remove(0));
        let keys = (left.schema().columns(), right.schema().columns());
        let joined = LogicalPlanBuilder::new(left).join_detailed(
            right,
            kind,
            keys,
            None,
            NullEquality::NullEqualsNull,
        );
        Ok(joined?.build()?)
    }

    /// Numbers the copies of each row, so that each can match just one copy on the other side.
    fn with_copy_numbers(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let columns = plan.schema().columns().into_iter().map(Into::into).collect();
        self.windowed(plan, &mut [&mut row_number().partition_by(columns).build()?])
    }
}
