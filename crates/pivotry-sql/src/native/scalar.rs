//! DataFusion's expressions as ours.
//!
//! Logic, `CASE`, struct fields and comparisons with constants become our own nodes, which statistics
//! and the pruning of columns understand. Every other node is computed by DataFusion, so that its
//! meaning is written once; our evaluator calls it for the entries of a coded column, not for its rows.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Case, Expr as Logical, ExprSchemable, Operator};
use datafusion::physical_expr::create_physical_expr;
use pivotry_base::Result;
use pivotry_base::coded::{plain, value_type};
use pivotry_kernels::expr::{Expr, Kernel, Zone};

use super::wording::wording;
use crate::error::ours;
use crate::values;

/// Our evaluator recurses, so DataFusion computes all that lies deeper than this as one node.
const MOST_DEPTH: usize = 64;

/// The columns that expressions read: as DataFusion knows them, and as we compute them.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) schema: &'a DFSchema,
    pub(super) columns: &'a [Expr],
    pub(super) properties: &'a ExecutionProps,
}

/// Whether an expression needs nothing but the columns of its row.
pub(super) fn is_self_contained(expr: &Logical) -> bool {
    use Logical::{Exists, InSubquery, OuterReferenceColumn, ScalarSubquery, SetComparison};
    !any(expr, |node| {
        matches!(
            node,
            Exists(_)
                | InSubquery(_)
                | OuterReferenceColumn(..)
                | ScalarSubquery(_)
                | SetComparison(_)
        )
    })
}

fn any(expr: &Logical, test: impl Fn(&Logical) -> bool) -> bool {
    expr.exists(|node| Ok(test(node))).unwrap_or(true)
}

/// Whether a node must be computed once for each row that needs it, and for no other.
fn has_effects(node: &Logical) -> bool {
    node.is_volatile_node() || values::reports(node)
}

impl Scope<'_> {
    /// An expression that is [self-contained](is_self_contained).
    pub(super) fn lower(self, expr: &Logical) -> Result<Expr> {
        self.node(expr, 0)
    }

    pub(super) fn lower_all<'a>(
        self,
        exprs: impl IntoIterator<Item = &'a Logical>,
    ) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.lower(expr)).collect()
    }

    fn node(self, expr: &Logical, depth: usize) -> Result<Expr> {
        // Our evaluator first tries every branch on every row.
        let is_lazy = expr.short_circuits() && any(expr, has_effects);
        match expr {
            Logical::Alias(alias) => self.node(&alias.expr, depth),
            Logical::Column(column) => {
                Ok(self.columns[self.schema.index_of_column(column).map_err(ours)?].clone())
            }
            Logical::Literal(value, _) => literal(value),
            _ if is_lazy || depth > MOST_DEPTH => self.whole(expr),
            _ => match self.own_node(expr, depth + 1)? {
                Some(own) => Ok(own),
                None if expr.short_circuits()
                    || matches!(expr, Logical::HigherOrderFunction(_)) =>
                {
                    self.whole(expr)
                }
                None => self.one_node(expr, depth + 1),
            },
        }
    }

    fn own_node(self, expr: &Logical, depth: usize) -> Result<Option<Expr>> {
        let (lower, zone) = (|operand: &Logical| self.node(operand, depth), Zone::default());
        let all = |operands: Vec<&Logical>| operands.into_iter().map(lower).collect::<Result<_>>();
        let own = match expr {
            Logical::Not(operand) => lower(operand)?.negated()?,
            Logical::IsNull(operand) => lower(operand)?.is_null()?,
            Logical::IsNotNull(operand) => lower(operand)?.is_null()?.negated()?,
            Logical::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => {
                Expr::all(all(split_binary(expr, Operator::And))?)?
            }
            Logical::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => {
                let terms = split_binary(expr, Operator::Or);
                match self.as_list(&terms) {
                    Some((value, items)) => lower(value)?.is_in(all(items)?, &zone)?,
                    None => Expr::any(all(terms)?)?,
                }
            }
            Logical::BinaryExpr(BinaryExpr { left, op, right })
                if let Some(comparison) = comparison(*op)
                    && self.is_constant_for(left, right) =>
            {
                Expr::builtin(comparison, all(vec![left, right])?, &zone)?
            }
            Logical::InList(list)
                if list.list.iter().all(|item| self.is_constant_for(&list.expr, item)) =>
            {
                let is_in = lower(&list.expr)?.is_in(all(list.list.iter().collect())?, &zone)?;
                if list.negated { is_in.negated()? } else { is_in }
            }
            Logical::Case(Case { expr: None, when_then_expr, else_expr })
                if is_plain(&self.data_type(expr)?) =>
            {
                let branch = |(when, then): &(Box<_>, Box<_>)| Ok((lower(when)?, lower(then)?));
                let branches = when_then_expr.iter().map(branch).collect::<Result<_>>()?;
                let case =
                    Expr::case(branches, else_expr.as_deref().map(lower).transpose()?, &zone);
                converted(case?, &self.data_type(expr)?)?
            }
            Logical::ScalarFunction(call)
                if let ("get_field", [parent, names @ ..]) = (call.name(), &call.args[..]) =>
            {
                return names.iter().try_fold(Some(lower(parent)?), member);
            }
            _ => return Ok(None),
        };
        Ok(Some(own))
    }

    /// The value and the constants of terms that are a short `IN`, which the optimizer spells out.
    fn as_list<'e>(self, terms: &[&'e Logical]) -> Option<(&'e Logical, Vec<&'e Logical>)> {
        let sides = terms.iter().map(|term| match term {
            Logical::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
                self.is_constant_for(left, right).then_some((&**left, &**right))
            }
            _ => None,
        });
        let (values, items): (Vec<_>, Vec<_>) = sides.collect::<Option<_>>()?;
        values.iter().all(|value| *value == values[0]).then_some((values[0], items))
    }

    /// Whether `constant` is one, and compares with `value` as our kernels compare it.
    fn is_constant_for(self, value: &Logical, constant: &Logical) -> bool {
        constant.as_literal().is_some_and(|constant| {
            let data_type = constant.data_type();
            !constant.is_null()
                && is_plain(&data_type)
                && self.data_type(value).ok() == Some(data_type)
        })
    }

    /// DataFusion computes the top node, and we compute its operands.
    fn one_node(self, expr: &Logical, depth: usize) -> Result<Expr> {
        let mut operands = Operands::default();
        let top = expr.clone().map_children(|operand| match operand {
            Logical::Literal(..) => Ok(Transformed::no(operand)),
            _ => Ok(operands.stand_in(operand)),
        });
        let top = top.map_err(ours)?.data;
        self.computed(expr, &top, &operands.0, depth, has_effects(expr))
    }

    /// DataFusion computes all of it, from the columns.
    fn whole(self, expr: &Logical) -> Result<Expr> {
        let mut operands = Operands::default();
        let all = expr.clone().transform_up(|node| match node {
            Logical::Column(_) => Ok(operands.stand_in(node)),
            _ => Ok(Transformed::no(node)),
        });
        self.computed(expr, &all.map_err(ours)?.data, &operands.0, 0, any(expr, has_effects))
    }

    /// The expression `written`, which is `body` over some [`Operands`].
    fn computed(
        self,
        written: &Logical,
        body: &Logical,
        operands: &[Logical],
        depth: usize,
        has_effects: bool,
    ) -> Result<Expr> {
        let field =
            |(at, operand)| Ok(Field::new(Operands::name(at), self.data_type(operand)?, true));
        let fields = operands.iter().enumerate().map(field).collect::<Result<Vec<_>>>()?;
        let schema = Arc::new(Schema::new(fields));
        let known = DFSchema::try_from(Arc::clone(&schema)).map_err(ours)?;
        let context = PhysicalPlanningContext::default();
        let body = create_physical_expr(body, &known, self.properties, &context).map_err(ours)?;
        let data_type = value_type(&self.data_type(written)?).clone();
        let kernel = Kernel::new(data_type.clone(), move |values, rows| {
            let columns = values.iter().zip(schema.fields());
            let columns =
                columns.map(|(value, field)| plain(&value.expanded(rows)?, field.data_type()));
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            let columns = columns.collect::<Result<_>>()?;
            let batch = RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?;
            let result = body.evaluate(&batch).and_then(|result| result.into_array(rows));
            plain(&result.map_err(ours)?, &data_type)
        });
        let kernel = if has_effects { kernel.seeing_each_row() } else { kernel }.seeing_nulls();
        let operands = operands.iter().map(|operand| self.node(operand, depth));
        Expr::foreign(&wording(written), kernel, operands.collect::<Result<_>>()?)
    }

    fn data_type(self, expr: &Logical) -> Result<DataType> {
        expr.get_type(self.schema).map_err(ours)
    }
}

