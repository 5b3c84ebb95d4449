//! The few operations that depend on the processor, and the run-time choice between them.
//!
//! [`dispatch!`] compiles its body twice. Whatever is inlined into the AVX2 copy also gains
//! `popcnt`, `andn` and `tzcnt`, which is why the hot rule functions are `#[inline(always)]`.

/// An instruction set that this processor is known to have.
pub trait Isa: Copy + Send + Sync {
    /// Writes each bit as a byte, 0 or 1, lowest bit first.
    fn spread(self, bits: u64, out: &mut [u8; 64]);

    /// The index of the `n`th set bit, counted from zero.
    fn nth_bit(self, bits: u64, n: u32) -> u32;
}

/// Plain code for any processor.
#[derive(Clone, Copy)]
pub struct Portable;

/// For each byte, its eight bits as elements of `N / 8` bytes that are zero or `one`.
pub const fn spread_table<const N: usize>(one: &[u8]) -> [[u8; N]; 256] {
    let mut table = [[0; N]; 256];
    let mut i = 0;
    while i < 256 * N {
        let (byte, at) = (i / N, i % N);
        if byte >> (at / one.len()) & 1 == 1 {
            table[byte][at] = one[at % one.len()];
        }
        i += 1;
    }
    table
}

impl Isa for Portable {
    #[inline(always)]
    fn spread(self, bits: u64, out: &mut [u8; 64]) {
        static TABLE: [[u8; 8]; 256] = spread_table(&[1]);
        for (row, byte) in out.as_chunks_mut().0.iter_mut().zip(bits.to_le_bytes()) {
            *row = TABLE[usize::from(byte)];
        }
    }

    #[inline(always)]
    fn nth_bit(self, bits: u64, n: u32) -> u32 {
        (0..n).fold(bits, |rest, _| rest & rest.wrapping_sub(1)).trailing_zeros()
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::Avx2;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// Proof that the processor has AVX2, BMI1, BMI2 and POPCNT.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        #[inline]
        pub fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt"))
            .then_some(Self(()))
        }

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

    impl super::Isa for Avx2 {
        #[inline(always)]
        fn spread(self, bits: u64, out: &mut [u8; 64]) {
            const EACH: i64 = 0x0101_0101_0101_0101;
            // SAFETY: `self` proves AVX2, and the two unaligned stores cover exactly `out`.
            unsafe {
                let all = _mm256_set1_epi64x(bits as i64);
                let own_bit = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
                for half in 0..2 {
                    let row = 4 * half as i64 * EACH;
                    let rows = _mm256_setr_epi64x(row, row + EACH, row + 2 * EACH, row + 3 * EACH);
                    let picked = _mm256_and_si256(_mm256_shuffle_epi8(all, rows), own_bit);
                    let ones = _mm256_min_epu8(picked, _mm256_set1_epi8(1));
                    _mm256_storeu_si256(out.as_mut_ptr().add(32 * half).cast(), ones);
                }
            }
        }

        #[inline(always)]
        fn nth_bit(self, bits: u64, n: u32) -> u32 {
            // SAFETY: `self` proves BMI2.
            unsafe { _pdep_u64(1 << (n & 63), bits) }.trailing_zeros()
        }
    }
}

/// Runs `body` with the best [`Isa`] of this processor.
#[macro_export]
macro_rules! dispatch {
    (|$isa:pat_param| $body:expr) => {
        'chosen: {
            #[cfg(target_arch = "x86_64")]
            if let Some(best) = $crate::cpu::Avx2::detect() {
                break 'chosen best.run(
                    #[inline(always)]
                    || {
                        let $isa = best;
                        $body
                    },
                );
            }
            let $isa = $crate::cpu::Portable;
            $body
        }
    };
}
