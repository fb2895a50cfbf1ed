//! The library, through its public interface.

mod generate;
mod library;
mod properties;
mod reference;
