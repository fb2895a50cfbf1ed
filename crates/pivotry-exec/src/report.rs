//! What a run has done so far, and what it did in the end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pivotry_base::Cause;
use serde::Serialize;

use crate::Update;

/// What a run did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The input's rows, counting those that statistics let the run skip.
    pub rows_read: u64,
    /// Of those, the rows that were never decoded.
    pub rows_skipped: u64,
    /// The result's rows.
    pub rows_written: u64,
    /// What groupings and sorts wrote to temporary files, to keep within the memory limit.
    pub bytes_spilled: u64,
    /// Rows that did not reach the result, by cause.
    pub left_out: BTreeMap<Cause, u64>,
    /// The rows that `require` steps dropped, by what was wrong with them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unmet: BTreeMap<String, u64>,
    /// Anything else that the user should know.
    pub warnings: Vec<String>,
    /// What an incremental job did with its state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update: Option<Update>,
    /// Where the time went, in order.
    pub phases: Vec<Phase>,
}

/// A part of a run. Reading belongs to the first phase that takes rows, since the two overlap.
#[derive(Clone, Debug, Serialize)]
pub struct Phase {
    /// `open`, `type`, `plan`, `group`, `merge`, `sort`, `set aside`, `settle` or `write`; in an
    /// incremental job also `compare`, `store` and `commit`.
    pub name: &'static str,
    /// By the clock on the wall.
    pub seconds: f64,
}

impl Report {
    /// A line for each thing that happened without the job asking for it in so many words.
    pub fn messages(&self) -> Vec<String> {
        let left_out = self.left_out.iter().filter_map(|(cause, &count)| {
            let counted = |one: &str| format!("{count} {one}{}", if count == 1 { "" } else { "s" });
            match cause {
                Cause::TitleLines => Some(format!("skipped {} above the header", counted("line"))),
                Cause::BlankRows => {
                    Some(format!("skipped {} between the data rows", counted("blank row")))
                }
                Cause::Rejected => {
                    Some(format!("set {} aside in the rejects file", counted("malformed row")))
                }
                Cause::Held => Some(format!("held {} back until old enough", counted("row"))),
                Cause::Replaced => {
                    Some(format!("replaced {} by later ones with the same _id", counted("row")))
                }
                Cause::OtherValues => Some(format!(
                    "left {} out of the pivot's cells, for a value that is not listed",
                    counted("row")
                )),
                _ => None,
            }
        });
        let unmet = self.unmet.iter().map(|(reason, &count)| {
            format!("left out {count} row{}: {reason}", if count == 1 { "" } else { "s" })
        });
        let update = match &self.update {
            Some(Update::Rebuilt(cause)) => Some(format!("rebuilt from all rows, since {cause}")),
            Some(Update::Afresh(cause)) => Some(format!("ran the job afresh, since {cause}")),
            _ => None,
        };
        update
            .into_iter()
            .chain(left_out)
            .chain(unmet)
            .chain(self.warnings.iter().cloned())
            .collect()
    }
}

/// How far a run has come. Give a clone to the run, and ask this one from any thread.
#[derive(Clone, Debug, Default)]
pub struct Progress(pub(crate) Arc<Counters>);

#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) bytes_read: AtomicU64,
    /// 0 while it is not known.
    pub(crate) bytes_total: AtomicU64,
    pub(crate) bytes_spilled: AtomicU64,
    /// 0 until the run has started.
    pub(crate) memory_limit: AtomicU64,
    pub(crate) rows_read: AtomicU64,
    pub(crate) rows_skipped: AtomicU64,
    pub(crate) rows_written: AtomicU64,
}

impl Progress {
    /// The stored size of the pieces of the input that are done.
    pub fn bytes_read(&self) -> u64 {
        self.0.bytes_read.load(Relaxed)
    }

    /// What [`bytes_read`](Self::bytes_read) will come to, if that is known.
    pub fn bytes_total(&self) -> Option<u64> {
        Some(self.0.bytes_total.load(Relaxed)).filter(|&bytes| bytes > 0)
    }

    /// Rows of the input so far.
    pub fn rows_read(&self) -> u64 {
        self.0.rows_read.load(Relaxed)
    }

    /// Rows of the result so far.
    pub fn rows_written(&self) -> u64 {
        self.0.rows_written.load(Relaxed)
    }

    /// The resident memory of the whole process, as a share of the run's limit. An allocator that keeps
    /// freed memory for later should give it back as this nears 1.
    pub fn memory_share(&self) -> Option<f64> {
        let limit = Some(self.0.memory_limit.load(Relaxed)).filter(|&bytes| bytes > 0)?;
        Some(crate::memory::resident_bytes()? as f64 / limit as f64)
    }

    pub(crate) fn reset(&self) {
        self.reset_reading();
        self.0.bytes_spilled.store(0, Relaxed);
        self.0.rows_written.store(0, Relaxed);
    }

    /// Forgets what has been read, which is about to be read again.
    pub(crate) fn reset_reading(&self) {
        let Counters { bytes_read, bytes_total, rows_read, rows_skipped, .. } = &*self.0;
        for counter in [bytes_read, bytes_total, rows_read, rows_skipped] {
            counter.store(0, Relaxed);
        }
    }
}
