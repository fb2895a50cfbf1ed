//! Aggregate, pivot and spread: find the rows of each cell, then apply the measures to them.

use arrow::datatypes::DataType;
use pivotry::{ErrorKind, Others, PivotValue, Step, Totals};

use super::{Column, Measure, Table, Value, spell};
use crate::generate::one;

#[derive(Clone, Debug, Default)]
pub struct Pivot {
    pub by: Vec<String>,
    pub on: Vec<String>,
    pub agg: Vec<Measure>,
    /// One row for each fixed value, with a column for each `on`.
    pub values: Option<Table>,
    pub others: Others,
    pub names: Option<&'static str>,
    /// Whether `fill` is 1.
    pub fill: bool,
    pub totals: Option<Totals>,
}

#[derive(Clone, Debug)]
pub struct Spread {
    pub by: Vec<String>,
    pub columns: Vec<String>,
    pub size: Option<usize>,
    pub bare_first: bool,
    pub agg: Vec<Measure>,
    pub position: bool,
}

impl Table {
    pub fn aggregate(&self, by: &[String], agg: &[Measure]) -> Self {
        let groups = self.row_groups(by);
        let mut result = self.keys(by, &groups);
        result.columns.extend(agg.iter().map(|measure| self.measure(measure, &groups)));
        result
    }

    pub fn pivot(&self, pivot: &Pivot) -> Self {
        let on = self.select(&pivot.on);
        let values = pivot.values.clone().unwrap_or_else(|| {
            let found = self.aggregate(&pivot.on, &[]);
            found.sort(&found.names().into_iter().map(|key| (key, false)).collect::<Vec<_>>())
        });
        let value_of_row: Vec<_> = (0..self.rows)
            .map(|row| (0..values.rows).find(|&value| values.row(value).is_same_key(&on.row(row))))
            .collect();

        let mut groups = self.row_groups(&pivot.by);
        let mut result = self.keys(&pivot.by, &groups);
        if matches!(pivot.totals, Some(Totals::Row | Totals::Both)) {
            groups.push((0..self.rows).collect());
            result.add_total_keys();
        }
        let mut add = |label: &str, takes: &dyn Fn(Option<usize>) -> bool| {
            let within = |rows: &Vec<usize>| {
                rows.iter().copied().filter(|&row| takes(value_of_row[row])).collect()
            };
            let cells: Vec<Vec<_>> = groups.iter().map(within).collect();
            result
                .columns
                .extend(pivot.agg.iter().map(|agg| pivot.cells(self, label, agg, &cells)));
        };
        for value in 0..values.rows {
            let parts = spell_row(&values, value).into_iter();
            let parts: Vec<_> = parts.map(|part| part.unwrap_or("null".into())).collect();
            add(&parts.join("_"), &|of_row| of_row == Some(value));
        }
        if matches!(pivot.totals, Some(Totals::Column | Totals::Both)) {
            add("Total", &|of_row| of_row.is_some());
        }
        if pivot.others == Others::Error && value_of_row.contains(&None) {
            result.columns[0].values[0] = Value::Fails(ErrorKind::Data);
        }
        result
    }

    pub fn spread(&self, spread: &Spread) -> Self {
        let groups = self.groups(&spread.by);
        let size = spread.size.or(groups.iter().map(Vec::len).max()).unwrap_or(0);
        let mut chunks: Vec<_> =
            groups.iter().flat_map(|rows| rows.chunks(size).zip(0..)).collect();
        chunks.sort();
        let groups: Vec<_> = chunks.iter().map(|(rows, _)| rows.to_vec()).collect();

        let mut result = self.keys(&spread.by, &groups);
        for column in self.select(&spread.columns).columns {
            result.columns.extend((0..size).map(|slot| {
                let value = |rows: &Vec<usize>| {
                    rows.get(slot).map_or(Value::Null, |&row| column.values[row].clone())
                };
                let name = match (spread.bare_first, slot) {
                    (true, 0) => column.name.clone(),
                    (true, _) => format!("{}_{slot}", column.name),
                    (false, _) => format!("{}_{}", column.name, slot + 1),
                };
                Column::new(name, column.value_type(), groups.iter().map(value))
            }));
        }
        result.columns.extend(spread.agg.iter().map(|measure| self.measure(measure, &groups)));
        if spread.position {
            let positions = chunks.iter().map(|(_, position)| Value::count(*position));
            result.columns.push(Column::new("position", &DataType::Int64, positions));
        }
        result
    }

    /// With no keys there is one group, even of no rows.
    fn row_groups(&self, by: &[String]) -> Vec<Vec<usize>> {
        if by.is_empty() { vec![(0..self.rows).collect()] } else { self.groups(by) }
    }

    fn keys(&self, by: &[String], groups: &[Vec<usize>]) -> Self {
        let columns = self.select(by).columns.into_iter().map(|key| {
            let values = groups.iter().map(|rows| key.values[rows[0]].as_key());
            Column::new(&key.name, &key.data_type, values)
        });
        Self { columns: columns.collect(), rows: groups.len() }
    }

    fn measure(&self, measure: &Measure, groups: &[Vec<usize>]) -> Column {
        let values = groups.iter().map(|rows| measure.of(self, rows));
        Column::new(&measure.name, &measure.result_type(self), values)
    }

    fn add_total_keys(&mut self) {
        let first = &self.columns[0];
        let texts = first.values.iter().map(|key| spell(key, first.value_type()));
        let texts = texts.chain([Some("Total".into())]);
        let texts = texts.map(|text| text.map_or(Value::Null, Value::Text));
        self.columns[0] = Column::new(&first.name, &DataType::Utf8, texts);
        self.columns[1..].iter_mut().for_each(|key| key.values.push(Value::Null));
        self.rows += 1;
    }
}

impl Pivot {
    pub fn step(&self) -> Step {
        let mut step = pivotry::Pivot::new()
            .by(self.by.clone())
            .on(self.on.clone())
            .agg(self.agg.iter().map(Measure::to_string))
            .others(self.others);
        step.values = self.values.as_ref().map(|values| {
            let parts = |row| spell_row(values, row).into_iter().map(|part| part.map(Into::into));
            (0..values.rows).map(|row| PivotValue(parts(row).collect())).collect()
        });
        step.names = self.names.map(Into::into);
        step.fill = self.fill.then(|| "1".into());
        step.totals = self.totals;
        step.into()
    }

    fn cells(&self, input: &Table, label: &str, agg: &Measure, cells: &[Vec<usize>]) -> Column {
        let mut column = input.measure(agg, cells);
        let default = if self.agg.len() == 1 { "{value}" } else { "{value}_{agg}" };
        column.name = (self.names.unwrap_or(default))
            .replace("{agg}", &agg.name)
            .replace("{column}", &self.on.join("_"))
            .replace("{value}", label);
        for (value, rows) in column.values.iter_mut().zip(cells) {
            if self.fill && rows.is_empty() {
                *value = one(&column.data_type).unwrap();
            }
        }
        column
    }
}

impl Spread {
    pub fn step(&self) -> Step {
        let mut step = pivotry::Spread::new()
            .by(self.by.clone())
            .columns(self.columns.clone())
            .bare_first(self.bare_first)
            .agg(self.agg.iter().map(Measure::to_string));
        step.size = self.size;
        step.position = self.position.then(|| "position".into());
        step.into()
    }
}

fn spell_row(table: &Table, row: usize) -> Vec<Option<String>> {
    let parts = table.columns.iter();
    parts.map(|part| spell(&part.values[row].as_key(), part.value_type())).collect()
}
