//! Self-play: what decides a run's games, and playing some of them.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::board::PyBoard;
use super::driver::PyDriver;
use super::evaluator::PyNative;
use super::options::PySearchOptions;
use super::rows::PyRows;
use super::{args, boards};
use crate::runtime::random;
use crate::self_play::{Plan, SelfPlay, Summary, training_start};

#[pyclass(name = "Plan", module = "arimaa._core", frozen)]
pub struct PyPlan(Arc<Plan>);

#[pymethods]
impl PyPlan {
    /// `playout_cap` is the share of full searches, and the simulations of the others.
    #[new]
    #[pyo3(signature = (options, *, start, temperatures, playout_cap, max_turns, seed, first_id))]
    fn new(
        options: &PySearchOptions,
        start: Option<&Bound<PyAny>>,
        temperatures: Vec<f32>,
        playout_cap: (f32, u32),
        max_turns: Option<i128>,
        seed: u64,
        first_id: i64,
    ) -> PyResult<Self> {
        if temperatures.is_empty() {
            return Err(PyValueError::new_err("temperature is empty"));
        }
        Ok(Self(Arc::new(Plan {
            starts: boards::starts(start)?,
            search: options.settings,
            temperatures,
            full_search_share: playout_cap.0,
            cheap_simulations: playout_cap.1,
            max_turns: args::max_turns(max_turns)?,
            seed,
            first_id,
        })))
    }
}

#[pyclass(name = "SelfPlay", module = "arimaa._core", extends = PyDriver)]
pub struct PySelfPlay;

#[pymethods]
impl PySelfPlay {
    /// Plays the games whose indices lie in the half-open `ranges`.
    #[new]
    fn new(
        options: &PySearchOptions,
        native: Option<&PyNative>,
        plan: &PyPlan,
        ranges: Vec<(u64, u64)>,
    ) -> PyClassInitializer<Self> {
        let indices = ranges.into_iter().flat_map(|(from, to)| from..to);
        let mut games = SelfPlay::new(Arc::clone(&plan.0), indices);
        games.reuses = native.is_some();
        PyClassInitializer::from(PyDriver::new(games, options, native)).add_subclass(Self)
    }

    /// How many games wait for `drain`.
    #[getter]
    fn finished(mut this: PyRefMut<Self>) -> usize {
        this.as_super().source::<SelfPlay>().finished.len()
    }

    /// Moves finished games' rows to `rows`, and gives each one's index, rows, plies and outcome.
    fn drain(
        mut this: PyRefMut<Self>,
        rows: &mut PyRows,
    ) -> Vec<(u64, usize, usize, u8, &'static str)> {
        let games = this.as_super().source::<SelfPlay>();
        rows.0.append(&mut games.rows);
        let flat = |Summary { index, rows, plies, outcome }| {
            (index, rows, plies, outcome.winner as u8, outcome.termination.name())
        };
        games.finished.drain(..).map(flat).collect()
    }
}

/// Varied boards for training games to begin from.
#[pyfunction]
pub fn training_starts(count: u64, seed: u64) -> Vec<PyBoard> {
    (0..count).map(|index| PyBoard(training_start(&mut random::stream(seed, index)))).collect()
}
