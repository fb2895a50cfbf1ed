//! Pivotry's sources and sinks.

mod sink;
mod source;

pub use sink::{Append, Block, BlockSize, CopiedColumn, Sink};
pub use source::{Piece, Pieces, Source};
