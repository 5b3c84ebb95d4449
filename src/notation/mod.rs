//! Text in and out: moves, positions and move lists.

mod diagram;
mod label;
mod movelist;
mod moves;
mod readings;
mod record;
mod short;

use std::fmt;

pub use diagram::{diagram, parse_board, place_pieces, short_form};
pub use label::Label;
pub use movelist::MoveList;
pub use moves::MoveText;
pub use record::Record;

use crate::rules::{Direction, Illegal, Square};

/// Why a text could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    pub message: String,
    /// The line of the text, counted from 1.
    pub line: Option<usize>,
    /// The text is well formed, but what it describes breaks a rule.
    pub breaks_rule: bool,
}

impl ReadError {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), line: None, breaks_rule: false }
    }

    fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Prefixes the message with the move or the part of the text that it is about.
    fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }
}

impl From<Illegal> for ReadError {
    fn from(illegal: Illegal) -> Self {
        Self { breaks_rule: true, ..Self::new(illegal.to_string()) }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for ReadError {}

/// Users' text for an error message: quoted, escaped and short.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Whether this is a byte order mark or a zero-width space, which come along with pasted text.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{feff}' | '\u{200b}')
}

/// The words of a text, whatever spaces separate them.
#[inline]
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let is_gap = |c: char| c.is_whitespace() || is_invisible(c);
        rest = rest.trim_start_matches(is_gap);
        // Nearly every word is ASCII followed by a space, which spares decoding it.
        let ascii = rest.bytes().position(|byte| !byte.is_ascii_graphic()).unwrap_or(rest.len());
        let end = match rest.as_bytes().get(ascii) {
            None | Some(b' ') => ascii,
            Some(_) => rest.find(is_gap).unwrap_or(rest.len()),
        };
        let word;
        (word, rest) = rest.split_at(end);
        (!word.is_empty()).then_some(word)
    })
}

/// Lines with their numbers and without `#` comments, whichever way they end.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let breaks = if text.contains('\n') { '\n' } else { '\r' };
    (1..).zip(text.split(breaks).map(|line| line.split_once('#').map_or(line, |(kept, _)| kept)))
}

#[inline]
fn direction(letter: u8) -> Option<Direction> {
    let letter = char::from(letter.to_ascii_lowercase());
    Direction::ALL.into_iter().find(|direction| direction.letter() == letter)
}

#[inline]
fn square(file: u8, rank: u8) -> Option<Square> {
    let (column, row) = (file.to_ascii_lowercase().wrapping_sub(b'a'), rank.wrapping_sub(b'1'));
    (column < 8 && row < 8).then(|| Square::new(8 * row + column))
}
