//! What the planner learns from a text: its items, names, calls, columns and conditions.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Int64Type, Schema};
use insta::assert_snapshot;
use pivotry_base::convert::quote;
use pivotry_base::{Condition, Result, TextUse, Wanted};
use pivotry_kernels::expr::{Call, Kernel, ScalarFunction};
use pivotry_plan::expr::{Binder, split_list};

use crate::table::{bind, binder, column, explained, outcome, table, values};

fn integers(names: &[&str]) -> Schema {
    Schema::new(Vec::from_iter(names.iter().map(|name| Field::new(*name, DataType::Int64, true))))
}

#[test]
fn commas_separate_outside_brackets_quotes_and_names() {
    let schema = integers(&["Region, short", " padded"]);
    let split = |list: &str| {
        Vec::from_iter(split_list(&list.into(), &schema).iter().map(|item| item.to_string()))
    };
    assert_eq!(split("a, f(b, c),'d,''e',\"f,g\""), ["a", "f(b, c)", "'d,''e'", "\"f,g\""]);
    assert_eq!(split("Region, short"), ["Region, short"]);
    assert_eq!(split("men's,women's, padded,"), ["men's", "women's", " padded"]);
    assert!(split("").is_empty());
}

#[test]
fn keywords_can_be_columns() {
    let words = "user interval case end from order group select all date time year value position \
        floor trim cast left key default table index values count current_date filter text";
    for word in words.split(' ') {
        for sql in [format!("{word} + 1"), format!("abs({word}) - {word} as {word}")] {
            let expr =
                bind(&sql, &integers(&[word])).unwrap_or_else(|error| panic!("{sql}: {error}"));
            assert_eq!(expr.paths(), [[word]], "{sql}");
        }
    }
}

#[test]
fn a_column_is_named_by_its_alias_or_itself_or_its_text() {
    let named = |sql: &str| binder(None).scalar(&sql.into(), &table().schema()).unwrap();
    assert_eq!(named("N").name, "n");
    assert_eq!(named("item.PRICE").name, "price");
    assert_eq!(named(" n  + 1 ").name, "n  + 1");
    assert_eq!(named("n as \"a.b\"").target, ["a.b"]);
    assert_eq!(named("n as item.price").target, ["item", "price"]);
}

#[test]
fn measures_have_default_names_and_distinct_calls() {
    let describe = |sql: &str| match binder(None).measure(&sql.into(), &table().schema()) {
        Ok(measure) => {
            let calls = measure.calls.iter().map(|call| {
                format!(
                    "{} {:?} {:?} {:?} `{}`",
                    call.function, call.args, call.filter, call.order_by, call.text
                )
            });
            format!("{} <- {}", measure.name, Vec::from_iter(calls).join(" & "))
        }
        Err(error) => explained(&error),
    };
    let measures = [
        "SUM(item.price)",
        "count(*)",
        "count(distinct word)",
        "Unit price",
        "sum(n)",
        "n * 2",
        "last(x order by day desc, n) filter (where flag) as latest",
        "quantile(x, 0.9)",
        "sum(x) / (sum(x) + small)",
        "sum(sum(x))",
        "last(*)",
        "sum(2022)",
        "lasst(x)",
        "sum(Unit price)",
    ];
    assert_snapshot!(measures.map(describe).join("\n"));
}

#[test]
fn a_formula_runs_on_the_results_of_its_calls() {
    let (binder, schema) = (binder(None), table().schema());
    let results = RecordBatch::try_from_iter([
        ("", column("integer", "1|2")),
        ("", column("integer", "3|0")),
    ])
    .unwrap();
    let formula = |sql: &str| {
        binder.formula(&binder.measure(&sql.into(), &schema).unwrap(), &results.schema()).unwrap()
    };
    assert_eq!(
        values(&formula("round(sum(small) / count(*), 2)").unwrap(), &results).unwrap(),
        "0.33|~"
    );
    assert!(formula("(sum(small)) as total").is_none());
}

#[test]
fn only_plain_mistakes_are_refused_without_a_schema() {
    let check =
        |text: &str| binder(None).check(&text.into()).map_err(|error| error.message().to_owned());
    for name in ["price (net)", "weight(kg)", "sum(x)", "count(%)", "a, b", "Sold as seen", "it's"]
    {
        assert_eq!(check(name), Ok(()), "{name}");
    }
    assert_eq!(check("count(*), summ(x) as total").unwrap_err(), "unknown function 'summ'");
    assert!(check("sum(x").unwrap_err().starts_with("cannot read the expression"));
}

