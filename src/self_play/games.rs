//! Whole games, for any [`Searcher`], as coroutines for the search
//! [`Driver`](crate::search::Driver).

use std::collections::VecDeque;
use std::sync::Arc;

use crate::data::{Ending, Rows};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator};
use crate::rules::{Action, Board, Color, GameState, Outcome, Position, Termination};
use crate::runtime::random::{self, Rng};
use crate::search::{
    Coroutine, Decision, Prefetch, Progress, SearchRequest, Searcher, Source, Stats,
};

/// Who faces the learner, which has gold in the games with even indices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opponent {
    Itself,
    /// The driver's second backend, with the same search.
    Evaluator,
    /// The game pauses for its actions.
    Player,
}

impl Opponent {
    pub fn new(backends: usize, is_player: bool) -> Self {
        match (backends, is_player) {
            (2.., _) => Self::Evaluator,
            (_, true) => Self::Player,
            _ => Self::Itself,
        }
    }
}

/// How every game of a run is played.
pub struct Plan {
    /// Of a full search.
    pub simulations: u32,
    /// By turns completed since the starting board; the last holds from then on.
    pub temperatures: Vec<f32>,
    /// Playout cap randomisation (Wu, 2019): the share of decisions that get the full search. The
    /// others get `cheap_simulations`, and train no policy.
    pub full_search_share: f32,
    pub cheap_simulations: u32,
    pub max_turns: Option<u32>,
    /// Whether the game pauses for the learner's actions, in place of a search.
    pub learner_is_player: bool,
    pub opponent: Opponent,
    /// Whether a backend takes boards, so that games must keep theirs.
    pub keeps_boards: bool,
    /// A side resigns if a full search at the start of its turn gives less than this.
    pub resign_below: f32,
    /// The share of games that go on even so.
    pub played_out_share: f32,
    pub seed: u64,
    /// The id of the game with index 0.
    pub first_id: i64,
}

pub struct Game<S> {
    plan: Arc<Plan>,
    index: u64,
    state: GameState,
    /// The same game, for a player or a backend that takes boards.
    board: Option<Box<Board>>,
    first_turn: u32,
    ply: usize,
    rng: Rng,
    searcher: S,
    /// `None` between two searches.
    is_full_search: Option<bool>,
    decision: Decision,
    rows: Rows,
    is_played_out: bool,
    /// The first side that wanted to resign.
    resigner: Option<Color>,
    /// Whether the side to move, a player, has given the game up.
    is_forfeited: bool,
}

impl<S: Searcher> Game<S> {
    pub fn index(&self) -> u64 {
        self.index
    }

    pub fn state(&self) -> &GameState {
        &self.state
    }

    /// The side to move loses, and the steps of its unfinished turn are taken back.
    pub fn forfeit(&mut self) {
        self.is_forfeited = true;
        self.rows.truncate_to_ply(self.ply);
    }

    fn turns(&self) -> u32 {
        self.state.turns() - self.first_turn
    }

    fn outcome(&self) -> Option<Outcome> {
        if self.is_forfeited {
            let winner = !self.state.position().side();
            return Some(Outcome { winner, termination: Termination::Forfeit });
        }
        let cut_off = self.plan.max_turns.is_some_and(|limit| self.turns() >= limit);
        let resigned =
            |side: Color| Outcome { winner: !side, termination: Termination::Resignation };
        let resigned = self.resigner.filter(|_| !self.is_played_out).map(resigned);
        self.state.outcome().or(resigned).or(cut_off.then(|| self.state.score()))
    }

    #[inline(always)]
    pub fn is_opponents_turn(&self) -> bool {
        self.plan.opponent != Opponent::Itself
            && self.state.position().side() as u64 != self.index % 2
    }

    #[inline(always)]
    fn is_players_turn(&self) -> bool {
        match self.is_opponents_turn() {
            true => self.plan.opponent == Opponent::Player,
            false => self.plan.learner_is_player,
        }
    }

    /// The game as a player sees it.
    pub fn board(&self) -> Option<&Board> {
        self.board.as_deref()
    }

    /// Takes a legal action that no search chose. The learner's is its own policy target.
    #[inline(always)]
    pub fn play(&mut self, action: Action) {
        let policy = self.state.legal().iter().map(|other| (other == action).into());
        let weight = (!self.is_opponents_turn()).into();
        self.rows.push(&self.state, self.ply, action, policy, weight, None);
        self.act(action);
    }

    #[inline(always)]
    fn act(&mut self, action: Action) {
        let backend = self.backend();
        self.state.act(action);
        self.board.iter_mut().for_each(|board| board.act(action));
        self.searcher.follow((backend == self.backend()).then_some(action));
        self.ply += usize::from(self.state.position().used() == 0);
    }

    fn begin_search(&mut self) {
        let plan = &self.plan;
        let full = self.rng.f32() < plan.full_search_share;
        let simulations = if full { plan.simulations } else { plan.cheap_simulations };
        let temperature =
            plan.temperatures[(self.turns() as usize).min(plan.temperatures.len() - 1)];
        let request =
            SearchRequest { simulations, temperature, dirichlet_noise: true, gumbel_noise: None };
        self.searcher.begin(&self.state, request, &mut self.rng);
        self.is_full_search = Some(full);
    }

