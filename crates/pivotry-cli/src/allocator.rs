//! The allocator, and the freed memory that it keeps for later, which counts against the limit too.

use std::ffi::c_long;

use mimalloc::sys::mi_option_purge_delay;

/// Batches are allocated on one thread and freed on another, which system allocators do slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// From this share of the memory limit on, spare memory is given back.
const NEAR_THE_LIMIT: f64 = 0.8;

/// If this share is in use even then, none is kept at all, although fresh pages are slow.
const CROWDED: f64 = 0.65;

pub struct SpareMemory {
    /// How long the allocator usually keeps it.
    delay: c_long,
}

impl Default for SpareMemory {
    fn default() -> Self {
        Self { delay: mimalloc::option_get(mi_option_purge_delay) }
    }
}

impl SpareMemory {
    /// Gives it back if need be, going by the share of the limit that is resident. Returns that share.
    pub fn release(&self, resident: impl Fn() -> f64) -> f64 {
        let mut share = resident();
        let is_near = share > NEAR_THE_LIMIT;
        if is_near {
            mimalloc::collect(true);
            share = resident();
        }
        if is_near || share < CROWDED {
            mimalloc::option_set(
                mi_option_purge_delay,
                if share < CROWDED { self.delay } else { 0 },
            );
        }
        share
    }
}

impl Drop for SpareMemory {
    fn drop(&mut self) {
        mimalloc::option_set(mi_option_purge_delay, self.delay);
    }
}
