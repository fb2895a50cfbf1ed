//! `pivotry run` once, or with `--watch` again and again.

use std::time::{Duration, Instant};

use clap::Args;
use pivotry::{Error, ErrorKind, Job};

use super::run;
use crate::Result;
use crate::execute::execute;
use crate::terminal::show_error;
use crate::watch::interruption;

const DEFAULT_FREQUENCY: Duration = Duration::from_secs(60);

/// How soon a signal is noticed between two runs.
const TICK: Duration = Duration::from_millis(20);

#[derive(Args)]
#[group(id = "Repeat")]
pub struct Flags {
    /// Run the job again and again, at its frequency, until Ctrl-C
    #[arg(long)]
    watch: bool,
    /// Give up what an incremental job has counted, and start afresh
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    run: run::Flags,
}

pub fn run(flags: &Flags) -> Result<()> {
    let job = flags.run.job()?;
    if !flags.watch {
        return execute(job, &flags.run.shared, flags.reset);
    }
    match watch(&job, flags) {
        Err(error) if error.kind() == ErrorKind::Cancelled => Ok(()),
        ended => ended,
    }
}

/// A round that fails is shown, and the next may find its input mended.
fn watch(job: &Job, flags: &Flags) -> Result<()> {
    let frequency = job.frequency.unwrap_or(DEFAULT_FREQUENCY);
    if frequency.is_zero() {
        return Err(Error::job("--watch needs a `frequency` above 0"));
    } else if job.input.iter().any(|input| input.as_os_str() == "-") {
        return Err(Error::job("--watch cannot read standard input again"));
    }
    let (interruption, mut reset) = (interruption()?, flags.reset);
    loop {
        let began = Instant::now();
        match execute(job.clone(), &flags.run.shared, reset) {
            Ok(()) => reset = false,
            Err(error) if ends_watch(&error) => return Err(error),
            Err(error) => show_error(&error),
        }
        while let Some(left) = frequency.checked_sub(began.elapsed()) {
            interruption.check()?;
            std::thread::sleep(left.min(TICK));
        }
        interruption.check()?;
    }
}

fn ends_watch(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Job | ErrorKind::Cancelled | ErrorKind::ClosedOutput)
}
