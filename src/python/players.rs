//! The players that need no evaluator.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::{args, boards};
use crate::rules::ActionSet;
use crate::runtime::random;
use crate::search::greedy_action;
use crate::simd::Portable;

#[pyfunction]
pub fn random_actions<'py>(
    boards: &Bound<'py, PyAny>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let legal = boards::live("boards", boards, |board| *board.state().legal())?;
    let draw =
        |(index, legal): (_, &ActionSet)| legal.draw(&mut random::stream(seed, index), Portable);
    Ok(PyArray1::from_iter(boards.py(), (0..).zip(&legal).map(|game| draw(game).index() as i64)))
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
    let mut actions = vec![0; states.len()];
    let mut games: Vec<_> = (0..).zip(&states).zip(&mut actions).collect();
    for chunk in games.chunks_mut(8 * workers.threads()) {
        py.check_signals()?;
        py.detach(|| {
            workers.for_each(chunk.iter_mut(), |((index, state), action)| {
                **action = greedy_action(state, &mut random::stream(seed, *index)).index() as i64;
            });
        });
    }
    Ok(actions.into_pyarray(py))
}
