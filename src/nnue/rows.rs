//! Numbering the rows of a table of features.

use crate::simd::Isa;
use crate::simd::lanes::{LANES, Lanes};

/// In both tables, this row stands for a feature that is absent.
pub const NONE: u16 = 0;

/// Consecutive rows, one for each combination of `N` small numbers.
#[derive(Clone, Copy)]
pub struct Group<const N: usize> {
    first: usize,
    sizes: [usize; N],
}

impl<const N: usize> Group<N> {
    pub const fn new(first: usize, sizes: [usize; N]) -> Self {
        Self { first, sizes }
    }

    /// The first row after this group.
    pub const fn end(self) -> usize {
        let (mut rows, mut i) = (1, 0);
        while i < N {
            (rows, i) = (rows * self.sizes[i], i + 1);
        }
        self.first + rows
    }

    #[inline(always)]
    pub fn at(self, numbers: [usize; N]) -> u16 {
        let mut row = 0;
        for (number, size) in numbers.into_iter().zip(self.sizes) {
            debug_assert!(number < size, "{numbers:?} is outside {:?}", self.sizes);
            row = row * size + number;
        }
        (self.first + row) as u16
    }

    /// A row for each lane.
    #[inline(always)]
    pub fn each<I: Isa>(self, numbers: [Lanes<I>; N]) -> [u16; LANES] {
        self.each_where(numbers[0].all(255), numbers)
    }

    /// The same in the lanes of a mask, and [`NONE`] in the others.
    #[inline(always)]
    pub fn each_where<I: Isa>(self, mask: Lanes<I>, numbers: [Lanes<I>; N]) -> [u16; LANES] {
        let mut rows = mask.isa.add_times([NONE; LANES], (mask & 1).bytes, self.first as u16);
        // As many numbers as fit are joined in a byte, before that is widened.
        let (mut byte, mut span, mut scale) = (mask.all(0), 1, 1);
        for i in (0..N).rev() {
            if span * self.sizes[i] > 256 {
                rows = mask.isa.add_times(rows, byte.bytes, scale as u16);
                (byte, span, scale) = (mask.all(0), 1, scale * span);
            }
            (byte, span) = (byte + (numbers[i] & mask) * span as u8, span * self.sizes[i]);
        }
        mask.isa.add_times(rows, byte.bytes, scale as u16)
    }
}

/// Declares groups that follow one another, and the number of rows in all.
macro_rules! groups {
    ($total:ident = $first:expr;) => {
        pub const $total: usize = $first;
    };
    ($total:ident = $first:expr; $(#[$doc:meta])* $name:ident: $sizes:expr, $($rest:tt)*) => {
        $(#[$doc])*
        const $name: Group<{ $sizes.len() }> = Group::new($first, $sizes);
        groups!($total = $name.end(); $($rest)*);
    };
}

pub(super) use groups;
