//! Pivotry's sources and sinks.

mod conform;
mod destination;
mod input;
mod output;
mod reader;
mod sink;
mod source;
mod store;

pub use input::{Input, open};
pub use output::{Output, check_output, create};
pub use reader::from_reader;
pub use sink::{Append, Block, BlockSize, CopiedColumn, Sink};
pub use source::{Piece, Pieces, Source};
