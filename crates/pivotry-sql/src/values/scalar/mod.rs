//! Scalar functions. Each family has a file with a table of its members.

mod calendar;
mod choice;
mod dates;
mod hash;
mod json;
mod lists;
mod maps;
mod math;
mod regex;
mod signals;
mod text;

pub use lists::pick;

use super::call::Function;

pub const FAMILIES: &[&[Function]] = &[
    choice::FUNCTIONS,
    text::FUNCTIONS,
    regex::FUNCTIONS,
    math::FUNCTIONS,
    dates::FUNCTIONS,
    calendar::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    json::FUNCTIONS,
    hash::FUNCTIONS,
    signals::FUNCTIONS,
];
