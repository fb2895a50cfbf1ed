//! Parts of expressions that an earlier node of the plan must compute.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;

use super::Binder;
use super::fault::Result;

/// Expressions, each once, and the names of the columns that stand for them.
pub(super) struct Lifted<'a> {
    binder: Binder<'a>,
    parts: Vec<(Expr, String)>,
}

impl<'a> Lifted<'a> {
    pub fn new(binder: Binder<'a>) -> Self {
        Self { binder, parts: Vec::new() }
    }

    /// The column that has an expression's value.
    pub fn column(&mut self, expr: &Expr) -> Expr {
        let label = match expr {
            Expr::Column(_) => return expr.clone(),
            Expr::AggregateFunction(call) => {
                let name = call.func.name();
                name.rsplit_once("_of").map_or(name, |(written, _)| written)
            }
            Expr::WindowFunction(call) => call.fun.name(),
            _ => "value",
        };
        let at = self.parts.iter().position(|(known, _)| known == expr).unwrap_or_else(|| {
            self.parts.push((expr.clone(), self.binder.fresh(label)));
            self.parts.len() - 1
        });
        Expr::Column(Column::new_unqualified(&self.parts[at].1))
    }

    /// What the earlier node computes.
    pub fn into_exprs(self) -> Vec<Expr> {
        self.parts.into_iter().map(|(expr, name)| expr.alias(name)).collect()
    }
}

/// Replaces the largest parts of an expression for which there is a replacement.
pub(super) fn replace(
    expr: &mut Expr,
    mut replacement: impl FnMut(&Expr) -> Option<Expr>,
) -> Result<()> {
    let replaced = std::mem::take(expr).transform_down(|node| {
        Ok(match replacement(&node) {
            Some(other) => Transformed::new(other, true, TreeNodeRecursion::Jump),
            None => Transformed::no(node),
        })
    });
    *expr = replaced?.data;
    Ok(())
}
