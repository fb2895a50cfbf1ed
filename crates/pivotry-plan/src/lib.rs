//! Pivotry's jobs, expressions and planner.
