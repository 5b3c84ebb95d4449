//! A moment in a game, without its history, and how an action changes it.

mod batch;

pub(super) use batch::PositionBatch;

use super::bits::{self, HOME_ROWS, all_if, neighbours, sources};
use super::{Action, ActionSet, Color, Kind, Path, Pieces, Square, Step};
use crate::runtime::digest;

/// The board, the side to move and the turn in progress, all in the mover's frame.
///
/// ```
/// use arimaa::notation::parse_board;
/// use arimaa::rules::{Action, Color};
///
/// let start = *parse_board(&format!("g [r{}R]", ".".repeat(62))).unwrap().position();
/// let north = Action::new(7).unwrap(); // from h1
/// assert_eq!(start.after(north).steps_left(), 3);
/// assert_eq!(start.after(north).after(Action::END_TURN).side(), Color::Silver);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pieces: Pieces,
    /// The board when the turn began. During set-up, the same as `pieces`.
    start: Pieces,
    frozen: u64,
    /// The pieces that may take a step that completes no push or pull: our unfrozen ones, and the
    /// enemies that we can push.
    movers: u64,
    /// The pieces that can finish the push under way, or be pulled, by stepping to `vacated`.
    followers: u64,
    path: Path,
    vacated: Square,
    pushing: bool,
    /// Steps taken in this turn, or pieces placed in this set-up.
    used: u8,
    side: Color,
    in_setup: bool,
    repeated: bool,
}

impl Position {
    /// The start of a turn. `pieces` is in `side`'s frame.
    #[inline(always)]
    pub fn new(pieces: Pieces, side: Color) -> Self {
        Self::mid_turn(pieces, side, [])
    }

    /// A turn that began with `pieces`, after up to three possible steps.
    #[inline(always)]
    pub fn mid_turn(pieces: Pieces, side: Color, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut position = Self { in_setup: false, used: 0, ..Self::setting_up(pieces, side) };
        for step in steps {
            position.slide(step);
        }
        position.update_movers();
        position
    }

    /// A set-up in which `side` has placed whatever it owns in `pieces`.
    #[inline(always)]
    pub fn setting_up(pieces: Pieces, side: Color) -> Self {
        Self {
            pieces,
            start: pieces,
            frozen: 0,
            movers: 0,
            followers: 0,
            path: Path::EMPTY,
            vacated: Square::default(),
            pushing: false,
            used: pieces.own().count_ones() as u8,
            side,
            in_setup: true,
            repeated: false,
        }
    }

    pub fn empty() -> Self {
        Self::setting_up(Pieces::default(), Color::Gold)
    }

    #[inline(always)]
    pub fn pieces(&self) -> &Pieces {
        &self.pieces
    }

    #[inline(always)]
    pub fn start(&self) -> &Pieces {
        &self.start
    }

    /// The board in gold's frame.
    pub fn written(&self) -> Pieces {
        self.pieces.seen_by(self.side)
    }

    #[inline(always)]
    pub fn side(&self) -> Color {
        self.side
    }

    #[inline(always)]
    pub fn in_setup(&self) -> bool {
        self.in_setup
    }

    /// Whether this is the start of a turn, which is what repetition counts.
    #[inline(always)]
    pub fn begins_turn(&self) -> bool {
        self.used == 0 && !self.in_setup
    }

    #[inline(always)]
    pub fn used(&self) -> usize {
        self.used.into()
    }

    #[inline(always)]
    pub fn steps_left(&self) -> usize {
        (if self.in_setup { Kind::SETUP_ORDER.len() } else { 4 }) - self.used()
    }

    /// The steps of this turn so far.
    #[inline(always)]
    pub fn path(&self) -> Path {
        self.path
    }

    #[inline(always)]
    pub fn frozen(&self) -> u64 {
        self.frozen
    }

    #[inline(always)]
    pub fn is_pushing(&self) -> bool {
        self.pushing
    }

    #[inline(always)]
    pub fn followers(&self) -> u64 {
        self.followers
    }

    /// The square that a push must fill or a pull may, as a bitboard; empty if there is neither.
    #[inline(always)]
    pub fn to_fill(&self) -> u64 {
        self.vacated.bit() & all_if(self.followers != 0)
    }

    /// Whether the position at the start of this turn had occurred before.
    #[inline(always)]
    pub fn is_repeated(&self) -> bool {
        self.repeated
    }

    #[inline(always)]
    pub fn set_repeated(&mut self, repeated: bool) {
        self.repeated = repeated;
    }

