//! What the Python thread does during a run: it notices Ctrl-C, and pulls the input.
//!
//! Python handles signals only on its main thread, and a generator may be tied to the thread that made
//! it, as a database cursor is. So the run is driven from another thread, which sends errands back.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use pivotry::rayon::{ThreadPool, ThreadPoolBuilder};
use pivotry::{Cancel, Error, ErrorKind, Result};
use pyo3::prelude::*;

use crate::error::raise;

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(50);

/// How long a cancelled run has to clean up. One that waits on a silent pipe never notices.
const GRACE: Duration = Duration::from_secs(3);

/// As large as a main thread's, since the planner recurses.
const DRIVER_STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// Drivers that are not at work, kept because starting a thread takes as long as a small run.
    static IDLE: RefCell<Vec<Driver>> = const { RefCell::new(Vec::new()) };
}

/// A thread that drives runs. It is a pool of one, so that a small run needs no other.
struct Driver {
    pool: Arc<ThreadPool>,
    process: u32,
}

impl Driver {
    fn take() -> Result<Self> {
        let process = std::process::id();
        while let Some(idle) = IDLE.with_borrow_mut(Vec::pop) {
            if idle.process == process {
                return Ok(idle);
            }
            // Its thread stayed behind in the process that this one was forked from.
            std::mem::forget(idle);
        }
        let builder = ThreadPoolBuilder::new().num_threads(1).stack_size(DRIVER_STACK_BYTES);
        let pool = builder.thread_name(|_| "pivotry".to_owned()).build().map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"))
        })?;
        Ok(Self { pool: Arc::new(pool), process })
    }
}

enum Message {
    Errand(Box<dyn FnOnce() -> PyResult<()> + Send>),
    Done,
}

/// The Python side of one run.
pub struct Caller {
    inbox: Receiver<Message>,
    errands: Errands,
    pub cancel: Cancel,
}

/// Lets any thread of a run have something done by the Python thread that waits for it.
#[derive(Clone)]
pub struct Errands(Sender<Message>);

impl Default for Caller {
    fn default() -> Self {
        let (post, inbox) = channel();
        Self { inbox, errands: Errands(post), cancel: Cancel::default() }
    }
}

impl Caller {
    pub fn errands(&self) -> Errands {
        self.errands.clone()
    }

    /// Has a driver do some work, without the interpreter's lock. An exception from a signal's handler or
    /// from an errand cancels the run, and is raised as it is.
    pub fn wait<T: Send + 'static>(
        &mut self,
        py: Python,
        work: impl FnOnce(Arc<ThreadPool>) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let driver = Driver::take().map_err(raise)?;
        let (pool, Errands(post), (reply, outcome)) =
            (Arc::clone(&driver.pool), self.errands(), channel());
        driver.pool.spawn(move || {
            let done = catch_unwind(AssertUnwindSafe(|| work(pool)));
            // Whoever has given up waiting needs neither.
            _ = reply.send(done.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))));
            _ = post.send(Message::Done);
        });
        let outcome = py.detach(move || {
            self.serve().inspect_err(|_| self.abandon())?;
            PyResult::Ok(outcome.recv())
        })?;
        IDLE.with_borrow_mut(|idle| idle.push(driver));
        outcome.unwrap_or_else(|_| Err(Error::internal("a run gave no answer"))).map_err(raise)
    }

    fn serve(&self) -> PyResult<()> {
        let mut checked = Instant::now();
        loop {
            match self.inbox.recv_timeout(TICK) {
                Ok(Message::Done) => return Ok(()),
                Ok(Message::Errand(errand)) => errand()?,
                Err(_) => {}
            }
            if checked.elapsed() >= TICK {
                Python::attach(|py| py.check_signals())?;
                checked = Instant::now();
            }
        }
    }

    /// Stops the run, and turns its errands down until it has removed its files.
    fn abandon(&self) {
        self.cancel.cancel();
        while let Ok(Message::Errand(_)) = self.inbox.recv_timeout(GRACE) {}
    }
}

impl Errands {
    /// Waits for an errand's answer.
    pub fn run<T: Send + 'static>(
        &self,
        errand: impl FnOnce() -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = channel();
        _ = self.0.send(Message::Errand(Box::new(move || errand().map(|it| _ = reply.send(it)))));
        answer.recv().map_err(|_| Error::new(ErrorKind::Cancelled, "the run was cancelled"))
    }
}
