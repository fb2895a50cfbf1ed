//! Finding the files that a path, a glob or a folder stands for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use pivotry_base::{Error, ErrorKind, Result, names};

use crate::destination::folder_of;
use crate::folders::{self, FolderKey};
use crate::store::read_failed;

/// How the name of the hidden folder with an incremental job's state ends. No pattern takes it in.
pub const STATE_SUFFIX: &str = ".pivotry";

/// A file to read.
pub(crate) struct Found {
    pub(crate) path: PathBuf,
    /// What the folders between the input and the file say about its rows.
    pub(crate) keys: Vec<FolderKey>,
    /// It was found in a folder, rather than named or matched.
    pub(crate) is_listed: bool,
}

/// What an input path is.
pub(crate) enum Kind {
    File,
    Folder,
    /// The folder that a pattern starts in, and the pattern from there on.
    Glob(PathBuf, String),
}

/// What a path is. One that exists is never a pattern, whatever characters it holds.
pub(crate) fn kind(path: &Path) -> Kind {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Kind::Folder,
        Ok(_) => Kind::File,
        Err(_) => {
            let is_fixed = |start: &&Path| {
                !start.to_string_lossy().contains(['*', '?', '[']) || start.is_dir()
            };
            let start = path.ancestors().find(is_fixed).unwrap_or(Path::new(""));
            match path.strip_prefix(start).ok().and_then(Path::to_str) {
                Some("") | None => Kind::File,
                Some(pattern) => Kind::Glob(start.to_owned(), pattern.to_owned()),
            }
        }
    }
}

/// The files of one input, sorted by path. There is at least one.
pub(crate) fn files(input: &Path) -> Result<Vec<Found>> {
    let found = any_files(input)?;
    let advice = match kind(input) {
        _ if !found.is_empty() => return Ok(found),
        Kind::File => return Ok(vec![file(input)?]),
        Kind::Folder => "files whose names start with _ or . are skipped",
        Kind::Glob(..) => "* and ? match within one name, and ** matches any folders",
    };
    let message = format!("found no files in {}", input.display());
    Err(Error::new(ErrorKind::Io, message).with_help(advice))
}

/// The files of one input, sorted by path, if it has any.
pub(crate) fn any_files(input: &Path) -> Result<Vec<Found>> {
    let mut search = Search::default();
    let start = match kind(input) {
        Kind::File if matches!(input.try_exists(), Ok(false)) => return Ok(Vec::new()),
        Kind::File => return Ok(vec![file(input)?]),
        Kind::Folder => {
            search.list(input)?;
            input.to_owned()
        }
        Kind::Glob(start, pattern) => {
            search.expand(&start, &pattern)?;
            start
        }
    };
    let mut paths = search.paths;
    refuse_tables(paths.iter().map(|(path, _)| path.as_path()))?;
    paths.sort_by(|(a, a_listed), (b, b_listed)| {
        (a.as_os_str(), a_listed).cmp(&(b.as_os_str(), b_listed))
    });
    paths.dedup_by(|(a, _), (b, _)| a == b);
    let found = paths.into_iter().map(|(path, is_listed)| {
        let below = path.parent().and_then(|folder| folder.strip_prefix(&start).ok());
        let keys = below.into_iter().flatten().filter_map(|name| folders::parse(name).transpose());
        Ok(Found { keys: keys.collect::<Result<_>>()?, path, is_listed })
    });
    found.collect()
}

fn file(path: &Path) -> Result<Found> {
    if let Err(error) = fs::metadata(path) {
        let error = read_failed(&path.display().to_string(), error);
        let beside = fs::read_dir(folder_of(path)).into_iter().flatten().flatten();
        let beside: Vec<_> =
            beside.filter_map(|file| file.file_name().into_string().ok()).collect();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        return Err(match names::nearest(&name, beside.iter().map(String::as_str)) {
            Some(near) => {
                error.with_help(format!("did you mean {}?", path.with_file_name(near).display()))
            }
            None => error,
        });
    }
    Ok(Found { path: path.to_owned(), keys: Vec::new(), is_listed: false })
}

/// Whether a file or folder is one that writers keep beside their data, such as `_SUCCESS`.
pub(crate) fn is_hidden(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        name => name.starts_with(b"."),
    }
}

/// Whether a pattern takes in a path, either itself or by matching one of its folders. Both start in
/// the same folder.
pub(crate) fn takes_in(pattern: &str, path: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let Ok(compiled) = Pattern::new(pattern) else { return false };
    let mut paths = path.ancestors().filter(|path| !path.as_os_str().is_empty());
    !is_passed_over(pattern, path) && paths.any(|path| compiled.matches_path_with(path, options))
}

