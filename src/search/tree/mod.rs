//! MCTS for one step at a time: Gumbel AlphaZero and PUCT, as in mctx.
//!
//! `store.rs` expands nodes and backs values up, `gumbel.rs` and `puct.rs` have the two selection
//! formulas, and `mcts.rs` runs the simulations and makes the decision.

mod gumbel;
mod mcts;
mod priors;
mod puct;
mod store;

pub use mcts::{Algorithm, Mcts, TreeConfig};
