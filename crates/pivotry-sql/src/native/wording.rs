//! Expressions for plans and messages, much as a query would spell them.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::Expr;

use crate::error::without_numbers;

/// An expression without tables' names and literals' types, and with operators between their operands.
pub(super) fn wording(expr: &Expr) -> String {
    // DataFusion prints a column's name as it is, so each part stands in as a column.
    let worded = expr.clone().transform_up(|part| {
        Ok(match own_wording(&part) {
            Some(text) => Transformed::yes(Expr::Column(Column::new_unqualified(text))),
            None => Transformed::no(part),
        })
    });
    worded.as_ref().map_or(expr, |worded| &worded.data).human_display().to_string()
}

/// The wording of a node whose operands are worded already, if DataFusion's will not do.
fn own_wording(part: &Expr) -> Option<String> {
    let operand = |operand: &Expr| match operand.human_display().to_string() {
        text if text.contains(' ') => format!("({text})"),
        text => text,
    };
    match part {
        Expr::Column(column) => Some(without_numbers(&column.name)),
        Expr::Literal(ScalarValue::Utf8(Some(text)), _) => Some(format!("'{text}'")),
        Expr::Literal(value, _) if value.data_type().is_integer() => Some(value.to_string()),
        Expr::ScalarFunction(call) if !call.name().contains(char::is_alphabetic) => {
            let [left, right] = call.args.as_slice() else { return None };
            Some(format!("{} {} {}", operand(left), call.name(), operand(right)))
        }
        _ => None,
    }
}
