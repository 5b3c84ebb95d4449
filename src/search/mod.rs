//! Choosing actions: the two searches, and the driver that batches their evaluations.

mod driver;
pub mod graph;
mod greedy;
mod job;
mod queries;
pub mod tree;

pub use driver::Driver;
pub use greedy::greedy_action;
pub use job::{Job, Progress, Source, Stats};
pub use queries::{Queries, Query};
pub use tree::{Algorithm, Decision, Mcts, Settings};
