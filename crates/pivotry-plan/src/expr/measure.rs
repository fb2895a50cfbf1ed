//! The items of `agg`: aggregate calls, and a formula over their results.

use arrow::datatypes::Schema;
use pivotry_base::{Error, Location, Result};
use pivotry_kernels::aggregate::{PER_VALUE, Whole};
use pivotry_kernels::expr::Expr;

use super::syntax::{Call, Kind, Syntax};
use super::{Binder, column_index, synonyms};
use crate::job::Text;

/// One item of `agg`, such as `round(sum(a) / sum(b), 2) as share`.
#[derive(Clone, Debug)]
pub struct MeasureSyntax {
    /// The alias, or else the default name: `sum_price`, `count`, a bare column's own, or the text.
    pub name: String,
    /// Whether the name was given with `as`.
    pub aliased: bool,
    /// The distinct aggregate calls, in order of appearance. There is at least one.
    pub calls: Vec<CallSyntax>,
    /// The item with each call replaced by its position.
    formula: Syntax,
    text: Text,
}

/// A call of an aggregate function, with its operands checked against the input's columns.
#[derive(Clone, Debug)]
pub struct CallSyntax {
    /// In lower case. `count(distinct x)` is `count_distinct`, and what is `bare` is `only`.
    pub function: String,
    /// None for `count(*)`. A literal argument is still a literal.
    pub args: Vec<Expr>,
    /// Whether the first argument stood in `unnest(…)`.
    pub unnests: bool,
    /// The rest of a `per_value`, whose one argument is its key.
    pub per_value: Option<PerValueSyntax>,
    /// The condition after `filter (where`.
    pub filter: Option<Expr>,
    /// The keys after `order by`, and whether each is descending.
    pub order_by: Vec<(Expr, bool)>,
    /// Whether a function other than `count` was called with `distinct`.
    pub distinct: bool,
    /// The whole, if the call stands in `share(…)` or the like.
    pub share_of: Option<Whole>,
    /// Whether the user wrote no call: the argument is a column outside the calls, or the whole item.
    pub bare: bool,
    /// The call as SQL.
    pub text: String,
    /// Where the call stands.
    pub location: Option<Location>,
}

/// What a `per_value` computes for each value of its key.
#[derive(Clone, Debug)]
pub struct PerValueSyntax {
    /// The map's values.
    pub value: MeasureSyntax,
    /// The measures after `order by`, where `None` is the key, and whether each is descending.
    pub order_by: Vec<(Option<MeasureSyntax>, bool)>,
    /// The most entries.
    pub limit: usize,
}

impl Binder {
    /// One item of `agg`.
    pub fn measure(&self, text: &Text, schema: &Schema) -> Result<MeasureSyntax> {
        self.with_item(text, schema, |item| {
            let (mut formula, mut calls) = (item.syntax, Vec::new());
            if self.has_aggregate(&formula) {
                self.extract(&mut formula, &mut calls, text, schema)?;
            } else {
                let value =
                    self.scalar(text, schema).map_err(|error| self.uncalled(error, text))?;
                calls.push(bare(value.expr, text.locate(formula.span.clone())));
                formula = Syntax { kind: Kind::Aggregated(0), operands: Vec::new(), ..formula };
            }
            let own = matches!(formula.kind, Kind::Aggregated(_))
                .then(|| default_name(&calls[0]))
                .flatten();
            let aliased = item.alias.is_some();
            let name = item
                .alias
                .map(|path| path.join("."))
                .or(own)
                .unwrap_or_else(|| text.trim().to_owned());
            Ok(MeasureSyntax { name, aliased, calls, formula, text: text.clone() })
        })
    }

    /// What a measure computes from `results`, which has a column for each of its calls, in order.
    /// `None` if the measure is just its one call.
    pub fn formula(&self, measure: &MeasureSyntax, results: &Schema) -> Result<Option<Expr>> {
        match measure.formula.kind {
            Kind::Aggregated(_) => Ok(None),
            _ => self.bind(&measure.formula, &measure.text, results).map(Some),
        }
    }

