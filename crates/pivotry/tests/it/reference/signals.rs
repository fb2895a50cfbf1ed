//! The aggregates of signals, which have rules of their own for nulls.

use arrow::datatypes::{DataType, TimeUnit};

use super::{Column, Table, spell};

/// The constants of `time_decay`, which suit times that are a few ticks from 1970.
pub const HALF_LIFE_AND_NOW: [&str; 2] = ["0.02 seconds", "1970-01-01 00:00:00.03"];
const HALF_LIFE_MILLIS: f64 = 20.0;
const NOW_MILLIS: i128 = 30;

const WEIGHTS: [(&str, f64); 4] = [("a", 1.0), ("b", 2.5), ("B", -4.0), ("é", 0.0)];

/// The last argument of `weighted_sum`.
pub fn weights() -> String {
    WEIGHTS.map(|(name, weight)| format!("{name}:{weight}")).join(", ")
}

fn float(column: &Column, row: usize) -> Option<f64> {
    let value = &column.values[row];
    (!value.is_null()).then(|| value.float(column.value_type()))
}

/// Over the columns of counts, times and weights.
pub fn time_decay(rows: &Table) -> Option<f64> {
    let [counts, times, weights] = &rows.columns[..] else { panic!("three columns") };
    let is_fine = matches!(times.value_type(), DataType::Timestamp(TimeUnit::Microsecond, _));
    let terms = (0..rows.rows).filter(|&row| !times.values[row].is_null()).map(|row| {
        let millis = times.values[row].int().as_i128().div_euclid(if is_fine { 1000 } else { 1 });
        let half_lives = (NOW_MILLIS - millis).max(0) as f64 / HALF_LIFE_MILLIS;
        let (count, weight) = (float(counts, row), float(weights, row));
        count.unwrap_or(1.0) * weight.unwrap_or(0.1) * 0.5f64.powf(half_lives)
    });
    terms.reduce(|sum, term| sum + term)
}

/// Over the columns of values and types.
pub fn weighted_sum(rows: &Table) -> f64 {
    let term = |row: usize| {
        let name = spell(&rows.columns[1].values[row], &DataType::Utf8)?;
        let (_, weight) = WEIGHTS.into_iter().find(|(listed, _)| *listed == name)?;
        Some(float(&rows.columns[0], row)? * weight)
    };
    (0..rows.rows).filter_map(term).sum()
}

pub fn keywords(texts: &Column) -> String {
    let mut words = Vec::new();
    for text in texts.values.iter().filter_map(|value| spell(value, texts.value_type())) {
        let spaced = text.replace(|letter: char| !letter.is_alphanumeric(), " ").to_lowercase();
        for word in spaced.split_whitespace().map(str::to_owned) {
            if !words.contains(&word) {
                words.push(word);
            }
        }
    }
    words.join(" ")
}
