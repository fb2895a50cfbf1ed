//! Tests of what the crates agree on, through the public interface.

mod compact;
mod conversions;
mod names;
mod spell;
mod types;
