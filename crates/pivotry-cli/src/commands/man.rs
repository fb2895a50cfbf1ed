//! `pivotry man`: the help as man pages.

use std::fs;
use std::path::Path;

use clap::Command;
use pivotry::Error;

use crate::Result;

pub fn run(program: Command, folder: &Path) -> Result<()> {
    let program = with_example_last(program).mut_subcommands(with_example_last);
    let written =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(program, folder));
    written.map_err(|error| {
        Error::from(error).context(format_args!("cannot write {}", folder.display()))
    })
}

/// A man page shows only the text that follows the flags.
fn with_example_last(command: Command) -> Command {
    match command.get_before_help().cloned() {
        Some(example) => command.after_help(example),
        None => command,
    }
}
