//! The bytes of an input, fetched by range.
//!
//! Reads are positional: a mapped file that shrinks would kill the process, and clones of a `File`
//! share one cursor.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use pivotry_base::{Error, ErrorKind, Result};

use crate::{Context, Fetch};

/// One input's bytes. Many threads may read at once. Errors name the input.
pub(crate) trait Store: Send + Sync {
    /// The input as its user would write it.
    fn name(&self) -> &str;

    /// The size in bytes.
    fn len(&self) -> u64;

    /// Fills `buffer` with the bytes from `offset` on; it is an error if there are fewer.
    fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// The bytes of a range, which must lie within the input.
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let mut buffer = vec![0; checked_length(self.name(), self.len(), &range)?];
        self.read_into(range.start, &mut buffer)?;
        Ok(buffer.into())
    }

    /// Starts to fetch ranges that are about to be read, if they are far away.
    fn fetch(&self, _ranges: &mut dyn Iterator<Item = Range<u64>>) -> Option<Fetch> {
        None
    }

    /// The same for a range that may be read at any time. It is only a hint.
    fn keep(&self, _range: Range<u64>) {}
}

/// Ranges come from files, so they are checked before they size an allocation.
pub(crate) fn checked_length(name: &str, len: u64, range: &Range<u64>) -> Result<usize> {
    let is_inside = range.start <= range.end && range.end <= len;
    is_inside.then(|| (range.end - range.start) as usize).ok_or_else(|| ends_early(name))
}

/// Opens a file or a named pipe. Unless `keep_open` is set, a file is opened anew for each read, so
/// that any number of them can be inputs at once.
pub(crate) fn open(path: &Path, keep_open: bool, context: &Context) -> Result<Arc<dyn Store>> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| read_failed(&name, error))?;
    let metadata = file.metadata().map_err(|error| read_failed(&name, error))?;
    if !metadata.is_file() {
        return spool(name, file, context);
    }
    let len = metadata.len();
    let handle =
        if keep_open { Handle::Open(file) } else { Handle::Closed(path.to_owned(), metadata) };
    Ok(Arc::new(LocalFile { name, len, handle }))
}

/// Keeps a stream in a temporary file that has no name, so that it can be read in any order.
pub(crate) fn spool(name: String, stream: impl Read, context: &Context) -> Result<Arc<dyn Store>> {
    const BYTES_BETWEEN_CHECKS: u64 = 1 << 20;
    let folder = context.temp_dir();
    let failed = |error: io::Error| {
        error.downcast().unwrap_or_else(|error| {
            read_failed(&format!("{name} into a temporary file in {}", folder.display()), error)
        })
    };
    let mut file = tempfile::tempfile_in(&folder).map_err(failed)?;
    let mut stream = stream.take(0);
    let mut len = 0;
    while stream.limit() == 0 {
        context.cancel.check()?;
        stream.set_limit(BYTES_BETWEEN_CHECKS);
        len += io::copy(&mut stream, &mut file).map_err(failed)?;
    }
    Ok(of_file(name, len, file))
}

/// The first bytes of a file that is open already.
pub(crate) fn of_file(name: String, len: u64, file: File) -> Arc<dyn Store> {
    Arc::new(LocalFile { name, len, handle: Handle::Open(file) })
}

/// Bytes that are at hand.
pub(crate) fn in_memory(name: String, bytes: Vec<u8>) -> Arc<dyn Store> {
    Arc::new(InMemory { name, bytes })
}

/// The error for an input that the system would not let us read.
pub(crate) fn read_failed(name: &str, error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read {name}: {error}"))
        .cut_short(error.kind() == io::ErrorKind::UnexpectedEof)
}

fn ends_early(name: &str) -> Error {
    Error::data(format!("{name} ends too early: it is truncated or damaged"))
}

struct InMemory {
    name: String,
    bytes: Vec<u8>,
}

impl Store for InMemory {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.bytes.get(offset as usize..).unwrap_or_default().read_exact(buffer)?)
    }
}

struct LocalFile {
    name: String,
    len: u64,
    handle: Handle,
}

enum Handle {
    Open(File),
    /// The path, and what it led to when it was first opened.
    Closed(PathBuf, Metadata),
}

impl Store for LocalFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> u64 {
        self.len
    }

    fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.with_file(|file| read_exact_at(file, buffer, offset))
    }

    /// Spares the buffer being zeroed first, which takes half as long as reading cached bytes into it.
    #[cfg(unix)]
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let length = checked_length(&self.name, self.len, &range)?;
        let mut buffer = Vec::with_capacity(length.max(1));
        self.with_file(|file| {
            let room = rustix::buffer::spare_capacity(&mut buffer);
            // Whatever this call leaves undone, the next one completes or reports.
            let done = rustix::io::pread(file, room, range.start).unwrap_or(0).min(length);
            buffer.resize(length, 0);
            read_exact_at(file, &mut buffer[done..], range.start + done as u64)
        })?;
        Ok(buffer.into())
    }
}

impl LocalFile {
    fn with_file(&self, read: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let outcome = match &self.handle {
            Handle::Open(file) => read(file),
            Handle::Closed(path, first) => reopen(path, first).and_then(|file| read(&file)),
        };
        outcome.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => ends_early(&self.name),
            _ => read_failed(&self.name, error),
        })
    }
}

/// Opens a file again, unless its path has come to mean other bytes. It may have grown.
fn reopen(path: &Path, first: &Metadata) -> io::Result<File> {
    let file = File::open(path)?;
    let now = file.metadata()?;
    let untouched = now.len() == first.len() && now.modified().ok() == first.modified().ok();
    let appended = now.len() > first.len() && now.created().ok() == first.created().ok();
    if untouched || appended {
        Ok(file)
    } else {
        Err(io::Error::other("it changed while it was being read"))
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match std::os::windows::fs::FileExt::seek_read(file, buffer, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => (buffer, offset) = (&mut buffer[read..], offset + read as u64),
        }
    }
    Ok(())
}
