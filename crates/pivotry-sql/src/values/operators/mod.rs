//! Operators, under their signs or keywords.

mod arithmetic;
mod bits;
mod compare;
mod times;

use super::call::Function;

pub const FAMILIES: &[&[Function]] = &[compare::FUNCTIONS, arithmetic::FUNCTIONS, bits::FUNCTIONS];