    #[inline(always)]
    fn finish_search(&mut self, full: bool) {
        self.searcher.decide(&self.state, &mut self.decision);
        self.is_full_search = None;
        let Decision { action, value, ref policy, .. } = self.decision;
        let may_resign = full && self.state.position().begins_turn() && !self.rows.is_empty();
        if may_resign && value < self.plan.resign_below && self.resigner.is_none() {
            self.resigner = Some(self.state.position().side());
            if !self.is_played_out {
                return;
            }
        }
        if self.is_opponents_turn() {
            return self.play(action);
        }
        let policy = policy.iter().copied();
        self.rows.push(&self.state, self.ply, action, policy, full.into(), Some(value));
        self.act(action);
    }
}

impl<S: Searcher> Coroutine for Game<S> {
    #[inline(always)]
    fn advance(
        &mut self,
        evaluator: Option<&mut NativeEvaluator>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        if let Some(full) = self.is_full_search {
            let progress = self.searcher.advance(&self.state, evaluator, &mut self.rng, stats)?;
            if progress != Progress::Done {
                return Ok(progress);
            }
            self.finish_search(full);
        } else if self.outcome().is_some() {
            return Ok(Progress::Done);
        } else if self.is_players_turn() {
            return Ok(Progress::Paused);
        } else if let (1, Some(forced)) =
            (self.state.legal().len(), self.state.legal().iter().next())
        {
            self.play(forced);
        } else {
            self.begin_search();
        }
        Ok(Progress::Running)
    }

    #[inline(always)]
    fn prefetch(&self, stage: Prefetch) {
        self.searcher.prefetch(stage);
    }

    #[inline(always)]
    fn leaves(&self) -> &[Position] {
        self.searcher.leaves()
    }

    fn leaf_board(&self, leaf: usize) -> Option<Board> {
        Some(self.board.as_ref()?.continued(&self.searcher.path_to(leaf)))
    }

    #[inline(always)]
    fn backend(&self) -> usize {
        self.is_opponents_turn().into()
    }

    #[inline(always)]
    fn supply(&mut self, leaf: usize, evaluation: Evaluation) -> Result<(), BadLogits> {
        self.searcher.supply(leaf, evaluation, &mut self.rng)
    }
}

/// A game with its training rows.
pub struct Finished {
    pub index: u64,
    pub rows: Rows,
    pub plies: usize,
    pub outcome: Outcome,
    /// In a game that was played out, the first side that would have resigned.
    pub would_resign: Option<Color>,
}

pub struct SelfPlay<S: Searcher> {
    plan: Arc<Plan>,
    config: S::Config,
    /// Game `i` begins from board `i`, wrapping round. There is one at least, and none is finished.
    pub starts: Vec<Board>,
    indices: Box<dyn Iterator<Item = u64> + Send + Sync>,
    /// The finished games that have not been taken away yet.
    pub finished: VecDeque<Finished>,
}

impl<S: Searcher> SelfPlay<S> {
    /// A game's index and the seed decide all that is random in it.
    pub fn new(
        plan: Plan,
        config: S::Config,
        starts: Vec<Board>,
        indices: impl Iterator<Item = u64> + Send + Sync + 'static,
    ) -> Self {
        Self {
            plan: Arc::new(plan),
            config,
            starts,
            indices: Box::new(indices),
            finished: VecDeque::new(),
        }
    }
}

impl<S: Searcher> Source for SelfPlay<S> {
    type Coroutine = Game<S>;

    fn exchange(&mut self, finished: Option<Game<S>>) -> Option<Game<S>> {
        let used = finished.map(|mut game| {
            let outcome = game.outcome().unwrap_or(game.state.score());
            let game_id = self.plan.first_id.wrapping_add_unsigned(game.index);
            game.rows.finish_game(game_id, Ending::new(Some(outcome), &game.state));
            let Game { index, rows, ply, mut searcher, .. } = game;
            let would_resign = game.resigner.filter(|_| game.is_played_out);
            self.finished.push_back(Finished { index, rows, plies: ply, outcome, would_resign });
            searcher.follow(None);
            searcher
        });
        let (index, plan) = (self.indices.next()?, &self.plan);
        let start = &self.starts[(index % self.starts.len() as u64) as usize];
        Some(Game {
            plan: Arc::clone(plan),
            index,
            state: start.state().clone(),
            board: (plan.keeps_boards
                || plan.learner_is_player
                || plan.opponent == Opponent::Player)
                .then(|| Box::new(start.clone())),
            first_turn: start.state().turns(),
            ply: start.ply(),
            rng: random::stream(plan.seed, index),
            searcher: used.unwrap_or_else(|| S::new(&self.config)),
            is_full_search: None,
            decision: Decision::default(),
            rows: Rows::default(),
            is_played_out: random::stream(!plan.seed, index).f32() < plan.played_out_share,
            resigner: None,
            is_forfeited: false,
        })
    }
}
