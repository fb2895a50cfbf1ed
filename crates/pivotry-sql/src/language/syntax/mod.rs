//! Spark's grammar of queries: from text to a [`tree`].
//!
//! `sqlparser` reads a blend of dialects. It differs from Spark in precedence, reserved words, escapes,
//! literals and where `PIVOT` may stand, and it keeps no exact places. This parser reads Spark's queries
//! and nothing else, so every clause in its tree has a meaning. It never backtracks.

mod call;
mod cursor;
mod expression;
mod literal;
mod operand;
mod query;
mod source;
mod tokens;
pub(super) mod tree;
mod types;

use arrow::datatypes::DataType;
use pivotry_base::Result;
use pivotry_plan::job::Text;

use self::cursor::Parser;
pub(super) use self::literal::parse_interval;
use self::tree::{Name, Query};

/// The one query that a text holds, and the tables that it names other than its own `WITH` tables.
pub(super) fn parse(text: &Text) -> Result<(Query, Vec<Name>)> {
    let mut parser = Parser::new(text)?;
    let query = parser.statement()?;
    Ok((query, parser.tables))
}

/// The type that the schema of `from_json` spells.
pub(super) fn parse_schema(text: &str) -> Result<DataType> {
    Parser::new(&text.into())?.schema()
}
