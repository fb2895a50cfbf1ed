//! Tests of jobs, expressions and plans through the public interface.

mod binder;
mod expressions;
mod job_files;
mod table;
