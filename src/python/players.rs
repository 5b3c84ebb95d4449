//! The players that need no evaluator.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::{args, boards};
use crate::search;

/// Ctrl-C is looked for after each thread has played about this many boards.
const BOARDS_PER_THREAD: usize = 8;

#[pyfunction]
pub fn random_actions<'py>(
    boards: &Bound<'py, PyAny>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let legal = boards::live("boards", boards, |board| *board.state().legal())?;
    let actions =
        legal.iter().zip(0..).map(|(legal, index)| search::random_action(legal, seed, index));
    Ok(PyArray1::from_iter(boards.py(), actions.map(|action| action.index() as i64)))
}

#[pyfunction]
#[pyo3(signature = (boards, seed, threads=None))]
pub fn greedy_actions<'py>(
    boards: &Bound<'py, PyAny>,
    seed: u64,
    threads: Option<&Bound<PyAny>>,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let (py, mut workers) = (boards.py(), args::workers(threads)?);
    let states = boards::live("boards", boards, |board| board.state().clone())?;
    let mut actions = Vec::with_capacity(states.len());
    for chunk in states.chunks(BOARDS_PER_THREAD * workers.threads()) {
        py.check_signals()?;
        let chosen =
            py.detach(|| search::greedy_actions(chunk, seed, actions.len() as u64, &mut workers));
        actions.extend(chosen.iter().map(|action| action.index() as i64));
    }
    Ok(actions.into_pyarray(py))
}
