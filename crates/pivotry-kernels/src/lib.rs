//! Pivot, unpivot, explode, aggregate, spread and sort on Arrow record batches.

pub mod expr;
