//! The native network's weights.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::Layout;
use super::batch::PyBoardBatch;
use super::evaluator::PyModel;
use super::{args, boards};
use crate::eval::{Backend, Evaluator};
use crate::nnue::architecture::HIDDEN;
use crate::nnue::{Architecture, InferenceSession, Network, Width};
use crate::rules::{NUM_ACTIONS, Outcome, Position};

/// How many boards are worth one more thread.
const BOARDS_PER_THREAD: usize = 1024;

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

    #[classattr]
    const DEFAULT_ACTIVATION: &str = Architecture::of_width(Width::DEFAULT).activation.name();

    #[new]
    fn new(
        seed: u64,
        width: &Bound<PyAny>,
        activation: &str,
        features: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let default = Architecture::of_width(read_width(width)?);
        let features = features
            .unwrap_or_else(|| default.group_names().into_iter().map(str::to_owned).collect());
        let architecture = Architecture::named(default.width, activation, &features)
            .map_err(|bad| PyValueError::new_err(bad.to_string()))?;
        Ok(Self(Arc::new(Network::untrained(seed, architecture))))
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

    #[getter]
    fn activation(&self) -> &'static str {
        self.0.architecture().activation.name()
    }

    #[getter]
    fn features(&self) -> Vec<&'static str> {
        self.0.architecture().group_names()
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
    fn evaluate<'py>(
        &self,
        boards: &Bound<'py, PyAny>,
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<[Bound<'py, PyAny>; 2]> {
        let (py, games) = (boards.py(), boards::judged("boards", boards)?);
        let over = games.iter().enumerate().find_map(|(index, game)| Some((index, game.2?)));
        if let Some((index, outcome)) = over {
            return Err(boards::game_over("boards", index, outcome));
        }
        let mut logits = Layout::of::<f32>(py, &[games.len(), NUM_ACTIONS]).fresh()?;
        let mut values = Layout::of::<f32>(py, &[games.len()]).fresh()?;
        let mut out: Vec<_> = logits.slice().iter_mut().zip(values.slice::<f32>()).collect();
        let threading = (args::threads(threads)?, BOARDS_PER_THREAD);
        boards::in_parallel(py, threading, &games, &mut out, |_, games, out| {
            let mut session = InferenceSession::new(&self.0);
            for ((position, legal, _), (row, value)) in games.iter().zip(out) {
                **value = session.evaluate_masked(position, legal, row);
            }
        })?;
        Ok([logits.into_any(), values.into_any()])
    }

    /// The values alone. That of a finished game is its result.
    fn values<'py>(
        &self,
        boards: &Bound<'py, PyAny>,
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, threading) = (boards.py(), (args::threads(threads)?, 2 * BOARDS_PER_THREAD));
        // A batch is read in place.
        match boards.cast::<PyBoardBatch>() {
            Ok(batch) => self
                .values_of(py, threading, &batch.get().boards(), |b| (b.position(), b.outcome())),
            Err(_) => {
                self.values_of(py, threading, &boards::judged("boards", boards)?, |b| (&b.0, b.2))
            }
        }
    }
}

impl PyWeights {
    fn values_of<'py, T: Sync>(
        &self,
        py: Python<'py>,
        threading: boards::Threading,
        boards: &[T],
        judge: impl Fn(&T) -> (&Position, Option<Outcome>) + Sync,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut values = Layout::of::<f32>(py, &[boards.len()]).fresh()?;
        boards::in_parallel(py, threading, boards, values.slice(), |_, boards, values| {
            let mut session = InferenceSession::new(&self.0);
            for ((position, outcome), value) in boards.iter().map(&judge).zip(values) {
                let result = outcome.map(|outcome| outcome.value_for(position.side()));
                *value = result.unwrap_or_else(|| session.value(position));
            }
        })?;
        Ok(values.into_any())
    }
}
