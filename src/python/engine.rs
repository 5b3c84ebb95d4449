//! The engine's search.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::board::PyBoard;
use super::driver::PyDriver;
use super::errors::illegal;
use super::evaluator::PyModel;
use super::moves::PyMove;
use super::options::PySearchOptions;
use crate::rules::Illegal;
use crate::search::graph::{Limits, Report};

#[pyclass(name = "Engine", module = "arimaa._core", extends = PyDriver)]
pub struct PyEngine;

#[pymethods]
impl PyEngine {
    #[new]
    fn new(
        options: &PySearchOptions,
        native: Option<&PyModel>,
        bytes: usize,
    ) -> PyClassInitializer<Self> {
        PyClassInitializer::from(PyDriver::of_engine(options, native, bytes)).add_subclass(Self)
    }

    /// `limits` are the nodes, the seconds, and the seconds if the choice is in doubt. The move
    /// will end on another board than the `excluded` ones, which must leave one.
    fn begin(
        mut this: PyRefMut<Self>,
        board: &PyBoard,
        limits: (u64, f64, f64),
        excluded: Vec<PyRef<PyMove>>,
    ) -> PyResult<()> {
        let (py, state) = (this.py(), board.0.state());
        if let Some(outcome) = state.outcome() {
            return Err(PyValueError::new_err(Illegal::GameOver(outcome).to_string()));
        }
        let ends = excluded.iter().map(|mv| match state.resolve(&mv.0) {
            Ok((_, next)) => Ok(next.pieces().turned()),
            Err(rule) => Err(illegal(&mv.0, rule)),
        });
        let (ends, engine) = (ends.collect::<PyResult<_>>()?, this.as_super().engine());
        let (nodes, seconds, most_seconds) = limits;
        py.detach(|| engine.begin(&board.0, Limits { nodes, seconds, most_seconds }, ends));
        Ok(())
    }

    fn follow(mut this: PyRefMut<Self>, board: &PyBoard) {
        let (py, engine) = (this.py(), this.as_super().engine());
        py.detach(|| engine.follow(&board.0));
    }

    fn hurry(mut this: PyRefMut<Self>) {
        this.as_super().engine().hurry();
    }

    #[getter]
    fn bytes(mut this: PyRefMut<Self>) -> usize {
        this.as_super().engine().bytes()
    }

    /// The best line so far, its value, the turns to a proven end, the nodes and the depth.
    fn report(mut this: PyRefMut<Self>) -> (Vec<PyMove>, f32, Option<i32>, u64, usize) {
        let (py, engine) = (this.py(), this.as_super().engine());
        let Report { line, value, win_in, depth } = py.detach(|| engine.report());
        (line.into_iter().map(PyMove).collect(), value, win_in, engine.nodes(), depth)
    }
}
