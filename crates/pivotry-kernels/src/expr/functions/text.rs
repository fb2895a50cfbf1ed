//! Functions of text. Positions and lengths count characters, from 1.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, StringBuilder};
use arrow::datatypes::{DataType, Int64Type};
use pivotry_base::{Error, Result};
use twox_hash::XxHash64;

use super::{Builtin, MANY};
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["lower", "lcase"], |call| of_text(call, str::to_lowercase)),
    Builtin(&["upper", "ucase"], |call| of_text(call, str::to_uppercase)),
    Builtin(&["reverse"], |call| of_text(call, |text| text.chars().rev().collect())),
    Builtin(&["trim", "btrim"], |call| trim(call, true, true)),
    Builtin(&["ltrim"], |call| trim(call, true, false)),
    Builtin(&["rtrim"], |call| trim(call, false, true)),
    Builtin(&["substring", "substr"], substring),
    Builtin(&["left"], |call| end(call, |text, count| &text[..boundary(text, count)])),
    Builtin(&["right"], |call| {
        end(
            call,
            |text, count| {
                if count == 0 { "" } else { &text[boundary(text, count.saturating_neg())..] }
            },
        )
    }),
    Builtin(&["lpad"], |call| pad(call, true)),
    Builtin(&["rpad"], |call| pad(call, false)),
    Builtin(&["repeat"], repeat),
    Builtin(&["replace"], replace),
    Builtin(&["split_part"], split_part),
    Builtin(&["strpos", "instr"], position),
    Builtin(&["hash_fraction"], hash_fraction),
    Builtin(&["||"], |call| join(call, false)),
    Builtin(&["concat"], |call| Ok(join(call, true)?.seeing_nulls())),
    Builtin(&["concat_ws"], join_with),
];

/// The most bytes in a text that `repeat` or padding makes.
const LONGEST_MADE: usize = 1 << 20;

/// Checks the arguments against a letter for each, `t` for text and `i` for an integer, of which the
/// first `required` must be given.
pub(super) fn signature(call: &mut Call, letters: &str, required: usize) -> Result<usize> {
    let given = call.takes(required..=letters.len())?;
    for (at, letter) in letters.chars().take(given).enumerate() {
        if letter == 't' { call.text(at) } else { call.integer(at) }?;
    }
    Ok(given)
}

/// A text column from a function that appends a row's text to an empty buffer, or gives `None`.
pub(super) fn build(
    rows: usize,
    mut write: impl FnMut(usize, &mut String) -> Option<()>,
) -> Result<ArrayRef> {
    let (mut texts, mut text) = (StringBuilder::with_capacity(rows, rows * 8), String::new());
    for row in 0..rows {
        text.clear();
        let written = write(row, &mut text);
        if texts.values_slice().len() + text.len() > i32::MAX as usize {
            return Err(Error::data("one batch of rows would hold more than 2 GB of text"));
        }
        texts.append_option(written.map(|()| &text));
    }
    Ok(Arc::new(texts.finish()))
}

/// The byte at which so many characters end, counted from the back if negative.
fn boundary(text: &str, characters: i64) -> usize {
    let mut starts = text.char_indices().map(|(start, _)| start);
    match usize::try_from(characters) {
        Ok(count) => starts.nth(count).unwrap_or(text.len()),
        Err(_) => starts.nth_back(characters.unsigned_abs() as usize - 1).unwrap_or(0),
    }
}

fn of_text(call: &mut Call, change: fn(&str) -> String) -> Result<Kernel> {
    signature(call, "t", 1)?;
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let texts = values[0].texts();
        build(rows, |row, out| texts(row).map(|text| *out = change(text)))
    }))
}

fn trim(call: &mut Call, front: bool, back: bool) -> Result<Kernel> {
    signature(call, "tt", 1)?;
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let (texts, sets) = (values[0].texts(), values.get(1).map(|set| set.texts()));
        build(rows, |row, out| {
            let set = match &sets {
                Some(sets) => Some(sets(row)?),
                None => None,
            };
            let unwanted = |c: char| set.map_or(c.is_whitespace(), |set| set.contains(c));
            let text = texts(row)?;
            let text = if front { text.trim_start_matches(unwanted) } else { text };
            out.push_str(if back { text.trim_end_matches(unwanted) } else { text });
            Some(())
        })
    }))
}

fn substring(call: &mut Call) -> Result<Kernel> {
    signature(call, "tii", 2)?;
    Ok(Kernel::new(DataType::Utf8, |values, rows| {
        let (texts, starts) = (values[0].texts(), values[1].numbers::<Int64Type>());
        let lengths = values.get(2).map(|lengths| lengths.numbers::<Int64Type>());
        build(rows, |row, out| {
            let (text, start) = (texts(row)?, starts(row)?);
            let length = lengths.as_ref().map_or(Some(i64::MAX), |lengths| lengths(row))?;
            let skipped = if start < 0 { start + text.chars().count() as i64 } else { start - 1 };
            let rest = &text[boundary(text, skipped.max(0))..];
            // As in SQL, positions before the text use up some of the length.
            out.push_str(&rest[..boundary(rest, (length.max(0) + skipped.min(0)).max(0))]);
            Some(())
        })
    }))
}

fn end(call: &mut Call, cut: fn(&str, i64) -> &str) -> Result<Kernel> {
    signature(call, "ti", 2)?;
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let (texts, counts) = (values[0].texts(), values[1].numbers::<Int64Type>());
        build(rows, |row, out| {
            counts(row).zip(texts(row)).map(|(n, text)| out.push_str(cut(text, n)))
        })
    }))
}

