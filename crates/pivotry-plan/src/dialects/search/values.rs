//! The values of a field in each row, as SQL. Where a row has at most one, the SQL stays plain.

use arrow::datatypes::{DataType, Field, Schema};
use pivotry_base::coded::value_type;
use pivotry_base::types::{is_text, list_item};
use pivotry_base::{Result, names};
use pivotry_kernels::document::{self, KEYWORD, Route};

use super::condition::Condition;
use crate::dialects::sql;

/// The name of one item, in a function of a list's items.
const ITEM: &str = "x";

/// An expression that gives each row one value or null, or else a list without nulls.
#[derive(Clone, Debug)]
pub(in crate::dialects) struct Values {
    pub sql: String,
    pub kind: Kind,
    pub is_list: bool,
}

/// What values are, as far as that decides their translation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dialects) enum Kind {
    /// The input's columns are not known.
    Unknown,
    /// There are no values.
    Empty,
    Text,
    /// JSON text, of a field whose rows have different shapes.
    Json,
    Integer,
    /// Any other number.
    Float,
    Boolean,
    /// A timestamp in UTC.
    Instant,
    /// A date, or any other timestamp.
    Time,
    Object,
    /// Bytes, durations and times of day.
    Other,
}

impl Kind {
    fn of(field: &Field) -> Self {
        match value_type(field.data_type()) {
            _ if document::is_json(field) => Self::Json,
            DataType::Null => Self::Empty,
            DataType::Boolean => Self::Boolean,
            DataType::Timestamp(_, Some(zone)) if ["UTC", "+00:00"].contains(&&**zone) => {
                Self::Instant
            }
            DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => Self::Time,
            DataType::Struct(_) | DataType::Map(..) => Self::Object,
            list if let Some(item) = list_item(list) => Self::of(item),
            text if is_text(text) => Self::Text,
            integer if integer.is_integer() => Self::Integer,
            number if number.is_numeric() => Self::Float,
            _ => Self::Other,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float)
    }

    pub fn is_date(self) -> bool {
        matches!(self, Self::Instant | Self::Time)
    }
}

impl Values {
    pub fn single(sql: impl Into<String>, kind: Kind) -> Self {
        Self { sql: sql.into(), kind, is_list: false }
    }

    pub fn list(sql: impl Into<String>, kind: Kind) -> Self {
        Self { sql: sql.into(), kind, is_list: true }
    }

    pub fn none() -> Self {
        Self::single("null", Kind::Empty)
    }

    /// The values of a field, unless it is unknown. Without a schema it is taken for a plain column.
    pub fn of_field(schema: Option<&Schema>, name: &str) -> Result<Option<Self>> {
        let Some(schema) = schema else {
            let path = Vec::from_iter(name.strip_suffix(KEYWORD).unwrap_or(name).split('.'));
            return Ok(Some(Self::single(dotted(&path), Kind::Unknown)));
        };
        let Some(expr) = document::field(schema, name)? else { return Ok(None) };
        let (ends, kind) = (route_ends(schema, name).join(", "), Kind::of(&expr.field(name)));
        Ok(Some(match list_item(expr.value_type()) {
            Some(_) => Self::list(format!("sorted_values({ends})"), kind),
            None => Self::single(ends, kind),
        }))
    }

    /// Each value as `change` makes it, which must not be null.
    pub fn map(&self, kind: Kind, change: impl FnOnce(&str) -> String) -> Self {
        match self.is_list {
            true => Self::list(
                format!("list_transform({}, {ITEM} -> {})", self.sql, change(ITEM)),
                kind,
            ),
            false => Self::single(change(&self.sql), kind),
        }
    }

    /// Whether any value passes a test.
    pub fn any(&self, test: impl FnOnce(&str) -> Result<Condition>) -> Result<Condition> {
        Ok(match self.kind {
            // This is never true, but a text source that reads the column finds out if it is wrong.
            Kind::Empty => self.is_present(),
            _ if !self.is_list => test(&self.sql)?,
            _ => Condition::Test(format!("list_any({}, {ITEM} -> {})", self.sql, test(ITEM)?)),
        })
    }

    pub fn is_present(&self) -> Condition {
        match self.sql.as_str() {
            "null" => Condition::Always(false),
            list if self.is_list => Condition::Test(format!("length({list}) > 0")),
            single => Condition::Test(format!("{single} is not null")),
        }
    }

    /// The argument with which an aggregate sees each value.
    pub fn each(&self) -> String {
        if self.is_list { format!("unnest({})", self.sql) } else { self.sql.clone() }
    }

