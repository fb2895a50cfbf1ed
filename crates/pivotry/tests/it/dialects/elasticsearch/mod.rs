//! Elasticsearch's transforms. Most rules are paragraphs, in which `pivot`, `keys` and `aggs` lines
//! stand for a whole job.

mod files;
mod queries;

/// Checks rules in which a job may be given by its groupings and aggregations, or by its aggregations
/// alone, which then are grouped by the field `k`.
fn check(rules: &str) {
    let whole = |line: &str| match line.split_once(' ') {
        Some(("pivot", pivot)) => format!("job {{source: {{index: t}}, pivot: {{{pivot}}}}}"),
        Some(("keys", keys)) => format!(
            "job {{source: {{index: t}}, pivot: {{group_by: {{{keys}}}, aggs: {{n: {{filter: {{match_all: {{}}}}}}}}}}}}"
        ),
        Some(("aggs", aggs)) => format!(
            "job {{source: {{index: t}}, pivot: {{group_by: {{k: {{terms: {{field: k}}}}}}, aggs: {{{aggs}}}}}}}"
        ),
        _ => line.to_owned(),
    };
    super::check(&Vec::from_iter(rules.lines().map(whole)).join("\n"));
}

#[test]
fn definitions() {
    check(include_str!("definitions.txt"));
}

#[test]
fn fields() {
    check(include_str!("fields.txt"));
}

#[test]
fn groupings() {
    check(include_str!("groupings.txt"));
}

#[test]
fn aggregations() {
    check(include_str!("aggregations.txt"));
}

#[test]
fn scripts() {
    check(include_str!("scripts.txt"));
}
