//! Functions of numbers.

use std::f64::consts;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::DataType::{Binary, Boolean, Decimal128, Float64, Int64, Utf8};
use arrow::datatypes::{Float64Type, i256};
use datafusion::functions::math;
use datafusion::logical_expr::{Expr, lit};
use datafusion_spark::function::math as spark;
use pivotry_base::Result;

use crate::values::call::Wants::{Any, Bytes, Double, Int, Long, Number, Text};
use crate::values::call::{Call, Function};
use crate::values::decimals::{self, Rounding, rescale};
use crate::values::scope::null;
use crate::values::types::{self, MOST_DIGITS};

pub const FUNCTIONS: &[Function] = &[
    Function(&["abs"], absolute),
    Function(&["sign", "signum"], |call| map(call, |x| if x == 0.0 { x } else { x.signum() })),
    Function(&["round"], |call| round(call.or(1, 0), Rounding::HalfUp)),
    Function(&["bround"], |call| round(call.or(1, 0), Rounding::HalfEven)),
    Function(&["floor"], |call| whole(call, Rounding::Floor, f64::floor)),
    Function(&["ceil", "ceiling"], |call| whole(call, Rounding::Ceiling, f64::ceil)),
    Function(&["rint"], |call| map(call, f64::round_ties_even)),
    Function(&["sqrt"], |call| map(call, f64::sqrt)),
    Function(&["cbrt"], |call| map(call, f64::cbrt)),
    Function(&["exp"], |call| map(call, f64::exp)),
    Function(&["expm1"], |call| map(call, f64::exp_m1)),
    Function(&["pow", "power"], |call| combine(call, f64::powf)),
    Function(&["hypot"], |call| combine(call, f64::hypot)),
    Function(&["ln"], |call| logarithm(call, 0.0, f64::ln)),
    Function(&["log10"], |call| logarithm(call, 0.0, f64::log10)),
    Function(&["log2"], |call| logarithm(call, 0.0, |x| x.ln() / consts::LN_2)),
    Function(&["log1p"], |call| logarithm(call, -1.0, f64::ln_1p)),
    Function(&["log"], |call| match call.args.len() {
        1 => logarithm(call, 0.0, f64::ln),
        _ => call.takes(&[Double, Double])?.gives(Float64, |row| {
            let (base, x) = (row.double(0), row.double(1));
            (!(base <= 0.0 || x <= 0.0)).then(|| x.ln() / base.ln())
        }),
    }),
    Function(&["sin"], |call| map(call, f64::sin)),
    Function(&["cos"], |call| map(call, f64::cos)),
    Function(&["tan"], |call| map(call, f64::tan)),
    Function(&["cot"], |call| map(call, |x| x.tan().recip())),
    Function(&["sec"], |call| map(call, |x| x.cos().recip())),
    Function(&["csc"], |call| map(call, |x| x.sin().recip())),
    Function(&["asin"], |call| map(call, f64::asin)),
    Function(&["acos"], |call| map(call, f64::acos)),
    Function(&["atan"], |call| map(call, f64::atan)),
    Function(&["atan2"], |call| combine(call, |y, x| (y + 0.0).atan2(x + 0.0))),
    Function(&["sinh"], |call| map(call, f64::sinh)),
    Function(&["cosh"], |call| map(call, f64::cosh)),
    Function(&["tanh"], |call| map(call, f64::tanh)),
    Function(&["asinh"], |call| map(call, f64::asinh)),
    Function(&["acosh"], |call| map(call, f64::acosh)),
    Function(&["atanh"], |call| map(call, f64::atanh)),
    Function(&["degrees"], |call| map(call, f64::to_degrees)),
    Function(&["radians"], |call| map(call, f64::to_radians)),
    Function(&["pi"], |call| call.means(|_, []| Ok(lit(consts::PI)))),
    Function(&["e"], |call| call.means(|_, []| Ok(lit(consts::E)))),
    Function(&["isnan"], |call| {
        Ok(call.takes(&[Double])?.gives(Boolean, |row| Some(row.double(0).is_nan()))?.is_true())
    }),
    Function(&["factorial"], |call| call.takes(&[Int])?.by(spark::factorial())),
    Function(&["width_bucket"], |call| {
        call.takes(&[Double, Double, Double, Long])?.by_as(spark::width_bucket(), &Int64)
    }),
    Function(&["bin"], |call| call.takes(&[Long])?.by(spark::bin())),
    Function(&["hex"], |call| {
        let wants = if matches!(call.kind(0), Utf8 | Binary) { Bytes } else { Long };
        call.takes(&[wants])?.by(spark::hex())
    }),
    Function(&["unhex"], |call| call.takes(&[Text])?.by(spark::unhex())),
    Function(&["conv"], convert_base),
    Function(&["rand", "random"], |call| call.takes(&[])?.by(math::random())),
];

fn map(call: Call, function: fn(f64) -> f64) -> Result<Expr> {
    call.takes(&[Double])?.computes(Float64, move |values, _| {
        let values = values[0].array().as_primitive::<Float64Type>();
        Ok(Arc::new(values.unary::<_, Float64Type>(function)))
    })
}

fn combine(call: Call, function: fn(f64, f64) -> f64) -> Result<Expr> {
    call.takes(&[Double, Double])?
        .gives(Float64, move |row| Some(function(row.double(0), row.double(1))))
}

