//! Replaying a stored game from its rows.

use super::PackedState;
use crate::notation::Record;
use crate::rules::{Action, Board};

/// The board after a stored game's rows, or `None` if one of the actions is illegal.
///
/// `before` has the moves before the first row's turn, `first_state` any steps of that turn before
/// the row, and `actions` the numbers of the rows' own actions.
pub fn replay_rows(before: &Record, first_state: PackedState, actions: &[i16]) -> Option<Board> {
    let mut board = before.board(before.moves().len());
    for &action in first_state.board(0, None)?.actions() {
        board.step(action).ok()?;
    }
    for &number in actions {
        board.step(Action::new(number)?).ok()?;
    }
    Some(board)
}
