//! Times a job on Arrow batches in memory, through the library, for the harness.
//!
//! `in_memory JOB RUNS` loads the job's input, prints the best time in seconds, and writes the result to
//! the job's output so that it can be checked.

use std::error::Error;
use std::time::{Duration, Instant};

use pivotry::arrow::array::{RecordBatch, RecordBatchReader};
use pivotry::arrow::datatypes::SchemaRef;
use pivotry::{Job, Run};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn drain(run: Run) -> Result<(SchemaRef, Vec<RecordBatch>), Box<dyn Error>> {
    let reader = run.reader()?;
    Ok((reader.schema(), reader.collect::<Result<_, _>>()?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, job, runs] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: in_memory JOB RUNS".into());
    };
    let job = Job::from_file(job, &Default::default())?;
    let (schema, batches) = drain(Run::from_files(&job.input))?;
    let run = || {
        job.steps
            .iter()
            .cloned()
            .fold(Run::from_batches(schema.clone(), batches.clone()), Run::step)
    };
    let mut best = Duration::MAX;
    for _ in 0..runs.parse()? {
        let start = Instant::now();
        let _result = drain(run())?;
        best = best.min(start.elapsed());
    }
    println!("{}", best.as_secs_f64());
    run().output(job.output.as_ref().ok_or("the job has no output")?).write()?;
    Ok(())
}
