//! The kernels that several modules share, written once for all instruction sets.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, mask8x64, u8x64, u64x8};

/// A table from each byte to its eight bits, expanded to elements of `N / 8` bytes. An element is
/// zero or `one`.
pub const fn expansion_table<const N: usize>(one: &[u8]) -> [[u8; N]; 256] {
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

/// For each byte, eight bytes: 255 for each bit that is set, and 0 for the others.
static BYTE_MASKS: [[u8; 8]; 256] = expansion_table(&[255]);

/// The sums of neighbouring lanes: those of `a`, and then those of `b`.
#[inline(always)]
fn pairs<S: Simd, V: SimdBase<S>>(a: V, b: V) -> V {
    a.unzip_low(b) + a.unzip_high(b)
}

/// An instruction set that this processor is known to have.
pub trait Isa: Simd {
    /// Whether it looks up a vector of bytes in a table with one instruction. SSE2 cannot.
    #[inline(always)]
    fn has_shuffle(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.level().as_sse4_2().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        !self.level().is_fallback()
    }

    /// A byte for each bit, lowest first: `one` where it is set, and otherwise 0.
    #[inline(always)]
    fn bytes_of(self, bits: u64, one: u8) -> u8x64<Self> {
        if !self.has_shuffle() {
            let mut words = [0; 8];
            for (word, byte) in words.iter_mut().zip(bits.to_le_bytes()) {
                *word = u64::from_ne_bytes(BYTE_MASKS[usize::from(byte)]);
            }
            return u64x8::load_array(self, words).bitcast::<u8x64<Self>>() & one;
        }
        mask8x64::from_bitmask(self, bits).select(u8x64::splat(self, one), u8x64::splat(self, 0))
    }

    /// Expands each bit to a byte, 0 or 1, lowest bit first.
    #[inline(always)]
    fn expand_bits(self, bits: u64, out: &mut [u8; 64]) {
        self.bytes_of(bits, 1).store_array(out);
    }

    /// Reads `digits` as the four bit planes of 64 numbers, lowest first, and gives those as bytes.
    #[inline(always)]
    fn numbers_of(self, [a, b, c, d]: [u64; 4]) -> u8x64<Self> {
        self.bytes_of(a, 1) | self.bytes_of(b, 2) | self.bytes_of(c, 4) | self.bytes_of(d, 8)
    }

    /// For each of `codes`, writes 64 bytes: 1 where the [number](Self::numbers_of) of `digits`
    /// equals that code, and 0 elsewhere.
    #[inline(always)]
    fn expand_matches(self, digits: [u64; 4], codes: [u8; 12], out: &mut [[u8; 64]; 12]) {
        let numbers = self.numbers_of(digits);
        let (one, zero) = (u8x64::splat(self, 1), u8x64::splat(self, 0));
        for i in 0..12 {
            numbers.simd_eq(codes[i]).select(one, zero).store_array(&mut out[i]);
        }
    }

    /// Adds the products of `vector` with each of eight rows to the lanes of that row's sum.
    #[inline(always)]
    fn add_products(
        self,
        sums: &mut [Self::i32s; 8],
        vector: &[[i16; 32]],
        rows: [&[[i16; 32]]; 8],
    ) {
        let lanes = Self::i16s::LEN;
        for (i, block) in vector.iter().enumerate() {
            for part in 0..32 / lanes {
                let numbers = Self::i16s::from_slice(self, &block[part * lanes..][..lanes]);
                for row in 0..8 {
                    let weights =
                        Self::i16s::from_slice(self, &rows[row][i][part * lanes..][..lanes]);
                    // ARM multiplies and accumulates in one instruction, and x86 sums pairs in one.
                    sums[row] = if cfg!(target_arch = "aarch64") {
                        let (low, high) = numbers.widening_mul(weights);
                        sums[row] + low + high
                    } else {
                        sums[row] + numbers.pairwise_dot_product(weights)
                    };
                }
            }
        }
    }

    /// The sum of each vector's lanes. Adding neighbouring lanes of two vectors halves their
    /// number, which is far cheaper than summing each alone.
    #[inline(always)]
    fn sum_lanes(self, [a, b, c, d, e, f, g, h]: [Self::i32s; 8]) -> [i32; 8] {
        let low = pairs(pairs(a, b), pairs(c, d));
        let high = pairs(pairs(e, f), pairs(g, h));
        let (mut sums, all) = ([0; 8], pairs(low, high));
        match Self::i32s::LEN {
            4 => {
                low.store_slice(&mut sums[..4]);
                high.store_slice(&mut sums[4..]);
            }
            8 => all.store_slice(&mut sums),
            _ => sums.copy_from_slice(&pairs(all, all).as_slice()[..8]),
        }
        sums
    }

    /// The sum of each vector's lanes, in the same order on every processor.
    #[inline(always)]
    fn sum_lanes_f32(self, [a, b, c, d]: [f32x16<Self>; 4]) -> [f32; 4] {
        #[inline(always)]
        fn quarter<S: Simd>(all: f32x16<S>) -> f32x4<S> {
            let (low, high) = all.split();
            let (low, high) = (low + high).split();
            low + high
        }
        pairs(pairs(quarter(a), quarter(b)), pairs(quarter(c), quarter(d))).to_array()
    }

    /// The index of the `n`th set bit, counted from zero.
    #[inline(always)]
    fn nth_bit(self, bits: u64, n: u32) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if self.level().as_avx2().is_some() {
            // SAFETY: that level includes BMI2.
            return unsafe { std::arch::x86_64::_pdep_u64(1 << (n & 63), bits) }.trailing_zeros();
        }
        (0..n).fold(bits, |rest, _| rest & rest.wrapping_sub(1)).trailing_zeros()
    }
}

impl<S: Simd> Isa for S {}
