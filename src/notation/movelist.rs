//! The moves of a game as text, before any of them is checked against the rules.

use super::moves::MoveBuilder;
use super::{Label, MoveText, ReadError, lines, quoted, words};

const GIVING_UP: [&str; 5] = ["resign", "resigns", "lost", "timeout", "forfeit"];

pub(super) struct Entry {
    pub line: usize,
    pub label: Label,
    pub mv: MoveText,
}

/// The moves of a game that remain once takebacks are applied.
#[derive(Default)]
pub struct MoveList {
    pub(super) entries: Vec<Entry>,
    /// The list ends with one of the words by which a player gives the game up.
    pub resigned: bool,
}

impl MoveList {
    /// Parses a move list. Only labels separate moves, so a move may span lines and a line may hold
    /// many.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let mut list = Self::default();
        let mut open: Option<(usize, Label, MoveBuilder)> = None;
        for (line, text) in lines(text) {
            for word in words(text) {
                let refuse =
                    |why: &str| Err(ReadError::new(format!("{} {why}", quoted(word))).at(line));
                let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
                if word.as_bytes()[0].is_ascii_digit()
                    && let Some(label) = Label::parse(word)
                {
                    list.close(open.replace((line, label, MoveBuilder::default())));
                } else if list.resigned {
                    return refuse("comes after the end of the game");
                } else if is("takeback") {
                    list.close(open.take());
                    if list.entries.pop().is_none() {
                        return refuse("has no move to take back");
                    }
                } else if GIVING_UP.into_iter().any(is) {
                    list.resigned = true;
                } else if let Some((_, label, builder)) = &mut open {
                    builder
                        .add(word)
                        .map_err(|error| error.within(format!("move {label}")).at(line))?;
                } else {
                    return refuse("comes where a move's label, such as 1g, should be");
                }
            }
        }
        list.close(open);
        Ok(list)
    }

    #[inline]
    fn close(&mut self, open: Option<(usize, Label, MoveBuilder)>) {
        if let Some((line, label, builder)) = open {
            self.entries.extend(builder.finish().map(|mv| Entry { line, label, mv }));
        }
    }
}
