//! The side of a search or of self-play that faces the Python loop which holds the network.

use std::any::Any;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::arrays::{self, Layout};
use super::evaluator::PyNative;
use super::options::PySearchOptions;
use crate::encode::Format;
use crate::rules::{NUM_ACTIONS, Position};
use crate::search::engine::Engine;
use crate::search::{BadAnswer, Driver, Evaluator, Source, Stats};

/// A [`Driver`] of any source, or an [`Engine`].
trait Drive: Any + Send + Sync {
    fn is_done(&self) -> bool;
    fn run(&mut self) -> Result<(), BadAnswer>;
    fn batch(&self) -> &[Position];
    fn answer(&mut self, logits: &[[f32; NUM_ACTIONS]], values: &[f32]) -> Result<(), BadAnswer>;
    fn stats(&self) -> Stats;
}

impl<S: Source<Job: Sync> + Send + Sync + 'static> Drive for Driver<S> {
    fn is_done(&self) -> bool {
        self.is_done()
    }

    fn run(&mut self) -> Result<(), BadAnswer> {
        self.run()
    }

    fn batch(&self) -> &[Position] {
        self.batch()
    }

    fn answer(&mut self, logits: &[[f32; NUM_ACTIONS]], values: &[f32]) -> Result<(), BadAnswer> {
        self.answer(logits, values)
    }

    fn stats(&self) -> Stats {
        self.stats()
    }
}

impl Drive for Engine {
    fn is_done(&self) -> bool {
        self.is_done()
    }

    fn run(&mut self) -> Result<(), BadAnswer> {
        self.run()
    }

    fn batch(&self) -> &[Position] {
        self.batch()
    }

    fn answer(&mut self, logits: &[[f32; NUM_ACTIONS]], values: &[f32]) -> Result<(), BadAnswer> {
        self.answer(logits, values)
    }

    fn stats(&self) -> Stats {
        Stats { simulations: self.nodes(), ..Stats::default() }
    }
}

fn evaluator(options: &PySearchOptions, native: Option<&PyNative>) -> Evaluator {
    match native {
        Some(native) => Evaluator::Native(native.0.clone()),
        None => Evaluator::Caller { cache_size: options.cache_size },
    }
}

fn bad_answer(bad: BadAnswer) -> PyErr {
    PyValueError::new_err(format!("evaluate gave an unusable answer: {bad}"))
}

#[pyclass(name = "Driver", module = "arimaa._core", subclass)]
pub struct PyDriver {
    driver: Box<dyn Drive>,
    format: Format,
}

impl PyDriver {
    /// Without a `native` evaluator, Python answers.
    pub fn new<S: Source<Job: Sync> + Send + Sync + 'static>(
        source: S,
        options: &PySearchOptions,
        native: Option<&PyNative>,
    ) -> Self {
        let evaluator = evaluator(options, native);
        let driver = Driver::new(source, evaluator, options.width, options.workers.clone());
        Self { driver: Box::new(driver), format: options.format }
    }

    pub fn of_engine(options: &PySearchOptions, native: Option<&PyNative>, bytes: usize) -> Self {
        let (evaluator, workers) = (evaluator(options, native), options.workers.clone());
        let engine = Engine::new(evaluator, options.width, bytes, workers);
        Self { driver: Box::new(engine), format: options.format }
    }

    pub fn engine(&mut self) -> &mut Engine {
        (&mut *self.driver as &mut dyn Any).downcast_mut().expect("only an Engine asks for it")
    }

    pub fn source<S: Source + 'static>(&mut self) -> &mut S {
        let driver = (&mut *self.driver as &mut dyn Any).downcast_mut::<Driver<S>>();
        &mut driver.expect("each subclass asks for the source that it gave").source
    }
}

#[pymethods]
impl PyDriver {
    #[getter]
    fn done(&self) -> bool {
        self.driver.is_done()
    }

    /// Works briefly, and returns how many positions then wait for `answer`.
    fn run(&mut self, py: Python) -> PyResult<usize> {
        py.detach(|| self.driver.run()).map_err(bad_answer)?;
        Ok(self.driver.batch().len())
    }

    /// The waiting positions, with the first repeated to make up `rows`.
    fn observations<'py>(&self, py: Python<'py>, rows: usize) -> PyResult<Bound<'py, PyAny>> {
        let mut batch = self.driver.batch().to_vec();
        let mut out = Layout::observations(py, self.format, Some(rows))?.fresh()?;
        batch.resize(rows, batch.first().copied().unwrap_or_else(Position::empty));
        self.format.write_all(&batch, out.slice());
        Ok(out.into_any())
    }

    fn answer(
        &mut self,
        logits: &Bound<PyAny>,
        values: &Bound<PyAny>,
        rows: usize,
    ) -> PyResult<()> {
        let (py, rows) = (logits.py(), rows.max(self.driver.batch().len()));
        let logits = arrays::floats("the logits from evaluate", logits, &[rows, NUM_ACTIONS])?;
        let values = arrays::floats("the values from evaluate", values, &[rows])?;
        py.detach(|| self.driver.answer(logits.as_chunks().0, &values)).map_err(bad_answer)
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
