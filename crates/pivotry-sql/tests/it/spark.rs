//! Holds queries to the answers that Spark gave, in `testdata/spark`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use pivotry::arrow::array::RecordBatch;
use pivotry::arrow::datatypes::DataType;
use pivotry::{ErrorKind, Result, Run, Sql};
use pivotry_base::spell::{Notation, Speller};

use serde_json::Value;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/spark");
/// Floats may be added in another order than Spark's.
const TOLERANCE: f64 = 1e-12;

/// A query over the tables that Spark was asked about.
pub fn run(query: &str) -> Run {
    let folder = Path::new(FOLDER).join("tables");
    let others = files(&folder, "parquet").into_iter().filter(|path| stem(path) != "t");
    let others = others.map(|path| format!("{}={}", stem(&path), path.display()));
    Run::from_files([folder.join("t.parquet")]).sql(Sql::new(query).as_("t").tables(others))
}

#[test]
fn queries_give_the_answers_of_spark() {
    let wanted = env::var("SPARK_TOPIC").ok();
    let mut topics = files(Path::new(FOLDER), "txt");
    topics.retain(|topic| wanted.as_ref().is_none_or(|wanted| wanted == stem(topic)));
    assert!(!topics.is_empty(), "there is no such topic");
    let differences: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> =
            topics.iter().map(|topic| scope.spawn(|| differences(topic))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let (count, report) = (differences.len(), differences.join("\n\n"));
    assert!(count == 0, "{report}\n\n{count} queries differ from Spark");
}

fn differences(topic: &Path) -> Vec<String> {
    let report =
        |case: Case| Some(format!("{}: {}\n{}", case.place, case.query, case.difference()?));
    Case::all(topic).into_iter().filter_map(report).collect()
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == extension)).collect();
    paths.sort();
    paths
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

/// A query and what stands under it.
#[derive(Default)]
struct Case {
    place: String,
    query: String,
    /// The names of the columns, then their types.
    heads: Vec<Vec<String>>,
    rows: Vec<Value>,
    /// What our error must say, if the query must fail.
    refusal: Option<String>,
}

impl Case {
    fn all(topic: &Path) -> Vec<Self> {
        let mut cases: Vec<Self> = Vec::new();
        for (index, line) in fs::read_to_string(topic).unwrap().lines().enumerate() {
            let list = || format!("[{}]", &line[2..]);
            match (line.get(..2).unwrap_or("--"), cases.last_mut()) {
                ("--", _) => {}
                ("  ", Some(case)) => case.query += &format!("\n{line}"),
                ("= ", Some(case)) => case.heads.push(serde_json::from_str(&list()).unwrap()),
                ("| ", Some(case)) => case.rows.push(serde_json::from_str(&list()).unwrap()),
                ("! ", Some(case)) => case.refusal = Some(String::new()),
                ("? ", Some(case)) => case.refusal = Some(line[2..].to_owned()),
                _ => {
                    let place = format!("{}.txt:{}", stem(topic), index + 1);
                    cases.push(Self { place, query: line.to_owned(), ..Self::default() });
                }
            }
        }
        cases
    }

    fn difference(&self) -> Option<String> {
        let answer = std::panic::catch_unwind(|| run(&self.query).threads(2).collect());
        let Ok(answer) = answer else { return Some("  panicked".to_owned()) };
        match (answer, &self.refusal) {
            (Ok((batch, _)), None) => self.compare(&batch),
            (Ok(_), Some(_)) => Some("  ran, but must fail".to_owned()),
            (Err(error), Some(words))
                if error.kind() != ErrorKind::Internal && error.message().contains(words) =>
            {
                None
            }
            (Err(error), _) => Some(format!("  failed: {error}")),
        }
    }

    fn compare(&self, batch: &RecordBatch) -> Option<String> {
        let [names, types] = &self.heads[..] else { return Some("  has no answer".to_owned()) };
        let fields = batch.schema_ref().fields();
        let our_names: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
        let our_types: Vec<_> = fields.iter().map(|field| family(field.data_type())).collect();
        let types: Vec<_> = types.iter().map(|name| spark_family(name)).collect();
        let (mut our_rows, mut rows) = (rows(batch).unwrap(), self.rows.clone());
        if !is_ordered(&self.query) {
            our_rows.sort_by_cached_key(sort_key);
            rows.sort_by_cached_key(sort_key);
        }
        let mut lines = differing("name", &our_names, &numbered(names), PartialEq::eq);
        lines.extend(differing("type", &our_types, &types, PartialEq::eq));
        lines.extend(differing("row", &our_rows, &rows, is_alike));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

fn differing<T: ToString>(
    what: &str,
    ours: &[T],
    theirs: &[T],
    is_same: impl Fn(&T, &T) -> bool,
) -> Vec<String> {
    let show = |item: Option<&T>| item.map_or("missing".to_owned(), T::to_string);
    (0..ours.len().max(theirs.len()))
        .map(|at| (at + 1, ours.get(at), theirs.get(at)))
        .filter(|(_, ours, theirs)| !ours.zip(*theirs).is_some_and(|(a, b)| is_same(a, b)))
        .map(|(at, ours, theirs)| {
            format!("  {what} {at}: {}\n   Spark: {}", show(ours), show(theirs))
        })
        .collect()
}

/// Spark lets names repeat, where Pivotry numbers them.
fn numbered(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let free = |name: &String| {
        let choices = std::iter::once(name.clone()).chain((2..).map(|n| format!("{name}_{n}")));
        choices.into_iter().find(|choice| taken.insert(choice.clone())).unwrap()
    };
    names.iter().map(free).collect()
}

fn family(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Dictionary(_, values) => family(values),
        DataType::Timestamp(..) => "timestamp",
        DataType::Date32 => "date",
        _ if data_type.is_integer() => "integer",
        _ if data_type.is_floating() => "float",
        _ if data_type.is_decimal() => "decimal",
        _ => "other",
    }
}

fn spark_family(name: &str) -> &'static str {
    match name {
        "timestamp" | "timestamp_ntz" => "timestamp",
        "date" => "date",
        "tinyint" | "smallint" | "int" | "bigint" => "integer",
        "float" | "double" => "float",
        _ if name.starts_with("decimal") => "decimal",
        _ => "other",
    }
}

fn rows(batch: &RecordBatch) -> Result<Vec<Value>> {
    let spellers = batch.columns().iter().map(|column| Speller::new(column, None, Notation::Json));
    let spellers = spellers.collect::<Result<Vec<_>>>()?;
    let cell = |speller: &Speller, row| {
        let mut json = Vec::new();
        speller.write(row, &mut json)?;
        Ok(serde_json::from_slice::<Value>(&json).unwrap())
    };
    (0..batch.num_rows()).map(|row| spellers.iter().map(|at| cell(at, row)).collect()).collect()
}

/// Whether the query has an `ORDER BY` outside all brackets.
fn is_ordered(query: &str) -> bool {
    query.match_indices("ORDER BY").any(|(at, _)| {
        let before = &query[..at];
        before.matches('(').count() == before.matches(')').count()
    })
}

/// Rows that are alike have one key.
fn sort_key(value: &Value) -> String {
    match value {
        Value::Number(number) => format!("{:.6e}", number.as_f64().unwrap() + 0.0),
        Value::Array(items) => items.iter().map(sort_key).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn is_alike(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() && b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= TOLERANCE * a.abs().max(b.abs())
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_alike(a, b)))
        }
        _ => ours == theirs,
    }
}
