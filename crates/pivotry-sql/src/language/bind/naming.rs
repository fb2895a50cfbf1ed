//! What Spark calls a column that has no alias: its expression, spelt in Spark's own way.

use arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Operator, lit};
use recursive::recursive;

use super::call::counts_rows;
use super::expression::symbol;
use super::scope::{Origin, Scope};
use super::window::ORDERED;
use crate::language::tree::{Bound, Call, Case, Expr, Kind, Like, Name, SortKey, Unary, Window};

/// Any parameter of a lambda.
const VARIABLE: &str = "namedlambdavariable()";
/// The functions that Spark spells in capitals.
const CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees \
    dense_rank e exp expm1 floor hypot log log10 log1p log2 percent_rank pi power radians rank regexp_like rlike \
    sec signum sin sinh sqrt tan tanh";
/// The functions that are casts, which Spark leaves out of a name.
const CASTS: &str =
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint";
/// Functions, how many arguments they need, and the defaults that Spark spells out for the others.
const DEFAULTS: [(&str, usize, &[&str]); 14] = [
    ("round bround", 1, &["0"]),
    ("substring substr", 2, &["2147483647"]),
    ("split", 2, &["-1"]),
    ("locate position regexp_extract regexp_extract_all percentile", 2, &["1"]),
    ("regexp_replace", 3, &["1"]),
    ("replace", 2, &[""]),
    ("overlay", 3, &["-1"]),
    ("lpad rpad", 2, &[" "]),
    ("unix_timestamp to_unix_timestamp from_unixtime", 1, &["yyyy-MM-dd HH:mm:ss"]),
    ("months_between", 2, &["true"]),
    ("sort_array", 1, &["true"]),
    ("str_to_map", 1, &[",", ":"]),
    ("percentile_approx approx_percentile", 2, &["10000"]),
    ("lag lead", 1, &["1", "NULL"]),
];

