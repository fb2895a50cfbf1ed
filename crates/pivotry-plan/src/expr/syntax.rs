//! The part of SQL that expressions may use, as a small tree in which every node knows its place.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use pivotry_base::types::parse_type;
use pivotry_base::{Error, Result};
use pivotry_kernels::expr::OnFailure;
use sqlparser::ast::{self, BinaryOperator, Expr as Sql, FunctionArg, FunctionArgExpr};
use sqlparser::tokenizer::Span;

use super::tokens::{self, Places, too_deep};
use super::{DEEPEST, literal};
use crate::job::Text;

/// An expression and the path after its `as`.
pub(super) struct Item {
    pub syntax: Syntax,
    pub alias: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(super) struct Syntax {
    pub kind: Kind,
    pub operands: Vec<Syntax>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Names with dots between them.
    Name(Vec<String>),
    /// A field of the operand.
    Member(String),
    /// The first operand at the second, which is a position, a key or a field's name.
    Subscript,
    Literal(ArrayRef),
    /// A struct of the operands, under these names.
    Struct(Vec<String>),
    /// The operand as a function of one value, which has this name.
    Lambda(String),
    Call(Box<Call>),
    /// A built-in function that is written as syntax.
    Operator(&'static str),
    Cast(DataType, OnFailure),
    And,
    Or,
    Not,
    IsNull,
    In,
    Between,
    /// The subject if there is one, pairs of `when` and `then`, and the `else` if there is one.
    Case {
        subject: bool,
    },
    /// The result of a measure's aggregate call, by its position.
    Aggregated(usize),
}

/// A call by name. Its operands are the arguments, then the `order by` keys, then the `filter`.
#[derive(Clone, Debug, Default)]
pub(super) struct Call {
    /// In lower case.
    pub name: String,
    pub name_span: Range<usize>,
    pub star: bool,
    pub distinct: bool,
    /// Whether each `order by` key is descending.
    pub descending: Vec<bool>,
    pub filtered: bool,
}

pub(super) fn parse(text: &Text) -> Result<Item> {
    let (sql, alias, places) = tokens::parse(text)?;
    Ok(Item { syntax: Reader { places: &places, depth: 0 }.read(&sql)?, alias })
}

/// Reads the parser's tree, at some depth in it.
#[derive(Clone, Copy)]
struct Reader<'a> {
    places: &'a Places<'a>,
    depth: usize,
}

impl Reader<'_> {
    #[recursive::recursive]
    fn read(self, sql: &Sql) -> Result<Syntax> {
        if self.depth > DEEPEST {
            return Err(too_deep(self.places.text));
        }
        let syntax = self.translate(sql)?;
        let span = match sql {
            Sql::Nested(_) => self.places.bracketed(syntax.span),
            Sql::Case { case_token, end_token, .. } => {
                self.places.bytes(case_token.0.span.union(&end_token.0.span))
            }
            Sql::Cast { kind: ast::CastKind::DoubleColon, .. } => syntax.span,
            Sql::Cast { .. }
            | Sql::Extract { .. }
            | Sql::Position { .. }
            | Sql::Substring { .. }
            | Sql::Trim { .. } => self.places.call_around(syntax.span),
            _ => syntax.span,
        };
        Ok(Syntax { span, ..syntax })
    }

