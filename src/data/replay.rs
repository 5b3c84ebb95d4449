//! Replaying a stored game from its rows.

use std::sync::Arc;

use super::{PackedState, Rows};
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

/// The game up to a row, from which its board can be made.
#[derive(Clone)]
pub struct RowHistory {
    /// The board after the game's last row.
    game: Arc<Board>,
    /// How many of its actions came before this row.
    actions: usize,
}

impl RowHistory {
    /// One for each row of some whole games, whose first rows are at `starts`. `visit` is shown each
    /// row's board. `None` if the actions do not replay.
    pub fn of_rows(
        rows: &Rows,
        starts: &[Board],
        mut visit: impl FnMut(&Board),
    ) -> Option<Vec<Self>> {
        let (mut histories, mut starts) = (Vec::with_capacity(rows.len()), starts.iter());
        for game_rows in rows.rows.chunk_by(|a, b| a.game_id == b.game_id) {
            let mut board = starts.next()?.clone();
            let first = board.actions().len();
            for row in game_rows {
                visit(&board);
                board.step(Action::new(row.action)?).ok()?;
            }
            let game = Arc::new(board);
            let history = |actions| Self { game: Arc::clone(&game), actions };
            histories.extend((first..first + game_rows.len()).map(history));
        }
        Some(histories)
    }

    pub fn board(&self, mirror: bool) -> Board {
        let mut board = self.game.root();
        board.extend(&self.game.actions()[..self.actions]);
        if mirror { board.mirrored() } else { board }
    }
}
