//! Benchmarks of the kernels alone, on seeded batches in memory.
//!
//! `cargo bench -p pivotry-benches -- pivot` times those whose name holds `pivot`, on all cores or on
//! `RAYON_NUM_THREADS`. `cargo test -p pivotry-benches --benches` runs each once on a small input.

mod aggregate;
mod data;
mod explode;
mod pivot;
mod sort;
mod spread;
mod unpivot;

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use pivotry_base::Batches;

use data::{Column, Input, ROWS};

/// The program's allocator, since the kernels' speed depends on it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for kernel in [pivot::all, aggregate::all, spread::all, unpivot::all, explode::all, sort::all] {
        kernel(&mut criterion);
    }
    criterion.final_summary();
}

/// Times `run` in input rows a second. The input is made only if this case is selected.
fn time<T>(
    criterion: &mut Criterion,
    (group, case): (&str, &str),
    columns: &[(&str, Column)],
    run: impl Fn(&Input) -> T,
) {
    let input = std::cell::LazyCell::new(|| Input::new(columns));
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(ROWS as u64)).bench_function(case, |bencher| {
        let input = &*input;
        bencher.iter(|| run(input));
    });
}

/// Builds and drops each batch in turn, as a sink does. Returns the number of rows.
fn drain(batches: impl Iterator<Item = Batches>) -> usize {
    batches.flatten().map(|batch| black_box(batch.unwrap()).num_rows()).sum()
}
