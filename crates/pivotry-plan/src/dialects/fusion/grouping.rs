//! The columns that a query's last `GROUP BY` reads, which Fusion records with each aggregate.

use std::collections::BTreeSet;

use super::tokens::{Kind, Token, tokens};

/// What may follow the keys, or a select list.
const CLAUSES: [&str; 15] = [
    "from",
    "having",
    "order",
    "sort",
    "cluster",
    "distribute",
    "window",
    "limit",
    "offset",
    "union",
    "intersect",
    "except",
    "minus",
    "with",
    ";",
];

/// The words of an expression that name no column.
const KEYWORDS: [&str; 21] = [
    "case", "when", "then", "else", "end", "and", "or", "not", "is", "null", "true", "false",
    "like", "rlike", "in", "between", "div", "as", "distinct", "grouping", "all",
];

/// Their names, sorted. A key that is a number or an alias stands for that item of the select list.
pub(super) fn source_columns(sql: &str) -> BTreeSet<String> {
    let tokens = Vec::from_iter(tokens(sql).filter(|token| token.kind != Kind::Comment));
    let Some(at) = tokens.windows(2).rposition(|pair| pair[0].is("group") && pair[1].is("by"))
    else {
        return BTreeSet::new();
    };
    let mut depth = 0;
    let select = tokens[..at].iter().rposition(|token| {
        depth += nesting(token);
        depth == 0 && token.is("select")
    });
    let selected = select.map_or(Vec::new(), |select| items(&tokens[select + 1..]));
    let expressions = items(&tokens[at + 2..]).into_iter().map(|key| {
        let [only] = key else { return key };
        let item = match only.text.parse::<usize>() {
            Ok(number) => number.checked_sub(1).and_then(|index| selected.get(index)),
            Err(_) => selected.iter().find(|item| split_alias(item).1 == only.name()),
        };
        item.map_or(key, |item| split_alias(item).0)
    });
    expressions.flat_map(columns).collect()
}

fn nesting(token: &Token) -> i32 {
    i32::from(token.is("(")) - i32::from(token.is(")"))
}

/// The items between commas, up to the end of the clause.
fn items<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth < 0 || depth == 0 && CLAUSES.iter().any(|clause| token.is(clause))
    });
    let mut depth = 0;
    let is_comma = |token: &Token| {
        depth += nesting(token);
        depth == 0 && token.is(",")
    };
    tokens[..end.unwrap_or(tokens.len())].split(is_comma).collect()
}

fn split_alias<'a>(item: &'a [Token<'a>]) -> (&'a [Token<'a>], Option<&'a str>) {
    match item {
        [expression @ .., word, alias] if word.is("as") => (expression, alias.name()),
        [.., last, alias] if last.is(")") || last.kind != Kind::Mark && !alias.is("end") => {
            alias.name().map_or((item, None), |name| (&item[..item.len() - 1], Some(name)))
        }
        _ => (item, None),
    }
}

fn columns(expression: &[Token]) -> Vec<String> {
    let column = |(at, token): (usize, &Token)| {
        let (before, after) = (expression[..at].last(), expression.get(at + 1));
        // A type follows `as`, a unit follows its amount, and `date '…'` is a constant.
        let is_value = |token: &Token| token.kind != Kind::Mark && token.name().is_none();
        let is_other = expression.len() > 1 && KEYWORDS.iter().any(|word| token.is(word))
            || before.is_some_and(|before| before.is("as") || is_value(before))
            || after.is_some_and(|after| after.is("(") || after.is(".") || is_value(after));
        token.name().filter(|_| !is_other && !token.is("all")).map(str::to_owned)
    };
    expression.iter().enumerate().filter_map(column).collect()
}
