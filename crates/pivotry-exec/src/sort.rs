//! Drives a sort: in memory if the rows fit, and else in runs that are merged.

use std::sync::Arc;

use arrow::array::RecordBatch;
use pivotry_base::Result;
use pivotry_kernels::{Keyed, Sort, Sorter};

use crate::execution::Execution;
use crate::ordered::{Lane, Lanes, Ordered, deferred};
use crate::size::Size;
use crate::spill::{Runs, Stash};
use crate::stream::Stream;

impl Execution<'_> {
    pub(crate) fn sort(&mut self, mut input: Stream, sort: &Sort) -> Result<Stream> {
        let (runner, schema) = (self.runner, Arc::clone(&input.schema));
        let (pool, thresholds, budget) =
            (&runner.pool, runner.plan.thresholds(), runner.state_bytes());
        let footer = std::mem::take(&mut input.footer);
        let sorter = Sorter::new(sort, &schema, thresholds)?;
        let runs =
            Runs::new(&Arc::new(Stash::new(runner)), Arc::clone(&schema), sorter, thresholds);
        let shared = Arc::clone(&runs);
        let lanes = input.into_lanes(&runner.context.cancel).map(move |lane| {
            let runs = Arc::clone(&shared);
            Ok(Box::new(lane?.map(move |batch| runs.sorter().key(&batch?))) as Lane<Keyed>)
        });
        let sorted = |held| -> Result<Lanes<RecordBatch>> {
            let sorted = pool.install(|| runs.sorter().finish(held))?;
            Ok(Box::new((0..sorted.parts()).map(move |part| {
                let sorted = sorted.clone();
                Ok(deferred(move || sorted.part(part)))
            })))
        };

        let (mut held, mut bytes, mut spilled) = (Vec::new(), 0, Vec::new());
        for keyed in Ordered::new(Box::new(lanes), pool) {
            if bytes > budget {
                spilled.push(runs.run_of(sorted(std::mem::take(&mut held))?, pool)?);
                bytes = 0;
            }
            let keyed = keyed?;
            bytes += keyed.bytes();
            held.push(keyed);
        }
        let mut lanes = sorted(held)?;
        if !spilled.is_empty() {
            spilled.push(runs.run_of(lanes, pool)?);
            let shared = Arc::clone(&runs);
            lanes =
                runs.merge(spilled, pool, budget, move |slices| shared.sorter().sort(slices))?;
        }
        self.clock.lap("sort");
        Ok(Stream { schema, lanes, footer })
    }
}
