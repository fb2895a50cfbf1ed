//! The wording of errors, their exit status, and that a failed job leaves everything as it was.

use insta::assert_snapshot;

use crate::shell::{Shell, entries};

/// What the commands say. Each is told to write over an earlier output, which must survive.
fn refusals(files: &[(&str, &str)], commands: &[&str]) -> String {
    let shell = Shell::with_examples();
    files.iter().chain(&[("out.csv", "earlier")]).for_each(|(name, text)| shell.write(name, text));
    let before = entries(&shell.path(""));
    let transcripts = commands.iter().map(|command| {
        let outcome = shell.run(&format!("pivotry {command} -o out.csv"));
        assert_eq!(
            (shell.read("out.csv").as_str(), outcome.out.as_str()),
            ("earlier", ""),
            "{command}"
        );
        assert_eq!(entries(&shell.path("")), before, "{command}");
        format!("$ pivotry {command}\n{}status {}\n", outcome.err, outcome.status.unwrap())
    });
    Vec::from_iter(transcripts).join("\n")
}

#[test]
fn jobs_that_do_not_fit_their_columns() {
    assert_snapshot!(refusals(
        &[],
        &[
            "pivot sales.csv --by stroe --on month",
            "aggregate sales.csv --by colour",
            "aggregate sales.csv --agg 'sum(product)'",
            "convert sales.csv --where 'store > 5'",
            "aggregate sales.csv --by store --agg 'sum(units) as store'",
            "pivot sales.csv --by store --on month --values amount",
            "unpivot rain.csv --keep town",
            "explode sales.csv --column store",
        ]
    ));
}

#[test]
fn values_that_a_job_cannot_use() {
    assert_snapshot!(refusals(
        &[("big.csv", "k,n\na,9223372036854775807\na,1\n")],
        &[
            "aggregate big.csv --by k --agg 'sum(n)'",
            "convert big.csv --where 'n * 2 > 0'",
            "pivot sales.csv --by store --on month --agg amount",
            "pivot sales.csv --by store --on amount --max-columns 5",
            "pivot sales.csv --by store --on product --values tea --others error",
        ]
    ));
}

#[test]
fn files_that_cannot_be_read() {
    assert_snapshot!(refusals(
        &[
            ("fake.parquet", "store,amount\nLeeds,1\n"),
            ("ragged.csv", "a,b\n1,2\n3,4\n5,6,7\n8,9\n")
        ],
        &[
            "convert fake.parquet",
            "convert ragged.csv",
            "convert missing.csv",
            "convert out.csv",
            "run missing.yaml"
        ]
    ));
}

#[test]
fn mistakes_in_job_files() {
    let job = |steps: &str| format!("input: sales.csv\nsteps:\n  - {steps}\n");
    assert_snapshot!(refusals(
        &[
            ("key.yaml", &job("pivot: {by: store, on: month, totls: both}")),
            ("column.yaml", &job("filter: units > 2 and amont > 0")),
            ("function.yaml", &job("aggregate:\n      agg: summ(amount) as total")),
            ("syntax.yaml", &job("filter: amount >")),
            ("param.yaml", &job("limit: ${rows}")),
        ],
        &[
            "run key.yaml",
            "run column.yaml",
            "run function.yaml",
            "run syntax.yaml",
            "run param.yaml"
        ]
    ));
}

#[test]
fn wrong_calls() {
    assert_snapshot!(refusals(
        &[],
        &[
            "pivot sales.csv --by store",
            "pivot sales.csv --on month --totals all",
            "aggregate sales.csv --agg 'sum(amount'",
            "convert sales.csv --timezone Mars",
            "convert sales.csv --threads 0",
            "convert sales.csv --to table",
            "convert sales.csv --report sales.csv",
        ]
    ));
}

#[test]
fn the_habits_of_other_tools() {
    assert_snapshot!(refusals(
        &[],
        &[
            "melt rain.csv",
            "pivot sales.csv --index store --columns month",
            "pivot sales.csv --by store --on month --normalize=index",
            "pivot sales.csv --by store --on month --agg 'mean(amount)'",
            "pivot sales.csv --by store --on month --agg mean",
            "aggregate sales.csv --by store --agg 'count(*) / sum(count(*)) over ()'",
            "aggregate sales.csv --by store --agg 'count(*) as n' --where 'n > 2'",
            "convert sales.csv --where 'units > 2 & amount > 2'",
            "convert orders.jsonl --select 'items[0]'",
            "unpivot rain.csv --columns '!town'",
            "unpivot rain.csv --keep town,county --names-to kind,year",
        ]
    ));
}

#[test]
fn files_that_are_not_what_a_job_expects() {
    assert_snapshot!(refusals(
        &[
            ("empty.jsonl", ""),
            ("sales.zip", "PK\x03\x04"),
            ("total.csv", "day,n\n2025-01-01,1\n2025-02-01,2\nTotal,3\n"),
            ("nested.csv", "id,item\n1,\"{\"\"sku\"\":7}\"\n"),
        ],
        &[
            "pivot empty.jsonl --by store --on month",
            "convert sales.zip",
            "aggregate total.csv --by 'month(day)' --agg 'sum(n)'",
            "aggregate nested.csv --by item.sku",
        ]
    ));
}
