//! The starting positions of training games. Their variety shows a network positions that its own
//! play would not reach.

use crate::rules::bits::{GOAL_ROW, row, squares};
use crate::rules::{Board, Color, Kind, Pieces, Position};
use crate::runtime::random::Rng;
use crate::search::greedy_action;
use crate::simd::Portable;

/// A random starting position, in which the game is not over and the mover cannot goal at once.
///
/// 30% are the empty board, 25% follow the greedy player's set-ups and 8% random ones, 27% have
/// pieces removed, and 10% have pieces scattered over the board.
pub fn training_start(rng: &mut Rng) -> Board {
    loop {
        let board = match rng.u8(..100) {
            0..30 => Board::default(),
            30..55 => set_up(rng, false),
            55..63 => set_up(rng, true),
            63..90 => {
                let at_random = rng.u8(..4) == 0;
                let full = *set_up(rng, at_random).position().pieces();
                from_pieces(thinned(full, rng), rng)
            }
            _ => from_pieces(scattered(rng), rng),
        };
        if board.state().outcome().is_none() && !board.position().can_goal() {
            return board;
        }
    }
}

/// A board after both set-ups, made as the greedy player would, or `at_random`.
fn set_up(rng: &mut Rng, at_random: bool) -> Board {
    let mut board = Board::default();
    while board.position().in_setup() {
        let state = board.state();
        board.act(if at_random {
            state.legal().draw(rng, Portable)
        } else {
            greedy_action(state, rng)
        });
    }
    board
}

/// Removes random pieces from both sides, as trades or a handicap would. Elephants nearly always
/// stay.
fn thinned(mut pieces: Pieces, rng: &mut Rng) -> Pieces {
    let trades = rng.usize(..9);
    for side in [pieces.own(), pieces.enemy()] {
        for _ in 0..trades + rng.usize(..2) {
            let spared = if rng.u8(..16) == 0 { 0 } else { pieces.of_kind(Kind::Elephant) };
            let left: Vec<_> = squares(side & pieces.occupied() & !spared).collect();
            pieces = pieces.without(rng.choice(left).map_or(0, |square| square.bit()));
        }
    }
    pieces
}

/// Thinned armies placed all over the board, as in a puzzle. Rabbits tend to stay at home.
fn scattered(rng: &mut Rng) -> Pieces {
    let full = *Board::standard().position().pieces();
    let (armies, mut pieces) = (thinned(full, rng), Pieces::default());
    for kind in Kind::ALL {
        for from in squares(armies.of_kind(kind)) {
            let (own, is_rabbit) = (from.is_in(armies.own()), kind == Kind::Rabbit);
            let rows = if is_rabbit { !GOAL_ROW >> (8 * rng.u32(..6)) } else { !row(7) };
            let open = if own { rows } else { rows.swap_bytes() } & !pieces.occupied();
            let open: Vec<_> = squares(open).collect();
            pieces.put(rng.choice(open).map_or(0, |square| square.bit()), kind, own);
        }
    }
    pieces.without(pieces.unguarded())
}

/// A board with these pieces and a random side to move.
fn from_pieces(pieces: Pieces, rng: &mut Rng) -> Board {
    let side = Color::ALL[rng.usize(..2)];
    Board::new(Position::new(pieces.seen_by(side), side), 2)
}
