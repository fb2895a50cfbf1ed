//! A query and the clauses of its `SELECT`.

use pivotry_base::Result;

use super::cursor::Parser;
use super::tokens::Lexeme;
use super::tree::{
    Alias, Body, GroupBy, Grouping, Item, Query, Select, Set, SetOperator, SortKey, Source,
    WithTable,
};

/// What begins a statement that is no query.
const COMMANDS: &str = "ADD ALTER ANALYZE BEGIN CACHE CALL CLEAR COMMENT COMMIT COPY CREATE DECLARE \
    DELETE DESC DESCRIBE DROP EXECUTE EXPLAIN GRANT INSERT LIST LOAD MERGE MSCK PREPARE REFRESH \
    REPLACE RESET REVOKE ROLLBACK SET SHOW TRUNCATE UNCACHE UPDATE USE";
/// What can follow the first operand of a query.
const CONTINUATIONS: [&str; 10] = [
    "UNION",
    "EXCEPT",
    "MINUS",
    "INTERSECT",
    "ORDER BY",
    "SORT BY",
    "CLUSTER BY",
    "DISTRIBUTE BY",
    "LIMIT",
    "OFFSET",
];
const CLAUSES: [&str; 9] =
    ["SELECT", "FROM", "INTO", "WHERE", "GROUP BY", "HAVING", "QUALIFY", "LATERAL VIEW", "FOR"];
const SET_OPERATORS: [(&str, SetOperator); 3] = [
    ("UNION", SetOperator::Union),
    ("EXCEPT", SetOperator::Except),
    ("MINUS", SetOperator::Except),
];

