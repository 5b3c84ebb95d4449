//! Self-play, and searching its games again.

mod games;
mod reanalysis;

pub use games::{Finished, Game, Opponent, Plan, SelfPlay};
pub use reanalysis::Reanalysis;