#[test]
fn text_used_as_a_number_or_date_says_so() {
    let used = |sql| bind(sql, &table().schema()).unwrap_err().text_use().cloned();
    let word = |wanted| Some(TextUse { column: "word".into(), wanted });
    assert_eq!(used("word * 2"), word(Wanted::Number));
    assert_eq!(used("5 < word"), word(Wanted::Number));
    assert_eq!(used("date_trunc('day', word)"), word(Wanted::Date));
    assert_eq!(used("word > date '2024-01-01'"), word(Wanted::Date));
}

#[test]
fn statistics_get_only_what_the_filter_implies() {
    fn show(condition: &Condition) -> String {
        let list = |parts: &[Condition]| Vec::from_iter(parts.iter().map(show)).join(", ");
        match condition {
            Condition::Compare(path, test, value) => {
                format!("{} {test} {}", path.join("."), quote(value, 0))
            }
            Condition::IsNull(path) => format!("null {}", path.join(".")),
            Condition::IsNotNull(path) => format!("some {}", path.join(".")),
            Condition::All(parts) => format!("all({})", list(parts)),
            Condition::Any(parts) => format!("any({})", list(parts)),
        }
    }
    let condition = |sql| bind(sql, &table().schema()).unwrap().condition().as_ref().map(show);
    assert_eq!(condition("5 < small").unwrap(), "small > 5");
    assert_eq!(condition("day >= '2024-01-01' and n + 1 > 2").unwrap(), "all(day >= 2024-01-01)");
    assert_eq!(
        condition("not (x < 1 or item.sku is null)").unwrap(),
        "all(x >= 1.0, some item.sku)"
    );
    assert_eq!(condition("word in ('a', 'b')").unwrap(), "any(word = 'a', word = 'b')");
    for undecided in
        ["n > 1 or n + 1 > 2", "not (n > 1 and n + 1 > 2)", "n > 1.5", "n = null", "n < small"]
    {
        assert_eq!(condition(undecided), None, "{undecided}");
    }
}

#[test]
fn an_expression_moves_to_a_pruned_schema() {
    let expr = bind("item.price + n * n", &table().schema()).unwrap();
    assert_eq!(expr.paths(), [vec!["item", "price"], vec!["n"]]);
    let item = bind("item", &table().schema()).unwrap().without_member(&["sku".into()]).unwrap();
    let pruned = [("n", column("integer", "1|1|1|1")), ("item", item.evaluate(&table()).unwrap())];
    let pruned = RecordBatch::try_from_iter(pruned).unwrap();
    assert_eq!(values(&expr.rebase(&pruned.schema()).unwrap(), &pruned).unwrap(), "2|~|4|~");
}

#[test]
fn a_member_is_replaced_in_place_or_added_last() {
    let batch = table().slice(2, 2);
    let [item, n] = ["item", "n"].map(|name| bind(name, &batch.schema()).unwrap());
    let with =
        |name: &str| values(&item.with_member(&[name.into()], n.clone()).unwrap(), &batch).unwrap();
    assert_eq!(with("SKU"), r#"{"sku":0,"price":3}|~"#);
    assert_eq!(with("new"), r#"{"sku":"c","price":3,"new":0}|~"#);
    assert!(item.member("sku").unwrap().field("sku").is_nullable());
}

#[test]
fn expressions_print_as_sql() {
    let sql = "case when (not flag) or (n in (1, 2)) then (\"Unit price\" + 1) * item.price \
        when day < date '2024-01-01' then -length('it''s' || word) else cast(x as integer) end";
    assert_eq!(bind(sql, &table().schema()).unwrap().to_string(), sql);
}

#[test]
fn a_user_can_add_a_function() {
    struct Twice;

    impl ScalarFunction for Twice {
        fn name(&self) -> &str {
            "Twice"
        }

        fn bind(&self, call: &mut Call) -> Result<Kernel> {
            call.takes(1..=1)?;
            call.integer(0)?;
            Ok(Kernel::new(DataType::Int64, |arguments, _| {
                let integers = arguments[0].array().as_primitive::<Int64Type>();
                Ok(Arc::new(integers.unary::<_, Int64Type>(|integer| integer.wrapping_mul(2))))
            }))
        }
    }

    let binder = Binder::new(None, vec![Arc::new(Twice)], Vec::new()).unwrap();
    let expr = binder.scalar(&"twice(small)".into(), &table().schema()).map(|named| named.expr);
    assert_eq!(outcome(expr, &table()), "integer: 254|-256|2|~");
}
