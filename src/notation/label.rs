//! The label of a move, such as `7g`.

use std::fmt;

use crate::rules::{Board, Color};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub number: u32,
    pub side: Color,
}

impl Label {
    pub fn of(board: &Board) -> Self {
        Self { number: board.move_number(), side: board.position().side() }
    }

    /// Parses a label such as `7g`, `7w.` or `g`. The number is 0 if the text has none.
    #[inline]
    pub(super) fn parse(word: &str) -> Option<Self> {
        let word = word.strip_suffix('.').unwrap_or(word);
        let side = match word.as_bytes().last()?.to_ascii_lowercase() {
            b'g' | b'w' => Color::Gold,
            b's' | b'b' => Color::Silver,
            _ => return None,
        };
        let digits = &word.as_bytes()[..word.len() - 1];
        let number = digits.iter().try_fold(0, |number: u32, digit| {
            number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?)
        })?;
        Some(Self { number, side })
    }

    /// The label that comes `plies` later.
    pub fn plus(self, plies: usize) -> Self {
        let halves = self.side as usize + plies;
        let number = self.number.saturating_add((halves / 2) as u32);
        Self { number, side: Color::ALL[halves % 2] }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, self.side.letter())
    }
}
