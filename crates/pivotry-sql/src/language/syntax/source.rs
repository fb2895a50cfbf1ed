//! What follows `FROM`: tables, joins, and the clauses that reshape them.

use datafusion::logical_expr::JoinType;
use pivotry_base::{Error, Result};

use super::cursor::Parser;
use super::expression::Level;
use super::tokens::Lexeme;
use super::tree::{Alias, Condition, Join, LateralView, Pivot, Sample, Source, Span, Unpivot};

const JOINS: [(&str, JoinType); 13] = [
    ("JOIN", JoinType::Inner),
    ("INNER JOIN", JoinType::Inner),
    ("CROSS JOIN", JoinType::Inner),
    ("LEFT JOIN", JoinType::Left),
    ("LEFT OUTER JOIN", JoinType::Left),
    ("RIGHT JOIN", JoinType::Right),
    ("RIGHT OUTER JOIN", JoinType::Right),
    ("FULL JOIN", JoinType::Full),
    ("FULL OUTER JOIN", JoinType::Full),
    ("SEMI JOIN", JoinType::LeftSemi),
    ("LEFT SEMI JOIN", JoinType::LeftSemi),
    ("ANTI JOIN", JoinType::LeftAnti),
    ("LEFT ANTI JOIN", JoinType::LeftAnti),
];
/// What is no alias after a table. `OUTER JOIN` is here so that it is never taken for an inner one.
const AFTER_TABLE: [&str; 17] = [
    "JOIN",
    "INNER",
    "CROSS",
    "LEFT",
    "RIGHT",
    "FULL",
    "SEMI",
    "ANTI",
    "NATURAL",
    "OUTER JOIN",
    "ON",
    "USING",
    "PIVOT (",
    "UNPIVOT (",
    "UNPIVOT INCLUDE",
    "UNPIVOT EXCLUDE",
    "TABLESAMPLE (",
];

