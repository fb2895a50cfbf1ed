//! Incremental jobs. Most tests hold each run's output against that of a fresh run.

mod collections;
mod files;
mod retained;
mod state;
mod steps;
mod text;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use pivotry::{Job, Report, Result, Run, Update};
use tempfile::TempDir;

/// A job whose result depends on every row, and on their order.
const LISTS: &str = "steps: [aggregate: {by: k, agg: [sum(v), 'string_agg(v, ''+'') as all']}]";

/// A folder with a job that reads `in/`. A twin of that folder keeps the files that are deleted.
pub struct Site {
    folder: TempDir,
    job: String,
    pub now: String,
    /// Each write gets a later time of modification, long past, so that no run waits for the clock.
    writes: Cell<u64>,
}

impl Site {
    pub fn new(job: &str) -> Self {
        let (folder, now) = (TempDir::new().unwrap(), "2025-01-01".to_owned());
        Self { folder, job: job.to_owned(), now, writes: Cell::new(0) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.put(name, bytes.as_ref(), false);
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.put(name, bytes.as_ref(), true);
    }

    fn put(&self, name: &str, bytes: &[u8], append: bool) {
        self.writes.set(self.writes.get() + 1);
        for path in ["in", "twin"].map(|folder| self.path(folder).join(name)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let mut options = File::options();
            options.create(true).write(true).append(append).truncate(!append);
            let mut file = options.open(path).unwrap();
            file.write_all(bytes).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(self.writes.get())).unwrap();
        }
    }

    pub fn delete(&self, name: &str) {
        fs::remove_file(self.path("in").join(name)).unwrap();
        if !self.job().keep_deleted {
            fs::remove_file(self.path("twin").join(name)).unwrap();
        }
    }

    fn job(&self) -> Job {
        Job::parse(&self.job, None, &Default::default()).unwrap()
    }

    /// The incremental job, which writes `out.csv`.
    pub fn incremental(&self) -> Run {
        let job = Job { input: vec![self.path("in")], incremental: true, ..self.job() };
        Run::new(job).output(self.path("out.csv")).now(&self.now).threads(2)
    }

    /// The same steps over all files, without a state. It writes `fresh.csv`.
    pub fn fresh(&self) -> Run {
        let job = Job { input: vec![self.path("twin")], keep_deleted: false, ..self.job() };
        Run::new(job).output(self.path("fresh.csv")).now(&self.now).threads(2)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn try_run(&self) -> Result<Report> {
        self.incremental().write()
    }

    /// Runs the job, and checks its output against a fresh run's.
    #[track_caller]
    fn run(&self) -> Report {
        let report = self.try_run().unwrap();
        self.fresh().write().unwrap();
        assert_eq!(self.read("out.csv"), self.read("fresh.csv"));
        report
    }

    /// Runs the job, which must read just so many rows and merge them.
    #[track_caller]
    fn merges(&self, rows: u64) {
        let report = self.run();
        assert_eq!((report.update, report.rows_read), (Some(Update::Merged), rows));
    }

    /// Runs the job, which must rebuild for a cause that holds these words.
    #[track_caller]
    fn rebuilds(&self, words: &str) {
        let update = self.run().update;
        assert!(matches!(&update, Some(Update::Rebuilt(why)) if why.contains(words)), "{update:?}");
    }

    /// Runs the job, which must fail with these words and leave its output alone.
    #[track_caller]
    fn fails(&self, words: &str) {
        let before = self.read("out.csv");
        let error = self.try_run().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(self.read("out.csv"), before);
    }

    /// The files of the state whose names start so.
    fn parts(&self, prefix: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(".out.csv.pivotry")).unwrap().map(Result::unwrap);
        let named = entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with(prefix));
        named.map(|entry| entry.path()).collect()
    }

    /// The bytes of a file in the format that its name says, with the rows of a CSV text.
    fn encoded(&self, name: &str, csv: &str) -> Vec<u8> {
        fs::write(self.path("plain.csv"), csv).unwrap();
        Run::from_files([self.path("plain.csv")]).output(self.path(name)).write().unwrap();
        fs::read(self.path(name)).unwrap()
    }
}

fn has_note(report: &Report, words: &str) -> bool {
    report.messages().iter().any(|message| message.contains(words))
}
