//! `format_string` and `format_number`.

use std::sync::LazyLock;

use arrow::datatypes::DataType::Utf8;
use arrow::datatypes::i256;
use datafusion::logical_expr::{Expr, lit};
use datafusion_spark::function::string as spark;
use pivotry_base::{Error, Result};
use regex::Regex;

use crate::values::call::Wants::{Any, Double, Int};
use crate::values::call::{Call, Function};
use crate::values::decimals::{self, Rounding};
use crate::values::types;

pub const FUNCTIONS: &[Function] = &[
    Function(&["format_string", "printf"], format_string),
    Function(&["format_number"], format_number),
];

/// DataFusion lays out the values, but spells and rounds them in its own way, so that is done first.
fn format_string(call: Call) -> Result<Expr> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%(?:(\d+)\$)?([-#+ 0,(]*\d*(?:\.(\d+))?([tT]?[a-zA-Z%]))")
            .expect("the pattern is valid")
    });
    let call = call.takes_many(1, Any)?;
    let (scope, format, mut next) = (call.scope, call.constant_text(0)?, 1..);
    let mut args = vec![lit(FIELD.replace_all(format, "%$2").as_ref())];
    for field in FIELD.captures_iter(format).filter(|field| !matches!(&field[4], "%" | "n")) {
        let position = field.get(1).map_or_else(|| next.next(), |at| at.as_str().parse().ok());
        let missing = || Error::job(format!("{} has no value for '{}'", call.name, &field[0]));
        let value = position.and_then(|at| call.args.get(at)).ok_or_else(missing)?.clone();
        let places = field.get(3).and_then(|places| places.as_str().parse().ok()).unwrap_or(6i32);
        args.push(match &field[4] {
            "s" | "S" => scope.cast(value, &Utf8)?,
            "f" => scope.call("round", [value, lit(places)])?,
            "d" | "x" | "X" | "o" | "c" | "b" | "B" => value,
            _ => {
                let error = Error::job(format!("{} does not support '{}'", call.name, &field[0]));
                return Err(error.with_help("use %s, %d, %f, %x, %o, %c or %b"));
            }
        });
    }
    Call::new(scope, call.name, args)?.by(spark::format_string())
}

/// With commas between the thousands, and so many places after the point.
fn format_number(call: Call) -> Result<Expr> {
    let call = call.wants(0, Any)?;
    let exact_scale = types::shape(&call.kind(0)).map(|(_, scale)| scale);
    if call.kind(1) == Utf8 {
        return Err(call.mismatch(1, "a number of places"));
    }
    let call = match exact_scale {
        Some(scale) => {
            call.cast(0, &types::decimal(types::MOST_DIGITS, scale))?.takes(&[Any, Int])?
        }
        None => call.takes(&[Double, Int])?,
    };
    call.gives_text(move |row, out| {
        let places = usize::try_from(row.int(1)).ok()?.min(MOST_PLACES);
        let plain = match exact_scale {
            Some(scale) => {
                let kept = places.min(scale as usize);
                let value = decimals::rescale(
                    i256::from_i128(row.decimal(0)),
                    scale,
                    kept as i32,
                    Rounding::HalfEven,
                )?;
                let digits = format!("{:01$}", value.as_i128().unsigned_abs(), kept + 1);
                let (whole, fraction) = digits.split_at(digits.len() - kept);
                let (sign, point) =
                    (if row.decimal(0) < 0 { "-" } else { "" }, if places > 0 { "." } else { "" });
                format!("{sign}{whole}{point}{fraction:0<places$}")
            }
            None => format!("{:.places$}", row.double(0)),
        };
        let whole = plain.find('.').unwrap_or(plain.len());
        for (at, letter) in plain.char_indices() {
            let is_boundary = at < whole
                && (whole - at) % 3 == 0
                && out.ends_with(|last: char| last.is_ascii_digit());
            out.extend(is_boundary.then_some(',').into_iter().chain([letter]));
        }
        Some(())
    })
}

/// Java's formatter shows no more places than these.
const MOST_PLACES: usize = 340;