impl Scope<'_> {
    /// The name of an item of the select list.
    pub fn column_name(&self, expr: &Expr) -> String {
        let own = match &expr.kind {
            Kind::Path(path) if self.origin(path) != Origin::Function => path.last(),
            Kind::Field(value, name) if is_path(value) => Some(name),
            Kind::Cast { value, .. } => self.column_of(value),
            Kind::Call(call) if is_among(&call.name, CASTS) => {
                call.arguments.first().and_then(|it| self.column_of(it))
            }
            _ => None,
        };
        own.map_or_else(|| self.spelt(expr), |name| name.text.clone())
    }

    /// The name of the column that an expression is.
    fn column_of<'e>(&self, expr: &'e Expr) -> Option<&'e Name> {
        let Kind::Path(path) = &expr.kind else { return None };
        path.last().filter(|_| path.len() == 1 + usize::from(self.origin(path) == Origin::Table))
    }

    #[recursive]
    pub fn spelt(&self, expr: &Expr) -> String {
        match &expr.kind {
            Kind::Literal(value) => self.literal(value),
            Kind::Typed(data_type, text) => format!("{} '{text}'", type_name(data_type)),
            Kind::Path(path) => self.spelt_path(path),
            Kind::Star { .. } => {
                let columns = self.star(expr).ok().flatten().unwrap_or_default();
                columns.into_iter().map(|column| column.name).collect::<Vec<_>>().join(", ")
            }
            Kind::Field(value, name) => format!("{}.{}", self.spelt(value), name.text),
            Kind::Subscript(value, index) => {
                match self.expr(value).and_then(|it| self.type_of(&it)) {
                    Ok(DataType::Struct(_)) => {
                        format!("{}.{}", self.spelt(value), self.spelt(index))
                    }
                    _ => format!("{}[{}]", self.spelt(value), self.spelt(index)),
                }
            }
            Kind::Unary(operator, value) => unary(*operator, &self.spelt(value)),
            Kind::Binary(left, operator, right) => {
                binary(&self.spelt(left), *operator, &self.spelt(right))
            }
            Kind::Logic(operator, operands) => {
                let later =
                    operands[1..].iter().map(|it| format!(" {operator} {})", self.spelt(it)));
                "(".repeat(operands.len() - 1)
                    + &self.spelt(&operands[0])
                    + &later.collect::<String>()
            }
            Kind::Between(parts) => format!("between({})", self.listed(&**parts)),
            Kind::In(value, list) => format!("({} IN ({}))", self.spelt(value), self.listed(list)),
            Kind::Like(like) => self.spelt_like(like),
            Kind::Case(case) => self.spelt_case(case),
            Kind::Cast { value, to, is_try } => {
                let prefix = if *is_try { "TRY_" } else { "" };
                format!("{prefix}CAST({} AS {})", self.spelt(value), type_name(to))
            }
            Kind::Struct(items) => {
                format!("struct({})", self.listed(items.iter().map(|it| &it.expr)))
            }
            Kind::Call(call) => self.spelt_call(call),
            Kind::Lambda(parameters, body) => {
                let own = parameters.iter().map(|name| (name, Default::default()));
                let all: Vec<_> = self.parameters.iter().cloned().chain(own).collect();
                let body = Scope { parameters: &all, ..*self }.spelt(body);
                format!(
                    "lambdafunction({body}{})",
                    format!(", {VARIABLE}").repeat(parameters.len())
                )
            }
            Kind::Subquery(_) => "scalarsubquery()".to_owned(),
            Kind::InSubquery(value, _) => {
                format!("({} IN (listquery()))", self.listed(value.members()))
            }
            Kind::Exists(_) => "exists()".to_owned(),
        }
    }

    fn spelt_path(&self, path: &[Name]) -> String {
        let first = &path[0].text;
        let first = match self.origin(path) {
            Origin::Table => None,
            Origin::Column => Some(first.clone()),
            Origin::Alias => {
                return format!("lateralAliasReference({})", path[path.len() - 1].text);
            }
            Origin::Parameter => Some(VARIABLE.to_owned()),
            Origin::Function => Some(format!("{}()", first.to_lowercase())),
        };
        let later = path[1..].iter().map(|name| name.text.clone());
        first.into_iter().chain(later).collect::<Vec<_>>().join(".")
    }

    fn listed<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.spelt(expr)).collect::<Vec<_>>().join(", ")
    }

    fn literal(&self, value: &ScalarValue) -> String {
        match value {
            ScalarValue::Binary(Some(bytes)) => {
                format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
            }
            ScalarValue::IntervalMonthDayNano(Some(span)) => interval(span),
            _ => self
                .constant(lit(value.clone()), &DataType::Utf8, "")
                .ok()
                .as_ref()
                .unwrap_or(value)
                .to_string(),
        }
    }

    fn spelt_like(&self, like: &Like) -> String {
        let (value, patterns) = (self.spelt(&like.value), self.listed(&like.patterns));
        let spelt = match like.ignores_case {
            true => format!("ilike({value}, {patterns})"),
            false => format!("{value} LIKE {patterns}"),
        };
        if like.is_negated { unary(Unary::Not, &spelt) } else { spelt }
    }

    fn spelt_case(&self, case: &Case) -> String {
        let branches = case.branches.iter().map(|(when, then)| {
            let when = match &case.subject {
                Some(subject) => binary(&self.spelt(subject), Operator::Eq, &self.spelt(when)),
                None => self.spelt(when),
            };
            format!(" WHEN {when} THEN {}", self.spelt(then))
        });
        let otherwise = case.otherwise.iter().map(|value| format!(" ELSE {}", self.spelt(value)));
        format!("CASE{} END", branches.chain(otherwise).collect::<String>())
    }

    fn spelt_call(&self, call: &Call) -> String {
        let mut arguments: Vec<_> = call.arguments.iter().map(|it| self.spelt(it)).collect();
        if let Some((_, needed, defaults)) = DEFAULTS.iter().find(|it| is_among(&call.name, it.0)) {
            let missing = defaults.iter().skip(arguments.len().saturating_sub(*needed));
            arguments.extend(missing.map(|default| (*default).to_owned()));
        }
        let mut spelt = function(call, &arguments);
        if let Some(filter) = &call.filter {
            spelt += &format!(" FILTER (WHERE {})", self.spelt(filter));
        }
        if let Some(Ok(window)) = call.over.as_ref().map(|over| self.window(over)) {
            spelt += &format!(" OVER ({})", self.spelt_window(call, &arguments, window));
        }
        spelt
    }

    fn spelt_window(&self, call: &Call, arguments: &[String], window: &Window) -> String {
        let mut clauses = Vec::new();
        if !window.partition.is_empty() {
            clauses.push(format!("PARTITION BY {}", self.listed(&window.partition)));
        }
        if !window.order.is_empty() {
            let keys: Vec<_> = window.order.iter().map(|key| self.spelt_key(key)).collect();
            clauses.push(format!("ORDER BY {}", keys.join(", ")));
        }
        let so_far = "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
        let shifted = |by: &str| format!("ROWS BETWEEN {by} FOLLOWING AND {by} FOLLOWING");
        clauses.push(match (&window.frame, call.name.text.as_str()) {
            (Some(frame), _) => {
                let [start, end] = [&frame.start, &frame.end].map(|bound| self.spelt_bound(bound));
                format!("{} BETWEEN {start} AND {end}", frame.units)
            }
            (_, "lag") => shifted(&format!("-{}", arguments[1])),
            (_, "lead") => shifted(&arguments[1]),
            (_, "cume_dist" | "nth_value") => format!("RANGE {so_far}"),
            (_, name) if ORDERED.contains(&name) => format!("ROWS {so_far}"),
            _ if window.order.is_empty() => {
                "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".to_owned()
            }
            _ => format!("RANGE {so_far}"),
        });
        clauses.join(" ")
    }

    fn spelt_key(&self, key: &SortKey) -> String {
        let direction = if key.is_ascending { "ASC" } else { "DESC" };
        let nulls = if key.nulls_first { "FIRST" } else { "LAST" };
        format!("{} {direction} NULLS {nulls}", self.spelt(&key.expr))
    }

    fn spelt_bound(&self, bound: &Bound) -> String {
        let distance =
            |by: &Option<Expr>| by.as_ref().map_or("UNBOUNDED".to_owned(), |by| self.spelt(by));
        match bound {
            Bound::Preceding(by) => format!("{} PRECEDING", distance(by)),
            Bound::Current => "CURRENT ROW".to_owned(),
            Bound::Following(by) => format!("{} FOLLOWING", distance(by)),
        }
    }
}

