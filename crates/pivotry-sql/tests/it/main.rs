//! Queries, run through the public library.

mod errors;
mod language;
mod session;
mod spark;
mod values;
