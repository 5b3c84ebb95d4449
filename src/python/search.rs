//! A search of each of some boards.

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{self, Layout};
use super::boards;
use super::driver::PyDriver;
use super::evaluator::PyModel;
use super::options::PySearchOptions;
use crate::rules::{ActionSet, Board, NUM_ACTIONS};
use crate::search::{Decision, EitherSearcher, Queries};

#[pyclass(name = "Search", module = "arimaa._core", extends = PyDriver)]
pub struct PySearch;

#[pymethods]
impl PySearch {
    /// `noise`, of shape (N, 273), replaces the Gumbel noise, for comparing implementations.
    #[new]
    #[pyo3(signature = (options, native, boards, temperature, seed, noise=None))]
    fn new(
        options: &PySearchOptions,
        native: Option<&PyModel>,
        boards: &Bound<PyAny>,
        temperature: f32,
        seed: u64,
        noise: Option<&Bound<PyAny>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let keeps_boards = options.backend(native).takes_boards();
        let read = |board: &Board| (board.state().clone(), keeps_boards.then(|| board.clone()));
        let (states, kept): (Vec<_>, Vec<_>) =
            boards::live("boards", boards, read)?.into_iter().unzip();
        let shape = [states.len(), NUM_ACTIONS];
        let mut queries = Queries::<EitherSearcher>::new(
            states,
            options.searcher,
            options.simulations,
            temperature,
            seed,
        );
        queries.boards = kept.into_iter().flatten().collect();
        if let Some(noise) = noise {
            queries.gumbel_noise = arrays::floats("noise", noise, &shape)?.as_chunks().0.to_vec();
        }
        Ok(PyClassInitializer::from(PyDriver::new(queries, options, &[native])).add_subclass(Self))
    }

    /// A finished search's actions, policies, values, visits, Q-values and evaluations.
    fn results<'py>(mut this: PyRefMut<'py, Self>) -> PyResult<[Bound<'py, PyAny>; 6]> {
        let py = this.py();
        let results = &this.as_super().driver::<Queries<EitherSearcher>>().source.results;
        let decisions = || results.iter().map(|(_, decision)| decision);
        Ok([
            PyArray1::from_iter(py, decisions().map(|d| d.action.index() as i64)).into_any(),
            by_action(py, results, 0.0, |decision, i| decision.policy[i])?,
            PyArray1::from_iter(py, decisions().map(|d| d.value)).into_any(),
            by_action(py, results, 0, |decision, i| decision.visits[i] as i32)?,
            by_action(py, results, f32::NAN, |decision, i| decision.q[i])?,
            PyArray1::from_iter(py, decisions().map(|d| d.evaluations as i32)).into_any(),
        ])
    }
}

/// An array by action: `blank` for an illegal one, and else `of` its index among the legal ones.
fn by_action<'py, T: numpy::Element + bytemuck::Pod>(
    py: Python<'py>,
    results: &[(ActionSet, Decision)],
    blank: T,
    of: impl Fn(&Decision, usize) -> T,
) -> PyResult<Bound<'py, PyAny>> {
    let mut out = Layout::of::<T>(py, &[results.len(), NUM_ACTIONS]).fresh()?;
    for ((legal, decision), row) in results.iter().zip(out.slice().chunks_mut(NUM_ACTIONS)) {
        row.fill(blank);
        legal.iter().enumerate().for_each(|(i, action)| row[action.index()] = of(decision, i));
    }
    Ok(out.into_any())
}
