//! `Move`.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};

use super::args::type_error;
use super::errors::IllegalMoveError;
use super::values;
use crate::notation::ReadError;
use crate::rules::{Action, Move, Path, Placed, Position, WrittenStep};

/// A whole turn, the rest of one, or a set-up. Immutable and hashable.
///
/// `Move(text)` is the same as `Move.parse(text)`. Moves are equal when their squares and
/// directions are, whatever piece letters and capture tokens they carry; set-ups compare as sets.
#[pyclass(name = "Move", module = "arimaa", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyMove(pub Move);

/// Reads a `Move` or its text. The outer error is a wrong type, and the inner one text that is no
/// move.
pub fn move_or_text(value: &Bound<PyAny>) -> PyResult<Result<Move, ReadError>> {
    if let Ok(mv) = value.cast::<PyMove>() {
        return Ok(Ok(mv.get().0.clone()));
    }
    let text =
        value.cast::<PyString>().map_err(|_| type_error("a move", "a Move or a str", value))?;
    Ok(text.to_string_lossy().parse())
}

/// Reads a move to be played. Here a fifth step raises IllegalMoveError, not ParseError.
pub fn playable(value: &Bound<PyAny>) -> PyResult<Move> {
    move_or_text(value)?.map_err(|error| match error.breaks_rule {
        true => IllegalMoveError::new_err(error.message),
        false => error.into(),
    })
}

impl PyMove {
    /// The move that takes these steps from this position.
    pub fn of_path(position: &Position, path: Path) -> Self {
        Self(position.write(path.steps().map(Action::from)))
    }
}

#[pymethods]
impl PyMove {
    #[new]
    fn new(text: &Bound<PyString>) -> PyResult<Self> {
        Self::parse(text)
    }

    /// Read a move such as "Ed2n Ed3n", a set-up such as "Ra1 Rb1 ...", or "pass".
    ///
    /// Piece letters and capture tokens are optional; a board checks those that are there.
    /// Raises ParseError.
    #[staticmethod]
    fn parse(text: &Bound<PyString>) -> PyResult<Self> {
        Ok(Self(text.to_string_lossy().parse()?))
    }

    /// The move's steps, or a set-up's placements, as a tuple of `Step`s.
    #[getter]
    fn steps<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let class = values::class(py, "Step")?;
        let step = |&WrittenStep { step, piece, capture }: &WrittenStep| {
            class.call1((
                values::piece(py, piece)?,
                step.from().to_string(),
                step.stays_on_board().then(|| step.to().to_string()),
                step.direction().letter(),
                values::piece(py, capture.map(|lost| lost.piece))?,
                capture.map(|lost| lost.square.to_string()),
            ))
        };
        let place = |placed: &Placed| {
            class.call1((
                values::piece(py, Some(placed.piece))?,
                py.None(),
                placed.square.to_string(),
            ))
        };
        let steps: PyResult<Vec<_>> = match &self.0 {
            Move::Steps(steps) => steps.iter().map(step).collect(),
            Move::Setup(placements) => placements.iter().map(place).collect(),
        };
        PyTuple::new(py, steps?)
    }

    /// Whether the move places pieces.
    #[getter]
    fn is_setup(&self) -> bool {
        matches!(self.0, Move::Setup(_))
    }

    /// The same move with files a and h swapped.
    fn mirrored(&self) -> Self {
        Self(self.0.mirrored())
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Move.parse('{}')", self.0)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.0.to_string(),))
    }
}
