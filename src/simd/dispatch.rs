//! The run-time dispatch between instruction sets.

/// Evaluates a body with the instructions of the [current level](crate::simd::Level::current).
///
/// - `dispatch!(|isa| body)` compiles it for every level, and gives it the [`Isa`](crate::simd::Isa).
/// - `dispatch!(level => |isa| body)` runs it at that level.
/// - `dispatch!(|| body)` is for scalar code, which needs fewer copies.
#[macro_export]
macro_rules! dispatch {
    (|| $body:expr) => {
        match $crate::simd::Level::current().bit_instructions() {
            Some(token) => $crate::dispatch!(@with token, _, $body),
            None => $body,
        }
    };
    (|$isa:pat_param| $body:expr) => {
        $crate::dispatch!($crate::simd::Level::current() => |$isa| $body)
    };
    (@with $token:expr, $isa:pat_param, $body:expr) => {
        $crate::simd::prelude::Simd::vectorize(
            $token,
            #[inline(always)]
            || {
                let $isa = $token;
                $body
            },
        )
    };
    ($level:expr => |$isa:pat_param| $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2(token) => $crate::dispatch!(@with token, $isa, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512(token) => $crate::dispatch!(@with token, $isa, $body),
            _ => $crate::dispatch!(@with $crate::simd::PORTABLE, $isa, $body),
        }
    };
}