    fn translate(self, sql: &Sql) -> Result<Syntax> {
        let operator = |name, operands: &[&Sql]| self.node(Kind::Operator(name), operands);
        let distinct = |a: &Sql, b: &Sql| operator("is distinct from", &[a, b]);
        let truth = |value| Sql::value(ast::Value::Boolean(value));
        match sql {
            Sql::Nested(inner) => Self { depth: self.depth + 1, ..self }.read(inner),
            Sql::Identifier(name) => Ok(self.name(std::slice::from_ref(name))),
            Sql::CompoundIdentifier(names) => Ok(self.name(names)),
            Sql::CompoundFieldAccess { root, access_chain } => self.accessed(root, access_chain),
            Sql::Value(value) => self.literal(literal::value(&value.value), value),
            Sql::TypedString(ast::TypedString { data_type, value, .. }) => {
                self.cast(&Sql::Value(value.clone()), data_type, OnFailure::Error)
            }
            Sql::Interval(interval) => self.interval(interval),
            Sql::Function(function) => self.call(function),
            Sql::Dictionary(fields) => {
                let names = fields.iter().map(|field| field.key.value.clone()).collect();
                self.node(Kind::Struct(names), &Vec::from_iter(fields.iter().map(|f| &*f.value)))
            }
            Sql::Lambda(ast::LambdaFunction { params, body, .. }) => match &params[..] {
                [item] => self.node(Kind::Lambda(item.name.value.clone()), &[body]),
                _ => Err(self.unsupported(format!("`{sql}`"))),
            },
            Sql::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                self.chain(sql, op)
            }
            Sql::BinaryOp { left, op, right } => match symbol(op) {
                Some(symbol) => operator(symbol, &[left, right]),
                None => {
                    let error = self.unsupported(format!("the operator {op}"));
                    Err(match op {
                        BinaryOperator::BitwiseAnd | BinaryOperator::BitwiseOr => {
                            error.with_help("join conditions with `and` and `or`")
                        }
                        _ => error,
                    })
                }
            },
            Sql::UnaryOp { op: ast::UnaryOperator::Not, expr } => self.node(Kind::Not, &[expr]),
            Sql::UnaryOp { op: ast::UnaryOperator::Minus, expr } => operator("-", &[expr]),
            Sql::UnaryOp { op: ast::UnaryOperator::Plus, expr } => {
                Self { depth: self.depth + 1, ..self }.read(expr)
            }
            Sql::IsNull(value) => self.node(Kind::IsNull, &[value]),
            Sql::IsNotNull(value) => negated(true, self.node(Kind::IsNull, &[value])),
            Sql::IsDistinctFrom(left, right) => distinct(left, right),
            Sql::IsNotDistinctFrom(left, right) => negated(true, distinct(left, right)),
            Sql::IsTrue(value) => negated(true, distinct(value, &truth(true))),
            Sql::IsFalse(value) => negated(true, distinct(value, &truth(false))),
            Sql::IsNotTrue(value) => distinct(value, &truth(true)),
            Sql::IsNotFalse(value) => distinct(value, &truth(false)),
            Sql::InList { expr, list, negated: not } => negated(
                *not,
                self.node(Kind::In, &Vec::from_iter([&**expr].into_iter().chain(list))),
            ),
            Sql::Between { expr, negated: not, low, high } => {
                negated(*not, self.node(Kind::Between, &[expr, low, high]))
            }
            Sql::Like { negated: not, any: false, expr, pattern, escape_char: None } => {
                negated(*not, operator("like", &[expr, pattern]))
            }
            Sql::ILike { negated: not, any: false, expr, pattern, escape_char: None } => {
                negated(*not, operator("ilike", &[expr, pattern]))
            }
            Sql::Cast { kind, expr, data_type, format: None } => {
                let lenient = matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast);
                self.cast(expr, data_type, if lenient { OnFailure::Null } else { OnFailure::Error })
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                let branches =
                    conditions.iter().flat_map(|branch| [&branch.condition, &branch.result]);
                let operands =
                    operand.as_deref().into_iter().chain(branches).chain(else_result.as_deref());
                self.node(Kind::Case { subject: operand.is_some() }, &Vec::from_iter(operands))
            }
            Sql::AtTimeZone { timestamp, time_zone } => {
                operator("timezone", &[time_zone, timestamp])
            }
            Sql::Extract { field, expr, .. } => {
                let part = field.to_string().trim_matches('\'').to_lowercase();
                operator("date_part", &[&Sql::value(ast::Value::SingleQuotedString(part)), expr])
            }
            Sql::Position { expr, r#in } => operator("strpos", &[r#in, expr]),
            Sql::Substring { expr, substring_from, substring_for, .. } => {
                let first = Sql::value(ast::Value::Number("1".to_owned(), false));
                let operands = [&**expr, substring_from.as_deref().unwrap_or(&first)].into_iter();
                operator("substring", &Vec::from_iter(operands.chain(substring_for.as_deref())))
            }
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                let characters =
                    trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                operator(name, &Vec::from_iter([&**expr].into_iter().chain(characters)))
            }
            _ => Err(self.unsupported(format!("`{sql}`"))),
        }
    }

    /// A node that spans its operands.
    fn node(self, kind: Kind, operands: &[&Sql]) -> Result<Syntax> {
        let deeper = Self { depth: self.depth + 1, ..self };
        let operands = operands.iter().map(|sql| deeper.read(sql)).collect::<Result<Vec<_>>>()?;
        Ok(over(kind, operands))
    }

    fn name(self, parts: &[ast::Ident]) -> Syntax {
        let span = self.places.bytes(Span::union_iter(parts.iter().map(|part| part.span)));
        let kind = Kind::Name(parts.iter().map(|part| part.value.clone()).collect());
        Syntax { kind, operands: Vec::new(), span }
    }

    fn literal(self, value: Result<ArrayRef>, token: &ast::ValueWithSpan) -> Result<Syntax> {
        let span = self.places.bytes(token.span);
        let value = value.map_err(|error| error.at(self.places.text.locate(span.clone())))?;
        Ok(Syntax { kind: Kind::Literal(value), operands: Vec::new(), span })
    }

    fn interval(self, interval: &ast::Interval) -> Result<Syntax> {
        let (Sql::Value(token), None) = (&*interval.value, &interval.last_field) else {
            return Err(self.unsupported(format!("`{interval}`")));
        };
        let amount = token.value.clone().into_string().unwrap_or_else(|| token.value.to_string());
        let unit = interval.leading_field.iter().map(|unit| format!(" {unit}")).collect::<String>();
        self.literal(literal::interval(&(amount + &unit)), token)
    }

    fn cast(self, value: &Sql, to: &ast::DataType, on_failure: OnFailure) -> Result<Syntax> {
        let (name, text) = (to.to_string().to_ascii_lowercase(), self.places.text);
        let span =
            text.to_ascii_lowercase().rfind(&name).map_or(0..text.len(), |at| at..at + name.len());
        let to = parse_type(&name).map_err(|error| error.at(text.locate(span)))?;
        self.node(Kind::Cast(to, on_failure), &[value])
    }

    /// A run of `and` or of `or`, as one node, so that its length is no depth.
    fn chain(self, mut sql: &Sql, operator: &BinaryOperator) -> Result<Syntax> {
        let mut terms = Vec::new();
        while let Sql::BinaryOp { left, op, right } = sql
            && op == operator
        {
            terms.push(&**right);
            sql = left;
        }
        terms.push(sql);
        terms.reverse();
        self.node(if operator == &BinaryOperator::And { Kind::And } else { Kind::Or }, &terms)
    }

    fn accessed(self, root: &Sql, chain: &[ast::AccessExpr]) -> Result<Syntax> {
        let deeper = Self { depth: self.depth + chain.len(), ..self };
        chain.iter().try_fold(deeper.read(root)?, |mut parent, access| match access {
            ast::AccessExpr::Dot(Sql::Identifier(name)) => {
                let span = parent.span.start..self.places.bytes(name.span).end;
                if let Kind::Name(parts) = &mut parent.kind {
                    parts.push(name.value.clone());
                    return Ok(Syntax { span, ..parent });
                }
                Ok(Syntax { kind: Kind::Member(name.value.clone()), operands: vec![parent], span })
            }
            ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => {
                Ok(over(Kind::Subscript, vec![parent, deeper.read(index)?]))
            }
            other => Err(self.unsupported(format!("`{other}`"))),
        })
    }

    fn call(self, function: &ast::Function) -> Result<Syntax> {
        let unsupported = || self.unsupported(format!("`{function}`"));
        let ([name], ast::FunctionArguments::List(list)) = (&function.name.0[..], &function.args)
        else {
            return Err(unsupported());
        };
        if function.over.is_some() {
            return Err(unsupported().with_help(
                "for a part of a total, write share(sum(x)), or row_share or column_share; `sql` has windows",
            ));
        }
        let modified = function.null_treatment.is_some();
        let plain = !modified && function.parameters == ast::FunctionArguments::None;
        let name = name
            .as_ident()
            .filter(|_| plain && function.within_group.is_empty())
            .ok_or_else(unsupported)?;
        let mut call = Call {
            name: name.value.to_lowercase(),
            name_span: self.places.bytes(name.span),
            distinct: list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            filtered: function.filter.is_some(),
            ..Call::default()
        };
        let mut operands = Vec::new();
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => operands.push(argument),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if list.args.len() == 1 => {
                    call.star = true
                }
                _ => return Err(unsupported()),
            }
        }
        for clause in &list.clauses {
            let ast::FunctionArgumentClause::OrderBy(keys) = clause else {
                return Err(unsupported());
            };
            for key in keys {
                if key.options.nulls_first == Some(true)
                    || matches!(key.options.sort, Some(ast::OrderBySort::Using(_)))
                {
                    return Err(unsupported());
                }
                operands.push(&key.expr);
                call.descending.push(key.options.sort == Some(ast::OrderBySort::Desc));
            }
        }
        operands.extend(function.filter.as_deref());
        let span = self.places.call(&call.name_span);
        Ok(Syntax { span, ..self.node(Kind::Call(Box::new(call)), &operands)? })
    }

    fn unsupported(self, what: String) -> Error {
        let text = self.places.text;
        Error::job(format!("{what} cannot be used in an expression")).at(text.locate(0..text.len()))
    }
}

/// A node that spans those of its operands that stand in the text.
fn over(kind: Kind, operands: Vec<Syntax>) -> Syntax {
    let spans = operands.iter().map(|operand| operand.span.clone()).filter(|span| !span.is_empty());
    let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    Syntax { kind, operands, span }
}

fn negated(negate: bool, syntax: Result<Syntax>) -> Result<Syntax> {
    syntax.map(|syntax| if negate { over(Kind::Not, vec![syntax]) } else { syntax })
}

fn symbol(operator: &BinaryOperator) -> Option<&'static str> {
    Some(match operator {
        BinaryOperator::Plus => "+",
        BinaryOperator::Minus => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::DuckIntegerDivide => "//",
        BinaryOperator::Modulo => "%",
        BinaryOperator::StringConcat => "||",
        BinaryOperator::Eq => "=",
        BinaryOperator::NotEq => "<>",
        BinaryOperator::Lt => "<",
        BinaryOperator::LtEq => "<=",
        BinaryOperator::Gt => ">",
        BinaryOperator::GtEq => ">=",
        _ => return None,
    })
}
