//! Thirty-two bytes worked on at once, such as half of a board's squares or a position's steps.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shr, Sub};

use super::processors::Portable;

pub const LANES: usize = 32;
type Bytes = [u8; LANES];

/// Declares each operation with its meaning for one lane, and the instruction that does it for all.
macro_rules! operations {
    ($($name:ident($($argument:ident: $type:ty),*) -> $out:ty {
        |$i:ident| $one:expr, $all:expr
    })*) => {
        /// What [`Lanes`] needs of a processor.
        pub trait Bytewise: Copy {
            $(#[inline(always)]
            fn $name(self, $($argument: $type),*) -> [$out; LANES] {
                let mut out = [0; LANES];
                for $i in 0..LANES {
                    out[$i] = $one;
                }
                out
            })*

            #[inline(always)]
            fn top_bits(self, bytes: Bytes) -> u32 {
                bytes.iter().rev().fold(0, |bits, byte| bits << 1 | u32::from(byte >> 7))
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl Bytewise for super::processors::Avx2 {
            $(#[inline(always)]
            fn $name(self, $($argument: $type),*) -> [$out; LANES] {
                use std::arch::x86_64::*;
                use bytemuck::cast;
                // SAFETY: `self` proves AVX2.
                cast(unsafe { $all })
            })*

            #[inline(always)]
            fn top_bits(self, bytes: Bytes) -> u32 {
                // SAFETY: `self` proves AVX2.
                unsafe { std::arch::x86_64::_mm256_movemask_epi8(bytemuck::cast(bytes)) as u32 }
            }
        }
    };
}

operations! {
    repeat(a: u8) -> u8 { |i| a, _mm256_set1_epi8(a as i8) }
    add(a: Bytes, b: Bytes) -> u8 { |i| a[i].wrapping_add(b[i]), _mm256_add_epi8(cast(a), cast(b)) }
    sub(a: Bytes, b: Bytes) -> u8 { |i| a[i].wrapping_sub(b[i]), _mm256_sub_epi8(cast(a), cast(b)) }
    bitand(a: Bytes, b: Bytes) -> u8 { |i| a[i] & b[i], _mm256_and_si256(cast(a), cast(b)) }
    bitor(a: Bytes, b: Bytes) -> u8 { |i| a[i] | b[i], _mm256_or_si256(cast(a), cast(b)) }
    bitxor(a: Bytes, b: Bytes) -> u8 { |i| a[i] ^ b[i], _mm256_xor_si256(cast(a), cast(b)) }
    least(a: Bytes, b: Bytes) -> u8 { |i| a[i].min(b[i]), _mm256_min_epu8(cast(a), cast(b)) }
    most(a: Bytes, b: Bytes) -> u8 { |i| a[i].max(b[i]), _mm256_max_epu8(cast(a), cast(b)) }
    equal(a: Bytes, b: Bytes) -> u8 {
        |i| u8::from(a[i] == b[i]).wrapping_neg(), _mm256_cmpeq_epi8(cast(a), cast(b))
    }
    greater(a: Bytes, b: Bytes) -> u8 {
        |i| u8::from(a[i] as i8 > b[i] as i8).wrapping_neg(), _mm256_cmpgt_epi8(cast(a), cast(b))
    }
    times(a: Bytes, by: u8) -> u8 {
        |i| a[i].wrapping_mul(by), _mm256_mullo_epi16(cast(a), _mm256_set1_epi16(by.into()))
    }
    halved(a: Bytes, bits: u8) -> u8 {
        |i| a[i] >> bits,
        _mm256_and_si256(
            _mm256_srl_epi16(cast(a), _mm_cvtsi32_si128(bits.into())),
            _mm256_set1_epi8((255_u8 >> bits) as i8),
        )
    }
    select(mask: Bytes, a: Bytes, b: Bytes) -> u8 {
        |i| if mask[i] >= 128 { a[i] } else { b[i] }, _mm256_blendv_epi8(cast(b), cast(a), cast(mask))
    }
    shuffle(table: [u8; 16], at: Bytes) -> u8 {
        |i| table[usize::from(at[i] & 15)],
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(table)), cast(at))
    }
    gather(table: &[u8; 64], at: Bytes) -> u8 {
        |i| table[usize::from(at[i] & 63)],
        {
            let (quarters, index) = (cast::<_, [__m128i; 4]>(*table), cast(at));
            let (odd, upper) = (_mm256_slli_epi16::<3>(index), _mm256_slli_epi16::<2>(index));
            let a = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[0]), index);
            let b = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[1]), index);
            let c = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[2]), index);
            let d = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[3]), index);
            _mm256_blendv_epi8(_mm256_blendv_epi8(a, b, odd), _mm256_blendv_epi8(c, d, odd), upper)
        }
    }
    adjacent(a: Bytes) -> u8 {
        |i| a[i] << 1 | a[i] >> 1 | if i % 8 > 0 { a[i - 1] } else { 0 } | if i % 8 < 7 { a[i + 1] } else { 0 },
        {
            let a = cast(a);
            let right = _mm256_and_si256(_mm256_srli_epi64::<1>(a), _mm256_set1_epi8(127));
            let rows = _mm256_or_si256(_mm256_slli_epi64::<8>(a), _mm256_srli_epi64::<8>(a));
            _mm256_or_si256(rows, _mm256_or_si256(_mm256_add_epi8(a, a), right))
        }
    }
    add_times(sums: [u16; LANES], a: Bytes, by: u16) -> u16 {
        |i| sums[i].wrapping_add(u16::from(a[i]).wrapping_mul(by)),
        {
            let ([low, high], [first, second]) = (cast(a), cast(sums));
            let (low, high) = (_mm256_cvtepu8_epi16(low), _mm256_cvtepu8_epi16(high));
            let by = _mm256_set1_epi16(by as i16);
            [
                _mm256_add_epi16(first, _mm256_mullo_epi16(low, by)),
                _mm256_add_epi16(second, _mm256_mullo_epi16(high, by)),
            ]
        }
    }
    same_words(a: [u16; LANES], b: [u16; LANES]) -> u8 {
        |i| u8::from(a[i] == b[i]).wrapping_neg(),
        {
            let ([a, b], [c, d]) = (cast(a), cast(b));
            let packed = _mm256_packs_epi16(_mm256_cmpeq_epi16(a, c), _mm256_cmpeq_epi16(b, d));
            _mm256_permute4x64_epi64::<0b11_01_10_00>(packed)
        }
    }
}

