//! Seeded inputs: types, then values of those types, then Arrow arrays that hold them untidily.

mod arrays;
mod draft;
mod jobs;
mod types;
mod values;

pub use arrays::{batches, plain_array};
pub use draft::Draft;
pub use jobs::FUNCTIONS;
pub use types::{Family, bounds, tick};
pub use values::{Style, one};

use fastrand::Rng;

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn one_in(rng: &mut Rng, times: usize) -> bool {
    rng.usize(..times) == 0
}
