//! What an incremental job has counted, and what its next run will find.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pivotry_base::{Error, Result};

use super::changes::{File, Standing};
use super::folder::{Folder, Found};
use super::manifest::Manifest;
use super::{Incremental, Update};
use crate::Runner;

/// How often to look at a state that runs keep changing.
const ATTEMPTS: usize = 3;

/// What an incremental job has counted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The clock of the last run that changed anything, if there has been one.
    pub updated: Option<SystemTime>,
    /// The input's rows that the output stands for.
    pub rows_counted: u64,
    /// Those that have been read, but were not old enough.
    pub rows_held: u64,
    /// Each file that is in the state or among the inputs, in the order of their rows.
    pub files: Vec<FileStatus>,
    /// What a run would do now, as far as that shows without reading new rows.
    pub next: Update,
}

/// What has been counted of one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileStatus {
    /// Its path, as the job spells it.
    pub name: String,
    /// How it has changed since.
    pub standing: Standing,
    /// The rows that have been read, without any that a filter ruled out unread.
    pub rows: u64,
    /// Why the last run left all of it, or its end, for later.
    pub waiting: Option<String>,
}

impl Incremental {
    /// Compares the state with the files. It writes nothing, and waits for no run.
    pub fn status(&self, runner: &Runner) -> Result<Status> {
        let folder = Folder::of(&self.output, &runner.context)?;
        for _ in 1..ATTEMPTS {
            // A run that commits meanwhile removes parts, which would look like damage.
            let (before, status) = (folder.manifest_bytes()?, self.compare(runner, &folder));
            if folder.manifest_bytes()? == before {
                return status;
            }
        }
        self.compare(runner, &folder)
    }

    fn compare(&self, runner: &Runner, folder: &Folder) -> Result<Status> {
        let (manifest, lost) = match folder.read()? {
            Found::State(manifest) => (manifest, None),
            Found::Nothing => (Manifest::default(), None),
            Found::Damaged => (Manifest::default(), Some(format!("{} is damaged", folder.name()))),
        };
        let earlier = manifest.jobs.get(&Self::key(&runner.plan));
        let assessment = runner.pool.install(|| self.assess(runner, folder, earlier))?;
        let assessment = assessment
            .ok_or_else(|| Error::job("an input is a stream, of which a job keeps no state"))?;
        let obstacle = earlier.and_then(|earlier| earlier.obstacle.clone());
        let is_current =
            assessment.is_current && runner.pool.install(|| folder.has_output(&manifest))?;
        let next = match (lost.or(assessment.outdated), obstacle) {
            _ if is_current => Update::Unchanged,
            (Some(cause), _) => Update::Rebuilt(cause),
            (None, Some(obstacle)) => Update::Afresh(obstacle),
            (None, None) => Update::Merged,
        };
        let files = assessment.changes.files.into_iter().map(|File { entry, standing, .. }| {
            let is_kept = standing == Standing::Deleted && self.keep_deleted;
            FileStatus {
                rows: entry.rows(),
                standing: if is_kept { Standing::Kept } else { standing },
                waiting: entry.waiting.filter(|_| standing == Standing::Counted),
                name: entry.name,
            }
        });
        let rows_held = earlier.map_or(0, |earlier| earlier.rows_held);
        let rows = earlier.map_or(0, |earlier| {
            earlier.rows_skipped + earlier.files.iter().map(|file| file.rows()).sum::<u64>()
        });
        Ok(Status {
            updated: earlier
                .map(|state| UNIX_EPOCH + Duration::from_micros(state.now.max(0) as u64)),
            rows_counted: rows.saturating_sub(rows_held),
            rows_held,
            files: files.collect(),
            next,
        })
    }
}
