//! Functions of numbers.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, BooleanArray, Float64Array};
use arrow::datatypes::{
    ArrowNativeType, ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, Float64Type,
    Int64Type,
};
use pivotry_base::convert::exact;
use pivotry_base::types::{decimal, exact_shape};
use pivotry_base::{Error, Result};

use super::Builtin;
use super::arithmetic::{overflow, widen};
use crate::expr::value::pairwise;
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["abs"], abs),
    Builtin(&["sign"], sign),
    Builtin(&["round"], |call| round(call, Toward::Nearest)),
    Builtin(&["floor"], |call| round(call, Toward::Below)),
    Builtin(&["ceil", "ceiling"], |call| round(call, Toward::Above)),
    Builtin(&["trunc"], |call| round(call, Toward::Zero)),
    Builtin(&["sqrt"], |call| of_float(call, f64::sqrt)),
    Builtin(&["cbrt"], |call| of_float(call, f64::cbrt)),
    Builtin(&["exp"], |call| of_float(call, f64::exp)),
    Builtin(&["ln"], |call| of_float(call, f64::ln)),
    Builtin(&["log2"], |call| of_float(call, f64::log2)),
    Builtin(&["log10"], |call| of_float(call, f64::log10)),
    Builtin(&["log"], |call| match call.takes(1..=2)? {
        1 => of_float(call, f64::log10),
        _ => of_floats(call, |base, number| number.log10() / base.log10()),
    }),
    Builtin(&["power", "pow"], |call| of_floats(call, f64::powf)),
    Builtin(&["sin"], |call| of_float(call, f64::sin)),
    Builtin(&["cos"], |call| of_float(call, f64::cos)),
    Builtin(&["tan"], |call| of_float(call, f64::tan)),
    Builtin(&["asin"], |call| of_float(call, f64::asin)),
    Builtin(&["acos"], |call| of_float(call, f64::acos)),
    Builtin(&["atan"], |call| of_float(call, f64::atan)),
    Builtin(&["atan2"], |call| of_floats(call, f64::atan2)),
    Builtin(&["degrees"], |call| of_float(call, f64::to_degrees)),
    Builtin(&["radians"], |call| of_float(call, f64::to_radians)),
    Builtin(&["pi"], pi),
    Builtin(&["isnan"], |call| test_float(call, f64::is_nan)),
    Builtin(&["isinf"], |call| test_float(call, f64::is_infinite)),
    Builtin(&["isfinite"], |call| test_float(call, f64::is_finite)),
];

/// The way that a number is rounded. Halves go away from zero.
#[derive(Clone, Copy)]
enum Toward {
    Nearest,
    Below,
    Above,
    Zero,
}

fn floats(array: &ArrayRef) -> &Float64Array {
    array.as_primitive()
}

