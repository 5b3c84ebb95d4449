//! The small value types that `arimaa._types` defines.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::rules::{Color, Outcome, Piece};

pub fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE
        .get_or_try_init(py, || py.import("arimaa._types").map(Bound::unbind))?
        .bind(py)
        .getattr(name)
}

pub fn color(py: Python<'_>, color: Color) -> PyResult<Py<PyAny>> {
    static COLORS: [PyOnceLock<Py<PyAny>>; 2] = [const { PyOnceLock::new() }; 2];
    let make = || class(py, "Color")?.call1((color as u8,)).map(Bound::unbind);
    Ok(COLORS[color as usize].get_or_try_init(py, make)?.clone_ref(py))
}

pub fn piece(py: Python<'_>, piece: Option<Piece>) -> PyResult<Option<Py<PyAny>>> {
    static PIECES: [PyOnceLock<Py<PyAny>>; 12] = [const { PyOnceLock::new() }; 12];
    let Some(piece) = piece else { return Ok(None) };
    let make = || class(py, "Piece")?.call_method1("parse", (piece.letter(),)).map(Bound::unbind);
    let cell = &PIECES[6 * piece.color as usize + piece.kind.index()];
    Ok(Some(cell.get_or_try_init(py, make)?.clone_ref(py)))
}

pub fn outcome(py: Python<'_>, outcome: Option<Outcome>) -> PyResult<Option<Py<PyAny>>> {
    let Some(Outcome { winner, termination }) = outcome else { return Ok(None) };
    let termination = class(py, "Termination")?.call1((termination.name(),))?;
    Ok(Some(class(py, "Outcome")?.call1((color(py, winner)?, termination))?.unbind()))
}
