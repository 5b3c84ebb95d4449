//! Many games at once: random streams, the thread pool and the vector environment.

mod env;
pub mod random;
mod workers;

pub use env::{GameState, Outputs, VecEnv};
pub use workers::Workers;
