//! Numbering the rows of a table of features.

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