fn is_path(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Field(value, _) => is_path(value),
        other => matches!(other, Kind::Path(_)),
    }
}

fn is_among(name: &Name, names: &str) -> bool {
    names.split(' ').any(|known| known == name.text)
}

fn unary(operator: Unary, value: &str) -> String {
    match operator {
        Unary::Plus => format!("(+ {value})"),
        Unary::Minus => format!("(- {value})"),
        Unary::Complement => format!("~{value}"),
        Unary::Not => format!("(NOT {value})"),
        Unary::IsNull => format!("({value} IS NULL)"),
        Unary::IsNotNull => format!("({value} IS NOT NULL)"),
    }
}

fn binary(left: &str, operator: Operator, right: &str) -> String {
    match operator {
        Operator::NotEq => format!("(NOT ({left} = {right}))"),
        _ => format!("({left} {} {right})", symbol(operator)),
    }
}

fn function(call: &Call, arguments: &[String]) -> String {
    let (name, all) = (call.name.text.as_str(), arguments.join(", "));
    match (name, arguments) {
        _ if counts_rows(call) => "count(1)".to_owned(),
        _ if call.is_distinct => format!("{name}(DISTINCT {all})"),
        ("window", _) => name.to_owned(),
        ("array_agg", _) => format!("collect_list({all})"),
        ("ceil" | "floor", [_, _]) => format!("{name}({all})"),
        ("like", [value, pattern]) => format!("{value} LIKE {pattern}"),
        ("<<" | ">>" | ">>>", [value, bits]) => format!("({value} {name} {bits})"),
        ("if", _) => format!("(IF({all}))"),
        ("isnull", [value]) => unary(Unary::IsNull, value),
        ("isnotnull", [value]) => unary(Unary::IsNotNull, value),
        ("log", [value]) => format!("LOG(E(), {value})"),
        ("extract", [field, value]) => format!("extract({field} FROM {value})"),
        ("trim", [characters, text]) => format!("TRIM(BOTH {characters} FROM {text})"),
        ("ltrim", [characters, text]) => format!("TRIM(LEADING {characters} FROM {text})"),
        ("rtrim", [characters, text]) => format!("TRIM(TRAILING {characters} FROM {text})"),
        (
            "first" | "last" | "first_value" | "last_value" | "any_value" | "approx_count_distinct",
            [value, _],
        ) => {
            format!("{name}({value})")
        }
        _ if is_among(&call.name, CASTS) => all,
        _ if is_among(&call.name, CAPITALS) => format!("{}({all})", name.to_uppercase()),
        _ => format!("{name}({all})"),
    }
}

fn interval(span: &IntervalMonthDayNano) -> String {
    let seconds = span.nanoseconds as f64 / 1e9;
    let amounts =
        [(f64::from(span.months), "MONTH"), (span.days.into(), "DAY"), (seconds, "SECOND")];
    let amounts = amounts.into_iter().filter(|(amount, _)| *amount != 0.0);
    amounts
        .fold("INTERVAL".to_owned(), |spelt, (amount, unit)| format!("{spelt} '{amount}' {unit}"))
}

fn type_name(data_type: &DataType) -> String {
    crate::values::type_name(data_type).to_uppercase()
}
