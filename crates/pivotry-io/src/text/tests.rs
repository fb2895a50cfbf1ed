//! Reading in tiny windows and pieces, so that a few rows are cut in every place.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Field, Schema};
use pivotry_base::coded::plain_batch;
use pivotry_base::spell::{Notation, Speller};
use pivotry_base::{ErrorKind, Format, Noted, Notes, ReadOptions, Result, Scan};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::cells::{Cell, PADDING};
use super::limits::Sizes;
use super::rules::Rules;
use super::values::number::{Number, NumberStyle};
use super::values::short;
use super::values::time::Moment;
use crate::Source;
use crate::store::spool;

fn tiny_sizes() -> impl Strategy<Value = Sizes> {
    (1..96_usize, 1..200_u64, 1..64_u64).prop_map(|(window, piece, sample)| Sizes {
        window,
        piece,
        sample,
        file_sample: 1,
        small_input: 0,
    })
}

fn scan(source: &dyn Source) -> Result<(RecordBatch, Noted)> {
    let (schema, notes) = (source.schema(), Notes::default());
    let scan = Scan { schema: Arc::clone(&schema), condition: None, keep_codes: false };
    let mut batches = Vec::new();
    for piece in source.scan(&scan, &notes)?.pieces {
        for batch in piece?.batches() {
            batches.push(plain_batch(&batch?, &schema)?);
        }
    }
    Ok((concat_batches(&schema, &batches)?, notes.so_far()))
}

/// Reads as a run does: by the sample's types, and once more if those prove wrong.
fn read(
    text: &[u8],
    format: Format,
    options: &ReadOptions,
    sizes: Sizes,
) -> Result<(RecordBatch, Noted)> {
    let context = crate::Context::default();
    let mut rules = Rules::new(options, &context)?;
    rules.sizes = sizes;
    let source = super::open_by(vec![spool("in".into(), text, &context)?], format, rules)?;
    match scan(source.as_ref()) {
        Err(error) if error.kind() == ErrorKind::Retype => {
            scan(source.settled()?.unwrap().as_ref())
        }
        outcome => outcome,
    }
}

/// Everything that a user sees of a read, which must not depend on the sizes.
fn outcome(text: &[u8], format: Format, options: &ReadOptions, sizes: Sizes) -> String {
    match read(text, format, options, sizes) {
        Ok((batch, noted)) => format!("{:?}\n{:?}\n{noted:?}", batch.schema(), records(&batch)),
        Err(error) => error.to_string(),
    }
}

fn records(batch: &RecordBatch) -> Vec<Value> {
    let rows = arrow::array::StructArray::from(batch.clone());
    let spelt = Speller::new(&rows, None, Notation::Json).unwrap().all(batch.num_rows()).unwrap();
    spelt.iter().map(|row| serde_json::from_str(row.unwrap()).unwrap()).collect()
}

/// A field as it stands in a file: bare, perhaps with an inch mark, or in quotes around anything.
fn field() -> impl Strategy<Value = String> {
    let quoted = "(a|é|,|\"|\n|\r\n|x,y,z\n| ){0,12}"
        .prop_map(|text| format!("\"{}\"", text.replace('"', "\"\"")));
    prop_oneof!["([aé][a\" ]{0,5})?", "[a-z]{60,70}", quoted]
}

/// Values that pull a column's type in every direction.
const VALUES: [&str; 24] = [
    "",
    "1",
    "-20",
    "007",
    "2.5",
    "1.234",
    "1,5",
    "1,234",
    "1e3",
    "9007199254740993",
    "NA",
    "\"\"",
    " ",
    "true",
    "nan",
    "x",
    "2025-01-02",
    "01/02/2025",
    "13/02/2025",
    "02/13/2025",
    "2025-01-02T03:04:05",
    "2025-01-02 03:04:05Z",
    "2025-01-02T03:04:05.123456789",
    "1500-01-01",
];

