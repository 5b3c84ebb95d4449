//! Which rule an illegal move or action breaks. Nothing here decides that it is illegal.

use std::fmt;

use super::bits::neighbours;
use super::{
    Action, Color, Direction, Kind, Outcome, Piece, Pieces, Placed, Position, Square, Step,
};

/// The rule that a move or an action breaks. Squares are in gold's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Illegal {
    GameOver(Outcome),
    MustSetUp(Color),
    SetupOver,
    SetupUnfinished(usize),
    PlacesEnemy(Placed),
    OutsideHome(Placed),
    TooMany(Piece),
    Occupied(Square),
    NoPiece(Square),
    WrongPiece { claimed: Piece, actual: Placed },
    FalseCapture(Placed),
    OffBoard(Placed),
    RabbitRetreats(Placed),
    Frozen { piece: Placed, by: Placed },
    NoPusher(Placed),
    PushTooLate(Placed),
    TooWeakToPush(Placed),
    PushUnfinished(Square),
    TooManySteps { given: usize, left: usize },
    TurnOver,
    NoSteps,
    Unchanged,
    Repetition,
    DeadEnd { repetition: bool },
}

impl Position {
    pub(super) fn why_illegal(&self, action: Action, banned: &[Pieces]) -> Illegal {
        match (action.step(), action.placement()) {
            (_, Some(_)) if !self.in_setup() => Illegal::SetupOver,
            (_, Some(square)) => Illegal::Occupied(square.seen_by(self.side())),
            _ if self.in_setup() => Illegal::MustSetUp(self.side()),
            (None, _) => self.why_turn_cannot_end(),
            (Some(step), _) if !self.possible_actions().contains(action) => {
                self.why_impossible(step)
            }
            (Some(step), _) if self.steps_left() == 1 => self.stepped(step).why_turn_cannot_end(),
            _ => Illegal::DeadEnd {
                repetition: !banned.is_empty() && self.legal_actions(&[]).contains(action),
            },
        }
    }

    pub(super) fn why_turn_cannot_end(&self) -> Illegal {
        if self.is_pushing() {
            Illegal::PushUnfinished(Square::lowest(self.to_fill()).seen_by(self.side()))
        } else if self.used() == 0 {
            Illegal::NoSteps
        } else if self.pieces() == self.start() {
            Illegal::Unchanged
        } else {
            Illegal::Repetition
        }
    }

    pub(super) fn why_impossible(&self, step: Step) -> Illegal {
        let (pieces, from, to) = (self.pieces(), step.from(), step.to());
        let Some(piece) = self.placed(pieces, from) else {
            return Illegal::NoPiece(from.seen_by(self.side()));
        };
        let own = from.is_in(pieces.own());
        let stronger = neighbours(from.bit()) & pieces.stronger_than(from);
        if !step.stays_on_board() {
            Illegal::OffBoard(piece)
        } else if to.is_in(pieces.occupied()) {
            Illegal::Occupied(to.seen_by(self.side()))
        } else if self.is_pushing() && !(own && to.is_in(self.to_fill())) {
            self.why_turn_cannot_end()
        } else if own {
            match self.why_frozen(from) {
                Some(frozen) => frozen,
                None if self.is_pushing() => Illegal::TooWeakToPush(piece),
                None => {
                    debug_assert!(
                        piece.piece.kind == Kind::Rabbit && step.direction() == Direction::South
                    );
                    Illegal::RabbitRetreats(piece)
                }
            }
        } else if stronger & pieces.own() & !self.frozen() != 0 {
            Illegal::PushTooLate(piece)
        } else {
            let mut pushers = super::bits::squares(stronger & pieces.own());
            pushers.find_map(|pusher| self.why_frozen(pusher)).unwrap_or(Illegal::NoPusher(piece))
        }
    }

    fn why_frozen(&self, square: Square) -> Option<Illegal> {
        let pieces = self.pieces();
        let freezers = neighbours(square.bit() & self.frozen()) & pieces.stronger_than(square);
        let by = self.placed(pieces, super::bits::squares(freezers).next()?)?;
        Some(Illegal::Frozen { piece: self.placed(pieces, square)?, by })
    }
}

impl fmt::Display for Illegal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let the = |placed: &Placed| format!("the {} on {}", placed.piece.kind, placed.square);
        let text = match self {
            Self::GameOver(Outcome { winner, termination }) => {
                format!("the game is over: {winner} won by {}", termination.name())
            }
            Self::MustSetUp(side) => format!("{side} has to set up its pieces first"),
            Self::SetupOver => "pieces are placed only during set-up".into(),
            Self::SetupUnfinished(missing) => {
                format!("a set-up places all 16 pieces, and this one lacks {missing}")
            }
            Self::PlacesEnemy(Placed { piece, .. }) => {
                format!("{} is setting up and cannot place a {piece}", !piece.color)
            }
            Self::OutsideHome(Placed { piece, square }) => {
                let ranks = ["1 and 2", "7 and 8"][piece.color as usize];
                format!("{} sets up on ranks {ranks}, not on {square}", piece.color)
            }
            Self::TooMany(piece) => {
                format!("one {piece} too many: an army has {}", piece.kind.in_army())
            }
            Self::Occupied(square) => format!("{square} is occupied"),
            Self::NoPiece(square) => format!("there is no piece on {square}"),
            Self::WrongPiece { claimed, actual: Placed { piece, square } } => {
                format!("the piece on {square} is a {piece}, not a {claimed}")
            }
            Self::FalseCapture(Placed { piece, square }) => {
                format!("that step captures no {piece} on {square}")
            }
            Self::OffBoard(piece) => format!("{} would step off the board", the(piece)),
            Self::RabbitRetreats(piece) => format!("{} cannot step backward", the(piece)),
            Self::Frozen { piece, by } => format!("{} is frozen by {}", the(piece), the(by)),
            Self::NoPusher(Placed { piece, square }) => format!(
                "it is {}'s turn, and no stronger piece can push or pull the {piece} on {square}",
                !piece.color
            ),
            Self::PushTooLate(piece) => {
                format!("a push of {} cannot begin on the fourth step", the(piece))
            }
            Self::TooWeakToPush(piece) => format!("{} is too weak to finish the push", the(piece)),
            Self::PushUnfinished(square) => {
                format!("the push is unfinished: a stronger piece must step into {square}")
            }
            Self::TooManySteps { given, left } => {
                format!("a turn has four steps: {given} were given, with {left} left")
            }
            Self::TurnOver => "the turn has already ended".into(),
            Self::NoSteps => "a turn needs at least one step".into(),
            Self::Unchanged => "the turn would leave the board unchanged".into(),
            Self::Repetition => "the turn would end in a third repetition of the position".into(),
            Self::DeadEnd { repetition: false } => {
                "the only way to finish that push leaves the board unchanged".into()
            }
            Self::DeadEnd { repetition: true } => {
                "after that step, a third repetition is the only way to change the board".into()
            }
        };
        f.write_str(&text)
    }
}

impl std::error::Error for Illegal {}
