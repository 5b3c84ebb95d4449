//! Random positions and games for the other tests.

use arimaa::notation::parse_board;
use arimaa::rules::{Action, Board};
use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};

use crate::model::{self, Grid};

/// Proptest's settings, with a fixed seed. `PROPTEST_CASES` overrides the number of cases, for a
/// longer run.
pub fn config(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|n| n.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn board_of(grid: &Grid, gold: bool) -> Board {
    let squares: String = (0..64).map(|i| grid[i ^ 56] as char).collect();
    parse_board(&format!("{} [{squares}]", if gold { 'g' } else { 's' })).unwrap()
}

/// Up to `most` pieces packed into a small region, and a rabbit for each side.
pub fn crowd(rng: &mut Rng, most: usize) -> Board {
    let (mut grid, size) = ([b'.'; 64], rng.usize(3..=6));
    let (row, column) = (rng.usize(..=8 - size), rng.usize(..=8 - size));
    for _ in 0..rng.usize(1..=most) {
        let square = 8 * (row + rng.usize(..size)) + column + rng.usize(..size);
        let letter = *rng.choice(b"RRRCDHMErrrcdhme").unwrap();
        grid[square] =
            if matches!((letter, square / 8), (b'R', 7) | (b'r', 0)) { b'.' } else { letter };
    }
    (grid[rng.usize(..8)], grid[56 + rng.usize(..8)]) = (b'R', b'r');
    model::clear_traps(&mut grid);
    board_of(&grid, rng.bool())
}

pub fn any_action(board: &Board, rng: &mut Rng) -> Option<Action> {
    rng.choice(board.state().legal().iter().collect::<Vec<_>>())
}

/// An action that mostly heads back to where the mover's pieces stood a turn ago, so that positions
/// repeat.
pub fn shuffling_action(board: &Board, rng: &mut Rng) -> Option<Action> {
    let mut earlier = board.clone();
    (0..2 + usize::from(board.position().used() > 0)).for_each(|_| drop(earlier.undo()));
    let (target, legal) = (earlier.position().written(), board.state().legal());
    let distance =
        |action| board.position().after(action).written().difference(&target).count_ones();
    match rng.u8(..10) {
        0 | 1 => any_action(board, rng),
        _ if board.position().used() > 0 && legal.contains(Action::END_TURN) => {
            Some(Action::END_TURN)
        }
        _ => legal.iter().min_by_key(|&action| (distance(action), rng.u8(..))),
    }
}

/// A game from set-up or from a crowd, stopped at a random moment.
pub fn game(rng: &mut Rng) -> Board {
    let mut board = if rng.bool() { Board::default() } else { crowd(rng, 12) };
    let choose = if rng.bool() { any_action } else { shuffling_action };
    for _ in 0..rng.usize(..120) {
        choose(&board, rng).into_iter().for_each(|action| board.act(action));
    }
    board
}
