//! Sets a stream's rows aside so that they can be scanned once for each column: in memory if they are
//! few, and else in a temporary Parquet file.

use std::sync::Arc;

use pivotry_base::{Error, Format, Notes, ReadOptions, Result, WriteOptions};
use pivotry_io::{Input, Output};
use pivotry_plan::planner::Pass;

use crate::Progress;
use crate::execution::Execution;
use crate::ordered::Ordered;
use crate::scan::Scanner;
use crate::size::Size;
use crate::stream::Stream;
use crate::write;

/// Rows that stay in memory, in bytes for each row that a batch may have: 64 MB by default.
const KEPT_BYTES_PER_BATCH_ROW: usize = 4096;

impl Execution<'_> {
    pub(crate) fn rescan(&mut self, input: Stream, passes: &[Pass]) -> Result<Stream> {
        let (runner, schema) = (self.runner, Arc::clone(&input.schema));
        let batch_rows = runner.plan.thresholds().batch_rows;
        let mut batches = Ordered::new(input.into_lanes(&runner.context.cancel), &runner.pool);
        let (mut kept, mut bytes) = (Vec::new(), 0);
        while bytes <= KEPT_BYTES_PER_BATCH_ROW * batch_rows
            && let Some(batch) = batches.next().transpose()?
        {
            bytes += batch.bytes();
            kept.push(batch);
        }
        let mut folder = None;
        let source = if bytes <= KEPT_BYTES_PER_BATCH_ROW * batch_rows {
            pivotry_io::from_batches(schema, kept, runner.piece_rows())?
        } else {
            let made = tempfile::Builder::new()
                .prefix("pivotry-")
                .tempdir_in(runner.context.temp_dir())
                .map_err(|error| {
                    Error::from(error)
                        .context("cannot set rows aside")
                        .with_help("name a folder with room as --temp-dir")
                })?;
            let path = folder.insert(made).path().join("rows.parquet");
            let options = WriteOptions { to: Some(Format::Parquet), ..WriteOptions::default() };
            let sink = pivotry_io::create(
                &Output::Path(path.clone()),
                Arc::clone(&schema),
                &options,
                &Notes::default(),
                &runner.context.cancel,
            )?;
            let lanes = Stream::of_batches(schema, kept.into_iter().map(Ok).chain(batches)).lanes;
            write::drain(write::rows(lanes), &sink, &runner.pool, &Progress::default())?;
            sink.finish()?;
            runner.pool.install(|| {
                pivotry_io::open(&[Input::Path(path)], &ReadOptions::default(), &runner.context)
            })?
        };
        self.clock.lap("set aside");
        let scanner = Scanner {
            source,
            pool: Arc::clone(&runner.pool),
            notes: self.notes.clone(),
            progress: Progress::default(),
        };
        let stream = scanner.stream(passes.to_vec());
        // The folder goes when the lanes do.
        Ok(Stream::new(stream.schema, stream.lanes.inspect(move |_| _ = &folder)))
    }
}
