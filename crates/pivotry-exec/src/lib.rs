//! Runs a Pivotry plan from a source to a sink.
