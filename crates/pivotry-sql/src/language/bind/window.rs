//! `OVER`: its partitions, order and frame, and the nodes that compute window functions.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{
    self as logical, Expr, LogicalPlan, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits,
};
use pivotry_base::Error;

use super::Binder;
use super::expression::{holds, is_window};
use super::fault::{At, Result, refuse};
use super::lifted::{Lifted, replace};
use super::scope::{Scope, unknown};
use crate::language::tree::{self, Bound, Call, Frame, Over, Window};
use crate::reshape::constant;
use crate::values;

/// The functions that mean nothing without an order.
pub(super) const ORDERED: [&str; 9] = [
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "ntile",
    "cume_dist",
    "lag",
    "lead",
    "nth_value",
];

impl Scope<'_> {
    pub fn window<'w>(&'w self, over: &'w Over) -> Result<&'w Window> {
        let name = match over {
            Over::Window(window) => return Ok(window),
            Over::Named(name) => name,
        };
        let found = self.windows.iter().find(|(known, _)| known.is(&name.text));
        let known = || self.windows.iter().map(|(known, _)| known.text.as_str()).collect();
        found
            .map(|(_, window)| window)
            .ok_or_else(|| unknown("window", name, known()))
            .at(&name.span)
    }

    pub fn over(&self, call: &Call, over: &Over) -> Result<values::Over> {
        // A window that named itself would never end.
        let (window, inside) = (self.window(over)?, Scope { windows: &[], ..*self });
        let name = call.name.text.as_str();
        if window.order.is_empty() && ORDERED.contains(&name) {
            return refuse(
                &call.name.span,
                Error::job(format!("{name} needs ORDER BY in its window")),
            );
        }
        let order_by = inside.sort_keys(&window.order)?;
        let frame = match &window.frame {
            Some(frame) => inside.frame(frame, &order_by)?,
            None => WindowFrame::new((!order_by.is_empty()).then_some(false)),
        };
        Ok(values::Over { partition_by: inside.exprs(&window.partition)?, order_by, frame })
    }

    fn frame(&self, frame: &Frame, order: &[SortExpr]) -> Result<WindowFrame> {
        // Without an order, all rows are peers.
        let is_whole = frame.units == WindowFrameUnits::Range && order.is_empty();
        let distance = |distance: &Option<tree::Expr>| match (distance, frame.units) {
            (None, _) => Ok(ScalarValue::UInt64(None)),
            (Some(range), WindowFrameUnits::Range) => self.range(range, order).at(&range.span),
            (Some(rows), _) => Ok((self.binder.count(rows, "a frame's distance")? as u64).into()),
        };
        let bound = |bound: &Bound| -> Result<_> {
            Ok(match bound {
                Bound::Preceding(by) => WindowFrameBound::Preceding(distance(by)?),
                Bound::Current => WindowFrameBound::CurrentRow,
                Bound::Following(by) => WindowFrameBound::Following(distance(by)?),
            })
        };
        if let (Bound::Following(None), _)
        | (_, Bound::Preceding(None))
        | (Bound::Following(_), Bound::Current | Bound::Preceding(_))
        | (Bound::Current, Bound::Preceding(_)) = (&frame.start, &frame.end)
        {
            return Err(Error::job("this window's frame ends before it starts").into());
        }
        let (start, end) = (bound(&frame.start)?, bound(&frame.end)?);
        Ok(if is_whole {
            WindowFrame::new(None)
        } else {
            WindowFrame::new_bounds(frame.units, start, end)
        })
    }

    /// A distance along the only key. DataFusion takes it as text, and reads it by the key's type.
    fn range(&self, distance: &tree::Expr, order: &[SortExpr]) -> Result<ScalarValue> {
        let [key] = order else {
            return Err(
                Error::job("RANGE with a distance needs exactly one key in ORDER BY").into()
            );
        };
        let spelt = match (constant(self.expr(distance)?)?, self.type_of(&key.expr)?) {
            (Some(ScalarValue::IntervalMonthDayNano(Some(span))), key) if key.is_temporal() => {
                format!(
                    "{} months {} days {} nanoseconds",
                    span.months, span.days, span.nanoseconds
                )
            }
            (Some(days), DataType::Date32) if days.data_type().is_integer() => {
                format!("{days} days")
            }
            (Some(amount), key) if key.is_numeric() && amount.data_type().is_numeric() => {
                amount.cast_to(&DataType::Utf8)?.to_string()
            }
            _ => {
                let help = "use a constant number with numbers, and an INTERVAL with times";
                return Err(Error::schema("this distance does not suit the window's order")
                    .with_help(help)
                    .into());
            }
        };
        if spelt.contains('-') {
            return Err(Error::job("a frame's distance cannot be negative").into());
        }
        Ok(spelt.into())
    }
}

impl Binder<'_> {
    /// Computes the window functions in some expressions, and leaves columns in their place.
    pub(super) fn windowed(
        self,
        mut plan: LogicalPlan,
        exprs: &mut [&mut Expr],
    ) -> Result<LogicalPlan> {
        // One that has another inside it waits for the next round.
        while exprs.iter().any(|expr| holds(expr, is_window)) {
            let mut calls = Lifted::new(self);
            for expr in exprs.iter_mut() {
                replace(expr, |node| is_innermost_window(node).then(|| calls.column(node)))?;
            }
            let mut calls = calls.into_exprs();
            while let Some(first) = calls.first().map(arrangement) {
                let alike = calls.extract_if(.., |call| arrangement(call) == first).collect();
                plan = LogicalPlan::Window(logical::Window::try_new(alike, Arc::new(plan))?);
            }
        }
        Ok(plan)
    }
}

fn is_innermost_window(node: &Expr) -> bool {
    let Expr::WindowFunction(call) = node else { return false };
    let keys = call.params.order_by.iter().map(|key| &key.expr);
    !call
        .params
        .args
        .iter()
        .chain(&call.params.partition_by)
        .chain(keys)
        .any(|it| holds(it, is_window))
}

/// The partitions and order of a call. Those that agree in them share a node.
fn arrangement(call: &Expr) -> Option<(Vec<Expr>, Vec<SortExpr>)> {
    match call {
        Expr::Alias(alias) => arrangement(&alias.expr),
        Expr::WindowFunction(call) => {
            Some((call.params.partition_by.clone(), call.params.order_by.clone()))
        }
        _ => None,
    }
}
