//! Pivotry's sources and sinks.

mod ahead;
pub mod arrivals;
mod checksum;
mod conform;
mod context;
mod damage;
mod destination;
mod find;
mod folders;
mod format;
mod input;
mod ipc;
mod kept;
mod memory;
mod named;
mod output;
mod overlap;
mod parquet;
mod partitioned;
mod prune;
mod reader;
mod remote;
mod scratch;
mod sink;
mod source;
mod store;
mod tables;
mod text;
mod united;

pub use ahead::Fetch;
pub use checksum::Checksum;
pub use conform::{conform, with_distinct_names};
pub use context::Context;
pub use find::STATE_SUFFIX;
pub use folders::FolderKey;
pub use input::{Input, open};
pub use kept::{can_keep, keep, kept};
pub use memory::from_batches;
pub use named::Named;
pub use output::{
    Output, check_apart, check_output, create, output_format, put_in_place, real_path,
};
pub use reader::from_reader;
pub use remote::{Downloads, without_secrets};
pub use scratch::{Scratch, ScratchTable, Stored};
pub use sink::{Append, Block, BlockSize, Copied, CopiedColumn, Sink};
pub use source::{Piece, Pieces, Source};
