//! Software prefetching.

/// Prefetches the cache line at this address, which need not be valid. Once games or rows outgrow
/// the cache, the loads that this hides are the largest costs in a profile.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: the same holds on 64-bit ARM, where stable Rust has no intrinsic for it.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Prefetches `count` values from this address on.
#[inline(always)]
pub fn prefetch_span<T>(address: *const T, count: usize) {
    let bytes = address.addr() % 64 + count * size_of::<T>();
    (0..bytes).step_by(64).for_each(|offset| prefetch(address.wrapping_byte_add(offset)));
}

#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    prefetch_span(values.as_ptr(), values.len());
}
