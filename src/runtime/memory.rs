//! Advice to the system about memory.

/// Returns free heap memory to the system. glibc keeps what a thread has freed for that thread
/// alone, so a search that is run from several threads in turn would otherwise hold its peak memory
/// once for each of them.
pub fn release_freed_memory() {
    // SAFETY: `malloc_trim` has no preconditions, and touches only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The size of a huge page, and the alignment that it needs.
pub const HUGE_PAGE: usize = 2 << 20;

/// Asks Linux for huge pages behind memory that is not yet written. A large table that is read at
/// random otherwise misses in the cache of page addresses.
pub fn prefer_huge_pages<T>(start: *mut T, count: usize) {
    // SAFETY: this advice changes no content, and is refused for a range that is not mapped.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::madvise(start.cast(), count * size_of::<T>(), libc::MADV_HUGEPAGE);
    }
    let _ = (start, count);
}
