//! The state of a pickled `Board`.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::errors::{check_pickle_version, damaged_pickle};
use crate::notation::{parse_board, short_form};
use crate::rules::{Action, Board, Color, Outcome, Past, Pieces, Termination};
use crate::runtime::digest;

/// The state of version 1: the version, the first position, its outcome, the actions since, and a
/// checksum.
type Game = (u32, String, Option<(u8, String)>, Vec<u16>, u64);
/// The state of version 2, for a board with a [`Past`]: the version, a state of version 1, the
/// past, and its checksum.
type WithPast = (u32, Game, (u32, bool, Vec<[u64; 4]>), u64);

fn game(board: &Board) -> Game {
    let root = board.root();
    let text = format!("{}{}", root.move_number(), short_form(root.position(), '.'));
    let outcome = root.state().outcome().map(|o| (o.winner as u8, o.termination.name().to_owned()));
    let actions: Vec<u16> = board.actions().iter().map(|action| action.index() as u16).collect();
    let words = text.bytes().map(u64::from).chain(actions.iter().map(|&action| action.into()));
    let checksum = digest(words.chain(outcome.iter().map(|(winner, _)| (*winner).into())));
    (1, text, outcome, actions, checksum)
}

fn with_past(board: &Board) -> WithPast {
    let Past { plies, is_repeated, ref banned } = *board.past();
    let banned: Vec<_> = banned.iter().map(Pieces::words).collect();
    let checksum = digest(banned.concat().into_iter().chain([plies.into(), is_repeated.into()]));
    (2, game(board), (plies, is_repeated, banned), checksum)
}

fn replay(state: &Game, past: Past) -> Option<Board> {
    let (_, text, outcome, actions, _) = state;
    let first = parse_board(text).ok()?;
    let mut board = Board::after(past, *first.position(), first.move_number());
    if let Some((winner, name)) = outcome {
        let winner = *Color::ALL.get(usize::from(*winner))?;
        let outcome = Outcome { winner, termination: Termination::named(name)? };
        board = Board::finished(*first.position(), first.move_number(), outcome);
    }
    actions.iter().try_for_each(|&action| board.step(Action::new(action)?).ok())?;
    Some(board).filter(|board| game(board) == *state)
}

fn replay_with_past(state: &WithPast) -> Option<Board> {
    let (_, game, (plies, is_repeated, banned), _) = state;
    let banned = banned.iter().copied().map(Pieces::from_words).collect::<Option<_>>()?;
    let past = Past { plies: *plies, is_repeated: *is_repeated, banned };
    replay(game, past).filter(|board| with_past(board) == *state)
}

pub fn save<'py>(py: Python<'py>, board: &Board) -> PyResult<Bound<'py, PyAny>> {
    match *board.past() == Past::default() {
        true => game(board).into_bound_py_any(py),
        false => with_past(board).into_bound_py_any(py),
    }
}

pub fn restore(state: &Bound<PyAny>) -> PyResult<Board> {
    let damaged = || damaged_pickle("Board");
    let version: u32 = state.get_item(0).and_then(|v| v.extract()).map_err(|_| damaged())?;
    let board = if version == 2 {
        state.extract().ok().as_ref().and_then(replay_with_past)
    } else {
        check_pickle_version("Board", version)?;
        state.extract().ok().and_then(|game| replay(&game, Past::default()))
    };
    board.ok_or_else(damaged)
}
