//! Matching text: `like`, prefixes and parts, and regular expressions.

use std::sync::Arc;

use arrow::array::{BooleanArray, Datum};
use arrow::compute::kernels::comparison;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use pivotry_base::types::list_item;
use pivotry_base::{Error, Result};
use regex::{Regex, RegexBuilder};

use super::text::{build, signature};
use super::{Builtin, list};
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["like"], |call| test(call, comparison::like)),
    Builtin(&["ilike"], |call| test(call, comparison::ilike)),
    Builtin(&["starts_with"], |call| test(call, comparison::starts_with)),
    Builtin(&["ends_with"], |call| test(call, comparison::ends_with)),
    Builtin(&["contains", "list_contains"], |call| {
        call.takes(2..=2)?;
        if list_item(&call.data_type(0)).is_some() {
            list::contains(call)
        } else {
            test(call, comparison::contains)
        }
    }),
    Builtin(&["regexp_matches", "regexp_like"], matches),
    Builtin(&["regexp_extract"], extract),
    Builtin(&["regexp_replace"], replace),
];

type Test = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;

fn test(call: &mut Call, test: Test) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    call.convert(1, &call.data_type(0))?;
    Ok(Kernel::new(DataType::Boolean, move |values, _| Ok(Arc::new(test(&values[0], &values[1])?))))
}

/// The pattern in the second argument, with the option letters at `options_at`, if given.
fn regex(call: &Call, options_at: usize) -> Result<(Regex, String)> {
    let given = options_at < call.arguments.len();
    let options = if given { call.constant_text(options_at)? } else { String::new() };
    if let Some(letter) = options.chars().find(|letter| !"gi".contains(*letter)) {
        return Err(Error::job(format!("unknown option '{letter}'"))
            .with_help("'i' ignores letter case, and 'g' replaces every match"));
    }
    let pattern = call.constant_text(1)?;
    let regex = RegexBuilder::new(&pattern).case_insensitive(options.contains('i')).build();
    let regex = regex.map_err(|error| {
        let cause = error.to_string();
        let cause = cause.rsplit("error: ").next().unwrap_or_default();
        Error::job(format!("'{pattern}' is not a regular expression: {cause}"))
    })?;
    Ok((regex, options))
}

fn matches(call: &mut Call) -> Result<Kernel> {
    signature(call, "ttt", 2)?;
    let (regex, _) = regex(call, 2)?;
    Ok(Kernel::new(DataType::Boolean, move |values, rows| {
        // A clone has its own scratch space, so threads do not contend for one.
        let (texts, regex) = (values[0].texts(), regex.clone());
        Ok(Arc::new(
            (0..rows).map(|row| Some(regex.is_match(texts(row)?))).collect::<BooleanArray>(),
        ))
    }))
}

fn extract(call: &mut Call) -> Result<Kernel> {
    let group = if signature(call, "ttit", 2)? > 2 { call.constant_integer(2)? } else { 0 };
    let (regex, _) = regex(call, 3)?;
    let known = usize::try_from(group).ok().filter(|&group| group < regex.captures_len());
    let group = known.ok_or_else(|| Error::job(format!("'{regex}' has no group {group}")))?;
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let (texts, regex) = (values[0].texts(), regex.clone());
        let mut groups = regex.capture_locations();
        build(rows, |row, out| {
            let text = texts(row)?;
            regex.captures_read(&mut groups, text)?;
            groups.get(group).map(|(start, end)| out.push_str(&text[start..end]))
        })
    }))
}

fn replace(call: &mut Call) -> Result<Kernel> {
    signature(call, "tttt", 3)?;
    let (regex, options) = regex(call, 3)?;
    let limit = usize::from(!options.contains('g'));
    // SQL writes a group as `\1`, where the regex crate wants `${1}` and a literal `$` doubled.
    let mut replacement = call.constant_text(2)?.replace('$', "$$");
    for group in 0..10 {
        replacement = replacement.replace(&format!("\\{group}"), &format!("${{{group}}}"));
    }
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let (texts, regex) = (values[0].texts(), regex.clone());
        build(rows, |row, out| {
            texts(row).map(|text| out.push_str(&regex.replacen(text, limit, replacement.as_str())))
        })
    }))
}
