//! Exact answers for puzzles and reviews.

use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::board::PyBoard;
use super::moves::PyMove;
use crate::rules::LegalMoves;
use crate::search::{self, Task, TaskChecker};
use crate::tactics::{Budget, Effort, WinInTwo};

/// Ctrl-C is looked for after so many turns.
const TURNS_PER_SLICE: usize = 64;

fn task_named(name: &str) -> PyResult<Task> {
    match name {
        "goal" => Ok(Task::Win),
        "win in two" => Ok(Task::WinInTwo),
        "defence" => Ok(Task::Defend),
        "capture" => Ok(Task::Capture),
        _ => Err(PyValueError::new_err(format!("there is no kind of puzzle {name:?}"))),
    }
}

/// The moves that solve a puzzle of this kind, one for each board, up to `limit` of them. It is a
/// ValueError if that takes more than so many `boards`.
#[pyfunction]
#[pyo3(signature = (board, kind, limit=usize::MAX, *, boards=u64::MAX))]
pub fn solutions(
    board: &Bound<PyBoard>,
    kind: &str,
    limit: usize,
    boards: u64,
) -> PyResult<Vec<PyMove>> {
    let (py, state) = (board.py(), board.try_borrow()?.0.state().clone());
    let turns: Vec<_> = py.detach(|| LegalMoves::new(&state).ends().collect());
    let mut checker = TaskChecker::new(&state, task_named(kind)?).within(Budget::new(boards, None));
    let mut paths = Vec::new();
    for slice in turns.chunks(TURNS_PER_SLICE) {
        let room = limit - paths.len();
        let accepted = slice.iter().filter(|(_, end)| checker.accepts(end));
        py.detach(|| paths.extend(accepted.take(room).map(|&(path, _)| path)));
        py.check_signals()?;
        if checker.is_exhausted() {
            let message = format!("this {kind} puzzle takes too long to solve completely");
            return Err(PyValueError::new_err(message));
        }
    }
    Ok(paths.into_iter().map(|path| PyMove::of_path(state.position(), path)).collect())
}

/// Whether a legal move solves a puzzle of this kind.
#[pyfunction]
pub fn solves(py: Python, board: &PyBoard, kind: &str, r#move: &PyMove) -> PyResult<bool> {
    let (state, task) = (board.0.state(), task_named(kind)?);
    let (_, next) =
        state.resolve(&r#move.0).map_err(|rule| PyValueError::new_err(rule.to_string()))?;
    Ok(py.detach(|| TaskChecker::new(state, task).accepts(&next.pieces().turned())))
}

/// A win in two, if one is found within so many `boards`, and how many boards that took. The game
/// must not be over.
#[pyfunction]
pub fn win_in_two(py: Python, board: &PyBoard, boards: u64) -> (Option<PyMove>, u64) {
    let state = board.0.state();
    let solver = py.detach(|| {
        let mut solver = WinInTwo::new(state, &[], Effort::Exact).within(Budget::new(boards, None));
        solver.advance_for(state, Duration::MAX);
        solver
    });
    (solver.found().map(|path| PyMove::of_path(state.position(), path)), solver.spent())
}

/// A move after which the opponent cannot win within two turns. It is a ValueError if that takes
/// more than so many `boards` to tell.
#[pyfunction]
pub fn defence_to_win_in_two(py: Python, board: &PyBoard, boards: u64) -> PyResult<Option<PyMove>> {
    let state = board.0.state();
    let found = py.detach(|| search::defence_to_win_in_two(state, Budget::new(boards, None)));
    let path = found.map_err(|_| PyValueError::new_err("the search for a defence ran out"))?;
    Ok(path.map(|path| PyMove::of_path(state.position(), path)))
}
