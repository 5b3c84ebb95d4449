//! A board without its earlier turns, in 40 bytes that another process or device can hold.

use super::packed::{PackedState, STATE_BYTES};
use crate::rules::{Color, Outcome, SharedBoard, Termination};
use crate::runtime::digest;

/// A [`PackedState`], a byte for the outcome, and three of a checksum.
pub const PORTABLE_BYTES: usize = STATE_BYTES + 4;

/// Zero while the game goes on.
fn outcome_byte(outcome: Option<Outcome>) -> u8 {
    outcome.map_or(0, |outcome| 1 + outcome.winner as u8 + 2 * outcome.termination as u8)
}

fn sealed(state: PackedState, outcome: u8) -> [u8; PORTABLE_BYTES] {
    let mut bytes = [0; PORTABLE_BYTES];
    bytes[..STATE_BYTES].copy_from_slice(&state.0);
    bytes[STATE_BYTES] = outcome;
    let checksum = digest(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    bytes[STATE_BYTES + 1..].copy_from_slice(&checksum.to_le_bytes()[..3]);
    bytes
}

pub fn pack(board: &SharedBoard) -> [u8; PORTABLE_BYTES] {
    sealed(PackedState::new(board.position()), outcome_byte(board.outcome()))
}

/// `None` unless [`pack`] could have given these bytes.
pub fn unpack(bytes: &[u8; PORTABLE_BYTES]) -> Option<SharedBoard> {
    let (state, outcome) = (PackedState(*bytes.first_chunk()?), bytes[STATE_BYTES]);
    (sealed(state, outcome) == *bytes && state.is_well_formed()).then_some(())?;
    let mut board = state.board(0, None)?;
    if let Some(code) = outcome.checked_sub(1) {
        let winner = Color::ALL[usize::from(code % 2)];
        let termination = Termination::numbered(usize::from(code / 2))?;
        (board.position().used() == 0).then_some(())?;
        // The earlier turns may have decided it, as when every move would be a third repetition.
        if board.state().outcome() != Some(Outcome { winner, termination }) {
            board = board.ended(Outcome { winner, termination });
        }
    }
    Some(SharedBoard::new(board))
}
