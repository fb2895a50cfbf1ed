//! `PIVOT`, `UNPIVOT`, `LATERAL VIEW` and their kin.

#[allow(dead_code)]
pub(crate) mod nodes;

#[allow(unused_imports)]
pub(crate) use nodes::{explode, stack, widen};