impl Bytewise for Portable {}

/// Comparisons give a mask, which is 255 in the lanes where they hold and 0 in the others. A
/// product must not pass 255, and only numbers below 128 may be ordered or looked up.
///
/// ```
/// use arimaa::simd::Portable;
/// use arimaa::simd::lanes::Lanes;
///
/// let squares = Lanes::new(Portable, std::array::from_fn(|lane| lane as u8));
/// assert_eq!((squares >> 3).equals(1).mask_bits(), 0xff00);
/// assert_eq!(squares.is_in(0xbeef).mask_bits(), 0xbeef);
/// ```
#[derive(Clone, Copy)]
pub struct Lanes<I> {
    pub isa: I,
    pub bytes: Bytes,
}

/// Lanes, or one byte for all of them.
pub trait Operand: Copy {
    fn bytes(self, isa: impl Bytewise) -> Bytes;
}

impl Operand for u8 {
    #[inline(always)]
    fn bytes(self, isa: impl Bytewise) -> Bytes {
        isa.repeat(self)
    }
}

impl<I: Copy> Operand for Lanes<I> {
    #[inline(always)]
    fn bytes(self, _: impl Bytewise) -> Bytes {
        self.bytes
    }
}

macro_rules! operators {
    ($($trait:ident::$name:ident),*) => {$(
        impl<I: Bytewise, O: Operand> $trait<O> for Lanes<I> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: O) -> Self {
                self.with(self.isa.$name(self.bytes, other.bytes(self.isa)))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, BitAnd::bitand, BitOr::bitor, BitXor::bitxor);

impl<I: Bytewise> Mul<u8> for Lanes<I> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, by: u8) -> Self {
        self.with(self.isa.times(self.bytes, by))
    }
}

