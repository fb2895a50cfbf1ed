//! Functions for signals, such as clicks: their weight by age and by type, and their words.

use std::sync::Arc;

use arrow::array::{Array, AsArray, Float64Array, Int64Array};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Float64Type};
use fearless_simd::{Level, dispatch};
use hashbrown::HashMap;
use pivotry_base::{Error, Result};

use super::Builtin;
use super::date::time;
use super::list::text_lists;
use super::text::signature;
use crate::document::tokens;
use crate::expr::coerce::unify;
use crate::expr::value::either_null;
use crate::expr::zone::{Clock, out_of_range, ticks};
use crate::expr::{Call, Kernel, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["decayed"], decayed),
    Builtin(&["weight_of"], weight_of),
    Builtin(&["timediff"], timediff),
    Builtin(&["tokenize"], tokenize),
];

/// The weight of a signal that states none.
const DEFAULT_WEIGHT: f64 = 0.1;

/// The units of a fixed length, in milliseconds.
const UNITS: [(&str, i64); 6] = [
    ("millisecond", 1),
    ("second", 1_000),
    ("minute", 60_000),
    ("hour", 3_600_000),
    ("day", 86_400_000),
    ("week", 604_800_000),
];

fn unit_millis(word: &str) -> Option<i64> {
    let word = word.trim().to_lowercase();
    let singular = word.strip_suffix('s').unwrap_or(&word);
    UNITS.iter().find(|(name, _)| *name == singular).map(|(_, millis)| *millis)
}

fn half_life_millis(text: &str) -> Result<f64> {
    let number = text.trim_end().trim_end_matches(char::is_alphabetic);
    let parts = number.trim().parse::<f64>().ok().zip(unit_millis(&text[number.len()..]));
    let millis = parts.map(|(count, unit)| count * unit as f64);
    millis.filter(|millis| millis.is_finite() && *millis > 0.0).ok_or_else(|| {
        Error::job(format!("'{text}' is not a half-life")).with_help(
            "write a number above 0 and seconds, minutes, hours, days or weeks: '30 days'",
        )
    })
}

/// `decayed(count, time, half_life, now, weight)`.
fn decayed(call: &mut Call) -> Result<Kernel> {
    call.takes(5..=5)?;
    let half_life = half_life_millis(&call.constant_text(2)?)?;
    call.float(0)?;
    call.float(4)?;
    let seconds = [instant(call, 1)?, instant(call, 3)?];
    let kernel = Kernel::new(DataType::Float64, move |values, rows| {
        let (times, nows) = (&values[1], &values[3]);
        if [times, nows].iter().any(|time| time.is_constant() && time.array().is_null(0)) {
            return Ok(Arc::new(Float64Array::new_null(rows)));
        }
        let mut terms = ages(times, nows, seconds, rows)?;
        let counts = floats_or(&values[0], 1.0, rows);
        let weights = floats_or(&values[4], DEFAULT_WEIGHT, rows);
        let factors = counts.iter().zip(weights.iter());
        dispatch!(Level::new(), _ => for (term, (count, weight)) in terms.iter_mut().zip(factors) {
            *term = count * weight * half_to_the(*term / half_life);
        });
        Ok(Arc::new(Float64Array::new(terms.into(), either_null(times, nows))))
    });
    Ok(kernel.seeing_nulls())
}

/// Makes an argument a timestamp that counts from 1970 in UTC, and returns its ticks in a second.
fn instant(call: &mut Call, at: usize) -> Result<i64> {
    let (clock, _) = time(call, at)?;
    if let DataType::Timestamp(unit, None) = call.data_type(at) {
        call.convert(at, &DataType::Timestamp(unit, Some(call.zone.name())))?;
    }
    Ok(clock.second)
}

/// The whole milliseconds from each time to its `now`, or 0 if that is earlier.
fn ages(times: &Value, nows: &Value, seconds: [i64; 2], rows: usize) -> Result<Vec<f64>> {
    let age = |now: i64, time: i64| now.saturating_sub(time).max(0) as f64;
    let (times, nows) = (ticks(&times.expanded(rows)?)?, ticks(nows.array())?);
    let (times, nows) = (millis(&times, seconds[0]), millis(&nows, seconds[1]));
    Ok(match nows[..] {
        [now] => times.iter().map(|&time| age(now, time)).collect(),
        _ => nows.iter().zip(&times).map(|(&now, &time)| age(now, time)).collect(),
    })
}

/// Each unit has a loop of its own, since dividing by a constant is many times faster.
fn millis(times: &Int64Array, second: i64) -> ScalarBuffer<i64> {
    let ticks = times.values();
    match second {
        1 => ticks.iter().map(|ticks| ticks.saturating_mul(1_000)).collect(),
        1_000 => ticks.clone(),
        1_000_000 => ticks.iter().map(|ticks| ticks.div_euclid(1_000)).collect(),
        _ => ticks.iter().map(|ticks| ticks.div_euclid(1_000_000)).collect(),
    }
}

