//! The native network's weights, and fitting them.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::Layout;
use super::evaluator::PyModel;
use super::window::PyWindow;
use super::{args, boards};
use crate::nnue::architecture::HIDDEN;
use crate::nnue::{Network, Width};
use crate::rules::NUM_ACTIONS;
use crate::runtime::Workers;
use crate::train::Learner;

#[pyclass(name = "Weights", module = "arimaa._core", frozen)]
pub struct PyWeights(Arc<Network>);

#[pymethods]
impl PyWeights {
    #[classattr]
    const DEFAULT_WIDTH: usize = Width::DEFAULT.units();

    #[new]
    fn new(seed: u64, width: &Bound<PyAny>) -> PyResult<Self> {
        let width = Width::new(args::count("width", width, HIDDEN..=Width::MAX)?);
        let width = width.map_err(|bad| PyValueError::new_err(bad.to_string()))?;
        Ok(Self(Arc::new(Network::untrained(seed, width))))
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width().units()
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let network =
            Network::from_bytes(bytes).map_err(|bad| PyValueError::new_err(bad.to_string()));
        Ok(Self(Arc::new(network?)))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    fn checksum(&self) -> String {
        self.0.checksum()
    }

    #[getter]
    fn samples_trained(&self) -> u64 {
        self.0.samples_trained()
    }

    fn native(&self) -> PyModel {
        PyModel(self.0.clone())
    }

    /// Logits, which are -inf for illegal actions, and values.
    fn evaluate<'py>(&self, boards: &Bound<'py, PyAny>) -> PyResult<[Bound<'py, PyAny>; 2]> {
        let py = boards.py();
        let games =
            boards::live("boards", boards, |board| (*board.position(), *board.state().legal()))?;
        let mut out = Layout::of::<f32>(py, &[games.len(), NUM_ACTIONS]).fresh()?;
        let rows = out.slice::<[f32; NUM_ACTIONS]>();
        let values = py.detach(|| self.0.evaluate_masked(&games, rows));
        Ok([out.into_any(), values.into_pyarray(py).into_any()])
    }
}

#[pyclass(name = "Learner", module = "arimaa._core")]
pub struct PyLearner {
    learner: Learner,
    workers: Workers,
    learning_rate: Option<f32>,
}

#[pymethods]
impl PyLearner {
    #[classattr]
    const BATCH: usize = Learner::BATCH_SIZE;

    #[new]
    fn new(weights: &PyWeights) -> Self {
        let learner = Learner::new(&weights.0);
        Self { learner, workers: Workers::new(Some(1)), learning_rate: None }
    }

    fn configure(&mut self, rate: Option<f32>, threads: Option<&Bound<PyAny>>) -> PyResult<()> {
        self.workers = args::workers(threads)?;
        self.learning_rate = rate;
        Ok(())
    }

    /// Learns from a batch of the window's rows, and returns how many that was.
    fn step(&mut self, py: Python, window: &mut PyWindow) -> PyResult<usize> {
        let count = py.detach(|| {
            self.learner.step(&mut window.window, self.learning_rate, &mut self.workers)
        });
        count.map_err(|error| PyValueError::new_err(error.to_string()))
    }

    /// Since the last call, the mean losses of the policy, of a uniform policy and of the value.
    fn take_losses(&mut self) -> (f64, f64, f64) {
        let losses = self.learner.take_losses();
        (losses.policy.mean(), losses.uniform_policy.mean(), losses.value_error.mean())
    }

    fn weights(&self) -> PyWeights {
        PyWeights(Arc::new(self.learner.network()))
    }
}
