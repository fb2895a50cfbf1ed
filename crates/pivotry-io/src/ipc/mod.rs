//! Arrow IPC, as a file or as a stream.

mod dictionaries;
mod messages;
mod sink;
mod source;

pub(crate) use sink::{IpcSink, Layout};
pub(crate) use source::open;
