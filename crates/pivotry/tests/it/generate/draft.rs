//! An input table that gains a column whenever the job being drawn needs one.

use arrow::datatypes::DataType;
use fastrand::Rng;

use super::values::value;
use super::{Family, Style};
use crate::reference::{Column, Table, Value};

pub struct Draft {
    /// Draws the types and the job. It never depends on the number of rows, so a failing case can be
    /// shrunk to fewer rows and stay the same case.
    pub rng: Rng,
    pub table: Table,
    /// Keep to the types that a Parquet file can give back.
    pub is_for_parquet: bool,
}

impl Draft {
    pub fn new(seed: u64, rows: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let is_for_parquet = super::one_in(&mut rng, 3);
        Self { rng, table: Table { columns: Vec::new(), rows }, is_for_parquet }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        super::pick(&mut self.rng, choices)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        super::one_in(&mut self.rng, times)
    }

    pub fn style(&mut self) -> Style {
        self.pick(&[Style::Tame, Style::Tame, Style::Lowest, Style::Highest, Style::Wild])
    }

    /// Adds a column of the family, with few or many distinct values. Returns its name.
    pub fn column(&mut self, family: Family) -> String {
        let distinct = self.pick(&[1, 3, 8, 30, usize::MAX]);
        self.key(family, distinct)
    }

    /// So many new columns of any type.
    pub fn columns(&mut self, count: std::ops::RangeInclusive<usize>) -> Vec<String> {
        (0..self.rng.usize(count)).map(|_| self.column(Family::Any)).collect()
    }

    /// Adds a column with at most so many distinct values, besides null.
    pub fn key(&mut self, family: Family, distinct: usize) -> String {
        let (data_type, style) = (self.data_type(family), self.style());
        self.add(&data_type, style, distinct)
    }

    pub fn add(&mut self, data_type: &DataType, style: Style, distinct: usize) -> String {
        let name = format!("c{}", self.table.columns.len());
        self.add_named(&name, data_type, style, distinct);
        name
    }

    pub fn add_named(&mut self, name: &str, data_type: &DataType, style: Style, distinct: usize) {
        let (rng, rows) = (&mut self.rng.fork(), self.table.rows);
        let null_share = super::pick(rng, &[0.0, 0.0, 0.1, 0.1, 0.6]);
        let arrangement = rng.usize(..5);
        let mut pool: Vec<_> =
            (0..distinct.min(rows)).map(|_| value(rng, data_type, style)).collect();
        if arrangement == 0 {
            pool.sort_by(|a, b| a.compare(b, false));
        }
        let draw = |row: usize| {
            let index = match arrangement {
                // Sorted or clustered, and unique if the pool is large enough.
                0 | 1 => row * pool.len() / rows,
                2 => row % pool.len(),
                // Skewed.
                3 => (rng.f64().powi(4) * pool.len() as f64) as usize,
                _ => rng.usize(..pool.len()),
            };
            if rng.f64() < null_share { Value::Null } else { pool[index].clone() }
        };
        self.table.columns.push(Column::new(name, data_type, (0..rows).map(draw)));
    }
}