/// The distinct parts of an expression that reach DataFusion as columns.
#[derive(Default)]
struct Operands(Vec<Logical>);

impl Operands {
    fn name(at: usize) -> String {
        format!("#{at}")
    }

    fn stand_in(&mut self, operand: Logical) -> Transformed<Logical> {
        let is_known = |known: &Logical| matches!(known, Logical::Column(_)) && *known == operand;
        let at = self.0.iter().position(is_known).unwrap_or_else(|| {
            self.0.push(operand);
            self.0.len() - 1
        });
        Transformed::yes(Logical::Column(Column::new_unqualified(Self::name(at))))
    }
}

/// The same values in the type that DataFusion expects.
pub(super) fn converted(expr: Expr, to: &DataType) -> Result<Expr> {
    if expr.data_type() == to { Ok(expr) } else { expr.cast(to) }
}

fn literal(value: &ScalarValue) -> Result<Expr> {
    Ok(Expr::literal(value.to_array().map_err(ours)?))
}

/// The field of a struct. `get_field` also looks into maps.
fn member(parent: Option<Expr>, name: &Logical) -> Result<Option<Expr>> {
    let name = name.as_literal().and_then(|name| name.try_as_str().flatten());
    let parent = parent.filter(|parent| matches!(parent.value_type(), DataType::Struct(_)));
    parent.zip(name).map(|(parent, name)| parent.member(name)).transpose()
}

/// Whether both engines order a type's values alike.
pub(super) fn is_plain(data_type: &DataType) -> bool {
    use DataType::{Boolean, Date32, Timestamp};
    data_type.is_numeric()
        || data_type.is_string()
        || matches!(data_type, Boolean | Date32 | Timestamp(..))
}

fn comparison(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::Eq => "=",
        Operator::NotEq => "<>",
        Operator::Lt => "<",
        Operator::LtEq => "<=",
        Operator::Gt => ">",
        Operator::GtEq => ">=",
        _ => return None,
    })
}
