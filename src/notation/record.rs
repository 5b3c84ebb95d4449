//! A recorded game, checked move by move. Unlike a [`Board`], it can hold a handicap set-up and
//! the moves that the rules before July 2008 allowed past today's ending.

use super::{Label, MoveList, ReadError, short_form};
use crate::rules::{Board, Illegal, Move, Outcome, Position, Referee, Termination};

#[derive(Clone, Debug)]
pub struct Record {
    root: Position,
    label: Label,
    moves: Vec<Move>,
    /// The ply after the last handicap set-up, or 0.
    regular_from: usize,
    /// How many moves are legal today.
    regular_until: usize,
    /// How today's rules end the game, or else the loss by a third repetition that was played.
    outcome: Option<Outcome>,
}

impl Record {
    /// Replays a list from `start`, whose own history is ignored.
    pub fn replay(start: &Board, list: &MoveList, old_rules: bool) -> Result<Self, ReadError> {
        let mut record = Self::of(&start.root());
        let mut referee = Referee::new(record.root);
        let mut past_ending: Option<Position> = None;
        record.moves.reserve(list.entries.len());
        crate::dispatch!(|_| list.entries.iter().try_for_each(
            #[inline(always)]
            |entry| {
                let due = record.label.plus(record.moves.len());
                // A list may begin at any number, but a gap means that moves are missing.
                let expected = list.entries[0].label.plus(record.moves.len());
                let played = if entry.label.side != due.side {
                    Err(ReadError::new(format!("it is {}'s turn, move {due}", due.side)))
                } else if entry.label != expected {
                    Err(ReadError::new(format!("move {expected} should come here")))
                } else {
                    record
                        .play(&mut referee, &mut past_ending, &entry.mv, old_rules)
                        .map_err(ReadError::from)
                };
                let within =
                    |error: ReadError| error.within(format!("move {} {}", entry.label, entry.mv));
                played
                    .map(|full| record.moves.push(full))
                    .map_err(|error| within(error).at(entry.line))
            }
        ))?;
        Ok(record)
    }

    #[inline(always)]
    fn play(
        &mut self,
        referee: &mut Referee,
        past_ending: &mut Option<Position>,
        mv: &Move,
        old_rules: bool,
    ) -> Result<Move, Illegal> {
        let refusal = match past_ending {
            Some(_) => None,
            None => match referee.play(mv) {
                Ok(full) => {
                    (self.regular_until, self.outcome) = (self.moves.len() + 1, referee.outcome());
                    return Ok(full);
                }
                Err(illegal) => Some(illegal),
            },
        };
        let position = past_ending.unwrap_or(*referee.position());
        match (refusal, mv) {
            (Some(Illegal::SetupUnfinished(_)), Move::Setup(placements)) => {
                let (full, next) = position.arrange(placements)?;
                *referee = Referee::new(next);
                (self.regular_from, self.regular_until) =
                    (self.moves.len() + 1, self.moves.len() + 1);
                self.outcome = referee.outcome();
                return Ok(full);
            }
            (Some(Illegal::Repetition), _) if old_rules => {
                self.outcome = Some(Outcome {
                    winner: !position.side(),
                    termination: Termination::Repetition,
                });
            }
            (Some(Illegal::GameOver(_)), _) if old_rules => {}
            (Some(illegal), _) => return Err(illegal),
            (None, _) => {
                // A third repetition lost on the spot; only a lack of rabbits was played through.
                if let Some(outcome) =
                    self.outcome.filter(|o| o.termination != Termination::Elimination)
                {
                    return Err(Illegal::GameOver(outcome));
                }
            }
        }
        if let Some(goal) = position.judge(&[]).1.filter(|o| o.termination == Termination::Goal) {
            return Err(Illegal::GameOver(goal));
        }
        let (full, next) = position.resolve(mv, &[])?;
        *past_ending = Some(next);
        Ok(full)
    }

    /// The finished moves of a board.
    pub fn of(board: &Board) -> Self {
        let root = board.root();
        Self {
            root: *root.position(),
            label: Label::of(&root),
            moves: (0..board.ply()).map(|ply| board.move_at(ply)).collect(),
            regular_from: 0,
            regular_until: board.ply(),
            outcome: board.referee().outcome(),
        }
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    pub fn label(&self, ply: usize) -> Label {
        self.label.plus(ply)
    }

    /// The first board on one line, unless it is the empty one.
    pub fn start_text(&self) -> Option<String> {
        let text = || format!("{}{}", self.label.number, short_form(&self.root, '.'));
        (self.root != Position::empty()).then(text)
    }

    /// The plies that actions can express: after any handicap, from `2g` on, until today's ending.
    pub fn playable(&self) -> std::ops::Range<usize> {
        let from = if self.regular_from == 0 { 0 } else { 2 - self.label.side as usize };
        from.min(self.regular_until)..self.regular_until
    }

    /// The board after `ply` moves, with as much of its history as today's rules can hold.
    pub fn board(&self, ply: usize) -> Board {
        let from = if ply > self.regular_until { ply } else { ply.min(self.regular_from) };
        let position = self.moves[..from].iter().fold(self.root, |position, mv| {
            let played = match mv {
                Move::Setup(placements) => position.arrange(placements),
                Move::Steps(_) => position.resolve(mv, &[]),
            };
            played.expect("a record's moves have been checked").1
        });
        let number = self.label(from).number;
        let mut board = match self.outcome {
            Some(outcome) if ply > self.regular_until || self.moves.is_empty() => {
                Board::finished(position, number, outcome)
            }
            _ => Board::new(position, number),
        };
        for mv in &self.moves[from..ply] {
            board.play(mv).expect("a record's moves have been checked");
        }
        board
    }

    /// The labelled moves of some plies, a line each.
    pub fn text(&self, plies: std::ops::Range<usize>) -> String {
        plies.map(|ply| format!("{} {}\n", self.label(ply), self.moves[ply])).collect()
    }
}
