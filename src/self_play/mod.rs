//! Self-play.

mod games;
mod starts;

pub use games::{Game, Plan, SelfPlay, Summary};
pub use starts::training_start;
