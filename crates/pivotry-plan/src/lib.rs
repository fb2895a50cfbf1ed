//! Pivotry's jobs, expressions and planner.

pub mod expr;
pub mod job;
pub mod planner;
