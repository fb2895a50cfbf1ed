//! Tests of the sources and sinks, through the public interface.
mod files;
mod text;
