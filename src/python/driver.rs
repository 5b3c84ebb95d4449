//! A driver of searches or of self-play, for the Python loop that holds the network.

use std::any::Any;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::arrays::{self, Layout};
use super::batch::PyBoardBatch;
use super::evaluator::PyModel;
use super::options::PySearchOptions;
use crate::encode::Format;
use crate::eval::{BadEvaluation, EvalBatch, EvalRequest};
use crate::rules::{NUM_ACTIONS, SharedBoard};
use crate::search::{AnyDriver, Driver, Source};

pub fn bad_answer(bad: BadEvaluation) -> PyErr {
    PyValueError::new_err(format!("evaluate gave an unusable answer: {bad}"))
}

/// A batch of positions that waits for an evaluator of the caller's.
#[pyclass(name = "EvalRequest", module = "arimaa._core")]
pub struct PyEvalRequest {
    /// The index of that evaluator.
    #[pyo3(get)]
    evaluator: usize,
    /// An array of observations, or a batch of boards.
    #[pyo3(get)]
    inputs: Py<PyAny>,
    /// How many inputs there are, padding included.
    #[pyo3(get)]
    rows: usize,
    /// What is asked, until it is answered.
    request: Option<EvalRequest>,
    /// The answer, until the driver takes it.
    evaluations: Option<EvalBatch>,
}

#[pymethods]
impl PyEvalRequest {
    /// Copies what it needs of the arrays, as `evaluate` may write to them again.
    fn answer(&mut self, logits: &Bound<PyAny>, values: &Bound<PyAny>) -> PyResult<()> {
        let logits =
            arrays::float_array("the logits from evaluate", logits, &[self.rows, NUM_ACTIONS])?;
        let values = arrays::floats("the values from evaluate", values, &[self.rows])?;
        let request = self.request.take();
        let request =
            request.ok_or_else(|| PyValueError::new_err("this request has been answered"))?;
        let evaluations = request.read(logits.as_slice()?.as_chunks().0, &values);
        self.evaluations = Some(evaluations.map_err(bad_answer)?);
        Ok(())
    }
}

#[pyclass(name = "Driver", module = "arimaa._core", subclass)]
pub struct PyDriver {
    driver: Box<dyn AnyDriver>,
    format: Format,
}

impl PyDriver {
    /// Python evaluates for each backend that has no model.
    pub fn new(
        source: impl Source,
        options: &PySearchOptions,
        models: &[Option<&PyModel>],
    ) -> Self {
        let backends = models.iter().map(|&model| options.backend(model)).collect();
        Self::of(Driver::new(source, backends, options.driver, options.workers.clone()), options)
    }

    pub fn of(driver: impl AnyDriver, options: &PySearchOptions) -> Self {
        Self { driver: Box::new(driver), format: options.format }
    }

    pub fn driver<S: Source>(&mut self) -> &mut Driver<S> {
        let driver = (&mut *self.driver as &mut dyn Any).downcast_mut();
        driver.expect("each subclass asks for the source that it gave")
    }
}

#[pymethods]
impl PyDriver {
    #[getter]
    fn done(&self) -> bool {
        self.driver.is_done()
    }

    /// Takes in the oldest request, which has been answered, and works briefly. If positions then
    /// wait, it gives a request for those, with the inputs padded to `least_rows`.
    fn run(
        &mut self,
        py: Python,
        answered: Option<&mut PyEvalRequest>,
        least_rows: usize,
    ) -> PyResult<Option<PyEvalRequest>> {
        let evaluations = answered.and_then(|request| request.evaluations.take());
        let step = || self.driver.step(evaluations).map(|()| EvalRequest::new(self.driver.batch()));
        let request = Some(py.detach(step).map_err(bad_answer)?);
        if self.driver.batch().is_empty() {
            return Ok(None);
        }
        let rows = self.driver.batch().len().max(least_rows);
        let mut boards = self.driver.take_boards();
        let inputs = if let Some(first) = boards.first().cloned() {
            boards.resize(rows, first);
            let boards = Vec::from_iter(boards.into_iter().map(SharedBoard::new));
            Bound::new(py, PyBoardBatch::from(boards))?.into_any()
        } else {
            let mut out = Layout::observations(py, self.format, Some(rows))?.fresh()?;
            let bytes = out.slice::<u8>();
            py.detach(|| self.driver.write_batch(self.format, bytes));
            out.into_any()
        };
        let (evaluator, inputs) = (self.driver.lend(), inputs.unbind());
        Ok(Some(PyEvalRequest { evaluator, inputs, rows, request, evaluations: None }))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let stats = self.driver.stats();
        let counts = [
            ("simulations", stats.simulations),
            ("evaluated", stats.evaluated),
            ("cached", stats.cached),
            ("proven", stats.proven),
        ];
        counts.into_py_dict(py)
    }
}