/// Whether a path has a hidden part that the pattern does not ask for.
fn is_passed_over(pattern: &str, path: &Path) -> bool {
    let is_asked_for = |name: &OsStr| {
        let parts = Path::new(pattern).iter().filter(|part| is_hidden(part));
        let mut parts = parts.filter_map(|part| Pattern::new(part.to_str()?).ok());
        parts.any(|part| part.matches(&name.to_string_lossy()))
    };
    let is_state = |name: &OsStr| name.as_encoded_bytes().ends_with(STATE_SUFFIX.as_bytes());
    path.iter().any(|name| is_hidden(name) && (is_state(name) || !is_asked_for(name)))
}

#[derive(Default)]
struct Search {
    /// Each file, and whether it was found by listing a folder.
    paths: Vec<(PathBuf, bool)>,
    /// The folders that are being listed, by their real paths, so that a link back up is noticed.
    open_folders: Vec<PathBuf>,
}

impl Search {
    fn list(&mut self, folder: &Path) -> Result<()> {
        let failed = |error| read_failed(&folder.display().to_string(), error);
        let real = folder.canonicalize().map_err(failed)?;
        if self.open_folders.contains(&real) {
            return Ok(());
        }
        refuse_table(folder)?;
        self.open_folders.push(real);
        let entries: Result<Vec<_>, _> = fs::read_dir(folder).map_err(failed)?.collect();
        for entry in entries.map_err(failed)?.iter().filter(|entry| !is_hidden(&entry.file_name()))
        {
            let (path, kind) = (entry.path(), entry.file_type().map_err(failed)?);
            if kind.is_dir() || kind.is_symlink() && path.is_dir() {
                self.list(&path)?;
            } else {
                self.paths.push((path, true));
            }
        }
        self.open_folders.pop();
        Ok(())
    }

    fn expand(&mut self, start: &Path, pattern: &str) -> Result<()> {
        let whole = Path::new(&Pattern::escape(&start.to_string_lossy())).join(pattern);
        let matches = glob::glob(&whole.to_string_lossy())
            .map_err(|error| Error::job(format!("{pattern} is not a valid glob: {}", error.msg)))?;
        // Matches come without a leading `./`.
        let bare_start = start.strip_prefix(".").unwrap_or(start);
        for path in matches {
            let path = path
                .map_err(|error| read_failed(&error.path().display().to_string(), error.into()))?;
            let below = path.strip_prefix(bare_start).unwrap_or(&path);
            if is_passed_over(pattern, below) || dots(&path) > dots(&whole) {
                continue;
            } else if path.is_dir() {
                self.list(&start.join(below))?;
            } else {
                self.paths.push((start.join(below), false));
            }
        }
        Ok(())
    }
}

/// The names `.` and `..` in a path, but for a leading `.`. A pattern such as `.*` matches them, and
/// would so take in the whole of a folder or of its parent.
fn dots(path: &Path) -> usize {
    let text = path.to_string_lossy();
    let names = text.split(std::path::is_separator).enumerate();
    names.filter(|&(place, name)| name == ".." || name == "." && place > 0).count()
}

/// Refuses files that lie where a table format keeps its data.
pub(crate) fn refuse_tables<'a>(files: impl Iterator<Item = &'a Path>) -> Result<()> {
    let mut seen = HashSet::new();
    for folder in files.map(folder_of).filter(|folder| seen.insert(*folder)) {
        let Ok(real) = folder.canonicalize() else { continue };
        for folder in real.ancestors() {
            refuse_table(folder)?;
            let name = folder.file_name().unwrap_or_default();
            if name != "data" && !name.as_encoded_bytes().contains(&b'=') {
                break;
            }
        }
    }
    Ok(())
}

fn refuse_table(folder: &Path) -> Result<()> {
    let mut metadata = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
    let table = if folder.join("_delta_log").is_dir() {
        "a Delta"
    } else if folder.join(".hoodie").is_dir() {
        "a Hudi"
    } else if metadata.any(|file| file.file_name().to_string_lossy().contains(".metadata.json")) {
        "an Iceberg"
    } else {
        return Ok(());
    };
    let message = format!(
        "{} is {table} table, whose files include rows that the table has removed",
        folder.display()
    );
    Err(Error::data(message).with_help("export its current rows to Parquet, and read those"))
}