/// A float for each row, with `default` in place of null.
fn floats_or(value: &Value, default: f64, rows: usize) -> ScalarBuffer<f64> {
    if value.is_constant() {
        return vec![value.numbers::<Float64Type>()(0).unwrap_or(default); rows].into();
    }
    let floats = value.array().as_primitive::<Float64Type>();
    let Some(nulls) = floats.nulls() else { return floats.values().clone() };
    let mut filled = floats.values().to_vec();
    (!nulls.inner()).set_indices().for_each(|row| filled[row] = default);
    filled.into()
}

/// 0.5 to a power that is not negative, to the last bit or two. Unlike `exp2` it has no call and no
/// branch, so a loop over it is vectorised.
#[inline(always)]
fn half_to_the(power: f64) -> f64 {
    /// Adding this rounds to a whole number, which then stands in the low bits.
    const ROUND: f64 = (1u64 << 52) as f64;
    /// Past this power the result is 0 anyway.
    const VANISHED: f64 = 1100.0;
    /// The series of 0.5^x. For x within a half of 0, the next term is below 1e-17.
    const SERIES: [f64; 14] = {
        let (mut series, mut term) = ([1.0; 14], 1);
        while term < series.len() {
            series[term] = series[term - 1] * -std::f64::consts::LN_2 / term as f64;
            term += 1;
        }
        series
    };
    let power = if power < VANISHED { power } else { VANISHED };
    let rounded = power + ROUND;
    let (whole, rest) = (rounded.to_bits() - ROUND.to_bits(), power - (rounded - ROUND));
    let mut sum = 0.0;
    for coefficient in SERIES.into_iter().rev() {
        sum = sum * rest + coefficient;
    }
    // One exponent could not reach the smallest floats.
    let halved = |times: u64| f64::from_bits((1023 - times) << 52);
    sum * halved(whole / 2) * halved(whole - whole / 2)
}

/// `weight_of(type, 'click:1.0,cart:10.0')`.
fn weight_of(call: &mut Call) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    let list = call.constant_text(1)?;
    let weight = |item: &str| {
        let parts = item.rsplit_once(':');
        let weight = parts.and_then(|(_, weight)| weight.trim().parse::<f64>().ok());
        let (name, weight) =
            parts.zip(weight.filter(|weight| weight.is_finite())).ok_or_else(|| {
                Error::job(format!("'{}' is not a type and its weight", item.trim()))
                    .with_help("write a list such as 'click:1.0,cart:10.0'")
            })?;
        Ok((name.0.trim().to_owned(), weight))
    };
    let items = list.split(',').filter(|item| !item.trim().is_empty());
    let weights = items.map(weight).collect::<Result<HashMap<_, _, ahash::RandomState>>>()?;
    Ok(Kernel::new(DataType::Float64, move |values, rows| {
        let names = (0..rows).map(values[0].texts());
        Ok(Arc::new(names.map(|name| weights.get(name?).copied()).collect::<Float64Array>()))
    }))
}

/// `timediff(later, earlier, unit)`.
fn timediff(call: &mut Call) -> Result<Kernel> {
    call.takes(3..=3)?;
    let word = call.constant_text(2)?;
    let unit = unit_millis(&word).ok_or_else(|| {
        Error::job(format!("timediff has no unit '{word}'"))
            .with_help("the units are MILLISECONDS, SECONDS, MINUTES, HOURS, DAYS and WEEKS")
    })?;
    (0..2).try_for_each(|at| instant(call, at).map(drop))?;
    let second = Clock::of(&unify(call.name, &mut call.arguments[..2], call.zone)?)?.second;
    let (finer, unit) = ((1_000 / second).max(1), unit * (second / 1_000).max(1));
    Ok(Kernel::new(DataType::Int64, move |values, rows| {
        let (to, from) = (ticks(&values[0].expanded(rows)?)?, ticks(&values[1].expanded(rows)?)?);
        let count = |(to, from): (i64, i64)| {
            let elapsed = to.checked_sub(from).and_then(|elapsed| elapsed.checked_mul(finer));
            elapsed.map(|elapsed| elapsed / unit).ok_or_else(out_of_range)
        };
        let counts = to.iter().zip(&from).map(|(to, from)| to.zip(from).map(count).transpose());
        Ok(Arc::new(counts.collect::<Result<Int64Array>>()?))
    }))
}

fn tokenize(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    Ok(Kernel::new(DataType::new_list(DataType::Utf8, true), |values, rows| {
        text_lists((0..rows).map(values[0].texts()).map(|text| text.map(tokens)))
    }))
}

#[cfg(test)]
mod tests {
    use super::half_to_the;

    #[test]
    fn halving_has_all_the_digits_of_a_float() {
        for power in (0..110_000).map(|step| f64::from(step) * 0.010_007) {
            let (ours, right) = (half_to_the(power), (-power).exp2());
            assert!(ours.to_bits().abs_diff(right.to_bits()) <= 2, "0.5^{power} is not {ours}");
        }
        assert_eq!([0.0, 3.0, f64::INFINITY].map(half_to_the), [1.0, 0.125, 0.0]);
    }
}
