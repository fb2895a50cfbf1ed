//! What it takes to run a job on a cluster, whose own engine schedules the tasks and moves their data.
//!
//! [`Run::cut`] gives a job's first round. If that has no grouping, each task is a plain
//! [reader](Run::reader) over its rows. If it has one, each is a [`Task`].
//!
//! ```
//! use pivotry::arrow::array::{RecordBatchIterator, record_batch};
//! use pivotry::cluster::{Task, parcel_schema};
//! use pivotry::{Aggregate, Job, Run};
//!
//! let here = record_batch!(("store", Utf8, ["Quay", "Mill"]), ("amount", Int64, [7, 15]))?;
//! let there = record_batch!(("store", Utf8, ["Quay"]), ("amount", Int64, [40]))?;
//! let schema = here.schema();
//! let over = |batches| Run::from_batches(schema.clone(), batches);
//!
//! let cut = over(vec![]).aggregate(Aggregate::new().by(["store"]).agg(["sum(amount)"])).cut()?;
//! let job = Job::parse(&cut.job, None, &Default::default())?;
//!
//! let mut parcels = Vec::new();
//! for (number, rows) in [here, there].into_iter().enumerate() {
//!     parcels.extend(over(vec![rows]).job(job.clone()).task(Task::Begin { number, parts: 1 })?);
//! }
//! let parcels = Box::new(RecordBatchIterator::new(parcels, parcel_schema()));
//! let mut sums = over(vec![]).job(job).task(Task::Finish { parcels, summary: None })?;
//!
//! let expected = record_batch!(("store", Utf8, ["Quay", "Mill"]), ("sum_amount", Int64, [47, 15]))?;
//! assert_eq!(sums.next().unwrap()?, expected);
//! # Ok::<(), pivotry::Error>(())
//! ```

pub use pivotry_exec::{Parcels, SUMMARY_PART, Task, parcel_schema};
pub use pivotry_plan::planner::{Cut, Shuffle};

use crate::{Reader, Result, Run};

impl Run {
    /// The job's first round on a cluster, for rows with the input's schema. It refuses, by name, the
    /// steps and aggregates that cannot run there.
    pub fn cut(self) -> Result<Cut> {
        let (runner, open) = self.prepare()?;
        runner.plan.cut(&runner.input_schema(open)?)
    }

    /// Runs one task of a [`Cut`]'s job. Those that take parcels need an input with the same schema, and
    /// no rows.
    pub fn task(self, task: Task) -> Result<Reader> {
        let (runner, open) = self.prepare()?;
        runner.task(open, task).map(Reader)
    }
}
