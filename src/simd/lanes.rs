//! A SIMD vector of 32 bytes, such as half of a board's squares or a position's steps.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shr, Sub};

use super::bytewise::{Bytes, Bytewise};

/// A vector of 32 bytes, with operations that work lane by lane.
///
/// Comparisons give a mask, which is 255 in the lanes where they hold and 0 in the others. A
/// product must not exceed 255, and only numbers below 128 may be passed to `gt` or used as indices
/// of a table.
///
/// ```
/// use arimaa::simd::{Lanes, Portable};
///
/// let squares = Lanes::new(Portable, std::array::from_fn(|lane| lane as u8));
/// assert_eq!((squares >> 3).eq(1).to_bitmask(), 0xff00);
/// assert_eq!(squares.is_in(0xbeef).to_bitmask(), 0xbeef);
/// ```
#[derive(Clone, Copy)]
pub struct Lanes<I> {
    pub isa: I,
    pub bytes: Bytes,
}

/// The other operand of an operation: a vector, or one byte that is splatted to all lanes.
pub trait Operand: Copy {
    fn bytes(self, isa: impl Bytewise) -> Bytes;
}

impl Operand for u8 {
    #[inline(always)]
    fn bytes(self, isa: impl Bytewise) -> Bytes {
        isa.splat(self)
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
        self.with(self.isa.mul(self.bytes, by))
    }
}

impl<I: Bytewise> Shr<u8> for Lanes<I> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, bits: u8) -> Self {
        self.with(self.isa.shr(self.bytes, bits))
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

    /// Packs four bitboards into a vector, eight lanes each.
    #[inline(always)]
    pub fn from_bitboards(isa: I, bitboards: [u64; 4]) -> Self {
        Self::new(isa, bytemuck::cast(bitboards.map(u64::to_le)))
    }

    #[inline(always)]
    pub fn to_bitboards(self) -> [u64; 4] {
        bytemuck::cast::<_, [u64; 4]>(self.bytes).map(u64::from_le)
    }

    /// In each of the four bitboards, the squares that are adjacent to a set one.
    #[inline(always)]
    pub fn neighbours(self) -> Self {
        self.with(self.isa.neighbours(self.bytes))
    }

    #[inline(always)]
    fn with(self, bytes: Bytes) -> Self {
        Self { bytes, ..self }
    }

    /// A vector with `number` in every lane. `self` supplies only the instruction set.
    #[inline(always)]
    pub fn splat(self, number: usize) -> Self {
        self.with(self.isa.splat(number as u8))
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand) -> Self {
        self.with(self.isa.min(self.bytes, other.bytes(self.isa)))
    }

    #[inline(always)]
    pub fn max(self, other: impl Operand) -> Self {
        self.with(self.isa.max(self.bytes, other.bytes(self.isa)))
    }

    #[inline(always)]
    pub fn eq(self, other: impl Operand) -> Self {
        self.with(self.isa.eq(self.bytes, other.bytes(self.isa)))
    }

    #[inline(always)]
    pub fn gt(self, other: impl Operand) -> Self {
        self.with(self.isa.gt(self.bytes, other.bytes(self.isa)))
    }

    /// Takes `yes` in the lanes where this mask is set, and `no` in the others.
    #[inline(always)]
    pub fn select(self, yes: impl Operand, no: impl Operand) -> Self {
        self.with(self.isa.select(self.bytes, yes.bytes(self.isa), no.bytes(self.isa)))
    }

    /// Packs this mask into one bit for each lane.
    #[inline(always)]
    pub fn to_bitmask(self) -> u32 {
        self.isa.movemask(self.bytes)
    }

    /// Uses each lane as an index into a table of up to 16 entries.
    #[inline(always)]
    pub fn lookup<const N: usize>(self, entries: [u8; N]) -> Self {
        let mut table = [0; 16];
        table[..N].copy_from_slice(&entries);
        self.with(self.isa.shuffle(table, self.bytes))
    }

    #[inline(always)]
    pub fn lookup_64(self, table: &[u8; 64]) -> Self {
        self.with(self.isa.gather(table, self.bytes))
    }

    /// The mask of the lanes whose square, from 0 to 63, is set in the bitboard `bits`.
    #[inline(always)]
    pub fn is_in(self, bits: u64) -> Self {
        self.has_bit_of((self >> 3).lookup(bits.to_le_bytes()))
    }

    /// Like [`Self::is_in`], but each lane is tested in its own bitboard, `sets[which]`.
    #[inline(always)]
    pub fn is_in_one_of(self, sets: &[u64; 8], which: Self) -> Self {
        let table = bytemuck::cast(sets.map(u64::to_le));
        self.has_bit_of((which * 8 + (self >> 3)).lookup_64(&table))
    }

    #[inline(always)]
    fn has_bit_of(self, bytes: Self) -> Self {
        let bit = (self & 7).lookup([1, 2, 4, 8, 16, 32, 64, 128]);
        (bytes & bit).eq(bit)
    }
}