    /// Other tools take a function's name alone, and its column elsewhere.
    fn uncalled(&self, error: Error, text: &str) -> Error {
        let name = text.trim().to_lowercase();
        let call = match name.as_str() {
            "count" => Some("count(*)".to_owned()),
            _ if self.aggregate_names.contains(&name) => Some(format!("{name}(x)")),
            _ => synonyms::function(&name).map(str::to_owned),
        };
        call.map(|call| format!("for the function, write {call}"))
            .into_iter()
            .fold(error, Error::with_help)
    }

    fn has_aggregate(&self, syntax: &Syntax) -> bool {
        matches!(&syntax.kind, Kind::Call(call) if self.is_aggregate(call))
            || syntax.operands.iter().any(|operand| self.has_aggregate(operand))
    }

    /// Moves the aggregate calls, and the columns outside them, from the tree to `calls`.
    #[recursive::recursive]
    fn extract(
        &self,
        syntax: &mut Syntax,
        calls: &mut Vec<CallSyntax>,
        text: &Text,
        schema: &Schema,
    ) -> Result<()> {
        let call = match &syntax.kind {
            Kind::Call(call) if self.is_aggregate(call) => {
                self.aggregate_call(call, syntax, text, schema)?
            }
            Kind::Name(_) => {
                bare(self.bind(syntax, text, schema)?, text.locate(syntax.span.clone()))
            }
            // Its names are not columns.
            Kind::Lambda(_) => return Ok(()),
            _ => {
                return syntax
                    .operands
                    .iter_mut()
                    .try_for_each(|operand| self.extract(operand, calls, text, schema));
            }
        };
        let position =
            calls.iter().position(|known| known.text == call.text && known.bare == call.bare);
        syntax.kind = Kind::Aggregated(position.unwrap_or(calls.len()));
        syntax.operands.clear();
        calls.extend(position.is_none().then_some(call));
        Ok(())
    }

    fn aggregate_call(
        &self,
        call: &Call,
        syntax: &Syntax,
        text: &Text,
        schema: &Schema,
    ) -> Result<CallSyntax> {
        let (name, location) = (&call.name, text.locate(syntax.span.clone()));
        if let Some(whole) = Whole::KINDS.into_iter().find(|whole| whole.function() == name)
            && let [operand @ Syntax { kind: Kind::Call(inner), .. }] = &syntax.operands[..]
            && self.is_aggregate(inner)
            && !call.distinct
        {
            let inner = self.aggregate_call(inner, operand, text, schema)?;
            if inner.share_of.is_some() {
                return Err(Error::job("a share cannot be taken of a share").at(location));
            }
            let text = text[syntax.span.clone()].to_owned();
            return Ok(CallSyntax { share_of: Some(whole), text, ..inner });
        }
        let counts = name == "count";
        if call.star && (!counts || call.distinct) {
            return Err(Error::job("only count(*) takes `*`").at(location));
        }
        if let Some(Syntax { kind: Kind::Literal(_), span, .. }) = syntax.operands.first()
            && let Some(number) =
                Some(&text[span.clone()]).filter(|number| !(counts && *number == "1"))
            && column_index(schema, number).is_some()
        {
            return Err(Error::job(format!(
                "in {name}({number}), {number} is a number and not the column"
            ))
            .with_help(format!("put the column's name in double quotes: {name}(\"{number}\")"))
            .at(location));
        }
        let mut operands = Vec::from_iter(&syntax.operands);
        let filter = operands.pop_if(|_| call.filtered);
        let mut keys = operands.split_off(operands.len() - call.descending.len());
        let mut per_value = None;
        if name == PER_VALUE {
            let inner = self.per_value(call, &operands, &std::mem::take(&mut keys), text, schema);
            per_value = Some(inner.map_err(|error| error.at(location.clone()))?);
            operands.truncate(1);
        }
        let list = operands.first().and_then(|first| unnested(first));
        if list.is_some() && ["first", "last"].contains(&name.as_str()) {
            let error = Error::job(format!("{name} takes no unnest")).at(location);
            return Err(error.with_help("write first(x[1]), or last(x[-1])"));
        }
        list.into_iter().for_each(|list| operands[0] = list);
        let bind = |operand: &Syntax| self.bind(operand, text, schema);
        let mut args = operands.into_iter().map(bind).collect::<Result<Vec<_>>>()?;
        if name == "time_decay" {
            self.complete_decay(&mut args)?;
        }
        let keys = keys.into_iter().map(bind).collect::<Result<Vec<_>>>()?;
        let filter = filter.map(|filter| bind(filter)?.into_condition("filter"));
        Ok(CallSyntax {
            function: if counts && call.distinct {
                "count_distinct".to_owned()
            } else {
                name.clone()
            },
            args,
            unnests: list.is_some(),
            per_value,
            filter: filter.transpose().map_err(|error| error.at(location.clone()))?,
            order_by: keys.into_iter().zip(call.descending.iter().copied()).collect(),
            distinct: call.distinct && !counts,
            share_of: None,
            bare: false,
            text: text[syntax.span.clone()].to_owned(),
            location: Some(location),
        })
    }

