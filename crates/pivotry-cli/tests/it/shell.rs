//! A scratch folder in which commands run with `pivotry` on the `PATH`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pivotry");

pub struct Shell(TempDir);

/// What a script did.
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A path from the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The paths in a folder, sorted.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    paths
}

impl Shell {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with the example files, both at its top and under `testdata/`.
    pub fn with_examples() -> Self {
        let shell = Self::empty();
        for file in entries(&repository("testdata")).iter().filter(|path| path.is_file()) {
            shell.copy(file, &shell.path(""));
            shell.copy(file, &shell.path("testdata"));
        }
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Copies a file or folder into a folder.
    pub fn copy(&self, source: &Path, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let target = folder.join(source.file_name().unwrap());
        if source.is_dir() {
            entries(source).iter().for_each(|entry| self.copy(entry, &target));
        } else {
            fs::copy(source, target).unwrap();
        }
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run(&self, script: &str) -> Outcome {
        let programs = Path::new(PROGRAM).parent().unwrap().display();
        let output = Command::new("bash")
            .args(["-eo", "pipefail", "-c", script])
            .current_dir(self.0.path())
            .env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()))
            .env_remove("CLICOLOR_FORCE")
            .env_remove("COLUMNS")
            .env_remove("PIVOTRY_TERMINAL_WIDTH")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: output.status.code(), out, err }
    }

    /// The output of a script that must succeed.
    pub fn output(&self, script: &str) -> String {
        let Outcome { status, out, err } = self.run(script);
        assert_eq!(status, Some(0), "{script}\n{err}");
        out
    }
}
