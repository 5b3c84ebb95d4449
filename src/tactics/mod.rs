//! Exact answers about what a side can force.

mod budget;
mod captures;
mod forced;
mod goal;
mod turn_walk;
mod win;

pub use budget::Budget;
pub use forced::{Defender, WinInTwo};
pub use win::Effort;
