//! The AVX2 versions of the [`Isa`] operations.

use std::arch::x86_64::*;

use super::dispatch::Avx2;
use super::isa::Isa;

impl Avx2 {
    /// Expands the lower or upper `half` of `bits` to a byte each: `value` where the bit is set,
    /// and 0 elsewhere.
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

// Expanding 32 bits takes two to four instructions here, and twelve in the portable code.
impl Isa for Avx2 {
    #[inline(always)]
    fn expand_bits(self, bits: u64, out: &mut [u8; 64]) {
        self.store(self.bytes(bits, 0, 1), 0, out);
        self.store(self.bytes(bits, 1, 1), 1, out);
    }

    #[inline(always)]
    fn expand_matches(self, digits: [u64; 4], codes: [u8; 12], out: &mut [[u8; 64]; 12]) {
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
    fn add_i16(self, a: [i16; 32], b: &[i16; 32]) -> [i16; 32] {
        let ([a_low, a_high], [b_low, b_high]) = (bytemuck::cast(a), bytemuck::cast(*b));
        // SAFETY: `self` proves AVX2.
        bytemuck::cast(unsafe {
            [_mm256_add_epi16(a_low, b_low), _mm256_add_epi16(a_high, b_high)]
        })
    }

    #[inline(always)]
    fn sub_i16(self, a: [i16; 32], b: &[i16; 32]) -> [i16; 32] {
        let ([a_low, a_high], [b_low, b_high]) = (bytemuck::cast(a), bytemuck::cast(*b));
        // SAFETY: `self` proves AVX2.
        bytemuck::cast(unsafe {
            [_mm256_sub_epi16(a_low, b_low), _mm256_sub_epi16(a_high, b_high)]
        })
    }

    #[inline(always)]
    fn dot_i16x8(self, vector: &[[i16; 32]], rows: [&[[i16; 32]]; 8]) -> [i32; 8] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let mut sums = [_mm256_setzero_si256(); 8];
            for (i, &block) in vector.iter().enumerate() {
                let [low, high] = bytemuck::cast(block);
                for row in 0..8 {
                    let [row_low, row_high] = bytemuck::cast(rows[row][i]);
                    let products = _mm256_add_epi32(
                        _mm256_madd_epi16(low, row_low),
                        _mm256_madd_epi16(high, row_high),
                    );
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
    fn dot_f32(self, a: &[[f32; 32]], b: &[[f32; 32]]) -> f32 {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let mut sums = [_mm256_setzero_ps(); 2];
            let b = &b[..a.len()];
            for block in 0..a.len() {
                let a: [__m256; 4] = bytemuck::cast(a[block]);
                let b: [__m256; 4] = bytemuck::cast(b[block]);
                for i in 0..4 {
                    sums[i % 2] = _mm256_add_ps(sums[i % 2], _mm256_mul_ps(a[i], b[i]));
                }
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
