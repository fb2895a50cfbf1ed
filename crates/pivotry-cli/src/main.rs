//! The `pivotry` program.

fn main() {}
