//! The targets that a row derives from the rest of its game.
//!
//! The value target is the TD(lambda) return (Sutton and Barto, "Reinforcement Learning", section
//! 12.1), with no discount, bootstrapped from the search's values. For row `t`, for its mover:
//!
//! ```text
//! td_value[t] = (1 - lambda) * search_value[t] + lambda * sign * td_value[t + 1]
//! ```
//!
//! `sign` is -1 if the other side moves in row `t + 1`, and otherwise 1. For the last row, the
//! game's result stands in for `sign * td_value[t + 1]`. So `lambda = 1` gives the result, and
//! `lambda = 0` the search's value. A row is one action, so a lambda of 0.8 is about 0.41 for a turn
//! of four steps. A game whose result says nothing of its positions has no weight (`ending.rs`).

use super::{PackedState, Row};
use crate::rules::bits::{TRAPS, neighbours, squares};
use crate::rules::{Action, Pieces};

/// What a row derives from the rest of its game.
#[derive(Clone, Copy)]
pub struct Derived {
    /// The game's final board, in gold's frame.
    pub last_board: Pieces,
    /// The TD(lambda) value target.
    pub td_value: f32,
    pub moves_left: i32,
    /// How many more rows the game has.
    pub rows_after: u32,
    /// The other side's next action.
    pub reply: Option<Action>,
    /// For the mover and its enemy, and each trap in the mover's frame: 255 if this row's action
    /// loses a piece of that side there, and for a later loss, less by [`LOSS_DECAY`] for each row.
    pub piece_losses: [[u8; 4]; 2],
}

/// It halves in about two turns.
const LOSS_DECAY: f32 = 0.92;

impl Derived {
    pub(super) const NONE: Self = Self {
        last_board: Pieces::NONE,
        td_value: 0.0,
        moves_left: 0,
        rows_after: 0,
        reply: None,
        piece_losses: [[0; 4]; 2],
    };
}

/// The facts about a game that its rows do not hold.
#[derive(Clone, Copy, Default)]
pub struct GameFacts {
    /// The game's length in moves.
    pub plies: i32,
    /// The final board in gold's frame, if the game went on after its last row.
    pub last_board: Option<Pieces>,
}

/// The side that an action loses a piece of, 0 for the mover's, and the index of the trap.
fn loss_by(row: &Row, action: Action) -> Option<(usize, usize)> {
    // Only a step from beside a trap can enter it, or leave its occupant alone.
    let step = action.step().filter(|step| step.from().is_in(neighbours(TRAPS)))?;
    let slid = PackedState(row.state).position(false).pieces().slid(step);
    let trap = squares(TRAPS).position(|trap| trap.is_in(slid.unguarded()))?;
    Some(((slid.unguarded() & slid.own() == 0).into(), trap))
}

/// The [`Derived`] of each row. `rows` are whole games. `games` has an entry for each, or is empty.
pub(super) fn derive(rows: &[Row], games: &[GameFacts], lambda: f32) -> Vec<Derived> {
    let action = |row: &Row| Action::new(row.action).unwrap_or_default();
    let mut derived = Vec::with_capacity(rows.len());
    for (game, rows) in rows.chunk_by(|a, b| a.game_id == b.game_id).enumerate() {
        let facts = games.get(game).copied().unwrap_or_default();
        let last = &rows[rows.len() - 1];
        let last_board = facts.last_board.unwrap_or_else(|| {
            PackedState(last.state).position(false).after(action(last)).written()
        });
        let first = derived.len();
        let mut next_row = last;
        let mut td_value = last.value;
        let (mut reply, mut piece_losses) = (None, [[0; 4]; 2]);
        for (rows_after, row) in (0..).zip(rows.iter().rev()) {
            if PackedState(row.state).side() != PackedState(next_row.state).side() {
                td_value = -td_value;
                reply = Some(action(next_row));
                piece_losses = [piece_losses[1], piece_losses[0]].map(|[a, b, c, d]| [c, d, a, b]);
            }
            piece_losses =
                piece_losses.map(|side| side.map(|soon| (LOSS_DECAY * f32::from(soon)) as u8));
            if let Some((side, trap)) = loss_by(row, action(row)) {
                piece_losses[side][trap] = u8::MAX;
            }
            td_value = (1.0 - lambda) * row.search_value + lambda * td_value;
            let moves_left = facts.plies.wrapping_sub(row.ply);
            derived.push(Derived {
                last_board,
                td_value,
                moves_left,
                rows_after,
                reply,
                piece_losses,
            });
            next_row = row;
        }
        derived[first..].reverse();
    }
    derived
}
