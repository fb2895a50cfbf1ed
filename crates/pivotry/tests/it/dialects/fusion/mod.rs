//! Fusion's aggregation jobs: the rules of one run, and what runs make of an output.

mod queries;
mod runs;

use super::check;

#[test]
fn definitions() {
    check(include_str!("definitions.txt"));
}

#[test]
fn parameters() {
    check(include_str!("parameters.txt"));
}

#[test]
fn the_input_table() {
    check(include_str!("signals.txt"));
}
