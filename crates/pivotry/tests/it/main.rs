//! The library, through its public interface.

mod dialects;
mod generate;
mod library;
mod properties;
mod reference;