/// Null up to and at the asymptote.
fn logarithm(call: Call, asymptote: f64, function: fn(f64) -> f64) -> Result<Expr> {
    call.takes(&[Double])?.gives(Float64, move |row| {
        Some(row.double(0)).filter(|x| *x > asymptote || x.is_nan()).map(function)
    })
}

fn absolute(call: Call) -> Result<Expr> {
    if types::is_interval(&call.kind(0)) {
        return call.means(|scope, [span]| {
            scope.call("greatest", [scope.call("negative", [span.clone()])?, span])
        });
    }
    let call = call.takes(&[Number])?;
    let (scope, to) = (call.scope, call.kind(0));
    if !to.is_integer() {
        return call.by(math::abs());
    }
    scope.cast(call.takes(&[Long])?.gives(Int64, |row| row.fits(row.int(0).checked_abs()))?, &to)
}

/// `floor` and `ceil`: a bigint, unless they are given a decimal or a number of places.
fn whole(call: Call, rounding: Rounding, function: fn(f64) -> f64) -> Result<Expr> {
    let call = call.wants(0, Number)?;
    let scope = call.scope;
    match (call.kind(0), call.args.len()) {
        (kind, 1) if kind.is_integer() => call.takes(&[Long])?.itself(),
        (kind, 1) if kind.is_floating() => scope.cast(map(call, function)?, &Int64),
        (kind, _) => {
            let (digits, scale) = types::shape(&kind).unwrap_or((30, 15));
            round(call.or(1, 0).cast(0, &types::decimal(digits, scale))?, rounding)
        }
    }
}

/// Rounds to a constant number of places, and keeps the kind of number.
fn round(call: Call, rounding: Rounding) -> Result<Expr> {
    let call = call.takes(&[Number, Int])?;
    if call.args[1].as_literal().is_some_and(|places| places.is_null()) {
        return null(&call.kind(0));
    }
    let (scope, kind, places) =
        (call.scope, call.kind(0), call.constant::<i32>(1)?.clamp(-400, 400));
    let Some((digits, scale)) = types::shape(&kind) else {
        let rounded = call
            .takes(&[Double, Any])?
            .gives(Float64, move |row| Some(round_double(row.double(0), places, rounding)));
        return scope.cast(rounded?, &kind);
    };
    if kind.is_integer() && places >= 0 {
        return call.means(|_, [value, _]| Ok(value));
    }
    let kept = places.min(scale);
    let digits_after = ((digits - scale + 1).max(1 - kept) + kept.max(0)).min(MOST_DIGITS);
    let to = types::decimal(digits_after, kept.max(0));
    let rounded = call.cast(0, &types::decimal(digits, scale))?.gives(to, move |row| {
        let rounded = rescale(i256::from_i128(row.decimal(0)), scale, kept, rounding);
        row.fits(rounded.and_then(|it| {
            decimals::within(rescale(it, kept, kept.max(0), rounding)?, digits_after)
        }))
    })?;
    if matches!(kind, Decimal128(..)) { Ok(rounded) } else { scope.cast(rounded, &kind) }
}

/// Rounds the decimal that a double is spelt as, so 1.005 becomes 1.01.
fn round_double(value: f64, places: i32, rounding: Rounding) -> f64 {
    let unit = 10f64.powi(places);
    let scaled = value * unit;
    // Far enough from a half, the error of scaling cannot change the answer.
    if (0..=22).contains(&places)
        && scaled.abs() < 1e12
        && (scaled.abs().fract() - 0.5).abs() > 1e-3
    {
        return scaled.round() / unit + 0.0;
    }
    let exact = decimals::of_double(value, &mut String::new()).filter(|(_, scale)| *scale > places);
    let rounded = exact.and_then(|(digits, scale)| rescale(digits, scale, places, rounding));
    rounded.map_or(value + 0.0, |digits| decimals::to_double(digits.as_i128(), places))
}

/// `conv(digits, from, to)`, in 64 bits without a sign unless `to` is negative.
fn convert_base(call: Call) -> Result<Expr> {
    call.takes(&[Text, Int, Int])?.gives_text(|row, out| {
        let base = |base: i64| (2..=36).contains(&base).then_some(base as u32);
        let (text, from, to) = (row.text(0).trim(), base(row.int(1))?, base(row.int(2).abs())?);
        let unsigned =
            Some(text).filter(|text| !text.is_empty())?.strip_prefix('-').unwrap_or(text);
        let mut digits = unsigned.chars().map_while(|digit| digit.to_digit(from));
        let value = row.fits(
            digits.try_fold(0u64, |n, digit| n.checked_mul(from.into())?.checked_add(digit.into())),
        )?;
        let value = if text.starts_with('-') { value.wrapping_neg() } else { value };
        let has_sign = row.int(2) < 0 && (value as i64) < 0;
        let value = if has_sign { value.wrapping_neg() } else { value };
        let rests = std::iter::successors(Some(value), |rest| {
            Some(rest / u64::from(to)).filter(|rest| *rest > 0)
        });
        let digits = Vec::from_iter(
            rests.filter_map(|rest| char::from_digit((rest % u64::from(to)) as u32, to)),
        );
        out.extend(
            has_sign
                .then_some('-')
                .into_iter()
                .chain(digits.iter().rev().map(char::to_ascii_uppercase)),
        );
        Some(())
    })
}
