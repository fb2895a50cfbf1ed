//! Where a run has the bytes that it fetched: in memory while there is room, and else in temporary files.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use pivotry_base::{Cancel, Result, lock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::tasks::Task;
use crate::{Context, Scratch, Stored};

/// The requests that are under way at a time, if they are small.
const MOST_REQUESTS: usize = 64;

/// What stays of bytes that were read unannounced, since text is often read a second time.
const RECENT_BYTES: u64 = 2 << 30;

/// What is fetched of whole large objects before they are opened.
const WHOLE_BYTES: u64 = 2 << 30;

/// How long bytes are wanted.
#[derive(Clone, Copy)]
pub(super) enum Stay {
    /// Until a piece has been decoded.
    Short,
    Long,
}

/// The fetched bytes of one run.
pub(in crate::remote) struct Cache {
    /// What may be fetched ahead of the decoders. As much again is under way, and as much stays long.
    pub(super) ahead_bytes: usize,
    under_way: Arc<Semaphore>,
    /// The free memory and the files for each kind of [`Stay`].
    shelves: [(Arc<Semaphore>, Arc<Scratch>); 2],
    recent: Mutex<(VecDeque<Arc<Span>>, u64)>,
    whole_bytes: AtomicU64,
}

/// The bytes of one request. It is given up if nothing holds this any more.
pub(super) struct Span {
    pub(super) range: Range<u64>,
    task: Mutex<Task<Result<Held>>>,
    held: OnceLock<Result<Held>>,
}

enum Held {
    Memory { bytes: Vec<u8>, _room: OwnedSemaphorePermit },
    Disk(Stored),
}

impl Cache {
    pub(super) fn of(context: &Context) -> &Self {
        context.downloads.0.get_or_init(|| {
            let quarter = context.transfer_bytes() / 4;
            let shelf = |bytes| (Arc::new(Semaphore::new(bytes)), Arc::new(Scratch::new(context)));
            Self {
                ahead_bytes: quarter,
                under_way: Arc::new(Semaphore::new(quarter)),
                // What is being decoded needs room beside what is ahead.
                shelves: [shelf(2 * quarter), shelf(quarter)],
                recent: Mutex::default(),
                whole_bytes: AtomicU64::new(0),
            }
        })
    }

    /// Makes a request when its turn has come.
    pub(super) fn start(
        &self,
        range: Range<u64>,
        stay: Stay,
        request: impl Future<Output = Result<Vec<u8>>> + Send + 'static,
    ) -> Result<Arc<Span>> {
        let len = (range.end - range.start) as usize;
        let weight = len.clamp(self.ahead_bytes / MOST_REQUESTS, self.ahead_bytes);
        let turn = Arc::clone(&self.under_way).acquire_many_owned(weight as u32);
        let (memory, files) = self.shelves[stay as usize].clone();
        let task = Task::start(async move {
            let _turn = turn.await;
            let bytes = request.await?;
            match memory.try_acquire_many_owned(len as u32) {
                Ok(_room) => Ok(Held::Memory { bytes, _room }),
                Err(_) => files.write_bytes(&bytes).map(Held::Disk),
            }
        })?;
        Ok(Arc::new(Span { range, task: Mutex::new(task), held: OnceLock::new() }))
    }

    /// Holds spans until many more have followed.
    pub(super) fn remember(&self, spans: &[Arc<Span>]) {
        let (recent, bytes) = &mut *lock(&self.recent);
        recent.extend(spans.iter().cloned());
        *bytes += spans.iter().map(|span| span.len()).sum::<u64>();
        while *bytes > RECENT_BYTES
            && let Some(oldest) = recent.pop_front()
        {
            *bytes -= oldest.len();
        }
    }

    /// Whether one more large object may be fetched whole before it is opened.
    pub(super) fn takes_whole(&self, bytes: u64) -> bool {
        let add = |taken: u64| Some(taken.saturating_add(bytes)).filter(|&sum| sum <= WHOLE_BYTES);
        self.whole_bytes.fetch_update(Relaxed, Relaxed, add).is_ok()
    }
}

impl Span {
    pub(super) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(super) fn wait(&self, cancel: &Cancel) -> Result<()> {
        self.held(cancel).map(drop)
    }

    fn held(&self, cancel: &Cancel) -> Result<&Held> {
        self.held.get_or_init(|| lock(&self.task).wait(cancel)?).as_ref().map_err(Clone::clone)
    }

    /// Fills what it has of a buffer for the object's bytes from `offset` on.
    pub(super) fn fill(&self, offset: u64, buffer: &mut [u8], cancel: &Cancel) -> Result<()> {
        let start = self.range.start.max(offset);
        let end = self.range.end.min(offset + buffer.len() as u64);
        let part = &mut buffer[(start - offset) as usize..(end - offset) as usize];
        let skipped = start - self.range.start;
        match self.held(cancel)? {
            Held::Memory { bytes, .. } => {
                part.copy_from_slice(&bytes[skipped as usize..][..part.len()])
            }
            Held::Disk(stored) => stored.read_into(skipped, part)?,
        }
        Ok(())
    }
}
