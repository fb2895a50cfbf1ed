//! Rows of values under named and typed columns, and the steps that only pick among them.

use std::cmp::Ordering;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use pivotry::ErrorKind;
use pivotry_base::coded::value_type;

use super::Value;

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub data_type: DataType,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl Column {
    pub fn new(
        name: impl Into<String>,
        data_type: &DataType,
        values: impl IntoIterator<Item = Value>,
    ) -> Self {
        let values = values.into_iter().collect();
        Self { name: name.into(), data_type: data_type.clone(), values }
    }

    /// The type without a dictionary or run ends around it.
    pub fn value_type(&self) -> &DataType {
        value_type(&self.data_type)
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        Self::new(&self.name, &self.data_type, rows.iter().map(|&row| self.values[row].clone()))
    }

    /// A field of a struct, which is null wherever the struct is.
    fn member(&self, name: &str) -> Self {
        let DataType::Struct(fields) = self.value_type() else { panic!("{self:?} has no fields") };
        let (index, field) = fields.find(name).unwrap();
        let member = |value: &Value| value.parts().get(index).cloned().unwrap_or(Value::Null);
        Self::new(name, field.data_type(), self.values.iter().map(member))
    }
}

impl Table {
    pub fn from_batches(schema: &Schema, batches: &[RecordBatch]) -> Self {
        let columns = schema.fields().iter().enumerate().map(|(index, field)| {
            let values = batches.iter().flat_map(|batch| Value::all(batch.column(index)));
            Column::new(field.name(), field.data_type(), values)
        });
        Self { columns: columns.collect(), rows: batches.iter().map(RecordBatch::num_rows).sum() }
    }

    /// A column, or a field such as `item.price`.
    pub fn column(&self, path: &str) -> Column {
        match self.columns.iter().find(|column| column.name == path) {
            Some(column) => column.clone(),
            None => {
                let (parent, name) = path.rsplit_once('.').expect(path);
                self.column(parent).member(name)
            }
        }
    }

    pub fn select(&self, paths: &[String]) -> Self {
        Self { columns: paths.iter().map(|path| self.column(path)).collect(), rows: self.rows }
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn row(&self, row: usize) -> Value {
        Value::Struct(self.columns.iter().map(|column| column.values[row].clone()).collect())
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        Self { columns, rows: rows.len() }
    }

    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        self.take(&(0..self.rows).filter(|&row| keep(row)).collect::<Vec<_>>())
    }

    pub fn limit(&self, rows: usize) -> Self {
        self.filter(|row| row < rows)
    }

    /// A stable sort; `true` is descending.
    pub fn sort(&self, keys: &[(String, bool)]) -> Self {
        let keys: Vec<_> =
            keys.iter().map(|(key, down)| (self.column(key).values, *down)).collect();
        let mut rows: Vec<_> = (0..self.rows).collect();
        rows.sort_by(|&a, &b| {
            let orders = keys.iter().map(|(key, down)| key[a].compare(&key[b], *down));
            orders.fold(Ordering::Equal, Ordering::then)
        });
        self.take(&rows)
    }

    /// The rows of each distinct key, in order of first appearance.
    pub fn groups(&self, by: &[String]) -> Vec<Vec<usize>> {
        let keys = self.select(by);
        let mut groups: Vec<(Value, Vec<usize>)> = Vec::new();
        for row in 0..self.rows {
            let key = keys.row(row);
            match groups.iter_mut().find(|(known, _)| known.is_same_key(&key)) {
                Some((_, rows)) => rows.push(row),
                None => groups.push((key, vec![row])),
            }
        }
        groups.into_iter().map(|(_, rows)| rows).collect()
    }

    /// The reasons why this table cannot be a result.
    pub fn failures(&self) -> Vec<ErrorKind> {
        let values = self.columns.iter().flat_map(|column| &column.values);
        let mut failures: Vec<_> = values
            .filter_map(|value| if let Value::Fails(kind) = value { Some(*kind) } else { None })
            .collect();
        let names = self.names();
        if names.iter().enumerate().any(|(index, name)| names[..index].contains(name)) {
            failures.push(ErrorKind::Schema);
        }
        failures
    }

    /// Panics at the first name, type or value in which `actual` is not this expected table.
    pub fn assert_matches(&self, actual: &Self) {
        assert_eq!(self.names(), actual.names(), "expected (left) other columns");
        assert_eq!(self.rows, actual.rows, "expected (left) another number of rows");
        for (expected, actual) in self.columns.iter().zip(&actual.columns) {
            let name = &expected.name;
            assert_eq!(expected.data_type, actual.data_type, "expected (left) another {name}");
            for (row, (expected, actual)) in expected.values.iter().zip(&actual.values).enumerate()
            {
                assert!(expected.accepts(actual), "{name}[{row}] is {actual:?}, not {expected:?}");
            }
        }
    }
}
