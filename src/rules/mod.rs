//! The rules of Arimaa.
//!
//! Everything that moves works in the mover's frame, where row 0 is the mover's home rank, so no
//! rule names a colour. Gold's frame is the board as it is written down; [`Move`] and [`Illegal`]
//! are the only types here that use it.

mod action;
pub mod bits;
mod board;
mod game_state;
mod history;
mod illegal;
mod legal;
mod moves;
mod outcome;
mod piece;
mod pieces;
mod position;
mod queries;
pub mod setup;
mod shared;
mod square;
mod turns;

pub use action::{Action, ActionSet, NUM_ACTIONS};
pub use board::{BadPass, Board, TurnWriter};
pub use game_state::GameState;
pub use history::{History, Line, Past};
pub use illegal::Illegal;
pub use moves::{Move, StepKind, WrittenStep};
pub use outcome::{Outcome, Termination};
pub use piece::{Color, Kind, Piece};
pub use pieces::{Contact, Pieces, Placed};
pub use position::Position;
pub use shared::SharedBoard;
pub use square::{Direction, Path, Square, Step};
pub use turns::LegalMoves;
