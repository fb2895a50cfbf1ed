//! The library, through its public interface.

mod dialects;
mod generate;
mod incremental;
mod library;
mod properties;
mod reference;
