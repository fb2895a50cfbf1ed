//! Two habits that large tables need: growing without copying much, and fetching ahead.

/// Between these sizes a list grows eightfold. Room that is never written costs nothing, whereas each
/// doubling copies the list into fresh pages, which took a third of the time of a large pivot. Smaller
/// lists would each end in a huge page of their own that they hardly use.
const GENEROUS: std::ops::Range<usize> = 2 << 20..128 << 20;

/// A table of up to this size stays in a core's cache, where fetching ahead only costs.
pub const CACHED_BYTES: usize = 256 * 1024;

/// How many rows ahead an entry is fetched: enough to cover the wait for main memory.
pub const AHEAD: usize = 32;

/// Makes room for a list to have `len` items.
pub fn make_room<T>(list: &mut Vec<T>, len: usize) {
    if len > list.capacity() && GENEROUS.contains(&(size_of::<T>() * len)) {
        // If that much is not to be had, the usual doubling follows.
        _ = list.try_reserve_exact(8 * len - list.len());
    }
}

/// Asks the processor to start loading an item of a list, which need not exist.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(list: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and reads nothing that the program can see, whatever the address,
    // and every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(list.as_ptr().wrapping_add(index).cast());
    }
}
