//! Requests as tasks on threads of their own, for which any thread can wait.
//!
//! No caller enters the runtime, so it may be inside another.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use pivotry_base::{Cancel, Error, ErrorKind, Result, lock};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use super::clients::Clients;

/// How often a waiting thread looks whether the run was cancelled.
const TICK: Duration = Duration::from_millis(20);

/// How long a request that cleans up may go on in a cancelled run.
const GRACE: Duration = Duration::from_secs(1);

/// Decrypting takes about a core for each gigabyte in a second.
const MOST_THREADS: usize = 8;

/// What a process starts when it first meets a URL.
pub(super) struct Network {
    process: u32,
    runtime: Runtime,
    pub(super) clients: Clients,
}

/// A forked process has none of its parent's threads and must not touch its connections. So it starts
/// its own network, and the parent's is never dropped.
pub(super) fn network() -> Result<&'static Network> {
    static CURRENT: Mutex<Option<&Network>> = Mutex::new(None);
    let (mut current, process) = (lock(&CURRENT), std::process::id());
    if let Some(network) = current.filter(|network| network.process == process) {
        return Ok(network);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let mut builder = Builder::new_multi_thread();
    let runtime = builder.worker_threads(threads).thread_name("pivotry-net").enable_all().build();
    let runtime = runtime
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot start threads: {error}")))?;
    let network = Network { process, runtime, clients: Clients::default() };
    Ok(current.insert(Box::leak(Box::new(network))))
}

/// Work that is under way, and that stops when this is dropped.
pub(super) struct Task<T> {
    outcome: Receiver<T>,
    handle: AbortHandle,
}

impl<T: Send + 'static> Task<T> {
    pub(super) fn start(work: impl Future<Output = T> + Send + 'static) -> Result<Self> {
        let (sender, outcome) = channel();
        let task = network()?.runtime.spawn(async move { drop(sender.send(work.await)) });
        Ok(Self { outcome, handle: task.abort_handle() })
    }

    /// The outcome, which can be had once.
    pub(super) fn wait(&self, cancel: &Cancel) -> Result<T> {
        self.wait_with(Duration::ZERO, cancel)
    }

    /// The same for work that should not be left half done, even in a cancelled run.
    pub(super) fn finish(&self, cancel: &Cancel) -> Result<T> {
        self.wait_with(GRACE, cancel)
    }

    fn wait_with(&self, grace: Duration, cancel: &Cancel) -> Result<T> {
        let mut cancelled = None;
        loop {
            if let Err(error) = cancel.check()
                && cancelled.get_or_insert_with(Instant::now).elapsed() >= grace
            {
                return Err(error);
            }
            match self.outcome.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => return outcome.map_err(|_| Error::internal("a request was lost")),
            }
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}
