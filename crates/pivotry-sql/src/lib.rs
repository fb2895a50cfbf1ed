//! Spark's SQL on DataFusion.
