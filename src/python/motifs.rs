//! The facts that a review gives as reasons.

use pyo3::prelude::*;

use super::board::PyBoard;
use crate::tactics::MotifKind;

/// Each motif on a board: its name, the number of the side that it counts against, and its square.
#[pyfunction]
pub fn motifs(board: &PyBoard) -> Vec<(&'static str, usize, String)> {
    let name = |kind| match kind {
        MotifKind::Hostage => "hostage",
        MotifKind::Frame => "frame",
        MotifKind::Blockade => "blockade",
        MotifKind::LostTrap => "lost trap",
        MotifKind::ContestedTrap => "contested trap",
        MotifKind::GoalThreat => "goal threat",
        MotifKind::CaptureThreat => "capture threat",
    };
    let found = board.0.position().motifs().into_iter();
    found.map(|motif| (name(motif.kind), motif.side as usize, motif.square.to_string())).collect()
}

/// Whether every move gives up a piece or leaves a capture, and none wins.
#[pyfunction]
pub fn must_lose_piece(py: Python, board: &PyBoard) -> bool {
    let state = board.0.state();
    py.detach(|| state.must_lose_piece())
}
