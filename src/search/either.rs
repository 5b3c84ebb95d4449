//! A [`Searcher`] that is chosen at run time.

use super::coroutine::{Prefetch, Progress, Stats};
use super::graph::Teacher;
use super::params::SearchParams;
use super::searcher::{Decision, SearchRequest, Searcher};
use super::tree::{Mcts, TreeConfig};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator};
use crate::rules::{Action, GameState, Position};
use crate::runtime::random::Rng;
use crate::simd::prefetch_span;

#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "a whole run has one")]
pub enum EitherConfig {
    Tree(TreeConfig),
    Graph(SearchParams),
}

#[expect(
    clippy::large_enum_variant,
    reason = "a tree's fields must lie beside those of its coroutine"
)]
pub enum EitherSearcher {
    Tree(Mcts),
    Graph(Box<Teacher>),
}

macro_rules! either {
    ($this:expr, $searcher:ident => $call:expr) => {
        match $this {
            EitherSearcher::Tree($searcher) => $call,
            EitherSearcher::Graph($searcher) => $call,
        }
    };
}

impl Searcher for EitherSearcher {
    type Config = EitherConfig;

    fn new(config: &EitherConfig) -> Self {
        match config {
            EitherConfig::Tree(config) => Self::Tree(Mcts::new(config)),
            EitherConfig::Graph(params) => Self::Graph(Box::new(Teacher::new(params))),
        }
    }

    fn begin(&mut self, state: &GameState, request: SearchRequest, rng: &mut Rng) {
        either!(self, searcher => searcher.begin(state, request, rng))
    }

    #[inline(always)]
    fn advance(
        &mut self,
        state: &GameState,
        evaluator: Option<&mut NativeEvaluator>,
        rng: &mut Rng,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        either!(self, searcher => searcher.advance(state, evaluator, rng, stats))
    }

    #[inline(always)]
    fn leaves(&self) -> &[Position] {
        either!(self, searcher => searcher.leaves())
    }

    fn path_to(&self, leaf: usize) -> Vec<Action> {
        either!(self, searcher => searcher.path_to(leaf))
    }

    #[inline(always)]
    fn supply(
        &mut self,
        leaf: usize,
        evaluation: Evaluation,
        rng: &mut Rng,
    ) -> Result<(), BadLogits> {
        either!(self, searcher => searcher.supply(leaf, evaluation, rng))
    }

    fn decide(&self, state: &GameState, decision: &mut Decision) {
        either!(self, searcher => searcher.decide(state, decision))
    }

    fn follow(&mut self, action: Option<Action>) {
        either!(self, searcher => searcher.follow(action))
    }

    #[inline(always)]
    fn prefetch(&self, stage: Prefetch) {
        match self {
            Self::Graph(teacher) if stage == Prefetch::Searcher => prefetch_span(&**teacher, 1),
            _ => either!(self, searcher => searcher.prefetch(stage)),
        }
    }
}
