//! Spark's meaning of types, operators, casts, functions and aggregates, with ANSI mode off.
//!
//! A [`Scope`] turns a name and its arguments into a DataFusion expression that already has its final
//! type. Each function is one line in its family's table: it says what it [wants](call::Wants) of its
//! arguments, and then computes by other functions, by one of DataFusion's, by one of our kernels, or
//! [row by row](rows).

mod aggregate;
mod call;
mod cast;
mod computed;
mod decimals;
mod operators;
mod rows;
mod scalar;
mod scope;
mod time;
mod types;

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::logical_expr::Expr;
use pivotry_base::Notes;
use pivotry_kernels::aggregate::AggregateFunction;
use pivotry_kernels::expr::{Clock, ScalarFunction, Zone};

pub(crate) use aggregate::{Aggregation, Over, depends_on_order, native_aggregate};
pub(crate) use scalar::fold;
pub(crate) use scope::{Scope, no_common_type};
pub(crate) use types::{common_type, name as type_name};

/// What the meaning of a query depends on.
pub(crate) struct Settings {
    /// In microseconds since 1970.
    pub now: i64,
    pub timezone: Zone,
    pub notes: Notes,
    pub scalar_functions: Vec<Arc<dyn ScalarFunction>>,
    pub aggregate_functions: Vec<Arc<dyn AggregateFunction>>,
}

impl Settings {
    /// The type `TIMESTAMP`.
    pub fn timestamp(&self) -> DataType {
        DataType::Timestamp(TimeUnit::Microsecond, Some(self.timezone.name()))
    }

    /// Whether a name, in lower case, is that of an aggregate or window function.
    pub fn is_aggregate(&self, name: &str) -> bool {
        self.aggregate_function(name).is_some()
            || self.scalar_function(name).is_none() && aggregate::names().any(|own| own == name)
    }

    fn clock(&self, data_type: &DataType) -> Clock {
        time::clock(data_type, &self.timezone)
    }

    fn scalar_function(&self, name: &str) -> Option<&dyn ScalarFunction> {
        self.scalar_functions
            .iter()
            .map(Arc::as_ref)
            .find(|own| own.name().eq_ignore_ascii_case(name))
    }

    fn aggregate_function(&self, name: &str) -> Option<&Arc<dyn AggregateFunction>> {
        self.aggregate_functions.iter().find(|own| own.name() == name)
    }
}

/// Whether a node of an expression reports the values that it meets, and so must meet no others.
pub(crate) fn reports(node: &Expr) -> bool {
    computed::Computed::of(node).is_some_and(|function| function.reports)
}
