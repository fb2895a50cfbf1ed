//! One attempt at a job that appends: only the new rows go through its steps.
//!
//! Such a job cannot count again, since its result depends on which rows came together. So its state
//! keeps that result, and all that a run has read counts for good: a row that must wait is copied into
//! the state, and so is a last line without its break, to be passed over when it is read again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::SchemaRef;
use pivotry_base::coded::{concat_batches, plain_batch};
use pivotry_base::{Cause, Notes, Result};
use pivotry_io::arrivals::SavedSchema;
use pivotry_io::{Piece, Source};
use pivotry_kernels::expr::Expr;
use pivotry_plan::planner::{Plan, SourceFacts};

use super::manifest::{Appended, Entry, JobState, Stretch};
use super::parts::Part;
use super::round::{Counted, Round, first_stage};
use super::spans::{join_small_parts, retained};
use super::uncounted::Uncounted;
use super::update::rewritten;
use crate::execution::{Execution, Started};

const EARLIER: &str = "the result of the earlier runs";

impl Round<'_> {
    /// Writes new parts, and the staged output if there are new rows or it `must_write`. `plan` is the
    /// job's own, and the execution has the stamped one.
    pub(super) fn append(
        &self,
        execution: &mut Execution,
        source: &Arc<dyn Source>,
        plan: &Plan,
        must_write: bool,
    ) -> Result<Counted> {
        let (source, pass, stage) = first_stage(execution, source)?;
        if let Some((rollup, schema)) = plan.rollup().zip(stage.schema) {
            rollup.first_stage(&SourceFacts { schema, is_columnar: true })?;
        }
        let (pool, columns) = (&execution.runner.pool, &pass.scan.schema);
        let earlier = self.earlier.and_then(|earlier| earlier.appended.as_ref());
        let mut files = self.ledger.clone();
        let mut rows = Uncounted::new(&source, self.arrivals, self.folder);
        rows.passed_over = pool.install(|| self.follow_tails(&rows, &mut files, columns))?;
        rows.held = earlier.and_then(|earlier| earlier.held.clone());

        let (census, sizes) = (Notes::default(), files.iter().map(|_| Arc::default()));
        let sizes: Vec<Arc<AtomicU64>> = sizes.collect();
        let counting = Arc::new(Uncounted { sizes: sizes.clone(), ..rows.clone() });
        let has_new = execution.counts(plan.counting(), &(counting as _), &census)?[0] > 0;
        let rows_held = census.so_far().left_out.get(&Cause::Held).copied().unwrap_or(0);

        let mut counted = earlier.map(|earlier| earlier.counted.clone()).unwrap_or_default();
        let marker = plan.collection().and_then(|collection| collection.counted_column.clone());
        let result = match earlier {
            Some(earlier) if !has_new => {
                execution.notes.add(&census.so_far());
                earlier.result.clone()
            }
            _ => {
                let counted = marker.clone().map(|column| (column, counted.retained.clone()));
                let new =
                    execution.start(&(Arc::new(Uncounted { counted, ..rows.clone() }) as _))?;
                let new = execution.store(self.folder, new.into_stream())?;
                self.joined(execution, plan, earlier.map(|earlier| &earlier.result), new)?
            }
        };

        let ripeness = plan.ripeness(&source.schema())?;
        let ripeness = ripeness.map(|ripeness| ripeness.rebase(columns)).transpose()?;
        let keep = |is_ripe| pool.install(|| self.keep(&rows, columns, ripeness.as_ref(), is_ripe));
        let held = (rows_held > 0).then(|| keep(false)).transpose()?;
        if marker.is_some() && has_new {
            counted.retained.push(keep(true)?);
            join_small_parts(&mut counted, self.folder, columns)?;
        }
        let is_staged = must_write || has_new || earlier.is_none();
        let mut replaced = 0;
        if is_staged {
            let result = Started::Stream(execution.read(self.folder, &[&result], EARLIER)?);
            replaced = self.job.stage(self.folder, execution, result)?;
        }

        for (file, size) in files.iter_mut().zip(&sizes) {
            file.stretches =
                vec![Stretch { rows: file.rows() + size.load(Relaxed), ..Stretch::default() }];
        }
        let state = JobState {
            now: plan.now(),
            is_final: rows_held == 0,
            columns: SavedSchema::of(columns)?,
            appended: Some(Appended { result, held, counted }),
            rows_held,
            files,
            ..JobState::default()
        };
        let rows_read = sizes.iter().map(|size| size.load(Relaxed)).sum();
        Ok(Counted { state, rows_read, rows_skipped: 0, is_staged, replaced })
    }

    /// The job's result, given the earlier one and that of the new rows.
    fn joined(
        &self,
        execution: &Execution,
        plan: &Plan,
        earlier: Option<&Part>,
        new: Part,
    ) -> Result<Part> {
        let Some(earlier) = earlier else { return Ok(new) };
        let rows = match plan.rollup() {
            Some(rollup) => {
                let both = execution.unite(self.folder, &[earlier, &new], EARLIER)?;
                execution.aside(rollup, &both, &execution.notes)?
            }
            None => execution.read(self.folder, &[earlier, &new], EARLIER)?,
        };
        execution.store(self.folder, rows)
    }

    /// Checks that each tail which was counted is what its file goes on with, and remembers the new
    /// tails. Gives the rows to pass over in each file.
    fn follow_tails(
        &self,
        rows: &Uncounted,
        files: &mut [Entry],
        columns: &SchemaRef,
    ) -> Result<Vec<usize>> {
        let mut passed_over = vec![0; files.len()];
        for own in rows.in_files(columns, &Notes::default())?.chunk_by(|a, b| a.0 == b.0) {
            let (place, _, first) = &own[0];
            if let Some(tail) = files[*place].counted_tail.take() {
                let counted =
                    first_rows(retained(&tail, self.folder, columns), columns, usize::MAX)?;
                if first_rows(Arc::clone(first), columns, counted.num_rows())? != counted {
                    return Err(rewritten(&files[*place].name));
                }
                passed_over[*place] = counted.num_rows();
            }
        }
        for (place, _, tail) in
            rows.in_files(columns, &Notes::default())?.into_iter().filter(|own| own.1)
        {
            files[place].counted_tail = Some(Part::of_rows(self.folder, columns, tail.batches())?);
        }
        Ok(passed_over)
    }

    /// Copies into the state the uncounted rows that are old enough, or else the others.
    fn keep(
        &self,
        rows: &Uncounted,
        columns: &SchemaRef,
        ripeness: Option<&Expr>,
        is_ripe: bool,
    ) -> Result<Part> {
        let batches = rows.pieces(columns, &Notes::default())?.into_iter().flat_map(Piece::batches);
        let kept = batches.map(|batch| {
            let (batch, Some(ripeness)) = (batch.clone()?, ripeness) else { return batch };
            let ripe = ripeness.keeps(&batch)?;
            Ok(filter_record_batch(&batch, &if is_ripe { ripe } else { not(&ripe)? })?)
        });
        Part::of_rows(self.folder, columns, kept)
    }
}

/// At most so many rows from the start of a piece.
fn first_rows(piece: Arc<dyn Piece>, schema: &SchemaRef, most: usize) -> Result<RecordBatch> {
    let (mut batches, mut kept, mut left) = (piece.batches(), Vec::new(), most);
    while left > 0
        && let Some(batch) = batches.next().transpose()?
    {
        let rows = batch.num_rows().min(left);
        kept.push(plain_batch(&batch.slice(0, rows), schema)?);
        left -= rows;
    }
    concat_batches(schema, &kept)
}