/// A column that changes its kind of value somewhere.
fn drifting_column(rows: usize) -> impl Strategy<Value = Vec<&'static str>> {
    let kind = || proptest::sample::select(&VALUES[..]);
    (kind(), kind(), kind(), 0..rows, 0..rows).prop_map(move |(a, b, c, first, second)| {
        (0..rows)
            .map(|row| [a, b, c][usize::from(row >= first) + usize::from(row > second)])
            .collect()
    })
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-5..500_i64).prop_map(Value::from),
        Just(json!(2.5)),
        "(a|é|😀|\"|\\\\|\n|\\},\\{|2025-01-02){0,3}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            json_object(inner)
        ]
    })
}

fn json_object(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec(("[abc\"]", values), 0..3).prop_map(Value::from_iter)
}

/// Whether a value that was read is the one written, allowing for absent keys and widened types.
fn is_kept(written: &Value, read: &Value) -> bool {
    match (written, read) {
        (Value::Object(written), Value::Object(read)) => {
            written.keys().all(|key| read.contains_key(key))
                && read
                    .iter()
                    .all(|(key, read)| is_kept(written.get(key).unwrap_or(&Value::Null), read))
        }
        (Value::Array(written), Value::Array(read)) => {
            written.len() == read.len() && written.iter().zip(read).all(|(a, b)| is_kept(a, b))
        }
        (Value::Number(written), Value::Number(read)) => written.as_f64() == read.as_f64(),
        (Value::Number(_) | Value::Bool(_), Value::String(read)) => written.to_string().eq(read),
        _ => written == read,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn csv_agrees_with_arrow_wherever_it_is_cut(
        rows in prop::collection::vec((field(), field(), 0..3_usize), 1..20),
        usual_break in prop::option::of(0..3_usize),
        sizes in tiny_sizes(),
    ) {
        let mut text = String::from("a,b,c\n");
        for (first, last, own_break) in &rows {
            text += &format!("{first},k,{last}{}", ["\n", "\r\n", "\r"][usual_break.unwrap_or(*own_break)]);
        }
        let names = ["a", "b", "c"];
        let types = names.map(|name| (name.to_owned(), "text".to_owned())).into();
        let options = ReadOptions { types, delimiter: Some(",".into()), skip: Some(0), ..ReadOptions::default() };
        let (ours, _) = read(text.as_bytes(), Format::Csv, &options, sizes).unwrap();

        let schema = Schema::new(names.map(|name| Field::new(name, DataType::Utf8, true)).to_vec());
        let reference = arrow_csv::ReaderBuilder::new(Arc::new(schema)).with_header(true);
        let theirs = reference.build(text.as_bytes()).unwrap().next().unwrap().unwrap();
        // Arrow reads empty text as null.
        let texts = |batch: &RecordBatch| -> Vec<String> {
            let values = batch.columns().iter().flat_map(|column| column.as_string::<i32>());
            values.map(|value| value.unwrap_or_default().to_owned()).collect()
        };
        prop_assert_eq!(texts(&ours), texts(&theirs));
    }

    #[test]
    fn types_do_not_depend_on_the_sample(
        columns in prop::collection::vec(drifting_column(12), 3),
        sizes in tiny_sizes(),
    ) {
        let rows = (0..12).map(|row| format!("{};{};{}\n", columns[0][row], columns[1][row], columns[2][row]));
        let text = format!("sep=;\na;b;\n{}", rows.collect::<String>());
        let read = |sizes| outcome(text.as_bytes(), Format::Csv, &ReadOptions::default(), sizes);
        prop_assert_eq!(read(sizes), read(Sizes::default()));
    }

    #[test]
    fn broken_csv_has_one_outcome(
        rows in "(1,2\n|a,b\r\n|\"|,|\n|\r| |x|é){0,40}",
        keep_blank_rows: bool,
        sets_aside: bool,
        sizes in tiny_sizes(),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let rejects = sets_aside.then(|| folder.path().join("rejects.csv"));
        let options = ReadOptions { keep_blank_rows, rejects, ..ReadOptions::default() };
        let read = |sizes| {
            let outcome = outcome(format!("a,b\n{rows}").as_bytes(), Format::Csv, &options, sizes);
            (outcome, options.rejects.as_ref().and_then(|path| std::fs::read_to_string(path).ok()))
        };
        prop_assert_eq!(read(sizes), read(Sizes::default()));
    }

    #[test]
    fn json_keeps_its_values_wherever_it_is_cut(
        written in prop::collection::vec(json_object(json_value()), 1..12),
        style in 0..4,
        sizes in tiny_sizes(),
    ) {
        let text = match style {
            0 => written.iter().map(|record| format!("{record}\n")).collect(),
            1 => written.iter().map(|record| format!("{record:#}\r\n")).collect(),
            2 => json!(written).to_string(),
            _ => format!("{:#}", json!(written)),
        };
        let options = ReadOptions::default();
        let (batch, _) = read(text.as_bytes(), Format::Json, &options, sizes).unwrap();
        let (whole, _) = read(text.as_bytes(), Format::Json, &options, Sizes::default()).unwrap();
        prop_assert_eq!(batch.schema(), whole.schema());
        let read = json!(records(&batch));
        prop_assert!(is_kept(&json!(written), &read), "{read}");
    }

    #[test]
    fn broken_json_has_one_outcome(
        text in r#"(\{"a":1\}\n|\{"b":\["x"\]\}\n|\{|\}|\[|\]|"|,|:|\\|\n| |1|é){0,24}"#,
        sets_aside: bool,
        sizes in tiny_sizes(),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let rejects = sets_aside.then(|| folder.path().join("rejects.csv"));
        let options = ReadOptions { rejects, ..ReadOptions::default() };
        let read = |sizes| {
            let outcome = outcome(text.as_bytes(), Format::Json, &options, sizes);
            (outcome, options.rejects.as_ref().and_then(|path| std::fs::read_to_string(path).ok()))
        };
        prop_assert_eq!(read(sizes), read(Sizes::default()));
    }

    #[test]
    fn numbers_have_the_value_that_the_standard_library_gives(
        text in "-?(0|[1-9][0-9]{0,20})([.]0{0,9}[0-9]{0,12})?(e-?[0-9]{1,2})?",
    ) {
        let mantissa = text.split('e').next().unwrap().replace(['-', '.'], "");
        match NumberStyle::POINT.parse(text.as_bytes()) {
            Some(Number::Integer(value)) => prop_assert_eq!(text.parse(), Ok(value)),
            Some(number) => {
                prop_assert_eq!(text.parse().ok(), number.float());
                prop_assert!(mantissa.trim_matches('0').len() <= 17);
            }
            None if text.contains(['.', 'e']) => prop_assert!(mantissa.trim_matches('0').len() > 17),
            None => prop_assert!(text.parse::<i64>().is_err()),
        }
    }

    #[test]
    fn the_quick_parsers_agree_with_the_full_ones(
        values in prop::collection::vec(
            "-?[0-9]{0,5}[.]?[0-9]{0,5}|[-0-9./:e ]{1,9}|(18|19|20|21)[0-9]{2}[-/][01][0-9]-[0-3][0-9]x?",
            1..=short::GROUP,
        ),
    ) {
        let text = values.concat() + &"7".repeat(PADDING);
        let ends = values.iter().scan(0, |end, value| Some(std::mem::replace(end, *end + value.len())));
        let cells: Vec<_> = ends.zip(&values).map(|(at, value)| Cell::bare(at as u32, value.len() as u32)).collect();
        let (mut integers, mut floats, mut days) = (vec![0; cells.len()], vec![0.0; cells.len()], vec![0; cells.len()]);
        let left = [
            short::integers(text.as_bytes(), &cells, &mut integers),
            short::floats(text.as_bytes(), &cells, b'.', &mut floats),
            short::dates(text.as_bytes(), &cells, &mut days),
        ];
        for (at, value) in values.iter().enumerate() {
            let [no_integer, no_float, no_date] = left.map(|mask| mask >> at & 1 == 1);
            let number = NumberStyle::POINT.parse(value.as_bytes());
            let day = Moment::parse(value.as_bytes(), None).and_then(|moment| moment.days(None));
            prop_assert!(no_integer || matches!(number, Some(Number::Integer(same)) if same == integers[at]), "{value}");
            prop_assert!(no_float || number.and_then(Number::float) == Some(floats[at]), "{value}");
            prop_assert!(no_date || day == Some(days[at]), "{value}");
        }
    }
}
