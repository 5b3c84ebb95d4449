//! The instruction sets that there is code for, and the run-time dispatch between them.

/// The instruction set of any processor: plain Rust, with no intrinsics.
#[derive(Clone, Copy)]
pub struct Portable;

/// A token that can be obtained only if the processor has AVX2, BMI1, BMI2 and POPCNT.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub struct Avx2(());

#[cfg(target_arch = "x86_64")]
impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt"))
        .then_some(Self(()))
    }

    /// Calls `work`. What is inlined into it is compiled with these features enabled.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: only `detect` makes an `Avx2`, having found these four features.
        unsafe { enabled(work) }
    }
}

/// Evaluates `body` with the best [`Isa`](crate::simd::Isa) that this processor has.
#[macro_export]
macro_rules! dispatch {
    (|$isa:pat_param| $body:expr) => {
        'chosen: {
            #[cfg(target_arch = "x86_64")]
            if let Some(best) = $crate::simd::Avx2::detect() {
                break 'chosen best.run(
                    #[inline(always)]
                    || {
                        let $isa = best;
                        $body
                    },
                );
            }
            let $isa = $crate::simd::Portable;
            $body
        }
    };
}
