//! The side of a search or of self-play that faces the Python loop which holds the network.

use std::any::Any;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::arrays::{self, Layout};
use super::evaluator::PyModel;
use super::options::PySearchOptions;
use crate::encode::Format;
use crate::eval::{Backend, BadEvaluation, EvalBatch, EvalRequest};
use crate::rules::{NUM_ACTIONS, Position};
use crate::search::graph::Engine;
use crate::search::{Driver, Source, Stats};

/// A [`Driver`] of any source, or an [`Engine`].
trait Drive: Any + Send + Sync {
    fn is_done(&self) -> bool;
    fn run(&mut self) -> Result<(), BadEvaluation>;
    fn batch(&self) -> &[Position];
    fn write_batch(&mut self, format: Format, out: &mut [u8]) {
        format.write_all(self.batch(), out);
    }
    fn lend(&mut self) -> usize;
    fn answer(&mut self, answers: EvalBatch) -> Result<(), BadEvaluation>;
    fn stats(&self) -> Stats;
}

impl<S: Source<Job: Sync> + Send + Sync + 'static> Drive for Driver<S> {
    fn is_done(&self) -> bool {
        self.is_done()
    }

    fn run(&mut self) -> Result<(), BadEvaluation> {
        self.run()
    }

    fn batch(&self) -> &[Position] {
        self.batch()
    }

    fn answer(&mut self, answers: EvalBatch) -> Result<(), BadEvaluation> {
        self.answer(answers);
        Ok(())
    }

    fn stats(&self) -> Stats {
        self.stats()
    }

    fn write_batch(&mut self, format: Format, out: &mut [u8]) {
        self.write_batch(format, out);
    }

    fn lend(&mut self) -> usize {
        self.lend()
    }
}

impl Drive for Engine {
    fn is_done(&self) -> bool {
        self.is_done()
    }

    fn run(&mut self) -> Result<(), BadEvaluation> {
        self.run()
    }

    fn batch(&self) -> &[Position] {
        self.batch()
    }

    fn answer(&mut self, answers: EvalBatch) -> Result<(), BadEvaluation> {
        self.answer(&answers)
    }

    fn stats(&self) -> Stats {
        Stats { simulations: self.nodes(), ..Stats::default() }
    }

    fn lend(&mut self) -> usize {
        0
    }
}

fn evaluator(options: &PySearchOptions, native: Option<&PyModel>) -> Backend {
    match native {
        Some(native) => Backend::Native(native.0.clone()),
        None => Backend::Caller { cache_size: options.cache_size },
    }
}

fn bad_answer(bad: BadEvaluation) -> PyErr {
    PyValueError::new_err(format!("evaluate gave an unusable answer: {bad}"))
}

/// Positions that wait for an evaluator of the caller's.
#[pyclass(name = "EvalRequest", module = "arimaa._core")]
pub struct PyEvalRequest {
    #[pyo3(get)]
    seat: usize,
    #[pyo3(get)]
    observations: Py<PyAny>,
    /// With the padding.
    #[pyo3(get)]
    rows: usize,
    /// Until they are answered.
    questions: Option<EvalRequest>,
    answers: Option<EvalBatch>,
}

#[pymethods]
impl PyEvalRequest {
    /// Takes what it needs of the arrays, as `evaluate` may write to them again.
    fn answer(&mut self, logits: &Bound<PyAny>, values: &Bound<PyAny>) -> PyResult<()> {
        let logits =
            arrays::float_array("the logits from evaluate", logits, &[self.rows, NUM_ACTIONS])?;
        let values = arrays::floats("the values from evaluate", values, &[self.rows])?;
        let twice = || PyValueError::new_err("these questions have been answered");
        let answers = self
            .questions
            .take()
            .ok_or_else(twice)?
            .read(logits.as_slice()?.as_chunks().0, &values);
        self.answers = Some(answers.map_err(bad_answer)?);
        Ok(())
    }
}

#[pyclass(name = "Driver", module = "arimaa._core", subclass)]
pub struct PyDriver {
    driver: Box<dyn Drive>,
    format: Format,
}

impl PyDriver {
    /// For each seat without a native evaluator, Python answers.
    pub fn new<S: Source<Job: Sync> + Send + Sync + 'static>(
        source: S,
        options: &PySearchOptions,
        natives: &[Option<&PyModel>],
    ) -> Self {
        let evaluators = natives.iter().map(|&native| evaluator(options, native)).collect();
        let driver = Driver::new(source, evaluators, options.sizes, options.workers.clone());
        Self { driver: Box::new(driver), format: options.format }
    }

    pub fn of_engine(options: &PySearchOptions, native: Option<&PyModel>, bytes: usize) -> Self {
        let (evaluator, workers) = (evaluator(options, native), options.workers.clone());
        let engine = Engine::new(evaluator, options.sizes.1, bytes, workers);
        Self { driver: Box::new(engine), format: options.format }
    }

    pub fn engine(&mut self) -> &mut Engine {
        (&mut *self.driver as &mut dyn Any).downcast_mut().expect("only an Engine asks for it")
    }

    pub fn driver<S: Source + 'static>(&mut self) -> &mut Driver<S> {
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

    /// Takes in the oldest questions, which have been answered, and works briefly. If positions then
    /// wait, it gives those, with observations padded to `least_rows` with the first.
    fn run(
        &mut self,
        py: Python,
        answered: Option<&mut PyEvalRequest>,
        least_rows: usize,
    ) -> PyResult<Option<PyEvalRequest>> {
        let answers = answered.and_then(|questions| questions.answers.take());
        let worked = py.detach(|| {
            if let Some(answers) = answers {
                self.driver.answer(answers)?;
            }
            self.driver.run()
        });
        worked.map_err(bad_answer)?;
        let (rows, format) = (self.driver.batch().len(), self.format);
        if rows == 0 {
            return Ok(None);
        }
        let mut out = Layout::observations(py, format, Some(rows.max(least_rows)))?.fresh()?;
        let bytes = out.slice::<u8>();
        let questions = py.detach(|| {
            self.driver.write_batch(format, bytes);
            let (written, padding) = bytes.split_at_mut(rows * format.bytes());
            let first = &written[..format.bytes()];
            padding.chunks_exact_mut(first.len()).for_each(|row| row.copy_from_slice(first));
            EvalRequest::new(self.driver.batch())
        });
        let (seat, observations) = (self.driver.lend(), out.into_any().unbind());
        Ok(Some(PyEvalRequest {
            seat,
            observations,
            rows: rows.max(least_rows),
            questions: Some(questions),
            answers: None,
        }))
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
