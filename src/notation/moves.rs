//! Moves as text: `Ra1` places, `Ed2n` steps, `cf3x` records a capture.

use std::{fmt, str::FromStr};

use arrayvec::ArrayVec;

use super::{ReadError, quoted, words};
use crate::rules::{Direction, Move, Piece, Placed, Square, Step, WrittenStep};

#[inline]
fn square(file: u8, rank: u8) -> Option<Square> {
    let (column, row) = (file.to_ascii_lowercase().wrapping_sub(b'a'), rank.wrapping_sub(b'1'));
    (column < 8 && row < 8).then(|| Square::new(8 * row + column))
}

impl FromStr for Square {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        let parsed = if let &[file, rank] = text.as_bytes() { square(file, rank) } else { None };
        parsed.ok_or_else(|| ReadError::new(format!("{} is not a square such as d4", quoted(text))))
    }
}

pub(super) enum Token {
    Step(WrittenStep),
    Place(Placed),
    Capture(Placed),
    Pass,
}

impl Token {
    #[inline]
    pub(super) fn parse(word: &str) -> Option<Self> {
        let placed = |letter, file, rank| {
            Some(Placed { piece: Piece::from_letter(letter)?, square: square(file, rank)? })
        };
        let step = |piece, from, letter: u8| {
            let letter = char::from(letter.to_ascii_lowercase());
            let direction = Direction::ALL.into_iter().find(|d| d.letter() == letter)?;
            Some(Self::Step(WrittenStep { step: Step::new(from, direction), piece, capture: None }))
        };
        match *word.as_bytes() {
            [file, rank @ b'1'..=b'8', direction] => step(None, square(file, rank)?, direction),
            [letter, file, rank] => placed(letter, file, rank).map(Self::Place),
            [letter, file, rank, b'x' | b'X'] => placed(letter, file, rank).map(Self::Capture),
            [letter, file, rank @ b'1'..=b'8', direction] => {
                step(Some(Piece::from_letter(letter)?), square(file, rank)?, direction)
            }
            _ => word.eq_ignore_ascii_case("pass").then_some(Self::Pass),
        }
    }
}

/// Gathers the tokens of one move.
#[derive(Default)]
pub(super) struct MoveBuilder {
    steps: ArrayVec<WrittenStep, 4>,
    placements: ArrayVec<Placed, 16>,
    passed: bool,
}

impl MoveBuilder {
    #[inline]
    pub(super) fn add(&mut self, word: &str) -> Result<(), ReadError> {
        let refuse = |why: &str| ReadError::new(format!("{} {why}", quoted(word)));
        let too_many = |why: &str| ReadError { breaks_rule: true, ..refuse(why) };
        let mixed = "mixes placements and steps in one move";
        match Token::parse(word) {
            None => Err(refuse("is not a step (Ed2n), a placement (Ra1) or a capture (cf3x)")),
            Some(_) if self.passed => Err(refuse("comes after \"pass\"")),
            Some(Token::Place(_)) if !self.steps.is_empty() => Err(refuse(mixed)),
            Some(Token::Place(placed)) => (self.placements.try_push(placed))
                .map_err(|_| too_many("is a 17th placement, and an army has 16 pieces")),
            Some(_) if !self.placements.is_empty() => Err(refuse(mixed)),
            Some(Token::Step(step)) => (self.steps.try_push(step))
                .map_err(|_| too_many("is a fifth step, and a turn has four steps at most")),
            Some(Token::Capture(placed)) => match self.steps.last_mut() {
                Some(step) if step.capture.is_none() => {
                    step.capture = Some(placed);
                    Ok(())
                }
                _ => Err(refuse("must follow the step that caused the capture")),
            },
            Some(Token::Pass) => {
                self.passed = true;
                Ok(())
            }
        }
    }

    /// The move, or `None` if there were no tokens.
    #[inline]
    pub(super) fn finish(self) -> Option<Move> {
        if !self.placements.is_empty() {
            Some(Move::Setup(self.placements))
        } else {
            (self.passed || !self.steps.is_empty()).then_some(Move::Steps(self.steps))
        }
    }
}

impl FromStr for Move {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        let mut builder = MoveBuilder::default();
        words(text).try_for_each(|word| builder.add(word))?;
        builder
            .finish()
            .ok_or_else(|| ReadError::new("the move is empty; \"pass\" ends a turn early"))
    }
}

impl fmt::Display for Placed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.piece.letter(), self.square)
    }
}

impl fmt::Display for WrittenStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.piece.map_or(Ok(()), |piece| write!(f, "{}", piece.letter()))?;
        write!(f, "{}{}", self.step.from(), self.step.direction().letter())?;
        self.capture.map_or(Ok(()), |capture| write!(f, " {capture}x"))
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn spaced(tokens: &[impl fmt::Display], f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let Some((first, rest)) = tokens.split_first() else { return f.write_str("pass") };
            write!(f, "{first}")?;
            rest.iter().try_for_each(|token| write!(f, " {token}"))
        }
        match self {
            Self::Steps(steps) => spaced(steps, f),
            Self::Setup(placements) => spaced(placements, f),
        }
    }
}
