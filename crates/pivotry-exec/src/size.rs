//! What the items of lanes weigh.

use arrow::array::RecordBatch;
use pivotry_base::bytes_of;
use pivotry_io::Append;
use pivotry_kernels::{Keyed, Routed};

/// Roughly the memory that something holds while it waits in a queue.
pub(crate) trait Size {
    fn bytes(&self) -> usize;
}

impl Size for RecordBatch {
    fn bytes(&self) -> usize {
        self.columns().iter().map(|column| bytes_of(column)).sum()
    }
}

impl Size for () {
    fn bytes(&self) -> usize {
        0
    }
}

impl Size for Routed {
    fn bytes(&self) -> usize {
        self.batch().bytes()
    }
}

/// Keys that cannot be packed are held a second time, as bytes.
impl Size for Keyed {
    fn bytes(&self) -> usize {
        self.batch().bytes() * 3 / 2
    }
}

/// It is the only item of its lane.
impl Size for Append {
    fn bytes(&self) -> usize {
        0
    }
}