impl Parser<'_> {
    /// The whole text.
    pub(super) fn statement(&mut self) -> Result<Query> {
        let query = self.query()?;
        let is_closed = self.sees(";");
        while self.eat(";") {}
        match self.peek(0).kind {
            Lexeme::End => Ok(query),
            _ if is_closed => Err(self
                .fault(self.span(), "a second statement follows the query")
                .with_help("a step runs exactly one query; WITH can name its parts")),
            _ => Err(self.expected("the end of the query")),
        }
    }

    /// Whether a query begins so many tokens ahead, rather than an expression or a join.
    pub(super) fn sees_query(&self, mut ahead: usize) -> bool {
        while let Some(after) = self.past_brackets(ahead) {
            if !self.sees_at(after, ")") {
                return self.sees_any(after, &CONTINUATIONS);
            }
            ahead += 1;
        }
        self.sees_any(ahead, &["SELECT", "WITH", "FROM"])
            || (self.sees_any(ahead, &["VALUES", "TABLE"])
                && self.peek(ahead + 1).kind != Lexeme::Symbol)
    }

    /// Whether the next word begins a clause. Nearly any other can be an alias without `AS`.
    pub(super) fn sees_clause(&self) -> bool {
        self.sees_any(0, &CLAUSES)
            || self.sees_any(0, &CONTINUATIONS)
            || (self.sees("WINDOW") && self.sees_at(2, "AS"))
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        let (start, defined) = (self.span().start, self.defined.len());
        if self.sees("WITH RECURSIVE") && !self.sees_any(2, &["AS", "("]) {
            return Err(self.fault(self.peek(1).span.clone(), "WITH RECURSIVE is not supported"));
        }
        let with = self.list_after("WITH", |parser| parser.with_table(defined))?;
        let mut body = self.set(&SET_OPERATORS, |parser| {
            parser.set(&[("INTERSECT", SetOperator::Intersect)], Self::query_operand)
        })?;
        let order = self.list_after("ORDER BY", Self::sort_key)?;
        let clusters = self.list_after("CLUSTER BY", Self::sort_key)?;
        let distribution = self.list_after("DISTRIBUTE BY", Self::expression)?;
        let sorted = self.list_after("SORT BY", Self::sort_key)?;
        let mut orders = [order, clusters, sorted].into_iter().filter(|keys| !keys.is_empty());
        let order = orders.next().unwrap_or_default();
        if let Some(second) = orders.next() {
            let message = "a query takes only one of ORDER BY, CLUSTER BY and SORT BY";
            return Err(self.fault(second[0].expr.span.clone(), message));
        }

        if let Body::Select(select) = &mut body {
            select.windows.extend(self.list_after("WINDOW", Self::named_window)?);
        }
        let limit =
            if self.eat("LIMIT ALL") { None } else { self.after("LIMIT", Self::expression)? };
        let offset = self.after("OFFSET", Self::expression)?;
        self.defined.truncate(defined);
        Ok(Query { with, body, order, distribution, limit, offset, span: self.since(start) })
    }

    /// One table of a `WITH`, whose earlier tables are the defined ones from `first` on.
    fn with_table(&mut self, first: usize) -> Result<WithTable> {
        let table = self.name()?;
        if self.defined[first..].iter().any(|earlier| earlier.is(&table.text)) {
            return Err(self.fault(table.span, format!("WITH defines '{}' twice", table.text)));
        }
        let has_columns = self.sees("(") && !self.sees_query(1);
        let columns = if has_columns { self.bracketed_list(Self::name)? } else { Vec::new() };
        self.eat("AS");
        let query = self.bracketed(Self::query)?;
        self.defined.push(table.clone());
        Ok(WithTable { alias: Alias { table, columns }, query })
    }

    fn set(
        &mut self,
        operators: &[(&str, SetOperator)],
        operand: fn(&mut Self) -> Result<Body>,
    ) -> Result<Body> {
        self.chain(|parser| {
            let mut body = operand(parser)?;
            while let (span, Some(operator)) = (parser.span(), parser.choose(operators)) {
                let keeps_repeats =
                    parser.choose(&[("ALL", true), ("DISTINCT", false)]) == Some(true);
                let right = operand(parser)?;
                match &mut body {
                    Body::Set(set)
                        if operator == SetOperator::Union
                            && (set.operator, set.keeps_repeats) == (operator, keeps_repeats) =>
                    {
                        set.operands.push(right);
                    }
                    _ => {
                        parser.grow()?;
                        let operands = vec![body, right];
                        body = Body::Set(Box::new(Set { operator, keeps_repeats, operands, span }));
                    }
                }
            }
            Ok(body)
        })
    }

    fn query_operand(&mut self) -> Result<Body> {
        let source = if self.sees_any(0, &["SELECT", "FROM"]) {
            return self.select().map(|select| Body::Select(Box::new(select)));
        } else if self.sees("(") {
            Source::Query(Box::new(self.bracketed(Self::query)?))
        } else if self.sees("VALUES") {
            self.source()?
        } else if self.eat("TABLE") {
            self.table()?
        } else if let Some(command) = COMMANDS.split(' ').find(|command| self.sees(command)) {
            return Err(self
                .fault(self.span(), format!("only a query can run, not {command}"))
                .with_help("write a SELECT; the job's output says where its rows go"));
        } else {
            return Err(self.expected("SELECT"));
        };
        Ok(Body::Source(Box::new(source)))
    }

    fn select(&mut self) -> Result<Select> {
        let mut select = Select { from: self.after("FROM", Self::from)?, ..Select::default() };
        self.expect("SELECT")?;
        select.is_distinct = self.choose(&[("DISTINCT", true), ("ALL", false)]) == Some(true);
        select.items = self.list(Self::item)?;
        if self.sees("INTO") {
            return Err(self
                .fault(self.span(), "only a query can run, not SELECT INTO")
                .with_help("leave out INTO; the job's output says where its rows go"));
        }
        if select.from.is_none() {
            select.from = self.after("FROM", Self::from)?;
        }
        select.filter = self.after("WHERE", Self::expression)?;
        select.grouping = self.after("GROUP BY", Self::group_by)?;
        select.having = self.after("HAVING", Self::expression)?;
        select.windows = self.list_after("WINDOW", Self::named_window)?;
        select.qualify = self.after("QUALIFY", Self::expression)?;
        Ok(select)
    }

    pub(super) fn item(&mut self) -> Result<Item> {
        let expr = self.expression()?;
        let has_alias = self.eat("AS") || (self.sees_name(0) && !self.sees_clause());
        let aliases = if has_alias { self.one_or_list(Self::name)? } else { Vec::new() };
        Ok(Item { expr, aliases })
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        if self.eat("ALL") {
            return Ok(GroupBy::All);
        }
        let keys = self.list(|parser| parser.grouping(false))?;
        Ok(GroupBy::Keys(if self.eat("WITH ROLLUP") {
            Grouping::Rollup(keys)
        } else if self.eat("WITH CUBE") {
            Grouping::Cube(keys)
        } else if self.sees("GROUPING SETS") {
            self.grouping(false)?
        } else {
            Grouping::Product(keys)
        }))
    }

    /// Within `ROLLUP` and its kin, brackets hold a set of keys rather than a struct.
    fn grouping(&mut self, is_within: bool) -> Result<Grouping> {
        let parts = |parser: &mut Self| parser.bracketed_list(|parser| parser.grouping(true));
        let is_set = self.past_brackets(0).is_some_and(|after| self.sees_any(after, &[",", ")"]));
        if self.eat("GROUPING SETS") {
            parts(self).map(Grouping::Sets)
        } else if self.sees_at(1, "(") && self.eat("ROLLUP") {
            parts(self).map(Grouping::Rollup)
        } else if self.sees_at(1, "(") && self.eat("CUBE") {
            parts(self).map(Grouping::Cube)
        } else if is_within && self.eat("( )") {
            Ok(Grouping::Product(Vec::new()))
        } else if is_within && is_set {
            parts(self).map(Grouping::Product)
        } else {
            self.expression().map(Grouping::Key)
        }
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let expr = self.expression()?;
        let is_ascending = self.choose(&[("ASC", true), ("DESC", false)]).unwrap_or(true);
        let nulls_first = self.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]);
        Ok(SortKey { expr, is_ascending, nulls_first: nulls_first.unwrap_or(is_ascending) })
    }
}
