//! What expressions compute. Each file in `expressions/` has lines of `expression => outcome`, which
//! must hold for plain and for coded columns.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Date32Array, DictionaryArray, Int32Array, RecordBatch, TimestampSecondArray,
};
use arrow::datatypes::{DataType, Field, Schema};
use pivotry_base::spell::spell;

use crate::table::{bind, binder, coded, column, outcome, table, values};

fn check(cases: &str) {
    let (plain, mut zone, mut wrong) = (table(), None, Vec::new());
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((sql, expected)) = line.split_once(" => ") else {
            zone = Some(line.strip_prefix("timezone ").expect("a case or a zone"));
            continue;
        };
        let expr = binder(zone).scalar(&sql.into(), &plain.schema()).map(|named| named.expr);
        let got = outcome(expr.clone(), &plain);
        assert_eq!(outcome(expr.clone(), &coded(&plain)), got, "{sql} on coded columns");
        if let Ok(expr) = expr {
            assert_eq!(values(&expr, &plain.slice(0, 0)).unwrap(), "", "{sql} on no rows");
        }
        if got != expected {
            wrong.push(format!("{sql} => {got}"));
        }
    }
    assert!(wrong.is_empty(), "these differ:\n{}", wrong.join("\n"));
}

#[test]
fn numbers() {
    check(include_str!("expressions/numbers.txt"));
}

#[test]
fn conditions() {
    check(include_str!("expressions/conditions.txt"));
}

#[test]
fn text() {
    check(include_str!("expressions/text.txt"));
}

#[test]
fn dates() {
    check(include_str!("expressions/dates.txt"));
}

#[test]
fn documents() {
    check(include_str!("expressions/documents.txt"));
}

#[test]
fn signals() {
    check(include_str!("expressions/signals.txt"));
}

#[test]
fn names_and_mistakes() {
    check(include_str!("expressions/names.txt"));
}

#[test]
fn an_entry_that_no_row_uses_fails_nothing() {
    let keys = Int32Array::from(vec![Some(0), None, Some(0), Some(0)]);
    let codes: ArrayRef = Arc::new(DictionaryArray::new(keys, column("text", "12|n/a")));
    let batch = RecordBatch::try_from_iter([("code", codes)]).unwrap();
    let schema = Schema::new(vec![Field::new("code", DataType::Utf8, true)]);
    assert_eq!(outcome(bind("cast(code as integer)", &schema), &batch), "integer: 12|~|12|12");
    assert_eq!(outcome(bind("concat(code, '!')", &schema), &batch), "text: 12!|!|12!|12!");
}

/// Many times close together take tables of days and hours, which one row alone never does.
#[test]
fn times_in_bulk_agree_with_each_alone() {
    // St John's put its clocks back at 00:01 on this day, and is half an hour off UTC's hours.
    let seconds = (0..400).map(|step| (step % 7 != 0).then_some(1_289_090_000 + step * 50));
    let times = TimestampSecondArray::from_iter(seconds);
    let days =
        Date32Array::from_iter((0..400).map(|step| (step % 7 != 0).then_some(step % 70 - 35)));
    let columns: [ArrayRef; 3] = [
        Arc::new(times.clone().with_timezone("America/St_Johns")),
        Arc::new(times),
        Arc::new(days),
    ];
    for column in columns {
        let batch = RecordBatch::try_from_iter([("t", column)]).unwrap();
        for sql in [
            "day(t)",
            "hour(t)",
            "date_trunc('day', t)",
            "date_trunc('hour', t)",
            "date(t)",
            "strftime(t, '%d %b')",
        ] {
            let expr = bind(sql, &batch.schema()).unwrap();
            let bulk = spell(&expr.evaluate(&batch).unwrap()).unwrap();
            for (row, value) in bulk.iter().enumerate() {
                assert_eq!(
                    value.unwrap_or("~"),
                    values(&expr, &batch.slice(row, 1)).unwrap(),
                    "{sql}"
                );
            }
        }
    }
}

#[test]
fn a_long_in_list_is_searched() {
    let (batch, items) = (table(), (1..5_000).map(|item| item.to_string()).collect::<Vec<_>>());
    let sql = format!("n in ({})", items.join(", "));
    assert_eq!(outcome(bind(&sql, &batch.schema()), &batch), "boolean: true|false|false|~");
}

#[test]
fn nesting_works_to_its_limit_and_is_refused_past_it() {
    let batch = table();
    let shapes = [
        ("(", ")"),
        ("abs(", ")"),
        ("cast(", " as float)"),
        ("", " + 0"),
        ("- ", ""),
        ("case when true then ", " end"),
    ];
    for (before, after) in shapes {
        let nested = |depth| format!("{}n{}", before.repeat(depth), after.repeat(depth));
        let expr = bind(&nested(256), &batch.schema()).unwrap().rebase(&batch.schema()).unwrap();
        assert!(values(&expr, &batch).unwrap().starts_with('7'), "{expr}");
        for depth in [257, 4_000, 20_000] {
            let error = bind(&nested(depth), &batch.schema()).unwrap_err();
            assert!(
                error.message().contains("256 deep"),
                "{before}{after} x {depth}: {}",
                error.message()
            );
        }
    }
}

#[test]
fn an_operand_that_is_used_twice_cannot_make_exponential_work() {
    let sql = format!("{}n{}", "nullif(".repeat(100), ", 1)".repeat(100));
    assert_eq!(bind(&sql, &table().schema()).unwrap_err().message(), "the expression is too large");
}

/// Random runs of tokens are mostly errors, and must never be a panic.
#[test]
fn no_text_makes_a_panic() {
    let tokens: Vec<_> = "n big x money word view flag day paris local nothing item list map huge small \
        ( ( ) ) , + - * / % // || = < <> and or not null is in between like case when then else end \
        0 1 -1 2.5 1e308 9223372036854775807 '' 'é' 'day' '2024-01-01' interval . [ ] ::date ::int \
        ::decimal(38,10) ::timestamptz ::text ::time as \" ' é \n"
        .split(' ')
        .collect();
    let functions: Vec<_> = pivotry_kernels::expr::builtin_names().collect();
    let (batch, mut seed) = (table(), 0x2545_f491_4f6c_dd1d_u64);
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    let operands: Vec<_> = tokens
        .iter()
        .filter(|token| bind(&format!("{token} as v"), &batch.schema()).is_ok())
        .collect();
    let mut evaluated = 0;
    for round in 0..12_000 {
        let sql = if round % 2 == 0 {
            Vec::from_iter((0..1 + below(5)).map(|_| tokens[below(tokens.len())])).join(" ")
        } else {
            let arguments =
                Vec::from_iter((0..1 + below(3)).map(|_| *operands[below(operands.len())]));
            match functions[below(functions.len())] {
                name if name.starts_with(char::is_alphabetic) => {
                    format!("{name}({})", arguments.join(", "))
                }
                operator => arguments.join(&format!(" {operator} ")),
            }
        };
        let run = || bind(&sql, &batch.schema()).and_then(|expr| values(&expr, &batch)).is_ok();
        let ran = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
        evaluated += usize::from(ran.unwrap_or_else(|_| panic!("{sql}")));
    }
    assert!(evaluated > 1_000, "only {evaluated} were expressions");
}
