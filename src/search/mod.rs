//! Monte Carlo tree search (MCTS), in two forms behind one [`Searcher`] trait.
//!
//! - [`tree`] searches each step with a small tree, which suits thousands of games at once.
//! - [`graph`] searches a whole turn with a graph that threads share, which suits one deep search.
//!   As a teacher, it shares a turn's nodes among the steps.
//!
//! Both mask priors, propagate proofs and solve their roots with the code in this folder, and both
//! run as coroutines of one [`Driver`], which batches their evaluations.

mod completed_q;
mod coroutine;
mod driver;
mod either;
mod engine;
pub mod graph;
mod greedy;
mod move_probabilities;
mod params;
mod priors;
mod proof;
mod queries;
mod root_solver;
mod searcher;
mod solutions;
pub mod tree;

pub use coroutine::{Coroutine, Prefetch, Progress, Source, Stats};
pub use driver::{AnyDriver, Driver, DriverConfig};
pub use either::{EitherConfig, EitherSearcher};
pub use engine::{BadSearch, Engine, EngineSource};
pub use greedy::{greedy_action, greedy_actions, random_action};
pub use move_probabilities::MoveProbabilities;
pub use params::{BadParam, PARAMS, ParamInfo, SearchParams};
pub use proof::Proof;
pub use queries::{Queries, Query};
pub use root_solver::{RootSolver, Solution, win_in_one};
pub use searcher::{Decision, SearchRequest, Searcher};
pub use solutions::{OutOfBudget, Task, TaskChecker, defence_to_win_in_two};
