//! Runs a plan to its end, starting again if a text source's sampled types prove wrong.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use pivotry_base::{Error, ErrorKind, Noted, Notes, Result, WriteOptions};
use pivotry_io::{Context, Output, Source};
use pivotry_plan::job::Job;
use pivotry_plan::planner::{Import, Plan, Reading};

use crate::execution::{Clock, Execution, Started, facts};
use crate::ordered::Ordered;
use crate::{Progress, Report, Workers};

/// A piece of rows that are in memory is this many batches: enough that handing it over costs nothing.
const BATCHES_PER_PIECE: usize = 8;

/// A plan, and the means to run it. Each method takes a closure that opens the source, on the pool.
pub struct Runner {
    /// What to do.
    pub plan: Plan,
    /// The threads that do it, and their memory.
    pub pool: Arc<Workers>,
    /// What stops it, and where it sets rows aside.
    pub context: Context,
    /// Shows how far it has come.
    pub progress: Progress,
}

impl Runner {
    /// The rows for a piece of a source that is in memory.
    pub fn piece_rows(&self) -> usize {
        BATCHES_PER_PIECE * self.plan.thresholds().batch_rows
    }

    /// The same means for another plan.
    pub(crate) fn with_plan(&self, plan: Plan) -> Self {
        let (context, progress) = (self.context.clone(), self.progress.clone());
        Self { plan, pool: Arc::clone(&self.pool), context, progress }
    }

    /// What one grouping or sort may hold. Its result is still there while the next one fills.
    pub(crate) fn state_bytes(&self) -> usize {
        let sharing = self.plan.holding_steps().clamp(1, 2);
        (self.pool.state_bytes() / sharing).max(self.plan.thresholds().least_bytes)
    }

    /// Runs the plan into an output.
    pub fn write(
        &self,
        open: impl Opens,
        output: &Output,
        options: &WriteOptions,
    ) -> Result<Report> {
        let clock = &mut Clock::start();
        let notes = if output.is_atomic() {
            let settle_first = self.plan.reading() == Reading::Partial;
            self.attempt(open, settle_first, clock, |execution, source| {
                let started = execution.start(source)?;
                execution.write(started, output, options)
            })?
            .1
        } else {
            let (started, notes) =
                self.attempt(open, self.shows_rows_early(), clock, |execution, source| {
                    execution.start(source)
                })?;
            Execution { runner: self, notes: notes.clone(), clock, earlier: None }
                .write(started, output, options)?;
            notes
        };
        Ok(report(&self.progress, [&notes, self.plan.notes()], clock))
    }

    /// Runs the plan until the schema of its result is known. The rest runs as the rows are pulled.
    pub fn rows(&self, open: impl Opens) -> Result<Rows> {
        self.rows_of(open, |execution, source| execution.start(source))
    }

    pub(crate) fn rows_of(
        &self,
        open: impl Opens,
        start: impl Fn(&mut Execution, &Arc<dyn Source>) -> Result<Started>,
    ) -> Result<Rows> {
        let mut clock = Clock::start();
        let (started, notes) = self.attempt(open, self.shows_rows_early(), &mut clock, start)?;
        let stream = started.into_stream();
        Ok(Rows {
            schema: Arc::clone(&stream.schema),
            batches: Some(stream.into_plain(&self.pool, &self.context.cancel)),
            progress: self.progress.clone(),
            notes: [notes, self.plan.notes().clone()],
            clock,
        })
    }

    /// The plan as text. It reads no rows, unless a text source has to be typed.
    pub fn explain(&self, open: impl Opens) -> Result<String> {
        let explain = |_: &mut Execution, source: &Arc<dyn Source>| {
            self.plan.explain(&facts(source.as_ref(), &self.plan))
        };
        Ok(self.attempt(open, true, &mut Clock::start(), explain)?.0)
    }

    /// The source's schema, with types that hold for all of it.
    pub fn input_schema(&self, open: impl Opens) -> Result<SchemaRef> {
        Ok(self.attempt(open, true, &mut Clock::start(), |_, source| Ok(source.schema()))?.0)
    }