fn each_float(function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Kernel {
    Kernel::new(DataType::Float64, move |values, _| {
        Ok(Arc::new(floats(values[0].array()).unary::<_, Float64Type>(&function)))
    })
}

fn of_float(call: &mut Call, function: fn(f64) -> f64) -> Result<Kernel> {
    call.takes(1..=1)?;
    call.float(0)?;
    Ok(each_float(function))
}

fn of_floats(call: &mut Call, function: fn(f64, f64) -> f64) -> Result<Kernel> {
    call.takes(2..=2)?;
    (0..2).try_for_each(|at| call.float(at))?;
    Ok(Kernel::new(DataType::Float64, move |values, _| {
        Ok(Arc::new(pairwise::<Float64Type>(&values[0], &values[1], function)))
    }))
}

fn test_float(call: &mut Call, test: fn(f64) -> bool) -> Result<Kernel> {
    call.takes(1..=1)?;
    call.float(0)?;
    Ok(Kernel::new(DataType::Boolean, move |values, _| {
        Ok(Arc::new(BooleanArray::from_unary(floats(values[0].array()), test)))
    }))
}

fn pi(call: &mut Call) -> Result<Kernel> {
    call.takes(0..=0)?;
    Ok(Kernel::new(DataType::Float64, |_, rows| {
        Ok(Arc::new(Float64Array::from_value(std::f64::consts::PI, rows)))
    }))
}

fn sign(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    call.float(0)?;
    Ok(Kernel::new(DataType::Int64, |values, _| {
        let sign = |float: f64| float.partial_cmp(&0.0).map(|order| order as i64);
        Ok(Arc::new(floats(values[0].array()).unary_opt::<_, Int64Type>(sign)))
    }))
}

fn abs(call: &mut Call) -> Result<Kernel> {
    fn magnitude<N: ArrowNativeTypeOp>(number: N) -> Option<N> {
        if number.is_lt(N::ZERO) { number.neg_checked().ok() } else { Some(number) }
    }
    call.takes(1..=1)?;
    Ok(match widen(call, 0)? {
        DataType::Float64 => each_float(f64::abs),
        same @ DataType::Int64 => each_exact::<Int64Type>(same, magnitude),
        same @ DataType::Decimal128(..) => each_exact::<Decimal128Type>(same, magnitude),
        same => each_exact::<Decimal256Type>(same, magnitude),
    })
}

/// A kernel over integers or the digits of decimals, whose function gives `None` for an overflow.
fn each_exact<T: ArrowPrimitiveType>(
    data_type: DataType,
    function: impl Fn(T::Native) -> Option<T::Native> + Send + Sync + 'static,
) -> Kernel {
    Kernel::new(data_type.clone(), move |values, _| {
        let numbers = values[0].array().as_primitive::<T>();
        let results = numbers.try_unary::<_, T, _>(|number| function(number).ok_or(()));
        Ok(Arc::new(results.map_err(|()| overflow(&data_type))?.with_data_type(data_type.clone())))
    })
}

fn round(call: &mut Call, toward: Toward) -> Result<Kernel> {
    let places = if call.takes(1..=2)? == 2 { call.constant_integer(1)? } else { 0 };
    let places = places.clamp(-308, 308) as i32;
    let given = widen(call, 0)?;
    let Some((digits, scale)) = exact_shape(&given) else {
        return Ok(round_floats(toward, places));
    };
    if places >= scale {
        return Ok(Kernel::new(given, |values, _| Ok(Arc::clone(values[0].array()))));
    }
    // The digits are divided by ten for each place dropped, and zeros put back left of the point.
    let powers = ((scale - places) as u32, (-places).max(0) as u32);
    let whole_digits = (digits - scale).max(-places) + 1;
    let shape = (whole_digits + places.max(0), places.max(0));
    let too_far = || Error::job(format!("cannot round to {places} places"));
    let (kernel, result) = match given {
        DataType::Int64 => (round_exact::<Int64Type>(given.clone(), toward, powers), given),
        DataType::Decimal128(..) => {
            let result = DataType::Decimal128(shape.0.min(38) as u8, shape.1 as i8);
            (round_exact::<Decimal128Type>(result.clone(), toward, powers), result)
        }
        _ => {
            let wide = DataType::Decimal256(76, shape.1 as i8);
            let result = decimal(shape.0.min(76), shape.1).ok_or_else(too_far)?;
            (round_exact::<Decimal256Type>(wide, toward, powers), result)
        }
    };
    let kernel = kernel.ok_or_else(too_far)?;
    Ok(Kernel::new(result.clone(), move |values, rows| {
        exact(&(kernel.compute)(values, rows)?, &result)
    }))
}

fn round_exact<T: ArrowPrimitiveType>(
    result: DataType,
    toward: Toward,
    (dropped, restored): (u32, u32),
) -> Option<Kernel> {
    let (zero, one) = (T::Native::ZERO, T::Native::ONE);
    let power = |exponent| T::Native::usize_as(10).pow_checked(exponent).ok();
    let (unit, zeros) = (power(dropped)?, power(restored)?);
    let half = unit.div_wrapping(one.add_wrapping(one));
    Some(each_exact::<T>(result, move |number| {
        let (whole, rest) = (number.div_wrapping(unit), number.mod_wrapping(unit));
        let (up, down) = match toward {
            Toward::Nearest => (rest.is_ge(half), rest.is_le(half.neg_wrapping())),
            Toward::Below => (false, rest.is_lt(zero)),
            Toward::Above => (rest.is_gt(zero), false),
            Toward::Zero => (false, false),
        };
        let step = |taken: bool| if taken { one } else { zero };
        whole.add_wrapping(step(up)).sub_wrapping(step(down)).mul_checked(zeros).ok()
    }))
}

fn round_floats(toward: Toward, places: i32) -> Kernel {
    /// Floats of this size and above have no fraction.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    let power = 10_f64.powi(places.abs());
    let unscaled =
        move |whole: i64| if places < 0 { whole as f64 * power } else { whole as f64 / power };
    each_float(move |float| {
        let scaled = if places < 0 { float / power } else { float * power };
        // `f64::round` and its kin are library calls on baseline x86-64, but casts are not.
        let (whole, rest) = (scaled as i64, scaled - (scaled as i64) as f64);
        if scaled.abs() >= WHOLE || scaled.is_nan() {
            return float;
        }
        let nearest = unscaled(whole + i64::from(rest >= 0.5) - i64::from(rest <= -0.5));
        match toward {
            Toward::Nearest => nearest,
            // Scaling can nudge a float that needs no rounding across a whole number: 0.29 * 100 < 29.
            _ if nearest == float => nearest,
            Toward::Below => unscaled(whole - i64::from(rest < 0.0)),
            Toward::Above => unscaled(whole + i64::from(rest > 0.0)),
            Toward::Zero => unscaled(whole),
        }
    })
}
