//! Fusion's scalar functions, which our own expressions have too.

use datafusion::logical_expr::Expr;
use pivotry_base::Result;

use crate::values::call::Wants::{Text, Time};
use crate::values::call::{Call, Function};

pub const FUNCTIONS: &[Function] = &[
    Function(&["timediff"], difference),
    Function(&["tokenize"], |call| call.takes(&[Text])?.by_built_in("tokenize")),
    Function(&["weight_of"], |call| call.takes(&[Text, Text])?.by_built_in("weight_of")),
];

/// Fusion's `timediff(later, earlier, unit)`, or Spark's, which has its unit first.
fn difference(call: Call) -> Result<Expr> {
    if call.args.len() == 3 && call.kind(2).is_temporal() {
        return call.scope.call("timestampdiff", call.args);
    }
    call.takes(&[Time, Time, Text])?.by_built_in("timediff")
}
