//! Self-play, and searching its games again.

mod games;
mod reanalysis;
mod starts;

pub use games::{Finished, Game, Opponent, Plan, SelfPlay};
pub use reanalysis::Reanalysis;
pub use starts::training_start;
