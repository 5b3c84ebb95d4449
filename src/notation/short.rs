//! The words of short notation, also known as Lightvector notation. Each makes a claim about some
//! piece: `Ee5` ends on e5, `Ee2nnn` takes those steps, `rx` is captured.

use std::fmt;

use arrayvec::ArrayVec;

use super::{direction, square};
use crate::rules::{Direction, Move, Piece, Placed, Square, WrittenStep};

/// Enough to name four moved pieces, four captured ones and four that stay.
pub(super) const MAX_CLAIMS: usize = 12;

/// What becomes of a piece in a turn.
#[derive(Clone, Debug)]
pub(super) enum Fate {
    /// A captured piece ends on its trap.
    EndsOn(Square),
    Steps(ArrayVec<Direction, 4>),
    Captured,
}

/// One word, in gold's frame. It names a piece by its letter, by a square that it stands on at some
/// time in the turn, or by both.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub piece: Option<Piece>,
    pub square: Option<Square>,
    pub fate: Fate,
}

impl Claim {
    pub fn parse(word: &str) -> Option<Self> {
        let (piece, rest) = match word.as_bytes() {
            rest @ [_, b'1'..=b'8', ..] => (None, rest),
            [letter, rest @ ..] => (Some(Piece::from_letter(*letter)?), rest),
            [] => return None,
        };
        let (named, rest) = match *rest {
            [file, rank @ b'1'..=b'8', _, ..] => (Some(square(file, rank)?), &rest[2..]),
            _ => (None, rest),
        };
        let fate = match *rest {
            [b'x' | b'X'] => Fate::Captured,
            [file, rank @ b'1'..=b'8'] => Fate::EndsOn(square(file, rank)?),
            _ if (1..=4).contains(&rest.len()) => {
                Fate::Steps(rest.iter().copied().map(direction).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        (piece.is_some() || named.is_some()).then_some(Self { piece, square: named, fate })
    }

    /// What the words of an ordinary move claim when they are read as short notation.
    pub fn all_of(mv: &Move) -> Vec<Self> {
        let of_step = |&WrittenStep { step, piece, capture }: &WrittenStep| {
            let fate = Fate::Steps([step.direction()].into_iter().collect());
            let captured = capture.map(|Placed { piece, square }| Self {
                piece: Some(piece),
                square: Some(square),
                fate: Fate::Captured,
            });
            [Self { piece, square: Some(step.from()), fate }].into_iter().chain(captured)
        };
        let of_placement = |&Placed { piece, square }: &Placed| Self {
            piece: Some(piece),
            square: None,
            fate: Fate::EndsOn(square),
        };
        match mv {
            Move::Steps(steps) => steps.iter().flat_map(of_step).collect(),
            Move::Setup(placements) => placements.iter().map(of_placement).collect(),
        }
    }

    /// The claim in words, to follow "no legal move".
    pub fn in_words(&self) -> String {
        let piece = self.piece.map_or("piece".into(), |piece| piece.to_string());
        let origin = self.square.map_or(String::new(), |square| format!(" from {square}"));
        match &self.fate {
            Fate::EndsOn(target) => format!("takes a {piece}{origin} to {target}"),
            Fate::Steps(_) => format!("gives a {piece}{origin} the steps \"{}\"", self.fate),
            Fate::Captured => format!("removes a {piece}{origin}"),
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EndsOn(square) => write!(f, "{square}"),
            Self::Steps(directions) => {
                directions.iter().try_for_each(|d| write!(f, "{}", d.letter()))
            }
            Self::Captured => f.write_str("x"),
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.piece.map_or(Ok(()), |piece| write!(f, "{}", piece.letter()))?;
        self.square.map_or(Ok(()), |square| write!(f, "{square}"))?;
        write!(f, "{}", self.fate)
    }
}
