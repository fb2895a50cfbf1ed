//! Where DataFusion's streams and our iterators meet. Each side waits only on threads that the other
//! does not need: we on the caller's or on Tokio's blocking ones, and DataFusion on none.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use datafusion::physical_plan::{ExecutionPlan, SendableRecordBatchStream, execute_stream};
use futures::{StreamExt, stream};
use pivotry_base::coded::plain_batch;
use pivotry_base::{Batches, Cancel, Result};
use tokio::runtime::Handle;

use super::pipeline::distinct_names;
use crate::error::{carried, ours};

/// The batches that may wait between the engines.
const WAITING: usize = 4;

/// How often a thread that waits looks whether it is still wanted.
const PATIENCE: Duration = Duration::from_millis(10);

/// A plan's schema as our kernels need it.
pub(super) fn distinct_schema(schema: &DFSchema) -> SchemaRef {
    distinct_fields(schema.fields())
}

fn distinct_fields(fields: &Fields) -> SchemaRef {
    let fields = fields.iter().zip(distinct_names(fields));
    let fields = fields.map(|(field, name)| Field::new(name, field.data_type().clone(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Runs a plan on a runtime, and gives its rows. Dropping them stops it.
pub(super) fn pull(
    plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    runtime: &Handle,
    cancel: Cancel,
) -> Batches {
    let schema = distinct_fields(plan.schema().fields());
    let mut builder = RecordBatchReceiverStream::builder(plan.schema(), WAITING);
    let sender = builder.tx();
    let produce = async move {
        let mut batches = execute_stream(plan, context)?;
        while let Some(batch) = batches.next().await
            && sender.send(batch).await.is_ok()
        {}
        Ok(())
    };
    builder.spawn_on(produce, runtime);
    let mut batches = builder.build();
    Box::new(std::iter::from_fn(move || {
        let batch = wait(batches.next(), &cancel).transpose()?;
        Some(batch.and_then(|batch| plain_batch(&batch.map_err(ours)?, &schema)))
    }))
}

/// Starts some rows when they are first wanted, and streams them in a schema. Dropping the stream
/// cancels them.
pub(super) fn push(
    schema: SchemaRef,
    start: impl FnOnce(&Cancel) -> Result<Batches> + Send + 'static,
) -> SendableRecordBatchStream {
    let mut builder = RecordBatchReceiverStream::builder(Arc::clone(&schema), WAITING);
    let (sender, stop, typed) = (builder.tx(), CancelOnDrop::default(), Arc::clone(&schema));
    let started = stream::once(async move {
        let cancel = stop.0.clone();
        builder.spawn_blocking(move || {
            for batch in start(&cancel).map_err(carried)? {
                let batch = batch.and_then(|batch| plain_batch(&batch, &typed));
                if sender.blocking_send(batch.map_err(carried)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        builder.build().inspect(move |_| _ = &stop)
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, started.flatten()))
}

#[derive(Default)]
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Blocks on a future. Unlike Tokio's own way, it works on any thread, even within another runtime.
pub(super) fn wait<T>(future: impl Future<Output = T>, cancel: &Cancel) -> Result<T> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    // The budget of a task that we were called from would run out, and never be renewed.
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(result);
        }
        cancel.check()?;
        // A caller that is a thread of the pool must work rather than wait: it may be the only one.
        if rayon::yield_now() != Some(rayon::Yield::Executed) {
            thread::park_timeout(PATIENCE);
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
