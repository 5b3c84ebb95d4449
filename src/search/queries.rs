//! One search for each of a list of positions, as for players and reanalysis.

use super::coroutine::{Coroutine, Prefetch, Progress, Source, Stats};
use super::searcher::{Decision, SearchRequest, Searcher};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator};
use crate::rules::{ActionSet, Board, GameState, NUM_ACTIONS, Position};
use crate::runtime::random::{self, Rng};

/// The search of one position, as a coroutine.
pub struct Query<S> {
    index: usize,
    state: GameState,
    board: Option<Box<Board>>,
    searcher: S,
    rng: Rng,
}

impl<S: Searcher> Coroutine for Query<S> {
    #[inline(always)]
    fn advance(
        &mut self,
        evaluator: Option<&mut NativeEvaluator>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        self.searcher.advance(&self.state, evaluator, &mut self.rng, stats)
    }

    #[inline(always)]
    fn leaves(&self) -> &[Position] {
        self.searcher.leaves()
    }

    fn leaf_board(&self, leaf: usize) -> Option<Board> {
        Some(self.board.as_ref()?.continued(&self.searcher.path_to(leaf)))
    }

    #[inline(always)]
    fn supply(&mut self, leaf: usize, evaluation: Evaluation) -> Result<(), BadLogits> {
        self.searcher.supply(leaf, evaluation, &mut self.rng)
    }

    #[inline(always)]
    fn prefetch(&self, stage: Prefetch) {
        self.searcher.prefetch(stage);
    }
}

pub struct Queries<S: Searcher> {
    waiting: std::iter::Enumerate<std::vec::IntoIter<GameState>>,
    config: S::Config,
    simulations: u32,
    temperature: f32,
    seed: u64,
    /// Gumbel noise for each position, in place of the seed's.
    pub gumbel_noise: Vec<[f32; NUM_ACTIONS]>,
    /// Each position's game, for a backend that takes boards.
    pub boards: Vec<Board>,
    /// Each position's legal actions and decision, complete once the driver is done.
    pub results: Vec<(ActionSet, Decision)>,
}

impl<S: Searcher> Queries<S> {
    /// No game may be over. At temperature 0 there is no noise of any kind.
    pub fn new(
        states: Vec<GameState>,
        config: S::Config,
        simulations: u32,
        temperature: f32,
        seed: u64,
    ) -> Self {
        Self {
            results: states.iter().map(|state| (*state.legal(), Decision::default())).collect(),
            waiting: states.into_iter().enumerate(),
            config,
            simulations,
            temperature,
            seed,
            gumbel_noise: Vec::new(),
            boards: Vec::new(),
        }
    }
}

impl<S: Searcher> Source for Queries<S> {
    type Coroutine = Query<S>;

    fn exchange(&mut self, finished: Option<Query<S>>) -> Option<Query<S>> {
        let used = finished.map(|mut query| {
            query.searcher.decide(&query.state, &mut self.results[query.index].1);
            query.searcher.follow(None);
            query.searcher
        });
        let (index, state) = self.waiting.next()?;
        let mut searcher = used.unwrap_or_else(|| S::new(&self.config));
        let mut rng = random::stream(self.seed, index as u64);
        let request = SearchRequest {
            simulations: self.simulations,
            temperature: self.temperature,
            dirichlet_noise: self.temperature > 0.0,
            gumbel_noise: self.gumbel_noise.get(index),
        };
        searcher.begin(&state, request, &mut rng);
        let board = self.boards.get(index).cloned().map(Box::new);
        Some(Query { index, state, board, searcher, rng })
    }
}