    /// Whether both have the same board and turn in progress, by whatever order of steps.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.identity().eq(other.identity())
    }

    /// A hash of all that [`Self::is_same_as`] compares. Users store these, so the value for a
    /// position never changes.
    pub fn key(&self) -> u64 {
        digest(self.identity())
    }

    /// The squares, the side, the steps used and any pending push or pull. Once the turn has
    /// changed the board, also the board that it began with, because it may not end there.
    fn identity(&self) -> impl Iterator<Item = u64> {
        let flags = [self.side as u8, self.used, self.in_setup.into(), self.pushing.into()];
        let rest = [self.to_fill(), self.followers, u32::from_le_bytes(flags).into()];
        let start = (self.start != self.pieces).then(|| self.start.words());
        self.pieces.words().into_iter().chain(rest).chain(start.into_iter().flatten())
    }

    /// Recomputes `frozen` and `movers` after the pieces have changed, and drops frozen
    /// `followers`.
    #[inline(always)]
    fn update_movers(&mut self) {
        let contact = self.pieces.contact();
        let own = self.pieces.own();
        self.frozen = contact.frozen;
        self.followers &= !(own & contact.frozen);
        let pushable = contact.pushable & all_if(self.used < 3);
        self.movers = (own & !contact.frozen | pushable) & all_if(!self.pushing);
    }

    /// The actions that the pieces allow, whatever board the turn would end on.
    #[inline(always)]
    pub fn possible_actions(&self) -> ActionSet {
        if self.in_setup {
            return ActionSet::from_placements(!self.pieces.occupied());
        }
        let mut steps = self.pieces.steps_of(self.movers);
        for (steps, beside) in steps.iter_mut().zip(sources(self.vacated.bit())) {
            *steps |= beside & self.followers;
        }
        ActionSet::from_steps(steps, (self.used > 0) & !self.pushing)
    }

    /// Takes a possible step and stays in the turn, even after the fourth.
    #[inline(always)]
    pub fn stepped(&self, step: Step) -> Self {
        let mut next = *self;
        next.slide(step);
        next.update_movers();
        next
    }

    /// Moves the piece, removes any that is captured, and notes a push or pull that the step
    /// begins.
    #[inline(always)]
    fn slide(&mut self, step: Step) {
        let (from, before) = (step.from(), self.pieces);
        let own = from.is_in(before.own());
        let follows = from.is_in(self.followers) & (step.to() == self.vacated);
        let may_pull = before.enemy() & before.weaker_than(from) & all_if(own);
        let may_push = before.own() & before.stronger_than(from) & all_if(!own);
        self.followers = neighbours(from.bit()) & (may_pull | may_push) & all_if(!follows);
        self.pushing = !own & !follows;
        self.pieces = before.after(step);
        self.record_step(step);
    }

    #[inline(always)]
    fn record_step(&mut self, step: Step) {
        self.vacated = step.from();
        self.path = self.path.then(step);
        self.used += 1;
    }

    /// Takes a possible action. If that ends the turn, [`Self::used`] becomes zero.
    #[inline(always)]
    pub fn apply(&mut self, action: Action) {
        *self = self.passing_through(action);
        self.complete();
    }

    #[inline(always)]
    pub fn after(mut self, action: Action) -> Self {
        self.apply(action);
        self
    }

    /// [`Self::after`] without finding the frozen pieces, which is half of its work. The result has
    /// its board and can take further actions, but needs [`Self::complete`] for anything else.
    #[inline(always)]
    pub fn passing_through(mut self, action: Action) -> Self {
        if let Some(square) = action.placement() {
            self.place(square);
            return self;
        } else if let Some(step) = action.step() {
            self.slide(step);
            if self.used < 4 {
                return self;
            }
        }
        Self { in_setup: false, used: 0, ..Self::setting_up(self.pieces.turned(), !self.side) }
    }

    #[inline(always)]
    pub fn complete(&mut self) {
        if !self.in_setup {
            self.update_movers();
        }
    }

    /// The actions that take these steps and end the turn.
    pub fn turn_of(&self, path: Path) -> impl Iterator<Item = Action> + use<> {
        let is_short = path.steps().count() < self.steps_left();
        path.steps().map(Action::from).chain(is_short.then_some(Action::END_TURN))
    }

    #[inline(always)]
    fn place(&mut self, square: Square) {
        self.pieces.put(square.bit(), Kind::SETUP_ORDER[self.used()], true);
        self.start = self.pieces;
        self.used += 1;
        if self.used() == Kind::SETUP_ORDER.len() {
            self.pieces.put(HOME_ROWS & !self.pieces.occupied(), Kind::Rabbit, true);
            *self = self.handed_over();
        }
    }

    /// The start of the opponent's turn on this board.
    #[inline(always)]
    pub fn handed_over(&self) -> Self {
        if self.in_setup && self.side == Color::Gold {
            Self::setting_up(self.pieces.turned(), Color::Silver)
        } else {
            Self::new(self.pieces.turned(), !self.side)
        }
    }

    #[inline(always)]
    pub fn mirrored(&self) -> Self {
        Self {
            pieces: self.pieces.mirrored(),
            start: self.start.mirrored(),
            frozen: bits::mirror(self.frozen),
            movers: bits::mirror(self.movers),
            followers: bits::mirror(self.followers),
            path: self.path.steps().map(Step::mirrored).fold(Path::EMPTY, Path::then),
            vacated: if self.path == Path::EMPTY { self.vacated } else { self.vacated.mirrored() },
            ..*self
        }
    }
}
