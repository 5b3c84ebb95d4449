//! The small value types that `arimaa._base.types` defines.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::rules::{Color, Outcome, Piece, Placed, Termination, WrittenStep};

pub fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE
        .get_or_try_init(py, || py.import("arimaa._base.types").map(Bound::unbind))?
        .bind(py)
        .getattr(name)
}

pub fn color(py: Python<'_>, color: Color) -> PyResult<Py<PyAny>> {
    static COLORS: [PyOnceLock<Py<PyAny>>; 2] = [const { PyOnceLock::new() }; 2];
    let make = || class(py, "Color")?.call1((color as u8,)).map(Bound::unbind);
    Ok(COLORS[color as usize].get_or_try_init(py, make)?.clone_ref(py))
}

fn piece_index(piece: Piece) -> usize {
    6 * piece.color as usize + piece.kind.index()
}

pub fn piece(py: Python<'_>, piece: Option<Piece>) -> PyResult<Option<Py<PyAny>>> {
    static PIECES: [PyOnceLock<Py<PyAny>>; 12] = [const { PyOnceLock::new() }; 12];
    let Some(piece) = piece else { return Ok(None) };
    let make = || class(py, "Piece")?.call_method1("parse", (piece.letter(),)).map(Bound::unbind);
    Ok(Some(PIECES[piece_index(piece)].get_or_try_init(py, make)?.clone_ref(py)))
}

/// A `Step`. They are immutable, so each that captures nothing is made only once.
pub fn step(py: Python<'_>, written: &WrittenStep) -> PyResult<Py<PyAny>> {
    static STEPS: [PyOnceLock<Py<PyAny>>; 13 * 256] = [const { PyOnceLock::new() }; 13 * 256];
    let &WrittenStep { step, piece: mover, capture } = written;
    let make = || {
        let fields = (
            piece(py, mover)?,
            step.from().to_string(),
            step.stays_on_board().then(|| step.to().to_string()),
            step.direction().letter(),
            piece(py, capture.map(|lost| lost.piece))?,
            capture.map(|lost| lost.square.to_string()),
        );
        class(py, "Step")?.call1(fields).map(Bound::unbind)
    };
    if capture.is_some() {
        return make();
    }
    let cell = &STEPS[256 * mover.map_or(12, piece_index) + usize::from(step.0)];
    Ok(cell.get_or_try_init(py, make)?.clone_ref(py))
}

/// The `Step` of a set-up that places this piece.
pub fn placement(py: Python<'_>, placed: Placed) -> PyResult<Py<PyAny>> {
    static PLACEMENTS: [PyOnceLock<Py<PyAny>>; 12 * 64] = [const { PyOnceLock::new() }; 12 * 64];
    let make = || {
        let fields = (piece(py, Some(placed.piece))?, py.None(), placed.square.to_string());
        class(py, "Step")?.call1(fields).map(Bound::unbind)
    };
    let cell = &PLACEMENTS[64 * piece_index(placed.piece) + placed.square.index()];
    Ok(cell.get_or_try_init(py, make)?.clone_ref(py))
}

pub fn outcome(py: Python<'_>, outcome: Option<Outcome>) -> PyResult<Option<Py<PyAny>>> {
    let Some(Outcome { winner, termination }) = outcome else { return Ok(None) };
    let termination = class(py, "Termination")?.call1((termination.name(),))?;
    Ok(Some(class(py, "Outcome")?.call1((color(py, winner)?, termination))?.unbind()))
}

pub fn read_color(color: usize) -> PyResult<Color> {
    Color::ALL.get(color).copied().ok_or_else(|| PyValueError::new_err("a colour is 0 or 1"))
}

/// Reads an `Outcome`; `None` if it has no winner.
pub fn read_outcome(outcome: &Bound<PyAny>) -> PyResult<Option<Outcome>> {
    let Some(winner) = outcome.getattr("winner")?.extract()? else { return Ok(None) };
    let termination = Termination::named(outcome.getattr("termination")?.extract()?);
    let termination = termination.unwrap_or(Termination::Unknown);
    Ok(Some(Outcome { winner: read_color(winner)?, termination }))
}

/// Reads a `Color`, its number, or its name or first letter.
pub fn any_color(color: &Bound<PyAny>) -> PyResult<Color> {
    let name = color.extract::<&str>().map(str::to_lowercase);
    match (name.as_deref(), color.extract::<usize>()) {
        (Ok("gold" | "g"), _) | (_, Ok(0)) => Ok(Color::Gold),
        (Ok("silver" | "s"), _) | (_, Ok(1)) => Ok(Color::Silver),
        _ => Err(PyValueError::new_err(format!(
            "a colour is a Color, \"gold\" or \"silver\", not {}",
            color.repr()?
        ))),
    }
}

/// The letter of a `Piece`, or of text that names one by its letter.
pub fn piece_letter(piece: &Bound<PyAny>) -> PyResult<char> {
    let text = piece.str()?;
    class(piece.py(), "Piece")?.call_method1(intern!(piece.py(), "parse"), (&text,))?;
    text.extract()
}
