//! Reading statements, and the functions before them.

use super::lexer::Token;
use super::parser::Parser;
use super::{Expr, Function, Loop, Name, Statement, Tree, Variable};
use crate::Result;
use crate::types::Type;

pub(crate) fn parse(source: &str) -> Result<Tree> {
    let mut parser = Parser::new(source)?;
    let (mut functions, mut statements) = (Vec::new(), Vec::new());
    while *parser.token() != Token::End {
        match parser.attempt(|parser| parser.typed_variable().filter(|_| parser.eat("("))) {
            Some(Variable { declared: returns, name }) => {
                let parameters = parser.until(")", Parser::variable)?;
                functions.push(Function { returns, name, parameters, body: parser.block()? });
            }
            None if parser.eat(";") => {}
            None => statements.push(parser.statement()?),
        }
    }
    Ok(Tree { functions, statements })
}

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if *self.token() == Token::End {
                return Err(self.expected("`}`"));
            }
            if !self.eat(";") {
                statements.push(self.statement()?);
            }
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        self.nested(|parser| match parser.ahead(0) {
            "{" => parser.block().map(Statement::Block),
            "if" => parser.branches(),
            "for" => parser.for_loop(),
            "while" => parser.while_loop(),
            "try" => parser.try_block(),
            _ => {
                let statement = parser.simple_statement()?;
                match parser.is_at_end() {
                    true => _ = parser.eat(";"),
                    false => parser.expect(";")?,
                }
                Ok(statement)
            }
        })
    }

    fn is_at_end(&self) -> bool {
        matches!(self.token(), Token::End | Token::Plain(";" | "}"))
    }

    /// A statement that ends in a semicolon, without it.
    fn simple_statement(&mut self) -> Result<Statement> {
        let span = self.span();
        Ok(if self.ahead(0) == ";" {
            Statement::Block(Vec::new())
        } else if self.eat("break") {
            Statement::Break(span)
        } else if self.eat("continue") {
            Statement::Continue(span)
        } else if self.eat("return") {
            Statement::Return((!self.is_at_end()).then(|| self.expression()).transpose()?)
        } else if self.eat("throw") {
            Statement::Throw(self.expression()?)
        } else if self.eat("do") {
            let body = self.statement()?;
            self.expect("while")?;
            let (condition, step) = (Some(self.condition()?), Vec::new());
            Statement::Loop(Box::new(Loop {
                start: None,
                condition,
                step,
                body,
                tests_first: false,
                span,
            }))
        } else {
            self.declaration_or_expression()?
        })
    }

    fn declaration_or_expression(&mut self) -> Result<Statement> {
        let Some(mut variable) = self.typed_variable() else {
            if self.is_name(0) && self.is_name(1) && self.ahead(2) == "=" {
                return Err(self.span().error(format!("unknown type '{}'", self.ahead(0))));
            }
            return self.expression().map(Statement::Expression);
        };
        let (declared, mut variables) = (variable.declared, Vec::new());
        loop {
            variables.push((variable, self.eat("=").then(|| self.expression()).transpose()?));
            if !self.eat(",") {
                return Ok(Statement::Declaration(variables));
            }
            variable = Variable { declared, name: self.name()? };
        }
    }

    fn condition(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn branches(&mut self) -> Result<Statement> {
        let mut branches = Vec::new();
        while self.eat("if") {
            branches.push((self.condition()?, self.statement()?));
            if !self.eat("else") {
                return Ok(Statement::If(branches, None));
            }
        }
        Ok(Statement::If(branches, Some(Box::new(self.statement()?))))
    }

    fn while_loop(&mut self) -> Result<Statement> {
        let start = self.span();
        self.expect("while")?;
        let (condition, span) = (Some(self.condition()?), self.since(start));
        let (step, body) = (Vec::new(), self.statement()?);
        Ok(Statement::Loop(Box::new(Loop {
            start: None,
            condition,
            step,
            body,
            tests_first: true,
            span,
        })))
    }

    fn for_loop(&mut self) -> Result<Statement> {
        let keyword = self.span();
        self.expect("for")?;
        self.expect("(")?;
        let each = |parser: &mut Self| {
            parser.variable().ok().filter(|_| parser.eat("in") || parser.eat(":"))
        };
        if let Some(variable) = self.attempt(each) {
            let items = self.expression()?;
            self.expect(")")?;
            return Ok(Statement::ForEach(variable, items, Box::new(self.statement()?)));
        }
        let start = (self.ahead(0) != ";").then(|| self.declaration_or_expression()).transpose()?;
        self.expect(";")?;
        let condition = (self.ahead(0) != ";").then(|| self.expression()).transpose()?;
        self.expect(";")?;
        let (step, span) = (self.until(")", Self::expression)?, self.since(keyword));
        let body = self.statement()?;
        Ok(Statement::Loop(Box::new(Loop {
            start,
            condition,
            step,
            body,
            tests_first: true,
            span,
        })))
    }

    fn try_block(&mut self) -> Result<Statement> {
        self.expect("try")?;
        let (body, mut catches) = (Statement::Block(self.block()?), Vec::new());
        while catches.is_empty() || self.ahead(0) == "catch" {
            self.expect("catch")?;
            self.expect("(")?;
            let span = self.span();
            let class = self.class().filter(|(_, class)| Some(*class) == Type::named("Exception"));
            let (text, declared) =
                class.ok_or_else(|| span.error("expected an exception's class"))?;
            let variable = Variable { declared, name: self.name()? };
            self.expect(")")?;
            let class = Name { text: text.to_owned(), span };
            catches.push((class, variable, Statement::Block(self.block()?)));
        }
        Ok(Statement::Try(Box::new(body), catches))
    }
}
