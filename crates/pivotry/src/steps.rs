//! The methods of [`Run`] that describe its job. Their names are those of the job file's keys.

use std::path::PathBuf;
use std::time::Duration;

use crate::{
    Aggregate, Collection, Explode, Format, Hold, Job, Pivot, ReadOptions, Require, Run, Spread,
    Sql, Step, Text, Unpivot,
};

fn texts(items: impl IntoIterator<Item = impl Into<Text>>) -> Vec<Text> {
    items.into_iter().map(Into::into).collect()
}

impl Run {
    /// Takes a whole job in place of the one so far. A reader or batches stand in for its inputs.
    pub fn job(mut self, job: Job) -> Self {
        self.job = job;
        self
    }

    /// Adds any step.
    pub fn step(mut self, step: impl Into<Step>) -> Self {
        self.job.steps.push(step.into());
        self
    }

    /// Turns values into columns.
    pub fn pivot(self, pivot: Pivot) -> Self {
        self.step(pivot)
    }

    /// Turns columns into rows.
    pub fn unpivot(self, unpivot: Unpivot) -> Self {
        self.step(unpivot)
    }

    /// Makes one row for each item of a list.
    pub fn explode(self, explode: Explode) -> Self {
        self.step(explode)
    }

    /// Makes one row for each group.
    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        self.step(aggregate)
    }

    /// Puts a group's successive rows side by side.
    pub fn spread(self, spread: Spread) -> Self {
        self.step(spread)
    }

    /// Runs a query in Spark's SQL, given as text or as a [`Sql`]. It takes the feature `sql`.
    pub fn sql(self, query: impl Into<Sql>) -> Self {
        self.step(query.into())
    }

    /// Keeps the rows for which a SQL condition is true.
    pub fn filter(self, condition: impl Into<Text>) -> Self {
        self.step(Step::Filter(condition.into()))
    }

    /// Fails at a row that does not meet a condition, or drops and reports such rows.
    pub fn require(self, require: Require) -> Self {
        self.step(require)
    }

    /// Keeps only these columns or expressions; `*` is every column.
    pub fn select(self, items: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.step(Step::Select(texts(items)))
    }

    /// Adds or replaces columns, nested ones too: `price * 2 as double`.
    pub fn set(self, items: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.step(Step::Set(texts(items)))
    }

    /// Adds those of these columns that the rows lack, such as `0 as discount`.
    pub fn ensure(self, columns: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.step(Step::Ensure(texts(columns)))
    }

    /// Removes columns, nested ones too.
    pub fn drop(self, columns: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.step(Step::Drop(texts(columns)))
    }

    /// Turns the fields of these structs into columns named `parent.field`; with none, of every struct.
    pub fn flatten(self, columns: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.step(Step::Flatten(texts(columns)))
    }

    /// Sorts the rows, stably and with nulls last; `-name` is descending.
    pub fn sort(self, keys: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.step(Step::Sort(texts(keys)))
    }

    /// Keeps the first rows.
    pub fn limit(self, rows: usize) -> Self {
        self.step(Step::Limit(rows))
    }

    /// Sets the zone of times that carry none; by default UTC.
    pub fn timezone(mut self, zone: impl Into<String>) -> Self {
        self.job.timezone = Some(zone.into());
        self
    }

    /// Makes [`write`](Self::write) read only what is new, and merge it with a state beside the output.
    pub fn incremental(mut self, incremental: bool) -> Self {
        self.job.incremental = incremental;
        self
    }

    /// Makes an incremental job go on counting the rows of an input file after it has been deleted.
    pub fn keep_deleted(mut self, keep_deleted: bool) -> Self {
        self.job.keep_deleted = keep_deleted;
        self
    }

    /// Keeps an input row out of the result until its `time` lies more than `delay` before now.
    pub fn hold(mut self, time: impl Into<Text>, delay: Duration) -> Self {
        self.job.hold = Some(Hold { time: time.into(), delay, before: None });
        self
    }

    /// Makes the output a collection, which other jobs may share.
    pub fn collection(mut self, collection: Collection) -> Self {
        self.job.collection = Some(collection);
        self
    }

    /// Sets the folder in which the job's [tables](crate::Tables) lie; by default, the current one.
    pub fn data(mut self, folder: impl Into<PathBuf>) -> Self {
        self.job.tables.data = Some(folder.into());
        self
    }

    /// Sets how files are read.
    pub fn read(mut self, options: ReadOptions) -> Self {
        self.job.read = options;
        self
    }

    /// Sets the file that [`write`](Self::write) makes. It appears whole or not at all.
    pub fn output(mut self, path: impl Into<PathBuf>) -> Self {
        self.job.output = Some(path.into());
        self
    }

    /// Sets the output's format; by default, what its extension says.
    pub fn to(mut self, format: Format) -> Self {
        self.job.write.to = Some(format);
        self
    }

    /// Sets the Parquet codec, as `CODEC` or `CODEC:LEVEL`; by default `snappy`.
    pub fn compression(mut self, codec: impl Into<String>) -> Self {
        self.job.write.compression = Some(codec.into());
        self
    }

    /// Sets the rows in each Parquet row group.
    pub fn row_group_size(mut self, rows: usize) -> Self {
        self.job.write.row_group_size = Some(rows);
        self
    }

    /// Writes a folder of `key=value` subfolders, one level for each of these columns.
    pub fn partition_by(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.job.write.partition_by = columns.into_iter().map(Into::into).collect();
        self
    }
}
