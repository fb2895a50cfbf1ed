//! The operators that need all the rows: grouping and sorting.

use std::sync::Arc;

use arrow::array::RecordBatch;
use pivotry_base::{Cause, Result};
use pivotry_kernels::aggregate::Position;
use pivotry_kernels::{Grouping, Routed, Sort, Sorter};
use pivotry_plan::planner::Group;

use crate::execution::Execution;
use crate::ordered::{Lane, Lanes, Ordered, deferred};
use crate::stream::Stream;

impl Execution<'_> {
    /// A grouping that has taken the [earlier states](Self::earlier) and all the rows. The states'
    /// positions count on each lane being the piece of its own number, with its rows numbered from 0.
    fn absorb(&mut self, input: Stream, group: &Group) -> Result<Arc<Grouping>> {
        let (pool, thresholds) = (&self.runner.pool, self.runner.plan.thresholds());
        let grouping =
            Arc::new(pool.install(|| Grouping::new(&group.spec, &input.schema, thresholds))?);
        if let Some(earlier) = self.earlier.take() {
            let grouping = Arc::clone(&grouping);
            let lanes = earlier.map(move |lane| {
                let grouping = Arc::clone(&grouping);
                Ok(Box::new(lane?.map(move |states| grouping.import(&states?))) as Lane<()>)
            });
            Ordered::new(Box::new(lanes), pool).collect::<Result<()>>()?;
        }
        let shared = Arc::clone(&grouping);
        let lanes =
            input.into_lanes(&self.runner.context.cancel).enumerate().map(move |(piece, lane)| {
                let (grouping, mut rows) = (Arc::clone(&shared), 0);
                let routed = lane?.map(move |batch| {
                    let (batch, position) = (batch?, Position::new(piece, rows)?);
                    rows += batch.num_rows() as u64;
                    grouping.absorb(&batch, position)
                });
                Ok(Box::new(routed.filter_map(Result::transpose)) as Lane<Routed>)
            });
        let (mut round, mut rows) = (Vec::new(), 0);
        for routed in Ordered::new(Box::new(lanes), pool) {
            let routed = routed?;
            rows += routed.batch().num_rows();
            round.push(routed);
            if rows >= grouping.round_rows() {
                pool.install(|| grouping.deliver(&std::mem::take(&mut round)))?;
                rows = 0;
            }
        }
        pool.install(|| grouping.deliver(&std::mem::take(&mut round)))?;
        self.clock.lap("group");
        Ok(grouping)
    }

    /// The exported states of a grouping in place of its result, in any order.
    #[expect(dead_code, reason = "incremental jobs are about to use it")]
    pub(crate) fn states(&mut self, input: Stream, group: &Group) -> Result<Lanes<RecordBatch>> {
        let grouping = self.absorb(input, group)?;
        let grouped = Arc::new(self.runner.pool.install(|| grouping.finish())?);
        self.notes.leave_out(Cause::OtherValues, grouped.other_rows());
        self.clock.lap("merge");
        Ok(Box::new((0..grouped.batches()).map(move |index| {
            let grouped = Arc::clone(&grouped);
            Ok(deferred(move || match grouped.export(index) {
                Ok(states) => states.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }))
        })))
    }

    pub(crate) fn group(&mut self, input: Stream, group: &Group) -> Result<Stream> {
        let (grouping, pool) = (self.absorb(input, group)?, &self.runner.pool);
        let grouped = Arc::new(pool.install(|| grouping.finish())?);
        group.check(&grouped)?;
        self.notes.leave_out(Cause::OtherValues, grouped.other_rows());
        let footer = pool.install(|| grouped.total_row());
        let (schema, group) = (grouped.schema(), Arc::new(group.clone()));
        // An error in a cell says more than the one that it causes in the totals, so it goes first.
        let (footer, failure) = match footer {
            Ok(footer) => (footer, None),
            Err(error) => (None, Some(Err(group.advise(error)))),
        };
        let lanes = (0..grouped.batches()).map(move |index| {
            let (grouped, group) = (Arc::clone(&grouped), Arc::clone(&group));
            Ok(deferred(move || [grouped.batch(index).map_err(|error| group.advise(error))]))
        });
        self.clock.lap("merge");
        Ok(Stream {
            footer: footer.into_iter().collect(),
            ..Stream::new(schema, lanes.chain(failure))
        })
    }

    pub(crate) fn sort(&mut self, mut input: Stream, sort: &Sort) -> Result<Stream> {
        let (pool, schema) = (&self.runner.pool, Arc::clone(&input.schema));
        let footer = std::mem::take(&mut input.footer);
        let sorter = Arc::new(Sorter::new(sort, &schema, self.runner.plan.thresholds())?);
        let shared = Arc::clone(&sorter);
        let lanes = input.into_lanes(&self.runner.context.cancel).map(move |lane| {
            let sorter = Arc::clone(&shared);
            Ok(Box::new(lane?.map(move |batch| sorter.key(&batch?))) as Lane<_>)
        });
        let keyed = Ordered::new(Box::new(lanes), pool).collect::<Result<_>>()?;
        let sorted = pool.install(|| sorter.finish(keyed))?;
        let lanes = (0..sorted.parts()).map(move |part| {
            let sorted = sorted.clone();
            Ok(deferred(move || sorted.part(part)))
        });
        self.clock.lap("sort");
        Ok(Stream { footer, ..Stream::new(schema, lanes) })
    }
}
