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
use crate::eval::{Logits, Model};
use crate::nnue::{Learner, Losses, Network};
use crate::rules::NUM_ACTIONS;
use crate::runtime::Workers;

#[pyclass(name = "Weights", module = "arimaa._core", frozen)]
pub struct PyWeights(Arc<Network>);

#[pymethods]
impl PyWeights {
    #[new]
    fn new(seed: u64) -> Self {
        Self(Arc::new(Network::untrained(seed)))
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
    fn rows_fitted(&self) -> u64 {
        self.0.rows_fitted()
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
        let values: Vec<f32> = py.detach(|| {
            let (mut judge, mut logits) = (self.0.evaluator(), Logits::new());
            let judged = games.iter().zip(rows).map(|((position, legal), row)| {
                let evaluation = judge.evaluate(position, &mut logits);
                row.fill(f32::NEG_INFINITY);
                let all = position.possible_actions().iter().zip(evaluation.logits);
                for (action, &logit) in all.filter(|&(action, _)| legal.contains(action)) {
                    row[action.index()] = logit;
                }
                evaluation.value
            });
            judged.collect()
        });
        Ok([out.into_any(), values.into_pyarray(py).into_any()])
    }
}

#[pyclass(name = "Learner", module = "arimaa._core")]
pub struct PyLearner {
    learner: Learner,
    workers: Workers,
    rate: Option<f32>,
    losses: Losses,
}

#[pymethods]
impl PyLearner {
    #[classattr]
    const BATCH: usize = Learner::BATCH;

    #[new]
    fn new(weights: &PyWeights) -> Self {
        let learner = Learner::new(&weights.0);
        Self { learner, workers: Workers::new(Some(1)), rate: None, losses: Losses::default() }
    }

    fn configure(&mut self, rate: Option<f32>, threads: Option<&Bound<PyAny>>) -> PyResult<()> {
        (self.workers, self.rate) = (args::workers(threads)?, rate);
        Ok(())
    }

    /// Learns from a batch of the window's rows, and returns how many that was.
    fn step(&mut self, py: Python, window: &mut PyWindow) -> usize {
        let count = window.window.remaining().min(Learner::BATCH);
        let examples = window.window.examples(count);
        let losses = py.detach(|| self.learner.step(count, examples, self.rate, &mut self.workers));
        self.losses += losses;
        count
    }

    /// Since the last call, the mean losses of the policy, of a uniform policy and of the value.
    fn take_losses(&mut self) -> (f64, f64, f64) {
        let sums = std::mem::take(&mut self.losses);
        let mean = |sum: f64, weight: f64| if weight == 0.0 { 0.0 } else { sum / weight };
        (
            mean(sums.policy, sums.policy_weight),
            mean(sums.uniform_policy, sums.policy_weight),
            mean(sums.value, sums.value_weight),
        )
    }

    fn weights(&mut self) -> PyWeights {
        PyWeights(Arc::new(self.learner.network()))
    }
}
