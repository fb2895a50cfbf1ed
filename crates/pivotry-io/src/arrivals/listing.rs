//! The files that the inputs stand for at the moment, and a steady view of each.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pivotry_base::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::checksum::{Blocks, Checksum};
use crate::find::{self, Found};
use crate::folders::FolderKey;
use crate::input::{FILES_KEPT_OPEN, in_order};
use crate::store::{self, Store, read_failed};
use crate::{Context, Input};

/// The longest step of a file system's clock, if it keeps fractions of a second and if it does not.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// An input file, as it was when it was listed.
pub struct Listed {
    pub(super) found: Found,
    /// The place among the inputs of the one that it belongs to.
    pub input: usize,
    /// What shows that it has changed.
    pub stamp: Stamp,
    /// What stays the same when it is renamed.
    pub identity: FileIdentity,
}

/// A file's size, and its time of modification in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// In bytes.
    pub size: u64,
    modified: u64,
}

/// A file's number and its time of creation, as far as its file system keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileIdentity(u64, u64);

/// The files of the inputs in their order, or `None` if any input is a stream. Unless `may_be_gone`
/// is set, an input without a file is an error.
pub fn list(inputs: &[Input], may_be_gone: bool) -> Result<Option<Vec<Listed>>> {
    let mut files = Vec::new();
    for (place, input) in inputs.iter().enumerate() {
        let found = match input {
            Input::Stdin => return Ok(None),
            Input::Path(path) if may_be_gone => find::any_files(path),
            Input::Path(path) => find::files(path),
            Input::Named(named) if may_be_gone => named.any_files(),
            Input::Named(named) => named.files(),
        };
        files.extend(found?.into_iter().map(|found| (place, found)));
    }
    if inputs.len() > 1 {
        find::refuse_tables(files.iter().map(|(_, found)| found.path.as_path()))?;
    }
    let listed = in_order(files.into_par_iter().map(|(input, found)| {
        let failed = |error| read_failed(&found.path.display().to_string(), error);
        let metadata = fs::metadata(&found.path).map_err(failed)?;
        let modified = nanoseconds(metadata.modified().map_err(failed)?);
        let stamp = Stamp { size: metadata.len(), modified };
        let identity = FileIdentity(number(&metadata), metadata.created().map_or(0, nanoseconds));
        Ok(metadata.is_file().then_some(Listed { found, input, stamp, identity }))
    }))?;
    Ok(listed.into_iter().collect())
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

#[cfg(unix)]
fn number(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn number(_: &Metadata) -> u64 {
    0
}

impl Listed {
    /// The path as the job spells it.
    pub fn path(&self) -> &Path {
        &self.found.path
    }

    /// What its `key=value` folders say about its rows.
    pub fn keys(&self) -> &[FolderKey] {
        &self.found.keys
    }

    /// Opens the file, given its place among all. One that was written a moment ago could change again and keep its stamp, so
    /// this first waits for the file system's clock to move on.
    pub fn open(&self, place: usize, context: &Context) -> Result<Snapshot> {
        let modified = Duration::from_nanos(self.stamp.modified);
        let tick = if modified.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
        let wait = (UNIX_EPOCH + modified + tick).duration_since(SystemTime::now());
        std::thread::sleep(wait.ok().filter(|wait| *wait <= 2 * tick).unwrap_or_default());
        Ok(Snapshot {
            store: store::open(self.path(), place < FILES_KEPT_OPEN, context)?,
            path: self.path().to_owned(),
            is_listed: self.found.is_listed,
            blocks: OnceLock::new(),
        })
    }
}

/// The bytes that a file had when it was opened. What is appended later is not among them.
pub struct Snapshot {
    pub(super) store: Arc<dyn Store>,
    pub(super) path: PathBuf,
    pub(super) is_listed: bool,
    blocks: OnceLock<Blocks>,
}

impl Snapshot {
    /// In bytes.
    pub fn size(&self) -> u64 {
        self.store.len()
    }

    /// The checksum of its first bytes, if it has so many. Only the first call reads the whole file.
    pub fn checksum(&self, bytes: u64, context: &Context) -> Result<Option<Checksum>> {
        if bytes > self.size() {
            return Ok(None);
        }
        let blocks = match self.blocks.get() {
            Some(blocks) => blocks,
            None => {
                let blocks = Blocks::of(&self.store, context)?;
                self.blocks.get_or_init(|| blocks)
            }
        };
        blocks.checksum(bytes).map(Some)
    }
}
