//! Work that pauses whenever it needs an evaluation, and what is counted of it.

use std::ops::AddAssign;

use crate::encode::BadLogits;
use crate::eval::{Evaluation, Evaluator};
use crate::rules::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    Waiting,
    /// Until its owner does something with it.
    Paused,
    Done,
}

pub trait Job: Send {
    /// Does a small piece of work. `judge` is that of its seat, if that is not the caller's.
    fn advance(
        &mut self,
        judge: Option<&mut (dyn Evaluator + '_)>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits>;

    /// The position to evaluate, after [`Progress::Waiting`].
    fn request(&self) -> &Position;

    /// Which of the driver's evaluators is to do that.
    fn seat(&self) -> usize {
        0
    }

    /// Asks for the memory that its next steps will need.
    fn prefetch(&self);

    fn supply(&mut self, evaluation: Evaluation) -> Result<(), BadLogits>;
}

/// Hands out jobs and takes them back. Both happen in an order that no thread count changes.
pub trait Source {
    type Job: Job;

    /// Takes a finished job's result, if there is one, and gives the next job, if there is one.
    fn exchange(&mut self, finished: Option<Self::Job>) -> Option<Self::Job>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    pub simulations: u64,
    /// Positions given to the evaluator.
    pub evaluated: u64,
    /// Evaluations spared by the cache, or by an equal observation in the same batch.
    pub cached: u64,
    /// Evaluations spared by proofs.
    pub proven: u64,
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.simulations += other.simulations;
        self.evaluated += other.evaluated;
        self.cached += other.cached;
        self.proven += other.proven;
    }
}
