//! A recorded game, checked move by move. Unlike a [`Board`], it can hold a handicap set-up and
//! the moves that the rules before July 2008 allowed past today's ending.

use super::{Label, MoveList, MoveText, ReadError, short_form};
use crate::rules::{
    Action, Board, GameState, Illegal, Move, Outcome, Position, SharedBoard, Termination,
};

#[derive(Clone, Debug)]
pub struct Record {
    root: Position,
    label: Label,
    moves: Vec<Move>,
    /// The ply after the last handicap set-up, or 0.
    regular_from: usize,
    /// How many of the moves are legal under today's rules.
    regular_until: usize,
    /// The outcome under today's rules, or the loss by a third repetition that the old rules
    /// allowed to be played.
    outcome: Option<Outcome>,
}

/// How far a replay has come.
enum Stage {
    /// Every move so far is legal today.
    Today(Box<GameState>),
    /// Today's rules have ended the game, which went on to this position.
    PastEnding(Position),
}

/// A record that is being checked.
struct Replay {
    record: Record,
    stage: Stage,
    /// Whether the game may follow the rules before July 2008.
    old_rules: bool,
}

impl Replay {
    /// Checks that `label` comes next. A list may begin at any number, but a gap means that moves
    /// are missing.
    #[inline(always)]
    fn check_label(&self, label: Label, first: Label) -> Result<(), ReadError> {
        let plies = self.record.moves.len();
        let (due, expected) = (self.record.label(plies), first.plus(plies));
        if label.side != due.side {
            Err(ReadError::new(format!("it is {}'s turn, move {due}", due.side)))
        } else if label != expected {
            Err(ReadError::new(format!("move {expected} should come here")))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn play_text(&mut self, text: &MoveText) -> Result<(), ReadError> {
        let mv = match &self.stage {
            Stage::Today(state) => text.meaning(state.position(), state.outcome()),
            Stage::PastEnding(position) => text.meaning(position, None),
        };
        Ok(self.play(&*mv?)?)
    }

    #[inline(always)]
    fn play(&mut self, mv: &Move) -> Result<(), Illegal> {
        let full = match &mut self.stage {
            Stage::Today(state) => match state.play(mv) {
                Ok(full) => full,
                Err(rule) => {
                    let position = *state.position();
                    self.play_irregular(position, mv, rule)?
                }
            },
            &mut Stage::PastEnding(position) => match self.record.outcome {
                // A third repetition lost on the spot; only a lack of rabbits was played through.
                Some(outcome) if outcome.termination != Termination::Elimination => {
                    return Err(Illegal::GameOver(outcome));
                }
                _ => self.play_past_ending(position, mv)?,
            },
        };
        self.record.moves.push(full);
        if let Stage::Today(state) = &self.stage {
            self.record.regular_until = self.record.moves.len();
            self.record.outcome = state.outcome();
        }
        Ok(())
    }

    /// Plays a move that breaks today's `rule`, if it is a handicap or the old rules allowed it.
    fn play_irregular(
        &mut self,
        position: Position,
        mv: &Move,
        rule: Illegal,
    ) -> Result<Move, Illegal> {
        match (rule, mv) {
            (Illegal::SetupUnfinished(_), Move::Setup(placements)) => {
                let (full, next) = position.arrange(placements)?;
                self.stage = Stage::Today(Box::new(GameState::new(next)));
                self.record.regular_from = self.record.moves.len() + 1;
                Ok(full)
            }
            (Illegal::Repetition, _) if self.old_rules => {
                let (winner, termination) = (!position.side(), Termination::Repetition);
                self.record.outcome = Some(Outcome { winner, termination });
                self.play_past_ending(position, mv)
            }
            (Illegal::GameOver(_), _) if self.old_rules => self.play_past_ending(position, mv),
            _ => Err(rule),
        }
    }

    /// Plays a move after today's rules have ended the game, unless that was by a goal, after which
    /// no rules ever allowed one.
    fn play_past_ending(&mut self, position: Position, mv: &Move) -> Result<Move, Illegal> {
        if let Some(goal) = position.judge(&[]).1.filter(|o| o.termination == Termination::Goal) {
            return Err(Illegal::GameOver(goal));
        }
        let (full, next) = position.resolve(mv, &[])?;
        self.stage = Stage::PastEnding(next);
        Ok(full)
    }
}

impl Record {
    /// Replays a list from `start`, whose own history is ignored.
    pub fn replay(start: &Board, list: &MoveList, old_rules: bool) -> Result<Self, ReadError> {
        let mut record = Self::of(&start.root());
        record.moves.reserve(list.entries.len());
        let stage = Stage::Today(Box::new(GameState::new(record.root)));
        let mut replay = Replay { record, stage, old_rules };
        crate::dispatch!(|| list.entries.iter().try_for_each(
            #[inline(always)]
            |entry| {
                let mut played = replay.check_label(entry.label, list.entries[0].label);
                if played.is_ok() {
                    played = replay.play_text(&entry.mv);
                }
                played.map_err(|error| {
                    error.within(format!("move {} {}", entry.label, entry.mv)).at(entry.line)
                })
            }
        ))?;
        Ok(replay.record)
    }

    /// The record of a board's completed moves.
    pub fn of(board: &Board) -> Self {
        let root = board.root();
        Self {
            root: *root.position(),
            label: Label::of(&root),
            moves: (0..board.ply()).map(|ply| board.move_at(ply)).collect(),
            regular_from: 0,
            regular_until: board.ply(),
            outcome: board.state().outcome(),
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

    /// [`Self::board`] for each ply and after the last, with their histories shared.
    pub fn boards(&self) -> Vec<SharedBoard> {
        let mut boards = Vec::<SharedBoard>::with_capacity(self.moves.len() + 1);
        for ply in 0..=self.moves.len() {
            let goes_on = (self.regular_from + 1..=self.regular_until).contains(&ply);
            boards.push(match boards.last().filter(|_| goes_on) {
                Some(last) => (last.position().actions_of(&self.moves[ply - 1]).iter())
                    .fold(last.clone(), |board, &action| board.after(action)),
                None => SharedBoard::new(self.board(ply)),
            });
        }
        boards
    }

    /// The actions of the [playable](Self::playable) moves.
    pub fn actions(&self) -> Vec<Action> {
        let plies = self.playable();
        let earlier = self.board(plies.start).actions().len();
        self.board(plies.end).actions()[earlier..].to_vec()
    }

    /// How many actions each [playable](Self::playable) move has.
    pub fn action_counts(&self) -> Vec<usize> {
        let plies = self.playable();
        let mut position = *self.board(plies.start).position();
        let mut counts = Vec::new();
        for mv in &self.moves[plies] {
            let actions = position.actions_of(mv);
            counts.push(actions.len());
            position = actions.into_iter().fold(position, Position::after);
        }
        counts
    }

    /// The labelled moves of some plies, a line each.
    pub fn text(&self, plies: std::ops::Range<usize>) -> String {
        plies.map(|ply| format!("{} {}\n", self.label(ply), self.moves[ply])).collect()
    }
}
