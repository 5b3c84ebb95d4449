//! A SIMD vector of 32 bytes, such as half of a board's squares or a position's steps.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shr, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{i8x32, mask8x32, u8x32, u16x16, u16x32, u64x4};

use super::Isa;

pub const LANES: usize = 32;

/// A vector of 32 bytes, in which masks are numbers too, so that features read as arithmetic.
///
/// Comparisons give a mask, which is 255 in the lanes where they hold and 0 in the others. A
/// product must not exceed 255, and only numbers below 128 may be passed to `gt`.
///
/// ```
/// use arimaa::simd::{Lanes, PORTABLE};
///
/// let squares = Lanes::new(PORTABLE, std::array::from_fn(|lane| lane as u8));
/// assert_eq!((squares >> 3).eq(1).to_bitmask(), 0xff00);
/// assert_eq!(squares.is_in(0xbeef).to_bitmask(), 0xbeef);
/// ```
#[derive(Clone, Copy)]
pub struct Lanes<I: Isa>(u8x32<I>);

/// The other operand of an operation: a vector, or one byte that is splatted to all lanes.
pub trait Operand<I: Isa>: Copy {
    fn vector(self, isa: I) -> u8x32<I>;
}

impl<I: Isa> Operand<I> for u8 {
    #[inline(always)]
    fn vector(self, isa: I) -> u8x32<I> {
        u8x32::splat(isa, self)
    }
}

impl<I: Isa> Operand<I> for Lanes<I> {
    #[inline(always)]
    fn vector(self, _: I) -> u8x32<I> {
        self.0
    }
}

macro_rules! operators {
    ($($trait:ident::$name:ident),*) => {$(
        impl<I: Isa, O: Operand<I>> $trait<O> for Lanes<I> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: O) -> Self {
                Self(self.0.$name(other.vector(self.isa())))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, BitAnd::bitand, BitOr::bitor, BitXor::bitxor);

impl<I: Isa> Mul<u8> for Lanes<I> {
    type Output = Self;

    /// x86 has no product of bytes, so this multiplies pairs of them. Nothing carries within 255.
    #[inline(always)]
    fn mul(self, by: u8) -> Self {
        Self((self.0.bitcast::<u16x16<I>>() * u16::from(by)).bitcast())
    }
}

impl<I: Isa> Shr<u8> for Lanes<I> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, bits: u8) -> Self {
        Self(self.0 >> u32::from(bits))
    }
}

impl<I: Isa> Not for Lanes<I> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl<I: Isa> Lanes<I> {
    #[inline(always)]
    pub fn new(isa: I, bytes: [u8; LANES]) -> Self {
        Self(u8x32::load_array(isa, bytes))
    }

    #[inline(always)]
    pub fn isa(self) -> I {
        self.0.simd
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; LANES] {
        self.0.to_array()
    }

    /// The same numbers in 16 bits each.
    #[inline(always)]
    pub fn widened(self) -> u16x32<I> {
        let (low, high) = self.0.widen();
        low.combine(high)
    }

    #[inline(always)]
    fn of_mask(mask: mask8x32<I>) -> Self {
        Self(mask.to_vector().bitcast())
    }

    #[inline(always)]
    fn mask(self) -> mask8x32<I> {
        mask8x32::from_vector(self.0.bitcast())
    }

    /// The mask of the lanes whose bit is set. It inverts [`Self::to_bitmask`].
    #[inline(always)]
    pub fn from_bitmask(isa: I, bits: u32) -> Self {
        Self(isa.bytes_of(bits.into(), 255).split().0)
    }

    /// Packs this mask into one bit for each lane.
    #[inline(always)]
    pub fn to_bitmask(self) -> u32 {
        self.mask().to_bitmask() as u32
    }

    /// Packs four bitboards into a vector, eight lanes each.
    #[inline(always)]
    pub fn from_bitboards(isa: I, bitboards: [u64; 4]) -> Self {
        Self(u64x4::load_array(isa, bitboards).bitcast())
    }

    #[inline(always)]
    pub fn to_bitboards(self) -> [u64; 4] {
        self.0.bitcast::<u64x4<I>>().to_array()
    }

    /// In each of the four bitboards, the squares that are adjacent to a set one.
    #[inline(always)]
    pub fn neighbours(self) -> Self {
        let bitboards: u64x4<I> = self.0.bitcast();
        let (east, west) = (self + self, Self((bitboards >> 1).bitcast()) & 127);
        Self((bitboards << 8 | bitboards >> 8).bitcast()) | east | west
    }

    /// A vector with `number` in every lane. `self` supplies only the instruction set.
    #[inline(always)]
    pub fn splat(self, number: usize) -> Self {
        Self(u8x32::splat(self.isa(), number as u8))
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand<I>) -> Self {
        Self(self.0.min(other.vector(self.isa())))
    }

    #[inline(always)]
    pub fn max(self, other: impl Operand<I>) -> Self {
        Self(self.0.max(other.vector(self.isa())))
    }

    #[inline(always)]
    pub fn eq(self, other: impl Operand<I>) -> Self {
        Self::of_mask(self.0.simd_eq(other.vector(self.isa())))
    }

    #[inline(always)]
    pub fn gt(self, other: impl Operand<I>) -> Self {
        let other: i8x32<I> = other.vector(self.isa()).bitcast();
        Self::of_mask(self.0.bitcast::<i8x32<I>>().simd_gt(other))
    }

    /// Takes `yes` in the lanes where this mask is set, and `no` in the others.
    #[inline(always)]
    pub fn select(self, yes: impl Operand<I>, no: impl Operand<I>) -> Self {
        Self(self.mask().select(yes.vector(self.isa()), no.vector(self.isa())))
    }

    /// Uses each lane as an index into a table of up to 16 entries. Past its end, the result is any.
    #[inline(always)]
    pub fn lookup<const N: usize>(self, entries: [u8; N]) -> Self {
        if !self.isa().has_shuffle() {
            // Comparing with each index in turn is still quicker than a load for each lane.
            let mut found = self.splat(0);
            for (index, entry) in entries.into_iter().enumerate() {
                found = found | self.eq(index as u8) & entry;
            }
            return found;
        }
        let mut table = [0; 16];
        table[..N].copy_from_slice(&entries);
        // As whole words, a table that was just computed need not go through memory.
        let [low, high]: [u64; 2] = bytemuck::cast(table);
        let high = if N > 8 { high } else { low };
        Self(
            Self::from_bitboards(self.isa(), [low, high, low, high])
                .0
                .swizzle_dyn_within_blocks(self.0),
        )
    }

    /// Uses each lane, which is below 64, as an index into a table.
    #[inline(always)]
    pub fn lookup_64(self, table: &[u8; 64]) -> Self {
        let [low, high]: [[u8; LANES]; 2] = bytemuck::cast(*table);
        let (low, high) = (Self::new(self.isa(), low), Self::new(self.isa(), high));
        Self(low.0.concat_swizzle_dyn(high.0, self.0))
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
