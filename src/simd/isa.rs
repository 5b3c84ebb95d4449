//! The operations on whole arrays that each instruction set provides, and their portable versions.

use super::bytewise::Bytewise;
use super::dispatch::Portable;

/// An instruction set that this processor is known to have.
pub trait Isa: Bytewise + Send + Sync {
    /// Expands each bit to a byte, 0 or 1, lowest bit first.
    fn expand_bits(self, bits: u64, out: &mut [u8; 64]);

    /// Reads `digits` as the four bit planes of 64 numbers. For each of `codes`, writes 64 bytes: 1
    /// where the number equals that code, and 0 elsewhere.
    #[inline(always)]
    fn expand_matches(self, digits: [u64; 4], codes: [u8; 12], out: &mut [[u8; 64]; 12]) {
        for (code, out) in codes.into_iter().zip(out) {
            let agrees = |i: usize| if code >> i & 1 == 1 { digits[i] } else { !digits[i] };
            self.expand_bits(agrees(0) & agrees(1) & agrees(2) & agrees(3), out);
        }
    }

    /// The element-wise sum, wrapping on overflow. With link-time optimisation the compiler does not
    /// reliably vectorise a plain loop for it, which halves the network's speed.
    #[inline(always)]
    fn add_i16(self, a: [i16; 32], b: &[i16; 32]) -> [i16; 32] {
        std::array::from_fn(|i| a[i].wrapping_add(b[i]))
    }

    /// The element-wise difference, wrapping on overflow.
    #[inline(always)]
    fn sub_i16(self, a: [i16; 32], b: &[i16; 32]) -> [i16; 32] {
        std::array::from_fn(|i| a[i].wrapping_sub(b[i]))
    }

    /// The dot product of `vector` with each of eight rows of its length, wrapping on overflow.
    #[inline(always)]
    fn dot_i16x8(self, vector: &[[i16; 32]], rows: [&[[i16; 32]]; 8]) -> [i32; 8] {
        let product = |(&a, &b): (&i16, &i16)| i32::from(a) * i32::from(b);
        rows.map(|row| {
            let pairs = vector.as_flattened().iter().zip(row.as_flattened());
            pairs.map(product).fold(0, i32::wrapping_add)
        })
    }

    /// The dot product of two vectors of one length, summed in the same order on every processor.
    #[inline(always)]
    fn dot_f32(self, a: &[[f32; 32]], b: &[[f32; 32]]) -> f32 {
        let mut sums = [0.0; 16];
        for (a, b) in a.iter().zip(b) {
            (0..32).for_each(|i| sums[i % 16] += a[i] * b[i]);
        }
        for half in [8, 4, 2, 1] {
            (0..half).for_each(|i| sums[i] += sums[i + half]);
        }
        sums[0]
    }

    /// The index of the `n`th set bit, counted from zero.
    fn nth_bit(self, bits: u64, n: u32) -> u32;
}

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

impl Isa for Portable {
    #[inline(always)]
    fn expand_bits(self, bits: u64, out: &mut [u8; 64]) {
        static TABLE: [[u8; 8]; 256] = expansion_table(&[1]);
        for (row, byte) in out.as_chunks_mut().0.iter_mut().zip(bits.to_le_bytes()) {
            *row = TABLE[usize::from(byte)];
        }
    }

    #[inline(always)]
    fn nth_bit(self, bits: u64, n: u32) -> u32 {
        (0..n).fold(bits, |rest, _| rest & rest.wrapping_sub(1)).trailing_zeros()
    }
}
