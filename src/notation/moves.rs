//! Moves as text: `Ra1` places, `Ed2n` steps, `cf3x` records a capture.

use std::{borrow::Cow, fmt, str::FromStr};

use arrayvec::ArrayVec;

use super::readings::only_reading;
use super::short::{Claim, MAX_CLAIMS};
use super::{ReadError, direction, quoted, square, words};
use crate::rules::{Illegal, Move, Outcome, Piece, Placed, Position, Square, Step, WrittenStep};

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
            let step = Step::new(from, direction(letter)?);
            Some(Self::Step(WrittenStep { step, piece, capture: None }))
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

/// A move's text, before it has met a board.
///
/// ```
/// use arimaa::{notation::MoveText, rules::Board};
///
/// let text: MoveText = "Ee4 Hg2n".parse().unwrap();
/// let mv = text.meaning(Board::standard().position(), None).unwrap();
/// assert_eq!(*mv, "Ee2n Ee3n Hg2n".parse().unwrap());
/// ```
#[derive(Debug)]
pub enum MoveText {
    /// After the set-up, what looks like placements is short notation: `Ee5`.
    Ordinary(Move),
    Short(Box<ShortText>),
}

/// Words that make a move only as short notation.
#[derive(Debug)]
pub struct ShortText {
    claims: Vec<Claim>,
    /// Why they are no ordinary move.
    refusal: ReadError,
}

impl MoveText {
    /// The move that the text means in a position, whose game may have had an `outcome`. Whether
    /// that move is legal is still to be checked.
    #[inline(always)]
    pub fn meaning(
        &self,
        position: &Position,
        outcome: Option<Outcome>,
    ) -> Result<Cow<'_, Move>, ReadError> {
        let read = |claims: &[Claim]| {
            let reading = only_reading(position, claims).map(Cow::Owned);
            reading.map_err(|error| outcome.map_or(error, |over| Illegal::GameOver(over).into()))
        };
        match self {
            Self::Ordinary(mv @ Move::Setup(placements))
                if !position.in_setup() && placements.len() <= MAX_CLAIMS =>
            {
                read(&Claim::all_of(mv))
            }
            Self::Ordinary(mv) => Ok(Cow::Borrowed(mv)),
            Self::Short(short) if position.in_setup() => Err(short.refusal.clone()),
            Self::Short(short) => read(&short.claims),
        }
    }
}

/// Gathers the words of one move.
#[derive(Default)]
pub(super) struct MoveBuilder {
    steps: ArrayVec<WrittenStep, 4>,
    placements: ArrayVec<Placed, 16>,
    passed: bool,
    /// All the words so far, once one of them has shown that the move is in short notation.
    short: Option<Box<ShortText>>,
}

fn after_pass(word: &str) -> ReadError {
    ReadError::new(format!("{} comes after \"pass\"", quoted(word)))
}

impl MoveBuilder {
    #[inline]
    pub(super) fn add(&mut self, word: &str) -> Result<(), ReadError> {
        if self.short.is_some() {
            return self.add_short(word);
        }
        self.add_ordinary(word).or_else(|refusal| self.begin_short(word, refusal))
    }

    /// Goes on in short notation, if that can have this word, which ordinary notation refused.
    #[cold]
    fn begin_short(&mut self, word: &str, refusal: ReadError) -> Result<(), ReadError> {
        let claims = self.ordinary().as_ref().map_or(Vec::new(), Claim::all_of);
        let has_room = !refusal.breaks_rule && !self.passed && claims.len() < MAX_CLAIMS;
        if !has_room || Claim::parse(word).is_none() {
            return Err(refusal);
        }
        *self = Self { short: Some(Box::new(ShortText { claims, refusal })), ..Self::default() };
        self.add_short(word)
    }

    #[cold]
    fn add_short(&mut self, word: &str) -> Result<(), ReadError> {
        let ShortText { claims, refusal } = &mut **self.short.as_mut().expect("it has begun");
        match Claim::parse(word) {
            // What is no claim is "pass", or is refused in either notation.
            None => self.add_ordinary(word),
            Some(_) if self.passed => Err(after_pass(word)),
            Some(_) if claims.len() == MAX_CLAIMS => Err(ReadError::new(format!(
                "{refusal}, and short notation has {MAX_CLAIMS} words at most"
            ))),
            Some(claim) => {
                claims.push(claim);
                Ok(())
            }
        }
    }

    #[inline]
    fn add_ordinary(&mut self, word: &str) -> Result<(), ReadError> {
        let refuse = |why: &str| ReadError::new(format!("{} {why}", quoted(word)));
        let too_many = |why: &str| ReadError { breaks_rule: true, ..refuse(why) };
        let mixed = "mixes placements and steps in one move";
        match Token::parse(word) {
            None => Err(refuse("is not a step (Ed2n), a placement (Ra1) or a capture (cf3x)")),
            Some(_) if self.passed => Err(after_pass(word)),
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

    #[inline]
    fn ordinary(&self) -> Option<Move> {
        if !self.placements.is_empty() {
            Some(Move::Setup(self.placements.clone()))
        } else {
            (self.passed || !self.steps.is_empty()).then(|| Move::Steps(self.steps.clone()))
        }
    }

    /// The move's text, or `None` if there were no words.
    #[inline]
    pub(super) fn finish(self) -> Option<MoveText> {
        match self.short {
            Some(short) => Some(MoveText::Short(short)),
            None => self.ordinary().map(MoveText::Ordinary),
        }
    }
}

impl FromStr for MoveText {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        let mut builder = MoveBuilder::default();
        words(text).try_for_each(|word| builder.add(word))?;
        builder
            .finish()
            .ok_or_else(|| ReadError::new("the move is empty; \"pass\" ends a turn early"))
    }
}

impl FromStr for Move {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        text.parse::<MoveText>()?.try_into()
    }
}

impl TryFrom<MoveText> for Move {
    type Error = ReadError;

    fn try_from(text: MoveText) -> Result<Self, ReadError> {
        match text {
            MoveText::Ordinary(mv) => Ok(mv),
            MoveText::Short(short) => Err(ReadError::new(format!(
                "{}; only a board can read short notation",
                short.refusal
            ))),
        }
    }
}

impl fmt::Display for MoveText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ordinary(mv) => mv.fmt(f),
            Self::Short(short) => spaced(&short.claims, f),
        }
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
        match self {
            Self::Steps(steps) => spaced(steps, f),
            Self::Setup(placements) => spaced(placements, f),
        }
    }
}

fn spaced(tokens: &[impl fmt::Display], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Some((first, rest)) = tokens.split_first() else { return f.write_str("pass") };
    write!(f, "{first}")?;
    rest.iter().try_for_each(|token| write!(f, " {token}"))
}
