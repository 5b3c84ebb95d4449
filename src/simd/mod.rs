//! The few operations that depend on the processor, and the run-time choice between them.
//!
//! [`dispatch!`] compiles its body twice. Whatever is inlined into the AVX2 copy also gains
//! `popcnt`, `andn` and `tzcnt`, which is why the hot rule functions are `#[inline(always)]`.

pub mod lanes;
mod processors;

use lanes::Bytewise;
#[cfg(target_arch = "x86_64")]
pub use processors::Avx2;
pub use processors::Portable;

/// An instruction set that this processor is known to have.
pub trait Isa: Bytewise + Send + Sync {
    /// Writes each bit as a byte, 0 or 1, lowest bit first.
    fn spread(self, bits: u64, out: &mut [u8; 64]);

    /// Reads `digits` as 64 four-bit numbers, and writes for each of `codes` where it stands.
    #[inline(always)]
    fn spread_matches(self, digits: [u64; 4], codes: [u8; 12], out: &mut [[u8; 64]; 12]) {
        for (code, out) in codes.into_iter().zip(out) {
            let agrees = |i: usize| if code >> i & 1 == 1 { digits[i] } else { !digits[i] };
            self.spread(agrees(0) & agrees(1) & agrees(2) & agrees(3), out);
        }
    }

    /// The product of a vector with each of eight rows, wrapping on overflow. `N` is a multiple
    /// of 16.
    #[inline(always)]
    fn dots<const N: usize>(self, vector: &[i16; N], rows: [&[i16; N]; 8]) -> [i32; 8] {
        let product = |(&a, &b): (&i16, &i16)| i32::from(a) * i32::from(b);
        rows.map(|row| vector.iter().zip(row).map(product).fold(0, i32::wrapping_add))
    }

    /// The product of two vectors, summed in the same order on every processor. `N` is a multiple
    /// of 16.
    #[inline(always)]
    fn dot<const N: usize>(self, a: &[f32; N], b: &[f32; N]) -> f32 {
        let mut sums = [0.0; 16];
        (0..N).for_each(|i| sums[i % 16] += a[i] * b[i]);
        for half in [8, 4, 2, 1] {
            (0..half).for_each(|i| sums[i] += sums[i + half]);
        }
        sums[0]
    }

    /// The index of the `n`th set bit, counted from zero.
    fn nth_bit(self, bits: u64, n: u32) -> u32;
}

/// Asks for the cache line at this address, which need not be valid. It matters once games or
/// rows outgrow the cache; without it, the profile's largest costs are those loads.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// The same for this many values from the address on.
#[inline(always)]
pub fn prefetch_span<T>(address: *const T, count: usize) {
    let bytes = address.addr() % 64 + count * size_of::<T>();
    (0..bytes).step_by(64).for_each(|offset| prefetch(address.wrapping_byte_add(offset)));
}

#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    prefetch_span(values.as_ptr(), values.len());
}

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
mod x86 {
    use std::arch::x86_64::*;

    use super::Avx2;

    impl Avx2 {
        /// For the lower or upper 32 bits, a byte each: `value` where the bit is set, else 0.
        #[inline(always)]
        fn bytes(self, bits: u64, half: usize, value: i8) -> __m256i {
            const EACH: i64 = 0x0101_0101_0101_0101;
            let row = 4 * half as i64 * EACH;
            // SAFETY: `self` proves AVX2.
            unsafe {
                let rows = _mm256_setr_epi64x(row, row + EACH, row + 2 * EACH, row + 3 * EACH);
                let own_row = _mm256_shuffle_epi8(_mm256_set1_epi64x(bits as i64), rows);
                let own_bit = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
                let set = _mm256_cmpeq_epi8(_mm256_and_si256(own_row, own_bit), own_bit);
                _mm256_and_si256(set, _mm256_set1_epi8(value))
            }
        }

        #[inline(always)]
        fn store(self, bytes: __m256i, half: usize, out: &mut [u8; 64]) {
            // SAFETY: `self` proves AVX2, and the store is unaligned and covers exactly the slice.
            unsafe { _mm256_storeu_si256(out[32 * half..][..32].as_mut_ptr().cast(), bytes) }
        }
    }

    // A store of 32 bytes takes two to four instructions here, and twelve in the portable code.
    impl super::Isa for Avx2 {
        #[inline(always)]
        fn spread(self, bits: u64, out: &mut [u8; 64]) {
            self.store(self.bytes(bits, 0, 1), 0, out);
            self.store(self.bytes(bits, 1, 1), 1, out);
        }

        #[inline(always)]
        fn spread_matches(self, digits: [u64; 4], codes: [u8; 12], out: &mut [[u8; 64]; 12]) {
            // SAFETY: `self` proves AVX2.
            unsafe {
                let mut numbers = [_mm256_setzero_si256(); 2];
                for (half, numbers) in numbers.iter_mut().enumerate() {
                    for (i, &digit) in digits.iter().enumerate() {
                        *numbers = _mm256_or_si256(*numbers, self.bytes(digit, half, 1 << i));
                    }
                }
                for i in 0..12 {
                    let table = 1_u128 << (8 * codes[i]);
                    let (low, high) = (table as i64, (table >> 64) as i64);
                    let table = _mm256_setr_epi64x(low, high, low, high);
                    self.store(_mm256_shuffle_epi8(table, numbers[0]), 0, &mut out[i]);
                    self.store(_mm256_shuffle_epi8(table, numbers[1]), 1, &mut out[i]);
                }
            }
        }

        #[inline(always)]
        fn dots<const N: usize>(self, vector: &[i16; N], rows: [&[i16; N]; 8]) -> [i32; 8] {
            const { assert!(N.is_multiple_of(16)) };
            let part =
                |numbers: &[i16; N], i: usize| bytemuck::cast(numbers.as_chunks::<16>().0[i]);
            // SAFETY: `self` proves AVX2.
            unsafe {
                let mut sums = [_mm256_setzero_si256(); 8];
                for i in 0..N / 16 {
                    for row in 0..8 {
                        let products = _mm256_madd_epi16(part(vector, i), part(rows[row], i));
                        sums[row] = _mm256_add_epi32(sums[row], products);
                    }
                }
                let [a, b, c, d, e, f, g, h] = sums;
                let first = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));
                let second = _mm256_hadd_epi32(_mm256_hadd_epi32(e, f), _mm256_hadd_epi32(g, h));
                let lower = _mm256_permute2x128_si256::<0x20>(first, second);
                let upper = _mm256_permute2x128_si256::<0x31>(first, second);
                bytemuck::cast(_mm256_add_epi32(lower, upper))
            }
        }

        #[inline(always)]
        fn dot<const N: usize>(self, a: &[f32; N], b: &[f32; N]) -> f32 {
            const { assert!(N.is_multiple_of(16)) };
            let part = |numbers: &[f32; N], i: usize| bytemuck::cast(numbers.as_chunks::<8>().0[i]);
            // SAFETY: `self` proves AVX2.
            unsafe {
                let mut sums = [_mm256_setzero_ps(); 2];
                for i in 0..N / 8 {
                    sums[i % 2] = _mm256_add_ps(sums[i % 2], _mm256_mul_ps(part(a, i), part(b, i)));
                }
                let [low, high] = bytemuck::cast(_mm256_add_ps(sums[0], sums[1]));
                let four = _mm_add_ps(low, high);
                let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
                _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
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
