//! Pivot, unpivot, explode and aggregate Arrow data and Parquet files.
