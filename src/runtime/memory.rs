//! Giving freed memory back to the system.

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
