//! The kernels, used alone on record batches.

mod grouping;
mod reshaping;