    /// A job with the plan's steps, translated for the source's columns.
    pub fn import(&self, job: Job, open: impl Opens) -> Result<Import> {
        let import = |_: &mut Execution, source: &Arc<dyn Source>| {
            self.plan.import(job.clone(), Some(&source.schema()))
        };
        Ok(self.attempt(open, true, &mut Clock::start(), import)?.0)
    }

    /// Whether rows could reach the user before all the input has shown its types.
    fn shows_rows_early(&self) -> bool {
        self.plan.reading() != Reading::Upfront
    }

    /// Does some work that leaves no trace if it fails, until it has been done with the right types.
    pub(crate) fn attempt<T>(
        &self,
        open: impl Opens,
        settle_first: bool,
        clock: &mut Clock,
        work: impl Fn(&mut Execution, &Arc<dyn Source>) -> Result<T>,
    ) -> Result<(T, Notes)> {
        let mut source = self.pool.install(open)?;
        clock.lap("open");
        if settle_first && let Some(settled) = self.pool.install(|| source.settled())? {
            source = settled;
            clock.lap("type");
        }
        loop {
            let mut execution =
                Execution { runner: self, notes: Notes::default(), clock, earlier: None };
            match work(&mut execution, &source) {
                Ok(result) => return Ok((result, execution.notes)),
                Err(error) => source = self.pool.install(|| retyped(source, error))?,
            }
            clock.lap("type");
        }
    }
}

/// Opens a source.
pub trait Opens: FnOnce() -> Result<Arc<dyn Source>> + Send {}

impl<F: FnOnce() -> Result<Arc<dyn Source>> + Send> Opens for F {}

/// The source with types under which the error may not arise, or else the error.
fn retyped(mut source: Arc<dyn Source>, error: Error) -> Result<Arc<dyn Source>> {
    use ErrorKind::{Cancelled, ClosedOutput, Data, Internal, Io, Memory, NoCommonType};
    if matches!(error.kind(), Cancelled | ClosedOutput | Internal | Io | Memory) {
        return Err(error);
    }
    if let Some(settled) = source.settled()? {
        if error.kind() == ErrorKind::Retype || settled.schema() != source.schema() {
            return Ok(settled);
        }
        source = settled;
    }
    if error.kind() == ErrorKind::Schema && source.schema().fields().is_empty() {
        return Err(Error::data("the input is empty: it has no columns for the job to use"));
    }
    match error.text_use().map(|text_use| source.reread(text_use)) {
        Some(Ok(Some(reread))) => Ok(reread),
        Some(Err(cause)) if error.kind() == NoCommonType => Err(error.because(&cause)),
        // The flag that would read the value is a better way out than giving the value up.
        Some(Err(cause)) if error.kind() == Data => {
            Err(cause.help().into_iter().fold(error.because(&cause), Error::with_help))
        }
        Some(Err(cause)) => Err(cause.at(error.location().cloned())),
        _ => Err(error),
    }
}

/// The result of a run, in exactly its schema. Dropping it stops the run.
pub struct Rows {
    schema: SchemaRef,
    batches: Option<Ordered<RecordBatch>>,
    progress: Progress,
    /// Those of the execution and of the plan.
    notes: [Notes; 2],
    clock: Clock,
}

impl Rows {
    /// The result's schema.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// What the run has done, which is complete once the last batch has been pulled.
    pub fn report(&self) -> Report {
        report(&self.progress, self.notes.each_ref(), &self.clock)
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.as_mut()?.next();
        if let Some(Ok(batch)) = &batch {
            self.progress.0.rows_written.fetch_add(batch.num_rows() as u64, Relaxed);
        } else {
            self.batches = None;
            self.clock.lap("write");
        }
        batch
    }
}

pub(crate) fn report(progress: &Progress, notes: [&Notes; 2], clock: &Clock) -> Report {
    let all = Notes::default();
    notes.iter().for_each(|notes| all.add(&notes.so_far()));
    let Noted { left_out, unmet, warnings } = all.so_far();
    Report {
        rows_read: progress.rows_read(),
        rows_skipped: progress.0.rows_skipped.load(Relaxed),
        rows_written: progress.rows_written(),
        bytes_spilled: progress.0.bytes_spilled.load(Relaxed),
        left_out,
        unmet,
        warnings: warnings.into_iter().collect(),
        update: None,
        phases: clock.phases.clone(),
    }
}
