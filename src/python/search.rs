//! A search of each of some boards.

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{self, Layout};
use super::boards;
use super::driver::PyDriver;
use super::evaluator::PyNative;
use super::options::PySearchOptions;
use crate::rules::NUM_ACTIONS;
use crate::search::{Queries, Settings};

#[pyclass(name = "Search", module = "arimaa._core", extends = PyDriver)]
pub struct PySearch;

#[pymethods]
impl PySearch {
    /// `noise`, of shape (N, 273), replaces the Gumbel noise, for comparing implementations.
    #[new]
    #[pyo3(signature = (options, native, boards, temperature, seed, noise=None))]
    fn new(
        options: &PySearchOptions,
        native: Option<&PyNative>,
        boards: &Bound<PyAny>,
        temperature: f32,
        seed: u64,
        noise: Option<&Bound<PyAny>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let referees = boards::live("boards", boards, |board| board.referee().clone())?;
        let shape = [referees.len(), NUM_ACTIONS];
        let mut queries =
            Queries::new(referees, Settings { temperature, ..options.settings }, seed);
        if let Some(noise) = noise {
            queries.noise = arrays::floats("noise", noise, &shape)?.as_chunks().0.to_vec();
        }
        Ok(PyClassInitializer::from(PyDriver::new(queries, options, native)).add_subclass(Self))
    }

    /// A finished search's actions, policies, values and visits.
    fn results<'py>(mut this: PyRefMut<'py, Self>) -> PyResult<[Bound<'py, PyAny>; 4]> {
        let py = this.py();
        let results = &this.as_super().source::<Queries>().results;
        let shape = [results.len(), NUM_ACTIONS];
        let (mut policy, mut visits) =
            (Layout::of::<f32>(py, &shape).fresh()?, Layout::of::<i32>(py, &shape).fresh()?);
        let (shares, counts) = (policy.slice::<f32>(), visits.slice::<i32>());
        shares.fill(0.0);
        counts.fill(0);
        for (row, (legal, decision)) in results.iter().enumerate() {
            for ((action, &share), &count) in
                legal.iter().zip(&decision.policy).zip(&decision.visits)
            {
                shares[row * NUM_ACTIONS + action.index()] = share;
                counts[row * NUM_ACTIONS + action.index()] = count as i32;
            }
        }
        let actions = PyArray1::from_iter(py, results.iter().map(|(_, d)| d.action.index() as i64));
        let values = PyArray1::from_iter(py, results.iter().map(|(_, decision)| decision.value));
        Ok([actions.into_any(), policy.into_any(), values.into_any(), visits.into_any()])
    }
}
