//! Refusing an output that would replace an input, or become one in the next run.

use std::path::Path;

use pivotry_base::{Error, Result};

use crate::Input;
use crate::find::{self, Kind};

/// Checks an output file. `real` is its path without links, unless it is a stream.
pub(crate) fn check_file(output: &Path, real: Option<&Path>, inputs: &[Input]) -> Result<()> {
    if let Some(identity) = identity(output) {
        check_input_files(output, inputs, |file| self::identity(file).as_ref() == Some(&identity))?;
    }
    real.map_or(Ok(()), |real| check_not_taken_in(output, real, inputs))
}

/// Checks an output folder, given the path within it of a file such as it will hold.
pub(crate) fn check_folder(
    output: &Path,
    real: &Path,
    sample: &Path,
    inputs: &[Input],
) -> Result<()> {
    if real.exists() {
        let is_inside = |file: &Path| file.canonicalize().is_ok_and(|file| file.starts_with(real));
        check_input_files(output, inputs, is_inside)?;
    }
    check_not_taken_in(output, &real.join(sample), inputs)
}

fn check_input_files(
    output: &Path,
    inputs: &[Input],
    is_replaced: impl Fn(&Path) -> bool,
) -> Result<()> {
    for input in inputs {
        let files = match input {
            Input::Stdin => vec!["/dev/stdin".into()],
            // An input that cannot be found is reported when it is opened.
            Input::Path(path) => find::files(path).into_iter().flatten().map(|f| f.path).collect(),
            Input::Named(named) => named.files().into_iter().flatten().map(|f| f.path).collect(),
        };
        if let Some(file) = files.iter().find(|file| is_replaced(file)) {
            let (output, file) = (output.display(), file.display());
            return Err(Error::job(format!("writing {output} would overwrite the input {file}"))
                .with_help("write to another path"));
        }
    }
    Ok(())
}

fn check_not_taken_in(output: &Path, real: &Path, inputs: &[Input]) -> Result<()> {
    let below = |folder: &Path| real.strip_prefix(folder.join(".").canonicalize().ok()?).ok();
    for input in inputs {
        let is_taken_in = |path: &Path| match find::kind(path) {
            Kind::File => false,
            Kind::Folder => below(path).is_some_and(|rest| !rest.iter().any(find::is_hidden)),
            Kind::Glob(start, pattern) => {
                below(&start).is_some_and(|rest| find::takes_in(&pattern, rest))
            }
        };
        let reader = match input {
            Input::Path(path) if is_taken_in(path) => Some(path.display().to_string()),
            Input::Named(named)
                if below(&named.folder).is_some_and(|rest| named.takes_in(rest)) =>
            {
                Some(named.patterns.join(","))
            }
            _ => None,
        };
        if let Some(input) = reader {
            let output = output.display();
            return Err(Error::job(format!(
                "the next run would read {output} as part of the input {input}"
            ))
            .with_help("write the output somewhere else"));
        }
    }
    Ok(())
}

/// What all the paths to one ordinary file have in common.
#[cfg(unix)]
fn identity(path: &Path) -> Option<impl PartialEq + use<>> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<impl PartialEq + use<>> {
    path.canonicalize().ok().filter(|real| real.is_file())
}
