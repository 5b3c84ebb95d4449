//! The engine's search.

use numpy::{Element, IntoPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::board::PyBoard;
use super::driver::PyDriver;
use super::evaluator::PyModel;
use super::moves::PyMove;
use super::options::PySearchOptions;
use super::params::PySearchParams;
use crate::search::graph::{GraphConfig, Limits, Report, Snapshot, Tally};
use crate::search::{Engine, EngineSource};

#[pyclass(name = "Engine", module = "arimaa._core", extends = PyDriver)]
pub struct PyEngine;

fn engine<'a>(this: &'a mut PyRefMut<PyEngine>) -> &'a mut Engine {
    this.as_super().driver::<EngineSource>()
}

/// A NumPy array of one field of some rows.
fn column<'py, R, T: Element>(
    py: Python<'py>,
    rows: &[R],
    field: impl Fn(&R) -> T,
) -> Bound<'py, PyAny> {
    rows.iter().map(field).collect::<Vec<_>>().into_pyarray(py).into_any()
}

/// The columns that nodes and edges share. A `win_in` of 0 stands for no proof.
fn tally_columns<'py, R>(
    py: Python<'py>,
    rows: &[R],
    tally: fn(&R) -> Tally,
) -> PyResult<Bound<'py, PyDict>> {
    let table = PyDict::new(py);
    table.set_item("visits", column(py, rows, |row| tally(row).visits))?;
    table.set_item("value", column(py, rows, |row| tally(row).value))?;
    table
        .set_item("win_in", column(py, rows, |row| tally(row).proof.win_in().unwrap_or(0) as i8))?;
    Ok(table)
}

/// The nodes, the edges and the priors, each as a dict of columns. A missing node's index is -1.
fn tables(py: Python<'_>, snapshot: Snapshot) -> PyResult<[Bound<'_, PyDict>; 3]> {
    let Snapshot { nodes, edges, priors } = &snapshot;
    let node_table = tally_columns(py, nodes, |node| node.tally)?;
    node_table.set_item("turn_start", column(py, nodes, |node| node.turn_start as i32))?;
    node_table.set_item("key", column(py, nodes, |node| node.key))?;
    node_table.set_item("first_edge", column(py, nodes, |node| node.edges.start as i64))?;
    node_table.set_item("edges", column(py, nodes, |node| node.edges.len() as u16))?;
    node_table.set_item("first_prior", column(py, nodes, |node| node.priors.start as i64))?;
    node_table.set_item("priors", column(py, nodes, |node| node.priors.len() as u16))?;
    let edge_table = tally_columns(py, edges, |edge| edge.tally)?;
    edge_table.set_item("action", column(py, edges, |edge| edge.action.index() as u16))?;
    edge_table.set_item("child", column(py, edges, |edge| edge.child as i32))?;
    let prior_table = PyDict::new(py);
    prior_table.set_item("action", column(py, priors, |(action, _)| action.index() as u16))?;
    prior_table.set_item("prior", column(py, priors, |&(_, prior)| prior))?;
    Ok([node_table, edge_table, prior_table])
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

    fn want_snapshot(mut this: PyRefMut<Self>) {
        engine(&mut this).want_snapshot();
    }

    /// The [`tables`] of a search that is done, if they were wanted.
    fn take_snapshot(mut this: PyRefMut<'_, Self>) -> PyResult<Option<[Bound<'_, PyDict>; 3]>> {
        let (py, engine) = (this.py(), engine(&mut this));
        py.detach(|| engine.take_snapshot()).map(|snapshot| tables(py, snapshot)).transpose()
    }

    #[getter]
    fn bytes(mut this: PyRefMut<Self>) -> usize {
        engine(&mut this).bytes()
    }

    /// The best line so far, its value, the turns to a proven end, the nodes and the depth.
    fn report(mut this: PyRefMut<Self>) -> (Vec<PyMove>, f32, Option<i32>, u64, usize) {
        let (py, engine) = (this.py(), engine(&mut this));
        let Report { line, value, win_in, depth, nodes, .. } = py.detach(|| engine.report());
        (line.into_iter().map(PyMove).collect(), value, win_in, nodes, depth)
    }
}
