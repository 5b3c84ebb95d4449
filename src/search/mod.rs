//! Choosing actions: tree search, the evaluators that guide it, and batching for a network.

mod answers;
mod cache;
mod driver;
pub mod engine;
mod evaluator;
mod greedy;
mod gumbel;
mod heuristic;
mod job;
mod options;
mod puct;
mod queries;
mod thinker;
mod tree;

pub use answers::{Answers, BadAnswer, Questions};
pub use driver::Driver;
pub use evaluator::{Evaluate, Evaluation, Evaluator, Judge, Logits};
pub use greedy::greedy_action;
pub use heuristic::Heuristic;
pub use job::{Job, Progress, Source, Stats};
pub use queries::{Queries, Query};
pub use thinker::{Algorithm, Decision, Settings, Thinker};
