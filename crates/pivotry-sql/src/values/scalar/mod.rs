//! Scalar functions. Each family has a file with a table of its members.

mod calendar;
mod choice;
mod dates;
mod encodings;
mod fold;
mod format;
mod from_json;
mod hash;
mod json;
mod lists;
mod maps;
mod math;
mod regex;
mod sequence;
mod signals;
mod text;

pub use fold::fold;
pub use lists::pick;

use super::call::Function;

pub const FAMILIES: &[&[Function]] = &[
    choice::FUNCTIONS,
    text::FUNCTIONS,
    regex::FUNCTIONS,
    format::FUNCTIONS,
    encodings::FUNCTIONS,
    math::FUNCTIONS,
    dates::FUNCTIONS,
    calendar::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    json::FUNCTIONS,
    hash::FUNCTIONS,
    signals::FUNCTIONS,
];
