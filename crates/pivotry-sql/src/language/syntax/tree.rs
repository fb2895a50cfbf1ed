//! What a query says, before any name in it is looked up.

use std::ops::Range;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{JoinType, Operator, WindowFrameUnits};
use pivotry_base::names::same_letters;

/// Some bytes of the query's text.
pub(crate) type Span = Range<usize>;

/// A name as it was typed, without its backticks.
#[derive(Clone)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

pub(crate) struct Query {
    pub with: Vec<WithTable>,
    pub body: Body,
    pub order: Vec<SortKey>,
    /// The keys of `DISTRIBUTE BY`, which change nothing where the result is one partition.
    pub distribution: Vec<Expr>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub span: Span,
}

pub(crate) struct WithTable {
    pub alias: Alias,
    pub query: Query,
}

pub(crate) enum Body {
    Select(Box<Select>),
    /// `VALUES`, `TABLE` or a query in brackets.
    Source(Box<Source>),
    Set(Box<Set>),
}

/// Two or more queries, with the same operator between them.
pub(crate) struct Set {
    pub operator: SetOperator,
    pub keeps_repeats: bool,
    pub operands: Vec<Body>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SetOperator {
    Union,
    Except,
    Intersect,
}

#[derive(Default)]
pub(crate) struct Select {
    pub is_distinct: bool,
    pub items: Vec<Item>,
    pub from: Option<Source>,
    pub filter: Option<Expr>,
    pub grouping: Option<GroupBy>,
    pub having: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
    pub qualify: Option<Expr>,
}

/// An expression and its aliases, of which only a generator can have several.
pub(crate) struct Item {
    pub expr: Expr,
    pub aliases: Vec<Name>,
}

pub(crate) enum GroupBy {
    All,
    Keys(Grouping),
}

/// Stands for one or more sets of keys.
pub(crate) enum Grouping {
    Key(Expr),
    /// Each way to take one set from every part.
    Product(Vec<Grouping>),
    Sets(Vec<Grouping>),
    Rollup(Vec<Grouping>),
    Cube(Vec<Grouping>),
}

pub(crate) struct SortKey {
    pub expr: Expr,
    pub is_ascending: bool,
    pub nulls_first: bool,
}

/// Rows, as `FROM` gives them.
pub(crate) enum Source {
    Table(Name),
    Query(Box<Query>),
    Values(Vec<Expr>),
    Function(Call),
    Aliased(Box<Source>, Alias),
    Join(Box<Join>),
    Pivot(Box<Source>, Pivot),
    Unpivot(Box<Source>, Unpivot),
    View(Box<Source>, LateralView),
    Sample(Box<Source>, Sample),
}

/// The name of a table, and perhaps those of all its columns.
pub(crate) struct Alias {
    pub table: Name,
    pub columns: Vec<Name>,
}

pub(crate) struct Join {
    pub left: Source,
    pub right: Source,
    pub kind: JoinType,
    /// Whether the right side may name columns of the left.
    pub is_lateral: bool,
    pub condition: Condition,
}

pub(crate) enum Condition {
    Always,
    On(Expr),
    Using(Vec<Name>),
    Natural,
}

pub(crate) struct Pivot {
    pub measures: Vec<Item>,
    pub on: Vec<Expr>,
    pub values: Vec<Item>,
}

pub(crate) struct Unpivot {
    pub keeps_nulls: bool,
    pub values: Vec<Name>,
    pub label: Name,
    /// Each is a column, or a struct of one column for each of the `values`.
    pub sets: Vec<Item>,
}

pub(crate) struct LateralView {
    pub is_outer: bool,
    pub generator: Call,
    pub table: Option<Name>,
    pub columns: Vec<Name>,
}

pub(crate) enum Sample {
    Rows(Expr),
    Percent(Expr),
}

pub(crate) struct Expr {
    pub kind: Kind,
    pub span: Span,
}

pub(crate) enum Kind {
    Literal(ScalarValue),
    /// Text after the name of its type, as in `DATE '2024-03-01'`.
    Typed(DataType, String),
    /// Names with dots between them: perhaps a table, then a column, then fields.
    Path(Vec<Name>),
    Star {
        of: Vec<Name>,
        except: Vec<Expr>,
    },
    Field(Box<Expr>, Name),
    Subscript(Box<Expr>, Box<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Box<Expr>, Operator, Box<Expr>),
    /// A run of `AND` or of `OR`, kept flat since programs write long ones.
    Logic(Operator, Vec<Expr>),
    Between(Box<[Expr; 3]>),
    In(Box<Expr>, Vec<Expr>),
    Like(Box<Like>),
    Case(Box<Case>),
    Cast {
        value: Box<Expr>,
        to: DataType,
        is_try: bool,
    },
    Struct(Vec<Item>),
    Call(Box<Call>),
    Lambda(Vec<Name>, Box<Expr>),
    Subquery(Box<Query>),
    InSubquery(Box<Expr>, Box<Query>),
    Exists(Box<Query>),
}

#[derive(Clone, Copy)]
pub(crate) enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
    IsNull,
    IsNotNull,
}

pub(crate) struct Like {
    pub value: Expr,
    pub patterns: Vec<Expr>,
    /// What joins the matches of several patterns.
    pub joiner: Operator,
    pub is_negated: bool,
    pub ignores_case: bool,
    pub escape: Option<char>,
}

pub(crate) struct Case {
    pub subject: Option<Expr>,
    pub branches: Vec<(Expr, Expr)>,
    pub otherwise: Option<Expr>,
}

pub(crate) struct Call {
    /// In lower case.
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub within_group: Vec<SortKey>,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
}

pub(crate) enum Over {
    Named(Name),
    Window(Box<Window>),
}

pub(crate) struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub frame: Option<Frame>,
}

pub(crate) struct Frame {
    pub units: WindowFrameUnits,
    pub start: Bound,
    pub end: Bound,
}

/// An end of a frame. One without a distance is unbounded.
pub(crate) enum Bound {
    Preceding(Option<Expr>),
    Current,
    Following(Option<Expr>),
}

impl Name {
    /// Whether it is this name, in any letter case.
    pub fn is(&self, name: &str) -> bool {
        same_letters(&self.text, name)
    }
}

impl Expr {
    /// The call that it is, if the function has this name.
    pub fn as_call_of(&self, name: &str) -> Option<&Call> {
        match &self.kind {
            Kind::Call(call) if call.name.text == name => Some(call),
            _ => None,
        }
    }

    /// The members of a row such as `(a, b)`, or else itself.
    pub fn members(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Struct(items) => items.iter().map(|item| &item.expr).collect(),
            _ => vec![self],
        }
    }
}

impl Call {
    pub fn new(name: &str, span: Span, arguments: Vec<Expr>) -> Self {
        Self {
            name: Name { text: name.to_lowercase(), span },
            arguments,
            is_distinct: false,
            ignores_nulls: false,
            within_group: Vec::new(),
            filter: None,
            over: None,
        }
    }

    /// The first clause that it has of those which only aggregates and window functions take.
    pub fn modifier(&self) -> Option<&'static str> {
        let clauses = [
            (self.over.is_some(), "OVER"),
            (self.is_distinct, "DISTINCT"),
            (self.ignores_nulls, "IGNORE NULLS"),
            (!self.within_group.is_empty(), "WITHIN GROUP"),
            (self.filter.is_some(), "FILTER"),
        ];
        clauses.into_iter().find(|(is_there, _)| *is_there).map(|(_, clause)| clause)
    }
}

impl From<Call> for Kind {
    fn from(call: Call) -> Self {
        Self::Call(Box::new(call))
    }
}
