//! A whole move as players write it, and its conversion to and from actions.

use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;

use super::bits::HOME_ROWS;
use super::{Action, Color, Illegal, Kind, Piece, Pieces, Placed, Position, Square, Step};

/// A step in gold's frame. The piece and the capture are claims, checked when they are present.
#[derive(Clone, Copy, Debug)]
pub struct WrittenStep {
    pub step: Step,
    pub piece: Option<Piece>,
    /// A square touches one trap at most, so a step captures one piece at most.
    pub capture: Option<Placed>,
}

/// A turn or a set-up, in gold's frame. Moves are equal when their squares and directions are;
/// set-ups compare as sets.
///
/// ```
/// use arimaa::rules::Move;
///
/// assert_eq!("Ed2n Ed3e".parse::<Move>(), "d2n d3e".parse());
/// assert_eq!("Ed2n Ed3e".parse::<Move>().unwrap().mirrored().to_string(), "Ee2n Ee3w");
/// ```
#[derive(Clone, Debug)]
pub enum Move {
    /// No steps at all is a pass.
    Steps(ArrayVec<WrittenStep, 4>),
    Setup(ArrayVec<Placed, 16>),
}

/// Whose piece a step moves, and by what right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// One of the mover's own pieces steps.
    Own,
    /// An enemy is pushed, and the pusher must step next.
    Push,
    /// An enemy follows the piece that has just stepped.
    Pull,
}

impl StepKind {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Own => "step",
            Self::Push => "push",
            Self::Pull => "pull",
        }
    }
}

impl Move {
    fn identity(&self) -> (ArrayVec<Step, 4>, ArrayVec<Placed, 16>) {
        match self {
            Self::Steps(steps) => (steps.iter().map(|s| s.step).collect(), ArrayVec::new()),
            Self::Setup(placements) => {
                let mut sorted = placements.clone();
                sorted.sort_unstable();
                (ArrayVec::new(), sorted)
            }
        }
    }

    /// The same move with files a and h swapped.
    pub fn mirrored(&self) -> Self {
        self.map(Step::mirrored, Square::mirrored, |piece| piece)
    }

    /// The same move with the colours exchanged and the ranks reversed.
    pub fn swapped(&self) -> Self {
        self.map(
            |step| step.seen_by(Color::Silver),
            |square| square.seen_by(Color::Silver),
            |piece| Piece { color: !piece.color, ..piece },
        )
    }

    fn map(
        &self,
        step: impl Fn(Step) -> Step,
        square: impl Fn(Square) -> Square,
        piece: impl Fn(Piece) -> Piece,
    ) -> Self {
        let placed = |old: Placed| Placed { piece: piece(old.piece), square: square(old.square) };
        let written = |old: &WrittenStep| WrittenStep {
            step: step(old.step),
            piece: old.piece.map(&piece),
            capture: old.capture.map(placed),
        };
        match self {
            Self::Steps(steps) => Self::Steps(steps.iter().map(written).collect()),
            Self::Setup(pieces) => Self::Setup(pieces.iter().copied().map(placed).collect()),
        }
    }
}

impl PartialEq for Move {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Move {}

impl Hash for Move {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Position {
    /// The kind of a legal step.
    pub fn kind_of(&self, step: Step) -> StepKind {
        if step.from().is_in(self.pieces().own()) {
            StepKind::Own
        } else if self.stepped(step).is_pushing() {
            StepKind::Push
        } else {
            StepKind::Pull
        }
    }

    /// What stands on a square of the mover's frame, as it is written.
    #[inline(always)]
    pub(super) fn placed(&self, pieces: &Pieces, square: Square) -> Option<Placed> {
        let piece = pieces.get(square, self.side())?;
        Some(Placed { piece, square: square.seen_by(self.side()) })
    }

    #[inline(always)]
    fn write_step(&self, step: Step) -> WrittenStep {
        let slid = self.pieces().slid(step);
        let lost = slid.unguarded();
        WrittenStep {
            step: step.seen_by(self.side()),
            piece: self.pieces().get(step.from(), self.side()),
            capture: if lost == 0 { None } else { self.placed(&slid, Square::lowest(lost)) },
        }
    }

    /// The move that these actions make, in full notation. They are possible, and within this turn.
    pub fn write(&self, actions: impl IntoIterator<Item = Action>) -> Move {
        if self.in_setup() {
            let order: ArrayVec<_, 8> = actions.into_iter().filter_map(Action::placement).collect();
            let last = order.iter().copied().map(Action::place).fold(*self, Self::after);
            return self.write_placements(&last.written().seen_by(self.side()), &order);
        }
        let mut position = *self;
        let steps = actions.into_iter().filter_map(Action::step).map(|step| {
            let written = position.write_step(step);
            position = position.stepped(step);
            written
        });
        Move::Steps(steps.collect())
    }

    /// The actions of a move that [`Self::resolve`] returned.
    pub fn actions_of(&self, mv: &Move) -> ArrayVec<Action, 8> {
        match mv {
            Move::Setup(placements) => (placements.iter())
                .filter(|placed| placed.piece.kind != Kind::Rabbit)
                .map(|placed| Action::place(placed.square.seen_by(self.side())))
                .collect(),
            Move::Steps(steps) => (steps.iter())
                .map(|written| written.step.seen_by(self.side()).into())
                .chain((steps.len() < self.steps_left()).then_some(Action::END_TURN))
                .collect(),
        }
    }

    /// Checks a move that finishes this turn. Returns it written in full, and the next position.
    #[inline(always)]
    pub fn resolve(&self, mv: &Move, banned: &[Pieces]) -> Result<(Move, Position), Illegal> {
        match mv {
            Move::Setup(placements) if self.in_setup() => {
                let resolved = self.arrange(placements)?;
                let free = (HOME_ROWS & !self.pieces().own()).count_ones() as usize;
                match free - placements.len() {
                    0 => Ok(resolved),
                    missing => Err(Illegal::SetupUnfinished(missing)),
                }
            }
            Move::Setup(_) => Err(Illegal::SetupOver),
            Move::Steps(steps) => {
                let (full, last) = self.follow(steps)?;
                if !last.may_end_turn(banned) {
                    return Err(last.why_turn_cannot_end());
                }
                Ok((Move::Steps(full), last.handed_over()))
            }
        }
    }

    /// Checks steps one by one, without ending the turn.
    #[inline(always)]
    pub fn follow(
        &self,
        steps: &[WrittenStep],
    ) -> Result<(ArrayVec<WrittenStep, 4>, Position), Illegal> {
        if self.in_setup() {
            return Err(Illegal::MustSetUp(self.side()));
        } else if steps.len() > self.steps_left() {
            return Err(Illegal::TooManySteps { given: steps.len(), left: self.steps_left() });
        }
        let (mut position, mut full) = (*self, ArrayVec::new());
        for claimed in steps {
            let step = claimed.step.seen_by(self.side());
            let actual = position.write_step(step);
            if let (Some(claimed), Some(piece)) = (claimed.piece, actual.piece)
                && claimed != piece
            {
                let actual = Placed { piece, square: actual.step.from() };
                return Err(Illegal::WrongPiece { claimed, actual });
            } else if !position.possible_actions().contains(step.into()) {
                return Err(position.why_impossible(step));
            } else if let Some(capture) = claimed.capture
                && actual.capture != Some(capture)
            {
                return Err(Illegal::FalseCapture(capture));
            }
            full.push(actual);
            position = position.stepped(step);
        }
        Ok((full, position))
    }
}