impl Parser<'_> {
    pub(super) fn from(&mut self) -> Result<Source> {
        self.chain(|parser| {
            let mut source = parser.joined()?;
            loop {
                source = if parser.eat(",") {
                    let is_lateral = parser.eat("LATERAL");
                    let right = if is_lateral { parser.source()? } else { parser.joined()? };
                    let (kind, condition) = (JoinType::Inner, Condition::Always);
                    let join = Join { left: source, right, kind, is_lateral, condition };
                    parser.extended(Source::Join(Box::new(join)))?
                } else if parser.eat("LATERAL VIEW") {
                    let view = parser.lateral_view()?;
                    parser.extended(Source::View(Box::new(source), view))?
                } else {
                    return Ok(source);
                };
                parser.grow()?;
            }
        })
    }

    fn joined(&mut self) -> Result<Source> {
        self.chain(|parser| parser.source().and_then(|source| parser.extended(source)))
    }

    /// A source with the joins, pivots and unpivots after it, each of which takes all before it.
    fn extended(&mut self, mut source: Source) -> Result<Source> {
        loop {
            let is_natural = self.eat("NATURAL");
            source = if let Some(kind) = self.choose(&JOINS) {
                let (is_lateral, right) = (self.eat("LATERAL"), self.source()?);
                let condition = if is_natural { Condition::Natural } else { self.condition()? };
                Source::Join(Box::new(Join { left: source, right, kind, is_lateral, condition }))
            } else if is_natural {
                return Err(self.expected("JOIN"));
            } else if self.eat("PIVOT") {
                let pivot = self.bracketed(Self::pivot)?;
                self.aliased(Source::Pivot(Box::new(source), pivot))?
            } else if self.eat("UNPIVOT") {
                let nulls = self.choose(&[("INCLUDE NULLS", true), ("EXCLUDE NULLS", false)]);
                let unpivot = self.bracketed(|parser| parser.unpivot(nulls == Some(true)))?;
                self.aliased(Source::Unpivot(Box::new(source), unpivot))?
            } else {
                return Ok(source);
            };
            self.grow()?;
        }
    }

    fn condition(&mut self) -> Result<Condition> {
        if self.eat("USING") {
            return self.bracketed_list(Self::name).map(Condition::Using);
        }
        Ok(self.after("ON", Self::expression)?.map_or(Condition::Always, Condition::On))
    }

    /// One table or the like, with its alias.
    pub(super) fn source(&mut self) -> Result<Source> {
        let mut source = if self.sees("(") && self.sees_query(1) {
            Source::Query(Box::new(self.bracketed(Self::query)?))
        } else if self.sees("(") {
            self.bracketed(Self::from)?
        } else if self.eat("VALUES") {
            Source::Values(self.list(Self::expression)?)
        } else if self.sees_name(0) && self.sees_at(1, "(") {
            Source::Function(self.call()?)
        } else {
            self.table()?
        };
        if let Some(sample) = self.after("TABLESAMPLE", |parser| parser.bracketed(Self::sample))? {
            source = Source::Sample(Box::new(source), sample);
        }
        self.aliased(source)
    }

    pub(super) fn table(&mut self) -> Result<Source> {
        if matches!(self.peek(0).kind, Lexeme::Text(_)) {
            return Err(self.outside(self.span()));
        }
        if !self.sees_name(0) || self.sees_any(0, &["SELECT", "WHERE", "GROUP BY", "ORDER BY"]) {
            return Err(self.expected("a table"));
        }
        let name = self.name()?;
        if self.eat(".") {
            self.advance();
            return Err(self.outside(self.since(name.span.start)));
        }
        if !self.defined.iter().chain(&self.tables).any(|known| known.is(&name.text)) {
            self.tables.push(name.clone());
        }
        Ok(Source::Table(name))
    }

    fn outside(&self, span: Span) -> Error {
        self.fault(span, "a query reads only its own tables, not files or databases").with_help(
            "give the file a name with --table NAME=PATH; a name with a dot in it goes in backticks",
        )
    }

    fn sees_table_alias(&self) -> bool {
        self.sees_name(0) && !self.sees_clause() && !self.sees_any(0, &AFTER_TABLE)
    }

    fn aliased(&mut self, source: Source) -> Result<Source> {
        if !self.eat("AS") && !self.sees_table_alias() {
            return Ok(source);
        }
        let table = self.name()?;
        let columns = if self.sees("(") { self.bracketed_list(Self::name)? } else { Vec::new() };
        Ok(Source::Aliased(Box::new(source), Alias { table, columns }))
    }

    fn sample(&mut self) -> Result<Sample> {
        let amount = self.expression()?;
        if self.eat("ROWS") {
            return Ok(Sample::Rows(amount));
        }
        self.expect("PERCENT").map(|()| Sample::Percent(amount))
    }

    fn pivot(&mut self) -> Result<Pivot> {
        let measures = self.list(Self::item)?;
        self.expect("FOR")?;
        let on = self.one_or_list(|parser| parser.above(Level::Predicate))?;
        self.expect("IN")?;
        if self.sees_query(1) || self.sees("( ANY") {
            return Err(self
                .fault(self.peek(1).span.clone(), "PIVOT needs its values listed")
                .with_help("the pivot step takes its columns from the data"));
        }
        Ok(Pivot { measures, on, values: self.bracketed_list(Self::item)? })
    }

    fn unpivot(&mut self, keeps_nulls: bool) -> Result<Unpivot> {
        let values = self.one_or_list(Self::name)?;
        self.expect("FOR")?;
        let label = self.name()?;
        self.expect("IN")?;
        Ok(Unpivot { keeps_nulls, values, label, sets: self.bracketed_list(Self::item)? })
    }

    fn lateral_view(&mut self) -> Result<LateralView> {
        let (is_outer, generator) = (self.eat("OUTER"), self.call()?);
        let has_table = !self.sees("AS") && self.sees_table_alias();
        let table = has_table.then(|| self.name()).transpose()?;
        let has_columns = self.eat("AS") || self.sees_table_alias();
        let columns = if has_columns { self.list(Self::name)? } else { Vec::new() };
        Ok(LateralView { is_outer, generator, table, columns })
    }
}