impl<I: Bytewise> Shr<u8> for Lanes<I> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, bits: u8) -> Self {
        self.with(self.isa.halved(self.bytes, bits))
    }
}

impl<I: Bytewise> Not for Lanes<I> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ 255
    }
}

impl<I: Bytewise> Lanes<I> {
    #[inline(always)]
    pub fn new(isa: I, bytes: Bytes) -> Self {
        Self { isa, bytes }
    }

    /// Four grids of eight bits by eight.
    #[inline(always)]
    pub fn of_grids(isa: I, grids: [u64; 4]) -> Self {
        Self::new(isa, bytemuck::cast(grids.map(u64::to_le)))
    }

    #[inline(always)]
    pub fn grids(self) -> [u64; 4] {
        bytemuck::cast::<_, [u64; 4]>(self.bytes).map(u64::from_le)
    }

    /// In each grid, the cells that lie beside one which is set.
    #[inline(always)]
    pub fn neighbours(self) -> Self {
        self.with(self.isa.adjacent(self.bytes))
    }

    #[inline(always)]
    fn with(self, bytes: Bytes) -> Self {
        Self { bytes, ..self }
    }

    /// Other lanes, which all hold this number.
    #[inline(always)]
    pub fn all(self, number: usize) -> Self {
        self.with(self.isa.repeat(number as u8))
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand) -> Self {
        self.with(self.isa.least(self.bytes, other.bytes(self.isa)))
    }

    #[inline(always)]
    pub fn max(self, other: impl Operand) -> Self {
        self.with(self.isa.most(self.bytes, other.bytes(self.isa)))
    }

    #[inline(always)]
    pub fn equals(self, other: impl Operand) -> Self {
        self.with(self.isa.equal(self.bytes, other.bytes(self.isa)))
    }

    #[inline(always)]
    pub fn exceeds(self, other: impl Operand) -> Self {
        self.with(self.isa.greater(self.bytes, other.bytes(self.isa)))
    }

    /// Of a mask: `yes` where it holds, and `no` elsewhere.
    #[inline(always)]
    pub fn choose(self, yes: impl Operand, no: impl Operand) -> Self {
        self.with(self.isa.select(self.bytes, yes.bytes(self.isa), no.bytes(self.isa)))
    }

    /// Of a mask: a bit for each lane.
    #[inline(always)]
    pub fn mask_bits(self) -> u32 {
        self.isa.top_bits(self.bytes)
    }

    /// Each lane's entry in a table of up to 16.
    #[inline(always)]
    pub fn look_up<const N: usize>(self, entries: [u8; N]) -> Self {
        let mut table = [0; 16];
        table[..N].copy_from_slice(&entries);
        self.with(self.isa.shuffle(table, self.bytes))
    }

    #[inline(always)]
    pub fn look_up_64(self, table: &[u8; 64]) -> Self {
        self.with(self.isa.gather(table, self.bytes))
    }

    /// The mask of the lanes whose number, below 64, is that of a bit which is set.
    #[inline(always)]
    pub fn is_in(self, bits: u64) -> Self {
        self.has_bit_of((self >> 3).look_up(bits.to_le_bytes()))
    }

    /// The same where each lane has its own set, by `which` below 8.
    #[inline(always)]
    pub fn is_in_one_of(self, sets: &[u64; 8], which: Self) -> Self {
        let table = bytemuck::cast(sets.map(u64::to_le));
        self.has_bit_of((which * 8 + (self >> 3)).look_up_64(&table))
    }

    #[inline(always)]
    fn has_bit_of(self, bytes: Self) -> Self {
        let bit = (self & 7).look_up([1, 2, 4, 8, 16, 32, 64, 128]);
        (bytes & bit).equals(bit)
    }
}