    fn per_value(
        &self,
        call: &Call,
        arguments: &[&Syntax],
        keys: &[&Syntax],
        text: &Text,
        schema: &Schema,
    ) -> Result<PerValueSyntax> {
        let misuse = || {
            Error::job("per_value takes a key, an aggregate, and perhaps the most entries")
                .with_help("write per_value(region, sum(amount), 3 order by count(*) desc)")
        };
        let spelt = |syntax: &Syntax| &text[syntax.span.clone()];
        let measure = |syntax: &Syntax| {
            let (mut formula, mut calls) = (syntax.clone(), Vec::new());
            self.extract(&mut formula, &mut calls, text, schema)?;
            let name = spelt(syntax).to_owned();
            let measure =
                MeasureSyntax { name, aliased: false, calls, formula, text: text.clone() };
            Some(measure).filter(|measure| !measure.calls.is_empty()).ok_or_else(misuse)
        };
        let (key, value, limit) = match arguments {
            [key, value] if !call.distinct => (key, value, usize::MAX),
            [key, value, limit] if !call.distinct => {
                (key, value, spelt(limit).parse().map_err(|_| misuse())?)
            }
            _ => return Err(misuse()),
        };
        let order_by = keys.iter().zip(&call.descending).map(|(own, &descending)| {
            Ok(((spelt(own) != spelt(key)).then(|| measure(own)).transpose()?, descending))
        });
        Ok(PerValueSyntax {
            value: measure(value)?,
            order_by: order_by.collect::<Result<_>>()?,
            limit,
        })
    }
}

/// The list in `unnest(list)`.
fn unnested(syntax: &Syntax) -> Option<&Syntax> {
    match (&syntax.kind, &syntax.operands[..]) {
        (Kind::Call(call), [list]) if call.name == "unnest" => Some(list),
        _ => None,
    }
}

fn bare(value: Expr, location: Location) -> CallSyntax {
    CallSyntax {
        function: "only".to_owned(),
        text: format!("only({value})"),
        args: vec![value],
        unnests: false,
        per_value: None,
        filter: None,
        order_by: Vec::new(),
        distinct: false,
        share_of: None,
        bare: true,
        location: Some(location),
    }
}

/// The name of a measure that is one call, unless its first argument is more than a column.
fn default_name(call: &CallSyntax) -> Option<String> {
    if let Some(whole) = call.share_of {
        let inner = default_name(&CallSyntax { share_of: None, ..call.clone() })?;
        return Some(format!("{}_{inner}", whole.function()));
    }
    let Some(first) = call.args.first() else { return Some(call.function.clone()) };
    let column = first.path()?.pop()?;
    let distinct = if call.distinct { "distinct_" } else { "" };
    Some(if call.bare { column } else { format!("{}_{distinct}{column}", call.function) })
}
