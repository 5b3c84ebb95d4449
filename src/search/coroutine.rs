//! The work that a [`Driver`](super::Driver) runs: coroutines that pause whenever they need
//! evaluations.

use std::ops::AddAssign;

use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator};
use crate::rules::{Board, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    /// For the caller's evaluation of its leaves.
    Waiting,
    /// Until its owner resumes it, as when an outside player has to move.
    Paused,
    Done,
}

/// The stages in which a coroutine's memory is asked for, shortly before its turn. Each reads only
/// what the one before has loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefetch {
    Searcher,
    /// The lists of its leaves and of its blocks of nodes.
    Lists,
    Nodes,
}

/// One search, or a whole game of them. The methods are as those of a [`Searcher`](super::Searcher).
pub trait Coroutine: Send + Sync {
    /// `evaluator` is that of its [backend](Self::backend), unless that is the caller.
    fn advance(
        &mut self,
        evaluator: Option<&mut NativeEvaluator>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits>;

    fn leaves(&self) -> &[Position];

    /// One of those leaves with its history, if the coroutine keeps its game's board.
    fn leaf_board(&self, leaf: usize) -> Option<Board>;

    fn supply(&mut self, leaf: usize, evaluation: Evaluation) -> Result<(), BadLogits>;

    fn prefetch(&self, _: Prefetch) {}

    /// The index of the driver's backend that evaluates for it now.
    fn backend(&self) -> usize {
        0
    }
}

/// Hands out coroutines and takes them back, in an order that does not depend on the number of
/// threads.
pub trait Source: Send + Sync + 'static {
    type Coroutine: Coroutine;

    /// Takes a finished coroutine's result, if there is one, and gives the next coroutine, if there
    /// is one.
    fn exchange(&mut self, finished: Option<Self::Coroutine>) -> Option<Self::Coroutine>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// The tree's simulations, and the graph's nodes.
    pub simulations: u64,
    /// Positions given to the evaluator.
    pub evaluated: u64,
    /// Evaluations spared by the cache, or by an equal observation in the same batch.
    pub cached: u64,
    /// Evaluations spared by proofs.
    pub proven: u64,
    /// Tells the driver when to return to its caller. Each call of `advance` counts as one, and a
    /// coroutine adds to that when a call takes much longer than a simulation.
    pub work: u64,
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.simulations += other.simulations;
        self.evaluated += other.evaluated;
        self.cached += other.cached;
        self.proven += other.proven;
        self.work += other.work;
    }
}