    /// The same with each value once in a row.
    pub fn distinct(&self) -> Self {
        let inner = self.sql.strip_prefix("sorted_values");
        match inner {
            _ if !self.is_list => self.clone(),
            Some(arguments) => Self::list(format!("distinct_values{arguments}"), self.kind),
            None => Self::list(format!("distinct_values({})", self.sql), self.kind),
        }
    }

    /// A row's least value, or its greatest.
    pub fn extreme(&self, is_greatest: bool) -> Self {
        if !self.is_list {
            return self.clone();
        }
        let item = format!("{}[{}]", self.distinct().sql, if is_greatest { -1 } else { 1 });
        Self::single(
            if self.kind == Kind::Json { format!("json({item})") } else { item },
            self.kind,
        )
    }

    /// These values, or a single other one in a row that has none.
    pub fn or_else(&self, other: Self) -> Self {
        let kind = match (self.kind, other.kind) {
            (Kind::Empty, kind) | (Kind::Integer, kind @ Kind::Float) => kind,
            (kind, _) => kind,
        };
        let (own, other) = (&self.sql, other.sql);
        match self.is_list {
            true => Self::list(
                format!("sorted_values({own}, if(length({own}) > 0, null, {other}))"),
                kind,
            ),
            false => Self::single(format!("coalesce({own}, {other})"), kind),
        }
    }

    pub fn texts(&self) -> Self {
        match self.kind {
            Kind::Text | Kind::Empty | Kind::Unknown => self.clone(),
            Kind::Json => self.map(Kind::Text, |x| format!("json_text({x})")),
            _ => self.cast("text", Kind::Text),
        }
    }

    /// As numbers: a date is its milliseconds, and a boolean 0 or 1. Text stays as it is.
    pub fn numbers(&self) -> Self {
        match self.kind {
            Kind::Empty => self.cast("float", Kind::Float),
            Kind::Json => self.texts().cast("float", Kind::Float),
            Kind::Boolean => self.cast("integer", Kind::Integer),
            Kind::Instant | Kind::Time => {
                self.instants().map(Kind::Integer, |x| format!("epoch_ms({x})"))
            }
            _ => self.clone(),
        }
    }

    pub fn floats(&self) -> Self {
        match self.kind {
            Kind::Empty | Kind::Json => self.numbers(),
            _ => self.numbers().cast("float", Kind::Float),
        }
    }

    pub fn instants(&self) -> Self {
        let plain = if self.kind == Kind::Json { &self.texts() } else { self };
        match self.kind {
            Kind::Instant => self.clone(),
            _ => plain.map(Kind::Instant, |x| format!("to_instant({x})")),
        }
    }

    /// With dates as instants, which is how results have them.
    pub fn for_output(&self) -> Self {
        if self.kind == Kind::Time { self.instants() } else { self.clone() }
    }

    pub fn cast(&self, to: &str, kind: Kind) -> Self {
        self.map(kind, |x| format!("cast({x} as {to})"))
    }

    /// The keys that sort rows by these values, taking the greatest of a row if `descending`.
    pub fn sort_keys(&self, descending: bool) -> String {
        let Self { sql, kind, .. } = self.extreme(descending);
        // Text may hold dates, in several zones.
        let keys = match kind {
            Kind::Text => vec![format!("try_cast({sql} as timestamptz)"), sql],
            Kind::Json => ["float", "timestamptz", "text"]
                .map(|to| format!("try_cast(json_text({sql}) as {to})"))
                .into(),
            _ => vec![sql],
        };
        let direction = if descending { " desc" } else { "" };
        Vec::from_iter(keys.into_iter().map(|key| key + direction)).join(", ")
    }
}

/// What each route to a field leads to, neither flattened nor sorted.
pub(in crate::dialects) fn route_ends(schema: &Schema, name: &str) -> Vec<String> {
    let end = |Route { path, rest, is_single }: Route| {
        // In SQL, `a.b` is the column of that name if there is one.
        let is_hidden = (2..=path.len()).any(|parts| {
            let joined = path[..parts].join(".");
            schema.fields().iter().any(|column| names::same_letters(column.name(), &joined))
        });
        let subscripts = path[1..].iter().map(|member| format!("[{}]", sql::text(member)));
        let end = match is_hidden {
            true => sql::name(&path[0]) + &subscripts.collect::<String>(),
            false => dotted(&path),
        };
        if is_single || rest.is_empty() {
            end
        } else {
            format!("values_at({end}, {})", sql::text(&rest))
        }
    };
    document::routes(schema, name).into_iter().map(end).collect()
}

/// A column and members in it.
pub(in crate::dialects) fn dotted(path: &[impl AsRef<str>]) -> String {
    let members = path[1..].iter().map(|member| format!(".{}", sql::label(member.as_ref())));
    sql::name(path[0].as_ref()) + &members.collect::<String>()
}
