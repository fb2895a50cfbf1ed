//! The built-in operators and functions. Each family has a file with a list of its members.

mod arithmetic;
mod bucket;
mod calendar;
mod compare;
mod date;
mod date_arithmetic;
mod document;
mod geo;
mod json;
mod list;
mod math;
mod pattern;
mod signals;
mod text;

use pivotry_base::Result;

use super::{Call, Kernel, ScalarFunction};

pub(super) use compare::{comparison, membership};
pub use document::Network;

const FAMILIES: [&[Builtin]; 12] = [
    arithmetic::FUNCTIONS,
    bucket::FUNCTIONS,
    compare::FUNCTIONS,
    date::FUNCTIONS,
    document::FUNCTIONS,
    geo::FUNCTIONS,
    json::FUNCTIONS,
    list::FUNCTIONS,
    math::FUNCTIONS,
    pattern::FUNCTIONS,
    signals::FUNCTIONS,
    text::FUNCTIONS,
];

/// Any number of arguments.
const MANY: usize = usize::MAX;

/// A function's name followed by its other spellings, and its check.
struct Builtin(&'static [&'static str], fn(&mut Call) -> Result<Kernel>);

impl ScalarFunction for Builtin {
    fn name(&self) -> &str {
        self.0[0]
    }

    fn bind(&self, call: &mut Call) -> Result<Kernel> {
        self.1(call)
    }
}

/// The built-in function or operator with a name in lower case.
pub fn builtin(name: &str) -> Option<&'static dyn ScalarFunction> {
    Some(FAMILIES.into_iter().flatten().find(|function| function.0.contains(&name))?)
}

/// Every spelling of every built-in function and operator.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    FAMILIES.into_iter().flatten().flat_map(|function| function.0.iter().copied())
}
