//! What the dialects of search engines share: fields that hold any number of values, conditions on
//! them in SQL, Lucene's query syntax and date arithmetic.

pub(super) mod compare;
pub(super) mod condition;
pub(super) mod date_math;
pub(super) mod lucene;
pub(super) mod moment;
pub(super) mod pattern;
pub(super) mod values;
