//! Squares, directions, and the steps that they make up.

use std::fmt;

use super::Color;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square(u8);

impl Square {
    /// The square with this index, modulo 64.
    #[inline(always)]
    pub const fn new(index: u8) -> Self {
        Self(index & 63)
    }

    #[inline(always)]
    pub const fn lowest(bits: u64) -> Self {
        Self::new(bits.trailing_zeros() as u8)
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 & 63) as usize
    }

    #[inline(always)]
    pub const fn bit(self) -> u64 {
        1 << self.index()
    }

    #[inline(always)]
    pub const fn is_in(self, bits: u64) -> bool {
        bits >> self.index() & 1 == 1
    }

    pub const fn mirrored(self) -> Self {
        Self(self.0 ^ 7)
    }

    /// Converts between gold's frame and `side`'s, in either direction.
    #[inline(always)]
    pub const fn seen_by(self, side: Color) -> Self {
        Self(self.0 ^ (56 * side as u8))
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", char::from(b'a' + self.0 % 8), self.0 / 8 + 1)
    }
}

/// North is forward for the side whose frame is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    North,
    East,
    South,
    West,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::North, Self::East, Self::South, Self::West];

    pub const fn letter(self) -> char {
        ['n', 'e', 's', 'w'][self as usize]
    }
}

/// A square and a direction, numbered `64 * direction + square`. It may point off the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step(pub u8);

impl Step {
    #[inline(always)]
    pub const fn new(from: Square, direction: Direction) -> Self {
        Self((direction as u8) << 6 | from.0)
    }

    /// The step from a square to one of its neighbours.
    #[inline(always)]
    pub const fn between(from: Square, to: Square) -> Self {
        let sideways = (from.0 ^ to.0) & 1;
        let down = (to.0 < from.0) as u8;
        Self(down << 7 | sideways << 6 | from.0)
    }

    #[inline(always)]
    pub const fn from(self) -> Square {
        Square::new(self.0)
    }

    /// Meaningful only if the step [stays on the board](Self::stays_on_board).
    #[inline(always)]
    pub const fn to(self) -> Square {
        let offset = u32::from_le_bytes([8, 1, 56, 63]) >> (8 * (self.0 >> 6));
        Square::new(self.0.wrapping_add(offset as u8))
    }

    #[inline(always)]
    pub const fn direction(self) -> Direction {
        Direction::ALL[(self.0 >> 6) as usize]
    }

    pub const fn stays_on_board(self) -> bool {
        let (row, column) = (self.from().0 / 8, self.from().0 % 8);
        [row < 7, column < 7, row > 0, column > 0][self.direction() as usize]
    }

    #[inline(always)]
    pub const fn reversed(self) -> Self {
        Self((self.0 & 0xc0 ^ 0x80) | self.to().0)
    }

    #[inline(always)]
    pub const fn mirrored(self) -> Self {
        Self(self.0 ^ 7 ^ (self.0 & 0x40) << 1)
    }

    /// Converts between gold's frame and `side`'s, in either direction.
    #[inline(always)]
    pub const fn seen_by(self, side: Color) -> Self {
        Self(self.0 ^ ((56 | (!self.0 & 0x40) << 1) * side as u8))
    }
}

/// Up to four steps that stay on the board, a byte each, the latest lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(u32);

impl Path {
    /// Steps are stored XORed with one that leaves the board, so a zero byte means no step.
    const NONE: u8 = Step::new(Square::new(63), Direction::North).0;
    pub const EMPTY: Self = Self(0);

    #[inline(always)]
    pub const fn then(self, step: Step) -> Self {
        Self(self.0 << 8 | (step.0 ^ Self::NONE) as u32)
    }

    /// These steps and then those of `rest`, which are four at most together.
    #[inline(always)]
    pub const fn followed_by(self, rest: Self) -> Self {
        Self(((self.0 as u64) << (8 * rest.len())) as u32 | rest.0)
    }

    #[inline(always)]
    pub const fn len(self) -> usize {
        4 - self.0.leading_zeros() as usize / 8
    }

    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Its latest steps, up to so many, which is three at most.
    #[inline(always)]
    pub const fn latest(self, count: usize) -> Self {
        Self(self.0 & !(u32::MAX << (8 * count)))
    }

    /// The same path without its latest step.
    #[inline(always)]
    pub const fn earlier(self) -> Self {
        Self(self.0 >> 8)
    }

    #[inline(always)]
    pub const fn last(self) -> Option<Step> {
        if self.0 == 0 { None } else { Some(Step(self.0 as u8 ^ Self::NONE)) }
    }

    #[inline(always)]
    pub fn steps(self) -> impl DoubleEndedIterator<Item = Step> {
        let bytes = self.0.to_be_bytes().into_iter();
        bytes.filter(|&byte| byte != 0).map(|byte| Step(byte ^ Self::NONE))
    }
}
