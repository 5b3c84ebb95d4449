//! The two sides and the six animals.

use std::{fmt, ops::Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Color {
    #[default]
    Gold,
    Silver,
}

impl Color {
    pub const ALL: [Self; 2] = [Self::Gold, Self::Silver];

    pub const fn letter(self) -> char {
        ['g', 's'][self as usize]
    }
}

impl Not for Color {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        match self {
            Self::Gold => Self::Silver,
            Self::Silver => Self::Gold,
        }
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["gold", "silver"][*self as usize])
    }
}

/// A kind of piece. The discriminant is its strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Rabbit = 1,
    Cat,
    Dog,
    Horse,
    Camel,
    Elephant,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Rabbit, Self::Cat, Self::Dog, Self::Horse, Self::Camel, Self::Elephant];

    /// The order in which actions place pieces. Rabbits then fill the rest.
    pub const SETUP_ORDER: [Self; 8] = {
        use Kind::{Camel, Cat, Dog, Elephant, Horse};
        [Elephant, Camel, Horse, Horse, Dog, Dog, Cat, Cat]
    };

    #[inline(always)]
    pub const fn index(self) -> usize {
        self as usize - 1
    }

    /// How many of this kind an army has.
    pub const fn in_army(self) -> u32 {
        [8, 2, 2, 2, 1, 1][self.index()]
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["rabbit", "cat", "dog", "horse", "camel", "elephant"][self.index()])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Piece {
    pub color: Color,
    pub kind: Kind,
}

impl Piece {
    pub const fn letter(self) -> char {
        [b"RCDHME", b"rcdhme"][self.color as usize][self.kind.index()] as char
    }

    #[inline]
    pub const fn from_letter(letter: u8) -> Option<Self> {
        let kind = match letter.to_ascii_uppercase() {
            b'R' => Kind::Rabbit,
            b'C' => Kind::Cat,
            b'D' => Kind::Dog,
            b'H' => Kind::Horse,
            b'M' => Kind::Camel,
            b'E' => Kind::Elephant,
            _ => return None,
        };
        let color = if letter.is_ascii_uppercase() { Color::Gold } else { Color::Silver };
        Some(Self { color, kind })
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.color, self.kind)
    }
}
