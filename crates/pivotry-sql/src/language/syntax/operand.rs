//! What operators work on: names, brackets, `CASE` and casts, with their fields and subscripts.

use pivotry_base::Result;

use super::cursor::Parser;
use super::tree::{Case, Expr, Kind, Name};

/// The words that show an expression to be missing. Any other can name a column.
const RESERVED: [&str; 12] = [
    "SELECT", "FROM", "WHERE", "GROUP BY", "ORDER BY", "HAVING", "AS", "AND", "OR", "WHEN", "THEN",
    "ELSE",
];

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Expr> {
        let start = self.span().start;
        let kind = self.primary()?;
        let mut operand = self.node(start, kind);
        loop {
            let kind = if self.eat(".") {
                Kind::Field(Box::new(operand), self.name()?)
            } else if self.eat("[") {
                let index = self.nested(Self::expression)?;
                self.expect("]")?;
                Kind::Subscript(Box::new(operand), Box::new(index))
            } else if self.eat("::") {
                Kind::Cast { value: Box::new(operand), to: self.data_type()?, is_try: false }
            } else {
                return Ok(operand);
            };
            self.grow()?;
            operand = self.node(start, kind);
        }
    }

    fn primary(&mut self) -> Result<Kind> {
        if let Some(literal) = self.literal()? {
            return Ok(literal);
        }
        if self.sees_at(self.past_brackets(0).unwrap_or(1), "->") {
            let parameters = self.one_or_list(Self::name)?;
            self.advance();
            return Ok(Kind::Lambda(parameters, Box::new(self.nested(Self::expression)?)));
        }
        if self.sees("(") {
            return self.brackets();
        }
        if self.eat("*") {
            return self.star(Vec::new());
        }
        if !self.sees_name(0) || self.sees_any(0, &RESERVED) {
            return Err(self.expected("an expression"));
        }
        if !self.sees_any(1, &[",", ")", "FROM"]) && self.eat("CASE") {
            return self.nested(Self::case);
        }
        if self.sees_at(1, "(") { self.keyword_or_call() } else { self.path() }
    }

    fn brackets(&mut self) -> Result<Kind> {
        if self.sees_query(1) {
            return Ok(Kind::Subquery(Box::new(self.bracketed(Self::query)?)));
        }
        let mut items = self.bracketed_list(Self::item)?;
        match &items[..] {
            [only] if only.aliases.is_empty() => Ok(items.remove(0).expr.kind),
            [only] => {
                Err(self.fault(only.aliases[0].span.clone(), "expected ')', but found a name"))
            }
            _ => Ok(Kind::Struct(items)),
        }
    }

    /// A word and the brackets after it.
    fn keyword_or_call(&mut self) -> Result<Kind> {
        let kind = if let Some(is_try) = self.choose(&[("CAST", false), ("TRY_CAST", true)]) {
            self.bracketed(|parser| {
                let value = Box::new(parser.expression()?);
                parser.expect("AS")?;
                Ok(Kind::Cast { value, to: parser.data_type()?, is_try })
            })?
        } else if self.sees_query(2) && self.eat("EXISTS") {
            Kind::Exists(Box::new(self.bracketed(Self::query)?))
        } else if self.eat("STRUCT") {
            Kind::Struct(self.bracketed_list(Self::item)?)
        } else {
            self.call()?.into()
        };
        self.grow().map(|()| kind)
    }

    fn path(&mut self) -> Result<Kind> {
        let mut names = vec![self.name()?];
        while self.eat(".") {
            if self.eat("*") {
                return self.star(names);
            }
            names.push(self.name()?);
            self.grow()?;
        }
        Ok(Kind::Path(names))
    }

    fn star(&mut self, of: Vec<Name>) -> Result<Kind> {
        let has_exceptions = self.sees("EXCEPT (") && !self.sees_query(2) && self.eat("EXCEPT");
        let except = if has_exceptions { self.bracketed_list(Self::operand)? } else { Vec::new() };
        Ok(Kind::Star { of, except })
    }

    fn case(&mut self) -> Result<Kind> {
        let subject = (!self.sees("WHEN")).then(|| self.expression()).transpose()?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.sees("WHEN") {
            self.expect("WHEN")?;
            let when = self.expression()?;
            self.expect("THEN")?;
            branches.push((when, self.expression()?));
        }
        let otherwise = self.after("ELSE", Self::expression)?;
        self.expect("END")?;
        self.grow()?;
        Ok(Kind::Case(Box::new(Case { subject, branches, otherwise })))
    }
}