/// Fails if a row asks for more than [`LONGEST_MADE`].
fn check_lengths(rows: usize, length: impl Fn(usize) -> Option<i64>) -> Result<()> {
    match (0..rows).filter_map(length).find(|&length| length > LONGEST_MADE as i64) {
        Some(length) => Err(Error::data(format!(
            "a text of length {length} is past the limit of {LONGEST_MADE}"
        ))),
        None => Ok(()),
    }
}

fn pad(call: &mut Call, front: bool) -> Result<Kernel> {
    signature(call, "tit", 2)?;
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let (texts, widths) = (values[0].texts(), values[1].numbers::<Int64Type>());
        let fillers = values.get(2).map(|fillers| fillers.texts());
        check_lengths(rows, &widths)?;
        build(rows, |row, out| {
            let (text, width) = (texts(row)?, widths(row)?.max(0));
            let text = &text[..boundary(text, width)];
            let filler = fillers.as_ref().map_or(Some(" "), |fillers| fillers(row))?;
            out.extend(filler.chars().cycle().take(width as usize - text.chars().count()));
            out.insert_str(if front { out.len() } else { 0 }, text);
            Some(())
        })
    }))
}

fn repeat(call: &mut Call) -> Result<Kernel> {
    signature(call, "ti", 2)?;
    Ok(Kernel::new(DataType::Utf8, |values, rows| {
        let (texts, counts) = (values[0].texts(), values[1].numbers::<Int64Type>());
        check_lengths(rows, |row| Some(counts(row)?.saturating_mul(texts(row)?.len() as i64)))?;
        build(rows, |row, out| {
            counts(row)
                .zip(texts(row))
                .map(|(count, text)| *out = text.repeat(count.max(0) as usize))
        })
    }))
}

fn replace(call: &mut Call) -> Result<Kernel> {
    signature(call, "ttt", 3)?;
    Ok(Kernel::new(DataType::Utf8, |values, rows| {
        let [texts, olds, news] = [0, 1, 2].map(|at| values[at].texts());
        build(rows, |row, out| {
            let (text, old, new) = (texts(row)?, olds(row)?, news(row)?);
            *out = if old.is_empty() { text.to_owned() } else { text.replace(old, new) };
            Some(())
        })
    }))
}

fn split_part(call: &mut Call) -> Result<Kernel> {
    signature(call, "tti", 3)?;
    Ok(Kernel::new(DataType::Utf8, |values, rows| {
        let [texts, separators] = [0, 1].map(|at| values[at].texts());
        let positions = values[2].numbers::<Int64Type>();
        build(rows, |row, out| {
            let (text, separator, position) = (texts(row)?, separators(row)?, positions(row)?);
            let part =
                (position.unsigned_abs() as usize).checked_sub(1).and_then(|skipped| {
                    match (separator.is_empty(), position > 0) {
                        (true, _) => (skipped == 0).then_some(text),
                        (false, true) => text.split(separator).nth(skipped),
                        (false, false) => text.rsplit(separator).nth(skipped),
                    }
                });
            out.push_str(part.unwrap_or(""));
            Some(())
        })
    }))
}

fn position(call: &mut Call) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    Ok(Kernel::new(DataType::Int64, |values, rows| {
        let [texts, parts] = [0, 1].map(|at| values[at].texts());
        let position = |row| {
            let text = texts(row)?;
            Some(text.find(parts(row)?).map_or(0, |start| text[..start].chars().count() as i64 + 1))
        };
        Ok(Arc::new((0..rows).map(position).collect::<Int64Array>()))
    }))
}

/// The hash is fixed, so that a sample stays the same from release to release.
fn hash_fraction(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    let fraction = |text: &str| {
        let digits = XxHash64::oneshot(0, text.as_bytes()) >> (64 - f64::MANTISSA_DIGITS);
        digits as f64 / (1u64 << f64::MANTISSA_DIGITS) as f64
    };
    Ok(Kernel::new(DataType::Float64, move |values, rows| {
        let texts = (0..rows).map(values[0].texts());
        Ok(Arc::new(texts.map(|text| text.map(fraction)).collect::<Float64Array>()))
    }))
}

fn join(call: &mut Call, skip_nulls: bool) -> Result<Kernel> {
    (0..call.takes(1..=MANY)?).try_for_each(|at| call.text(at))?;
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let parts: Vec<_> = values.iter().map(|value| value.texts()).collect();
        let absent = skip_nulls.then_some("");
        build(rows, |row, out| {
            parts.iter().try_for_each(|part| part(row).or(absent).map(|text| out.push_str(text)))
        })
    }))
}

fn join_with(call: &mut Call) -> Result<Kernel> {
    (0..call.takes(2..=MANY)?).try_for_each(|at| call.text(at))?;
    let kernel = Kernel::new(DataType::Utf8, |values, rows| {
        let texts: Vec<_> = values.iter().map(|value| value.texts()).collect();
        build(rows, |row, out| {
            let separator = texts[0](row)?;
            for (at, part) in texts[1..].iter().filter_map(|part| part(row)).enumerate() {
                out.extend([if at > 0 { separator } else { "" }, part]);
            }
            Some(())
        })
    });
    Ok(kernel.seeing_nulls())
}
