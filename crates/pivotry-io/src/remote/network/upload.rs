//! Writing an object: with one request if it is small, and else in parts that show only when all are there.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt};
use pivotry_base::{Error, Result};
use tokio::sync::Mutex;

use super::bucket::Bucket;
use super::tasks::Task;
use crate::remote::Upload;

/// S3 and Google take 10,000 parts of 5 MiB to 5 GiB, and Azure 50,000 of up to 4,000 MiB.
const MOST_PARTS: usize = 10_000;
const FIRST_PART_BYTES: usize = 8 << 20;
const LARGEST_PART_BYTES: usize = 2 << 30;

/// The size of an output is not known beforehand, so the parts double after each so many.
const PARTS_OF_A_SIZE: usize = 1_000;

const PARTS_AT_ONCE: usize = 4;

/// How long a service has to take back the parts of an upload that failed.
const ABORT_PATIENCE: Duration = Duration::from_secs(10);

const fn part_bytes(number: usize) -> usize {
    let doubled = FIRST_PART_BYTES as u64 * (1 << (number / PARTS_OF_A_SIZE));
    if doubled < LARGEST_PART_BYTES as u64 { doubled as usize } else { LARGEST_PART_BYTES }
}

pub(super) struct PartedUpload {
    bucket: Arc<Bucket>,
    location: Path,
    name: String,
    /// The part that is being filled, and the number of those before it.
    part: Vec<u8>,
    parts: usize,
    /// From the first part until the commit.
    started: Option<Arc<Mutex<Box<dyn MultipartUpload>>>>,
    under_way: VecDeque<Task<object_store::Result<()>>>,
    /// Once a part is lost, nothing may be committed.
    failure: Option<Error>,
}

impl PartedUpload {
    pub(super) fn new(bucket: Arc<Bucket>, location: Path, name: String) -> Self {
        let (part, under_way) = Default::default();
        Self { bucket, location, name, part, parts: 0, started: None, under_way, failure: None }
    }

    fn checked<T>(&self, outcome: object_store::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.bucket.purpose.failure(&self.name, &error).into())
    }

    /// Makes a request after which the service has something new.
    fn change<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let cancel = &self.bucket.context.cancel;
        cancel.check()?;
        self.checked(Task::start(request)?.finish(cancel)?)
    }

    fn wait_for_parts(&mut self, but: usize) -> Result<()> {
        while self.under_way.len() > but
            && let Some(oldest) = self.under_way.pop_front()
        {
            self.checked(oldest.wait(&self.bucket.context.cancel)?)?;
        }
        Ok(())
    }

    fn send_part(&mut self) -> Result<()> {
        if self.parts == MOST_PARTS {
            return Err(self.bucket.purpose.error(&self.name, "it is too large for one object"));
        }
        let upload = match &self.started {
            Some(upload) => Arc::clone(upload),
            None => {
                let (store, location) = (Arc::clone(&self.bucket.store), self.location.clone());
                let upload = self.change(async move { store.put_multipart(&location).await })?;
                Arc::clone(self.started.insert(Arc::new(Mutex::new(upload))))
            }
        };
        // Parts are numbered as they are asked for, so that is done here, where they are in order.
        let mut upload = upload.try_lock().map_err(|_| Error::internal("an upload is in use"))?;
        self.under_way.push_back(Task::start(upload.put_part(mem::take(&mut self.part).into()))?);
        self.parts += 1;
        let room = self.bucket.context.transfer_bytes() / part_bytes(self.parts);
        self.wait_for_parts(room.saturating_sub(1).min(PARTS_AT_ONCE))
    }
}

impl Write for PartedUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.is_none() && self.part.len() == part_bytes(self.parts) {
            self.failure = self.send_part().err();
        }
        self.failure.clone().map_or(Ok(()), |error| Err(io::Error::other(error)))?;
        let room = part_bytes(self.parts) - self.part.len();
        if self.parts > 0 {
            self.part.reserve_exact(room);
        }
        self.part.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for PartedUpload {
    fn commit(mut self: Box<Self>) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let Some(upload) = self.started.clone() else {
            let (store, location) = (Arc::clone(&self.bucket.store), self.location.clone());
            let bytes = mem::take(&mut self.part).into();
            return self.change(async move { store.put(&location, bytes).await }).map(drop);
        };
        self.send_part()?;
        self.wait_for_parts(0)?;
        self.change(async move { upload.lock().await.complete().await })?;
        self.started = None;
        Ok(())
    }
}

impl Drop for PartedUpload {
    fn drop(&mut self) {
        self.under_way.clear();
        let Some(upload) = self.started.take() else { return };
        let abort = async move {
            let abort = async { upload.lock().await.abort().await };
            drop(tokio::time::timeout(ABORT_PATIENCE, abort).await);
        };
        // Parts that cannot be taken back are still no object.
        _ = Task::start(abort).and_then(|task| task.finish(&self.bucket.context.cancel));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_within_the_limits_of_every_service_and_hold_five_tebibytes() {
        let sizes = (0..MOST_PARTS).map(|number| part_bytes(number) as u64);
        assert!(sizes.clone().all(|bytes| (5 << 20..=4_000 << 20).contains(&bytes)));
        assert!(sizes.sum::<u64>() > 5 << 40);
    }
}
