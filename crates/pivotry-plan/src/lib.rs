//! Pivotry's jobs, expressions and planner.

mod dialects;
pub mod expr;
pub mod job;
pub mod planner;
pub mod scripts;
mod settle;
