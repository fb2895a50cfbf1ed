//! The native half of the Python package: jobs, runs, and Arrow data in and out.
//!
//! It knows no step's keys and no frame library. The half in `python/pivotry` has the signatures, and
//! `_native.pyi` there describes this module.

mod caller;
mod cluster;
mod column;
mod error;
mod job;
mod run;
mod source;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::cluster::{begin, cut, finish, merge};
    #[pymodule_export]
    use crate::column::{Column, columns, table};
    #[pymodule_export]
    use crate::job::Job;
    #[pymodule_export]
    use crate::run::{Batches, collect, stream, write};
    #[pymodule_export]
    use crate::source::export;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const SUMMARY_PART: i32 = pivotry::cluster::SUMMARY_PART;

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        // The hook is this module's alone, since it has a standard library of its own.
        pivotry_cli::silence_panics();
        Ok(())
    }

    /// Runs the `pivotry` program, and gives its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| pivotry_cli::main(arguments))
    }
}
