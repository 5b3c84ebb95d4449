//! A search for each step: Gumbel AlphaZero and PUCT, as in mctx.

mod gumbel;
mod mcts;
mod nodes;
mod priors;
mod puct;

pub use mcts::{Algorithm, Decision, Mcts, Settings};
