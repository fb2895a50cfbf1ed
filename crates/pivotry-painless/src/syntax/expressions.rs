//! Reading expressions, by precedence climbing.

use super::lexer::{Token, number_value};
use super::parser::Parser;
use super::{Expr, Kind, Name, Statement, Variable};
use crate::error::Span;
use crate::number::Operator;
use crate::{Result, Value};

/// What stands between two operands.
#[derive(Clone, Copy)]
enum Infix {
    Operator(Operator),
    And,
    Or,
    InstanceOf,
}

/// An infix mark's meaning, and how tightly it binds.
fn infix(mark: &str) -> Option<(Infix, u8)> {
    let (operator, tightness) = match mark {
        "||" => return Some((Infix::Or, 1)),
        "&&" => return Some((Infix::And, 2)),
        "|" => (Operator::Or, 3),
        "^" => (Operator::Xor, 4),
        "&" => (Operator::And, 5),
        "==" => (Operator::Equal, 6),
        "!=" => (Operator::NotEqual, 6),
        "===" => (Operator::Same, 6),
        "!==" => (Operator::NotSame, 6),
        "instanceof" => return Some((Infix::InstanceOf, 7)),
        "<" => (Operator::Less, 8),
        "<=" => (Operator::LessOrEqual, 8),
        ">" => (Operator::Greater, 8),
        ">=" => (Operator::GreaterOrEqual, 8),
        "<<" => (Operator::ShiftLeft, 9),
        ">>" => (Operator::ShiftRight, 9),
        ">>>" => (Operator::ShiftUnsigned, 9),
        "=~" => (Operator::Find, 10),
        "==~" => (Operator::Match, 10),
        "+" => (Operator::Add, 11),
        "-" => (Operator::Subtract, 11),
        "*" => (Operator::Multiply, 12),
        "/" => (Operator::Divide, 12),
        "%" => (Operator::Remainder, 12),
        _ => return None,
    };
    Some((Infix::Operator(operator), tightness))
}

