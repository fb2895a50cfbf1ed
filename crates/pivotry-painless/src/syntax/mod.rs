//! From a script's text to its tree.

mod expressions;
mod lexer;
mod parser;
mod statements;

use crate::Value;
use crate::error::Span;
use crate::number::Operator;
use crate::types::Type;
pub(crate) use statements::parse;

/// A whole script.
pub(crate) struct Tree {
    pub(crate) functions: Vec<Function>,
    pub(crate) statements: Vec<Statement>,
}

pub(crate) struct Function {
    pub(crate) returns: Type,
    pub(crate) name: Name,
    pub(crate) parameters: Vec<Variable>,
    pub(crate) body: Vec<Statement>,
}

#[derive(Clone)]
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) span: Span,
}

pub(crate) struct Variable {
    pub(crate) declared: Type,
    pub(crate) name: Name,
}

pub(crate) enum Statement {
    Expression(Expr),
    Declaration(Vec<(Variable, Option<Expr>)>),
    Block(Vec<Statement>),
    /// Each condition with its branch, then the last `else`.
    If(Vec<(Expr, Statement)>, Option<Box<Statement>>),
    Loop(Box<Loop>),
    ForEach(Variable, Expr, Box<Statement>),
    Break(Span),
    Continue(Span),
    Return(Option<Expr>),
    Throw(Expr),
    /// The body, then each `catch` with the name of its class.
    Try(Box<Statement>, Vec<(Name, Variable, Statement)>),
}

/// `for`, `while` or `do`.
pub(crate) struct Loop {
    pub(crate) start: Option<Statement>,
    pub(crate) condition: Option<Expr>,
    pub(crate) step: Vec<Expr>,
    pub(crate) body: Statement,
    pub(crate) tests_first: bool,
    pub(crate) span: Span,
}

pub(crate) struct Expr {
    pub(crate) kind: Box<Kind>,
    pub(crate) span: Span,
}

pub(crate) enum Kind {
    Literal(Value),
    Text(String),
    /// A regular expression and its flags.
    Regex(String, String),
    Variable(String),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    /// `of.name`, or `of?.name` if it is safe for null.
    Member {
        of: Expr,
        name: Name,
        is_safe: bool,
    },
    Method {
        of: Expr,
        name: Name,
        is_safe: bool,
        arguments: Vec<Expr>,
    },
    Index(Expr, Expr),
    /// A call of one of the script's own functions, `emit` or `$`.
    Call(Name, Vec<Expr>),
    /// A class's constant, or with arguments its function. A constructor is the function `new`.
    Static {
        class: String,
        name: Name,
        arguments: Option<Vec<Expr>>,
    },
    /// `new int[2][3]`.
    SizedArray(Type, Vec<Expr>),
    /// `new int[] {1, 2}`.
    Array(Type, Vec<Expr>),
    Not(Expr),
    Binary(Operator, Expr, Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    /// `a ?: b`.
    Otherwise(Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Cast(Type, Expr),
    InstanceOf(Expr, Type),
    /// `a = b`, `a += b`, or `a++`, which gives the old value.
    Assign {
        target: Expr,
        operator: Option<Operator>,
        value: Expr,
        gives_old: bool,
    },
    Lambda(Vec<Variable>, Vec<Statement>),
    /// `owner::name`, where the owner is a class, a variable or `this`.
    Reference(String, Name),
}

impl Expr {
    pub(crate) fn new(kind: Kind, span: Span) -> Self {
        Self { kind: Box::new(kind), span }
    }
}
