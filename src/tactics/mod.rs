//! Exact solvers: goals, captures, other wins in one turn, and wins in two. Also quick threats,
//! and the motifs that a review names.

mod budget;
mod captures;
mod defender;
mod goal;
mod motifs;
mod threats;
mod turn_walk;
mod win;
mod win_in_two;

pub use budget::Budget;
pub use defender::{Defender, reply_threatens_goal};
pub use motifs::{Motif, MotifKind};
pub use threats::CaptureThreat;
pub use win::Effort;
pub use win_in_two::WinInTwo;

use crate::rules::{GameState, Path, Position, Square};

/// As [`Position`]'s methods, but a finished game has no goal and no capture.
impl GameState {
    pub fn goal_path(&self) -> Option<Path> {
        self.live_position()?.goal_path()
    }

    pub fn captures(&self) -> Vec<(Square, Path)> {
        self.live_position().map(Position::captures).unwrap_or_default()
    }

    fn live_position(&self) -> Option<&Position> {
        self.outcome().is_none().then(|| self.position())
    }
}
