//! Spark's names of types.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, TimeUnit};
use pivotry_base::Result;

use super::cursor::Parser;

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        let name = self.name()?;
        Ok(match name.text.to_ascii_uppercase().as_str() {
            "BOOLEAN" => DataType::Boolean,
            "TINYINT" | "BYTE" => DataType::Int8,
            "SMALLINT" | "SHORT" => DataType::Int16,
            "INT" | "INTEGER" => DataType::Int32,
            "BIGINT" | "LONG" => DataType::Int64,
            "FLOAT" | "REAL" => DataType::Float32,
            "DOUBLE" => DataType::Float64,
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal_type(name.span.start)?,
            // A cast neither pads nor cuts.
            "STRING" | "VARCHAR" | "CHAR" | "CHARACTER" => self.sizes().map(|_| DataType::Utf8)?,
            "BINARY" => DataType::Binary,
            "DATE" => DataType::Date32,
            "TIMESTAMP" | "TIMESTAMP_LTZ" => {
                DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
            }
            "TIMESTAMP_NTZ" => DataType::Timestamp(TimeUnit::Microsecond, None),
            "VOID" => DataType::Null,
            "ARRAY" => DataType::new_list(self.angled(Self::data_type)?, true),
            "MAP" => self.angled(Self::map_type)?,
            "STRUCT" => DataType::Struct(self.angled(|parser| parser.list(Self::member))?.into()),
            _ => {
                return Err(self.fault(name.span, format!("unknown type '{}'", name.text)).with_help(
                    "the usual types are STRING, INT, BIGINT, DOUBLE, DECIMAL(p, s), BOOLEAN, DATE and TIMESTAMP",
                ));
            }
        })
    }

    /// All of the text: a type, or the members of a struct, as in `a INT, b STRING`.
    pub(super) fn schema(&mut self) -> Result<DataType> {
        let data_type = match self.spelling(1) {
            "<" => self.data_type()?,
            _ => DataType::Struct(self.list(Self::member)?.into()),
        };
        if self.spelling(0).is_empty() {
            Ok(data_type)
        } else {
            Err(self.expected("the end of the schema"))
        }
    }

    fn angled<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let inside = self.nested(rule)?;
        self.expect(">").map(|()| inside)
    }

    /// The numbers in brackets after a type's name.
    fn sizes(&mut self) -> Result<Vec<u32>> {
        let size = |parser: &mut Self| {
            let size = parser.spelling(0).parse().map_err(|_| parser.expected("a whole number"))?;
            parser.advance();
            Ok(size)
        };
        if self.sees("(") { self.bracketed_list(size) } else { Ok(Vec::new()) }
    }

    fn decimal_type(&mut self, start: usize) -> Result<DataType> {
        let (precision, scale) = match self.sizes()?[..] {
            [] => (10, 0),
            [precision] => (precision, 0),
            [precision, scale] => (precision, scale),
            _ => (0, 0),
        };
        if !(scale.max(1)..=DECIMAL128_MAX_PRECISION.into()).contains(&precision) {
            let message = "a decimal has 1 to 38 digits, and no more than those after its point";
            return Err(self.fault(self.since(start), message));
        }
        Ok(DataType::Decimal128(precision as u8, scale as i8))
    }

    fn map_type(&mut self) -> Result<DataType> {
        let key = Field::new("key", self.data_type()?, false);
        self.expect(",")?;
        let value = Field::new("value", self.data_type()?, true);
        Ok(Field::new_map("", "entries", key, value, false, true).data_type().clone())
    }

    fn member(&mut self) -> Result<Field> {
        let name = self.name()?;
        self.eat(":");
        Ok(Field::new(name.text, self.data_type()?, true))
    }
}
