//! Operators and predicates, with Spark's precedence.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use pivotry_base::Result;

use super::cursor::Parser;
use super::tokens::Lexeme;
use super::tree::{Call, Expr, Kind, Like, Unary};

/// How tightly an operator holds its operands.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Level {
    Loosest,
    Or,
    And,
    Predicate,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
}

#[derive(Clone, Copy)]
enum Infix {
    Operator(Operator),
    Function(&'static str),
    Logic(Operator),
}

/// Longer ones come before those that they begin with.
const INFIXES: [(&str, Level, Infix); 26] = [
    ("OR", Level::Or, Infix::Logic(Operator::Or)),
    ("AND", Level::And, Infix::Logic(Operator::And)),
    ("<<", Level::Shift, Infix::Function("<<")),
    ("> > >", Level::Shift, Infix::Function(">>>")),
    ("> >", Level::Shift, Infix::Function(">>")),
    ("=", Level::Comparison, Infix::Operator(Operator::Eq)),
    ("==", Level::Comparison, Infix::Operator(Operator::Eq)),
    ("<=>", Level::Comparison, Infix::Operator(Operator::IsNotDistinctFrom)),
    ("<>", Level::Comparison, Infix::Operator(Operator::NotEq)),
    ("!=", Level::Comparison, Infix::Operator(Operator::NotEq)),
    ("<", Level::Comparison, Infix::Operator(Operator::Lt)),
    ("<=", Level::Comparison, Infix::Operator(Operator::LtEq)),
    ("!>", Level::Comparison, Infix::Operator(Operator::LtEq)),
    (">", Level::Comparison, Infix::Operator(Operator::Gt)),
    (">=", Level::Comparison, Infix::Operator(Operator::GtEq)),
    ("!<", Level::Comparison, Infix::Operator(Operator::GtEq)),
    ("|", Level::BitOr, Infix::Operator(Operator::BitwiseOr)),
    ("^", Level::BitXor, Infix::Operator(Operator::BitwiseXor)),
    ("&", Level::BitAnd, Infix::Operator(Operator::BitwiseAnd)),
    ("+", Level::Sum, Infix::Operator(Operator::Plus)),
    ("-", Level::Sum, Infix::Operator(Operator::Minus)),
    ("||", Level::Sum, Infix::Function("concat")),
    ("*", Level::Product, Infix::Operator(Operator::Multiply)),
    ("/", Level::Product, Infix::Operator(Operator::Divide)),
    ("%", Level::Product, Infix::Operator(Operator::Modulo)),
    ("DIV", Level::Product, Infix::Operator(Operator::IntegerDivide)),
];
const PREFIXES: [(&str, (Unary, Level)); 5] = [
    ("NOT", (Unary::Not, Level::And)),
    ("!", (Unary::Not, Level::And)),
    ("-", (Unary::Minus, Level::Product)),
    ("+", (Unary::Plus, Level::Product)),
    ("~", (Unary::Complement, Level::Product)),
];
const PREDICATES: [&str; 7] = ["IS", "IN", "BETWEEN", "LIKE", "ILIKE", "RLIKE", "REGEXP"];

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.above(Level::Loosest)
    }

    /// An expression whose operators all hold tighter than a level.
    pub(super) fn above(&mut self, floor: Level) -> Result<Expr> {
        self.chain(|parser| {
            let start = parser.span().start;
            let mut left = parser.prefixed()?;
            loop {
                let infix = INFIXES.iter().find(|(phrase, ..)| parser.sees(phrase));
                let negation = usize::from(parser.sees("NOT"));
                let kind = match infix {
                    Some(&(phrase, level, infix)) if level > floor => {
                        parser.eat(phrase);
                        parser.infix(left, infix, level)?
                    }
                    None if Level::Predicate > floor && parser.sees_any(negation, &PREDICATES) => {
                        parser.predicate(left)?
                    }
                    _ => return Ok(left),
                };
                left = parser.node(start, kind);
            }
        })
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let start = self.span().start;
        // The least integer of a type can be written only together with its sign.
        if self.sees("-") && self.peek(1).kind == Lexeme::Number {
            return self.operand();
        }
        let Some((operator, level)) = self.choose(&PREFIXES) else { return self.operand() };
        let operand = self.nested(|parser| parser.above(level))?;
        self.grow()?;
        Ok(self.node(start, Kind::Unary(operator, Box::new(operand))))
    }

    fn infix(&mut self, left: Expr, infix: Infix, level: Level) -> Result<Kind> {
        let (start, right) = (left.span.start, self.above(level)?);
        let kind = match infix {
            Infix::Operator(operator) => Kind::Binary(Box::new(left), operator, Box::new(right)),
            Infix::Function(name) => Call::new(name, self.since(start), vec![left, right]).into(),
            Infix::Logic(operator) => {
                let mut operands = vec![left, right];
                while self.eat(&operator.to_string()) {
                    operands.push(self.above(level)?);
                }
                Kind::Logic(operator, operands)
            }
        };
        self.grow().map(|()| kind)
    }

    fn predicate(&mut self, value: Expr) -> Result<Kind> {
        let (start, is_negated) = (value.span.start, self.eat("NOT"));
        let side = |parser: &mut Self| parser.above(Level::Predicate);
        self.grow()?;
        let kind = if !is_negated && self.eat("IS") {
            return self.test(value);
        } else if let Some(ignores_case) = self.choose(&[("LIKE", false), ("ILIKE", true)]) {
            return self.like(value, is_negated, ignores_case);
        } else if self.eat("BETWEEN") {
            let low = side(self)?;
            self.expect("AND")?;
            Kind::Between(Box::new([value, low, side(self)?]))
        } else if self.eat("RLIKE") || self.eat("REGEXP") {
            let pattern = side(self)?;
            Call::new("rlike", self.since(start), vec![value, pattern]).into()
        } else {
            self.expect("IN")?;
            if self.sees_query(1) {
                Kind::InSubquery(Box::new(value), Box::new(self.bracketed(Self::query)?))
            } else {
                Kind::In(Box::new(value), self.bracketed_list(Self::expression)?)
            }
        };
        Ok(self.negated(start, kind, is_negated))
    }

    /// What follows `IS`.
    fn test(&mut self, value: Expr) -> Result<Kind> {
        let (start, mut is_negated) = (value.span.start, self.eat("NOT"));
        let other = if self.eat("NULL") || self.eat("UNKNOWN") {
            let test = if is_negated { Unary::IsNotNull } else { Unary::IsNull };
            return Ok(Kind::Unary(test, Box::new(value)));
        } else if let Some(truth) = self.choose(&[("TRUE", true), ("FALSE", false)]) {
            self.node(start, Kind::Literal(ScalarValue::from(truth)))
        } else if self.eat("DISTINCT FROM") {
            is_negated = !is_negated;
            self.above(Level::Predicate)?
        } else {
            return Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM"));
        };
        let same = Kind::Binary(Box::new(value), Operator::IsNotDistinctFrom, Box::new(other));
        Ok(self.negated(start, same, is_negated))
    }

    fn like(&mut self, value: Expr, is_negated: bool, ignores_case: bool) -> Result<Kind> {
        let quantifiers = [("ANY", Operator::Or), ("SOME", Operator::Or), ("ALL", Operator::And)];
        let (joiner, patterns) = match self.choose(&quantifiers) {
            Some(joiner) => (joiner, self.bracketed_list(Self::expression)?),
            None => (Operator::Or, vec![self.above(Level::Predicate)?]),
        };
        let escape = self.after("ESCAPE", |parser| {
            let (span, letter) = (parser.span(), parser.text().and_then(|text| text.parse().ok()));
            letter.ok_or_else(|| parser.fault(span, "ESCAPE takes one character in quotes"))
        })?;
        Ok(Kind::Like(Box::new(Like { value, patterns, joiner, is_negated, ignores_case, escape })))
    }

    fn negated(&self, start: usize, kind: Kind, is_negated: bool) -> Kind {
        if is_negated { Kind::Unary(Unary::Not, Box::new(self.node(start, kind))) } else { kind }
    }
}