/// `++` or `--`.
fn increment(mark: &str, target: Expr, gives_old: bool) -> Kind {
    let operator = Some(if mark == "++" { Operator::Add } else { Operator::Subtract });
    let value = Expr::new(Kind::Literal(Value::Int(1)), target.span);
    Kind::Assign { target, operator, value, gives_old }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.span();
            if let Some(parameters) = parser.attempt(Self::lambda_parameters) {
                let body = match parser.ahead(0) {
                    "{" => parser.block()?,
                    _ => vec![Statement::Expression(parser.expression()?)],
                };
                return parser.node(Kind::Lambda(parameters, body), start);
            }
            let left = parser.binary(0)?;
            let mark = parser.ahead(0);
            let kind = if parser.eat("?") {
                let then = parser.expression()?;
                parser.expect(":")?;
                Kind::Conditional(left, then, parser.expression()?)
            } else if parser.eat("?:") {
                Kind::Otherwise(left, parser.expression()?)
            } else {
                let operator = match mark.strip_suffix('=').map(infix) {
                    Some(Some((Infix::Operator(operator), _))) => Some(operator),
                    Some(_) => None,
                    None => return Ok(left),
                };
                parser.at += 1;
                Kind::Assign {
                    target: left,
                    operator,
                    value: parser.expression()?,
                    gives_old: false,
                }
            };
            parser.node(kind, start)
        })
    }

    fn node(&mut self, kind: Kind, start: Span) -> Result<Expr> {
        self.wrap()?;
        Ok(Expr::new(kind, self.since(start)))
    }

    fn lambda_parameters(&mut self) -> Option<Vec<Variable>> {
        let parameters = match self.eat("(") {
            true => self.until(")", Self::variable).ok()?,
            false if self.ahead(1) == "->" => vec![self.variable().ok()?],
            false => return None,
        };
        self.eat("->").then_some(parameters)
    }

    /// Operands with operators between them that bind more tightly than `looser`.
    fn binary(&mut self, looser: u8) -> Result<Expr> {
        let start = self.span();
        let mut left = self.unary()?;
        while let Some((infix, tightness)) = infix(self.ahead(0)).filter(|(_, own)| *own > looser) {
            self.at += 1;
            let mut right = || self.nested(|parser| parser.binary(tightness));
            let kind = match infix {
                Infix::Operator(operator) => Kind::Binary(operator, left, right()?),
                Infix::And => Kind::And(left, right()?),
                Infix::Or => Kind::Or(left, right()?),
                Infix::InstanceOf => {
                    Kind::InstanceOf(left, self.declared().ok_or_else(|| self.expected("a type"))?)
                }
            };
            left = self.node(kind, start)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let (start, mark) = (self.span(), self.ahead(0));
        let cast = |parser: &mut Self| {
            parser.eat("(").then(|| parser.declared())?.filter(|_| parser.eat(")"))
        };
        if let Some(to) = self.attempt(cast) {
            let operand = self.nested(Self::unary)?;
            return self.node(Kind::Cast(to, operand), start);
        }
        if !matches!(mark, "!" | "~" | "+" | "-" | "++" | "--") {
            let primary = self.primary()?;
            return self.postfix(primary, start);
        }
        self.at += 1;
        if let ("-", Token::Number(digits)) = (mark, self.token()) {
            let number = self.number("-", digits)?;
            return self.postfix(Expr::new(number, self.since(start)), start);
        }
        let operand = self.nested(Self::unary)?;
        let int = |value| Expr::new(Kind::Literal(Value::Int(value)), start);
        // Multiplying, unlike subtracting from 0, gives -0.0 its sign.
        let kind = match mark {
            "!" => Kind::Not(operand),
            "~" => Kind::Binary(Operator::Xor, operand, int(-1)),
            "+" => Kind::Binary(Operator::Multiply, operand, int(1)),
            "-" => Kind::Binary(Operator::Multiply, operand, int(-1)),
            _ => increment(mark, operand, false),
        };
        self.node(kind, start)
    }

    fn postfix(&mut self, mut of: Expr, start: Span) -> Result<Expr> {
        loop {
            let mark = self.ahead(0);
            let kind = if self.eat(".") || self.eat("?.") {
                let (name, is_safe) = (self.word()?, mark == "?.");
                match self.arguments()? {
                    Some(arguments) => Kind::Method { of, name, is_safe, arguments },
                    None => Kind::Member { of, name, is_safe },
                }
            } else if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Kind::Index(of, index)
            } else if self.eat("++") || self.eat("--") {
                increment(mark, of, true)
            } else {
                return Ok(of);
            };
            of = self.node(kind, start)?;
        }
    }

    fn arguments(&mut self) -> Result<Option<Vec<Expr>>> {
        self.eat("(").then(|| self.until(")", Self::expression)).transpose()
    }

    fn number(&mut self, sign: &str, digits: &str) -> Result<Kind> {
        let value = number_value(sign, digits).ok_or_else(|| {
            self.span().error(match number_value(sign, &format!("{digits}L")) {
                Some(_) => format!("{digits} is too large for an int; write {digits}L"),
                None => format!("{digits} is no number"),
            })
        })?;
        self.at += 1;
        Ok(Kind::Literal(value))
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let literal = match self.token() {
            Token::Text(text) => Some(Kind::Text(text.clone())),
            Token::Regex(source, flags) => Some(Kind::Regex((*source).into(), (*flags).into())),
            Token::Plain("null") => Some(Kind::Literal(Value::Null)),
            Token::Plain(word @ ("true" | "false")) => {
                Some(Kind::Literal(Value::Bool(*word == "true")))
            }
            _ => None,
        };
        let kind = if let Some(literal) = literal {
            self.at += 1;
            literal
        } else if let Token::Number(digits) = self.token() {
            self.number("", digits)?
        } else if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("[") {
            self.collection()?
        } else if self.eat("new") {
            self.construction(start)?
        } else {
            self.named()?
        };
        Ok(Expr::new(kind, self.since(start)))
    }

    /// What starts with a class, a function or a variable.
    fn named(&mut self) -> Result<Kind> {
        if let Some((class, _)) = self.class() {
            if self.eat("::") {
                return Ok(Kind::Reference(class.to_owned(), self.word()?));
            }
            self.expect(".")?;
            let (class, name) = (class.to_owned(), self.word()?);
            return Ok(Kind::Static { class, name, arguments: self.arguments()? });
        }
        if !self.is_name(0) && (self.ahead(0), self.ahead(1)) != ("this", "::") {
            return Err(self.expected("a value"));
        }
        let name = self.word()?;
        if self.eat("::") {
            return Ok(Kind::Reference(name.text, self.word()?));
        }
        Ok(match self.arguments()? {
            Some(arguments) => Kind::Call(name, arguments),
            None => Kind::Variable(name.text),
        })
    }

    /// A list or a map, after its `[`.
    fn collection(&mut self) -> Result<Kind> {
        if self.eat(":") {
            return self.expect("]").map(|()| Kind::Map(Vec::new()));
        }
        let mut is_map = None;
        let entries = self.until("]", |parser| {
            let key = parser.expression()?;
            let value = is_map.get_or_insert(parser.ahead(0) == ":").then(|| {
                parser.expect(":")?;
                parser.expression()
            });
            Ok((key, value.transpose()?))
        })?;
        let entries = entries.into_iter();
        Ok(match is_map {
            Some(true) => {
                Kind::Map(entries.filter_map(|(key, value)| Some((key, value?))).collect())
            }
            _ => Kind::List(entries.map(|(item, _)| item).collect()),
        })
    }

    /// An object or an array, after its `new`.
    fn construction(&mut self, start: Span) -> Result<Kind> {
        let (class, mut declared) = self.class().ok_or_else(|| self.expected("a known class"))?;
        let name = Name { text: "new".to_owned(), span: self.since(start) };
        if let arguments @ Some(_) = self.arguments()? {
            return Ok(Kind::Static { class: class.to_owned(), name, arguments });
        }
        let mut sizes = Vec::new();
        while declared.dimensions < u8::MAX && self.eat("[") {
            if self.ahead(0) != "]" {
                sizes.push(self.expression()?);
            }
            self.expect("]")?;
            declared.dimensions += 1;
        }
        match (declared.dimensions, sizes.is_empty()) {
            (0, _) => Err(self.expected("`(` or `[`")),
            (_, false) => Ok(Kind::SizedArray(declared, sizes)),
            (_, true) => {
                self.expect("{")?;
                Ok(Kind::Array(declared, self.until("}", Self::expression)?))
            }
        }
    }
}
