//! Choosing actions: tree search, the built-in evaluator, and batching for a network.

mod cache;
mod driver;
mod greedy;
mod gumbel;
pub mod heuristic;
mod puct;
mod queries;
mod thinker;
mod tree;

pub use driver::{BadAnswer, Driver, Job, Progress, Source, Stats};
pub use greedy::greedy_action;
pub use queries::{Queries, Query};
pub use thinker::{Algorithm, Decision, Settings, Thinker};

/// An evaluator's verdict on a position.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// One for each of the position's possible actions, in order. The legal actions are among
    /// them, but depend on history, which an observation does not show.
    pub logits: &'a [f32],
    /// From -1 to 1, for the side to move.
    pub value: f32,
}
