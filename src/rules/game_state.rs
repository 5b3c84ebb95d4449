//! A game in progress, going forward only. Boards, batches and self-play are all built on it.

use super::bits::squares;
use super::position::PositionBatch;
use super::{
    Action, ActionSet, Color, History, Illegal, Move, Outcome, Position, Square, Step, Termination,
};

/// A position with its legal actions, its outcome and the history that they depend on.
///
/// ```
/// let mut state = arimaa::rules::Board::standard().state().clone();
/// while let Some(action) = state.legal().iter().next() {
///     state.act(action);
/// }
/// assert!(state.outcome().is_some());
/// ```
#[derive(Clone, Debug)]
#[repr(C)] // The fields that every step touches come first and share cache lines.
pub struct GameState {
    pub(super) position: Position,
    pub(super) legal: ActionSet,
    pub(super) outcome: Option<Outcome>,
    /// The side that has, or most recently had, more pieces.
    pub(super) leader: Option<Color>,
    /// Turns completed, set-ups excluded.
    pub(super) turns: u32,
    pub(super) history: History,
}

impl GameState {
    /// The most games that [`Self::act_each`] takes.
    pub const BATCH_SIZE: usize = PositionBatch::LANES;

    /// A game that begins at `position`, the start of a turn or of a set-up.
    pub fn new(position: Position) -> Self {
        Self::after(History::default(), position)
    }

    pub(super) fn after(history: History, position: Position) -> Self {
        let mut state = Self {
            position,
            legal: ActionSet::EMPTY,
            outcome: None,
            leader: None,
            turns: 0,
            history,
        };
        state.begin_turn();
        state.update_legal();
        state
    }

    #[inline(always)]
    pub fn position(&self) -> &Position {
        &self.position
    }

    #[inline(always)]
    pub fn legal(&self) -> &ActionSet {
        &self.legal
    }

    #[inline(always)]
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    #[inline(always)]
    pub fn turns(&self) -> u32 {
        self.turns
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn leader(&self) -> Option<Color> {
        self.leader
    }

    /// The result by the score rule, if a turn limit ended the game now.
    pub fn score(&self) -> Outcome {
        Outcome { winner: self.leader.unwrap_or(Color::Silver), termination: Termination::Score }
    }

    /// Like `clone_from`, but keeps the memory of the history.
    pub fn copy_from(&mut self, other: &Self) {
        self.history.copy_from(&other.history);
        (self.position, self.legal) = (other.position, other.legal);
        (self.outcome, self.leader, self.turns) = (other.outcome, other.leader, other.turns);
    }

    pub fn check(&self, action: Action) -> Result<(), Illegal> {
        match self.outcome {
            _ if self.legal.contains(action) => Ok(()),
            Some(outcome) => Err(Illegal::GameOver(outcome)),
            None => Err(self.position.why_illegal(action, self.history.banned())),
        }
    }

    /// Takes a legal action.
    #[inline(always)]
    pub fn act(&mut self, action: Action) {
        debug_assert!(self.legal.contains(action));
        self.pass_through(action);
        self.settle();
    }

    /// Takes these actions in turn, and stops with `None` at one that is illegal.
    #[inline(always)]
    pub fn replay(&mut self, actions: &[Action]) -> Option<()> {
        for &action in actions {
            self.legal.contains(action).then_some(())?;
            self.act(action);
        }
        Some(())
    }

    /// Takes a legal action, and tells whether it ended a move. It leaves the legal actions and the
    /// frozen pieces to [`Self::settle`], which a replay needs only after its last action.
    #[inline(always)]
    pub(super) fn pass_through(&mut self, action: Action) -> bool {
        let in_setup = self.position.in_setup();
        self.position = self.position.passing_through(action);
        let ends_move = self.position.used() == 0;
        if ends_move {
            self.count_turn(in_setup);
            self.begin_turn();
        }
        ends_move
    }

    #[inline(always)]
    pub(super) fn settle(&mut self) {
        self.position.complete();
        self.update_legal();
    }

    /// [`Self::act`] in each of up to [`Self::BATCH_SIZE`] games that has an action. Returns the
    /// indices of the games in which a turn or a set-up has ended.
    ///
    /// The games are grouped by the kind of their action and processed in stages, so that branches
    /// are predictable and the cache misses of their histories overlap.
    #[inline(always)]
    pub fn act_each(
        games: &mut [Self],
        actions: &[Option<Action>],
    ) -> impl Iterator<Item = usize> + use<> {
        let (mut acting, mut stepping, mut ending) = (0, 0, 0);
        for (game, &action) in games.iter().zip(actions).rev() {
            let ends = (game.position.steps_left() == 1) | (action == Some(Action::END_TURN));
            acting = acting << 1 | u64::from(action.is_some());
            stepping = stepping << 1 | u64::from(action.and_then(Action::step).is_some() & !ends);
            ending = ending << 1 | u64::from(ends);
        }
        let each = move |games: u64| squares(games & acting).map(Square::index);
        let step = |index: usize| actions[index].and_then(Action::step).unwrap_or(Step(0));
        for index in each(ending) {
            games[index].history.prefetch(!games[index].position.side());
        }
        let mut batch = PositionBatch::EMPTY;
        for (lane, index) in each(stepping).enumerate() {
            batch.put(lane, &games[index].position, step(index));
        }
        batch.step(stepping.count_ones() as usize);
        for (lane, index) in each(stepping).enumerate() {
            let Self { position, legal, history, .. } = &mut games[index];
            let possible = batch.take(lane, position, step(index));
            *legal = position.legal_among(possible, history.banned());
        }
        for index in each(!stepping & !ending) {
            games[index].position.apply(actions[index].unwrap_or_default());
            games[index].update_legal();
        }
        for index in each(ending) {
            let in_setup = games[index].position.in_setup();
            games[index].count_turn(in_setup);
            games[index].position.apply(actions[index].unwrap_or_default());
        }
        for index in each(ending) {
            games[index].begin_turn();
        }
        for index in each(ending) {
            games[index].update_legal();
        }
        each(ending)
    }

    /// Checks a move, and returns it written in full with the position that it leads to.
    #[inline(always)]
    pub fn resolve(&self, mv: &Move) -> Result<(Move, Position), Illegal> {
        match self.outcome {
            Some(outcome) => Err(Illegal::GameOver(outcome)),
            None => self.position.resolve(mv, self.history.banned()),
        }
    }

    /// Plays a move and returns it written in full.
    #[inline(always)]
    pub fn play(&mut self, mv: &Move) -> Result<Move, Illegal> {
        let (full, next) = self.resolve(mv)?;
        self.count_turn(self.position.in_setup());
        self.position = next;
        self.begin_turn();
        self.update_legal();
        Ok(full)
    }

    #[inline(always)]
    fn count_turn(&mut self, was_setup: bool) {
        self.turns = self.turns.saturating_add((!was_setup).into());
    }

    #[inline(always)]
    fn begin_turn(&mut self) {
        if !self.position.in_setup() {
            self.history.record(&mut self.position);
            self.leader = self.position.leader().or(self.leader);
        }
    }

    /// Recomputes the legal actions and the outcome.
    #[inline(always)]
    pub(super) fn update_legal(&mut self) {
        (self.legal, self.outcome) = self.position.judge(self.history.banned());
    }
}
