//! The native network's weights.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::Layout;
use super::evaluator::PyModel;
use super::{args, boards};
use crate::eval::Backend;
use crate::nnue::architecture::HIDDEN;
use crate::nnue::{Network, Width};
use crate::rules::NUM_ACTIONS;

fn read_width(width: &Bound<PyAny>) -> PyResult<Width> {
    let width = Width::new(args::count("width", width, HIDDEN..=Width::MAX)?);
    width.map_err(|bad| PyValueError::new_err(bad.to_string()))
}

#[pyclass(name = "Weights", module = "arimaa._core", frozen)]
pub struct PyWeights(pub Arc<Network>);

#[pymethods]
impl PyWeights {
    #[classattr]
    const DEFAULT_WIDTH: usize = Width::DEFAULT.units();

    #[new]
    fn new(seed: u64, width: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(Arc::new(Network::untrained(seed, read_width(width)?))))
    }

    fn widened(&self, width: &Bound<PyAny>, seed: u64) -> PyResult<Self> {
        let (old, new) = (self.0.width().units(), read_width(width)?);
        let message = || format!("a network {old} wide cannot be narrowed to {}", new.units());
        let network = self.0.widened(new, seed).ok_or_else(|| PyValueError::new_err(message()))?;
        Ok(Self(Arc::new(network)))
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
        PyModel(Backend::Native(self.0.clone()))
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
