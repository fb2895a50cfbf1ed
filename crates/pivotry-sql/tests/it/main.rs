//! Queries, run through the public library.

mod spark;
mod values;
