//! The engine's search.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::board::PyBoard;
use super::driver::PyDriver;
use super::evaluator::PyModel;
use super::moves::PyMove;
use super::options::PySearchOptions;
use super::params::PySearchParams;
use crate::search::graph::{GraphConfig, Limits, Report};
use crate::search::{Engine, EngineSource};

#[pyclass(name = "Engine", module = "arimaa._core", extends = PyDriver)]
pub struct PyEngine;

fn engine<'a>(this: &'a mut PyRefMut<PyEngine>) -> &'a mut Engine {
    this.as_super().driver::<EngineSource>()
}

#[pymethods]
impl PyEngine {
    #[new]
    fn new(
        options: &PySearchOptions,
        native: Option<&PyModel>,
        bytes: usize,
        params: &PySearchParams,
    ) -> PyClassInitializer<Self> {
        let config = GraphConfig {
            params: params.0,
            batch_size: options.driver.batch_size,
            max_bytes: bytes,
            threads: options.workers.threads(),
        };
        let engine = Engine::with_backend(options.backend(native), config);
        PyClassInitializer::from(PyDriver::of(engine, options)).add_subclass(Self)
    }

    /// `limits` are the nodes, the seconds, and the seconds if the position turns out badly. The
    /// move will end on another board than the `excluded` ones, which must leave one.
    fn begin(
        mut this: PyRefMut<Self>,
        board: &PyBoard,
        limits: (u64, f64, f64),
        excluded: Vec<PyRef<PyMove>>,
    ) -> PyResult<()> {
        let (py, (nodes, seconds, max_seconds)) = (this.py(), limits);
        let (engine, excluded) =
            (engine(&mut this), excluded.iter().map(|mv| mv.0.clone()).collect::<Vec<_>>());
        let begun =
            py.detach(|| engine.begin(&board.0, Limits { nodes, seconds, max_seconds }, &excluded));
        begun.map_err(|rule| PyValueError::new_err(rule.to_string()))
    }

    fn follow(mut this: PyRefMut<Self>, board: &PyBoard) {
        let (py, engine) = (this.py(), engine(&mut this));
        py.detach(|| engine.follow(&board.0));
    }

    fn hurry(mut this: PyRefMut<Self>) {
        engine(&mut this).hurry();
    }

    fn seek_shortest(mut this: PyRefMut<Self>) {
        engine(&mut this).seek_shortest();
    }

    #[getter]
    fn bytes(mut this: PyRefMut<Self>) -> usize {
        engine(&mut this).bytes()
    }

    /// The best line so far, its value, the turns to a proven end, the nodes and the depth.
    fn report(mut this: PyRefMut<Self>) -> (Vec<PyMove>, f32, Option<i32>, u64, usize) {
        let (py, engine) = (this.py(), engine(&mut this));
        let Report { line, value, win_in, depth, nodes } = py.detach(|| engine.report());
        (line.into_iter().map(PyMove).collect(), value, win_in, nodes, depth)
    }
}
