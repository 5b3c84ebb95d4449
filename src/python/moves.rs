//! `Move`.

use arrayvec::ArrayVec;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};

use super::args::type_error;
use super::errors::{IllegalMoveError, illegal};
use super::values;
use crate::notation::MoveText;
use crate::rules::{Action, GameState, Move, Outcome, Path, Position};

/// A whole turn, the rest of one, or a set-up. Immutable and hashable.
///
/// Moves are equal when their squares and directions are, whatever piece letters and capture tokens
/// they carry. Set-ups compare as sets.
///
/// Args:
///     text: The move in the standard notation, as for `Move.parse`.
#[pyclass(name = "Move", module = "arimaa", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyMove(pub Move);

/// A `Move` that the garbage collector does not track, as it can be in no cycle. Otherwise a list
/// of a position's moves sets off collections of the whole heap, which cost more than the list.
pub fn untracked(py: Python<'_>, mv: Move) -> PyResult<Bound<'_, PyMove>> {
    let object = Bound::new(py, PyMove(mv))?;
    // SAFETY: the object is alive, and every `pyclass` supports the collector. Untracking it again
    // when it is freed does nothing.
    unsafe { pyo3::ffi::PyObject_GC_UnTrack(object.as_ptr().cast()) };
    Ok(object)
}

/// Reads a `Move`, or the move that a text means in this position.
///
/// Text that breaks a rule, as a fifth step does, raises IllegalMoveError and not ParseError.
pub fn read_move(
    value: &Bound<PyAny>,
    position: &Position,
    outcome: Option<Outcome>,
) -> PyResult<Move> {
    if let Ok(mv) = value.cast::<PyMove>() {
        return Ok(mv.get().0.clone());
    }
    let text =
        value.cast::<PyString>().map_err(|_| type_error("a move", "a Move or a str", value))?;
    let text =
        text.to_string_lossy().parse::<MoveText>().map_err(|error| match error.breaks_rule {
            true => IllegalMoveError::new_err(error.message),
            false => error.into(),
        })?;
    match text.meaning(position, outcome) {
        Ok(mv) => Ok(mv.into_owned()),
        Err(error) if error.breaks_rule => Err(illegal(&text, error)),
        Err(error) => Err(error.into()),
    }
}

/// Reads a move to be played in this game.
pub fn playable(value: &Bound<PyAny>, state: &GameState) -> PyResult<Move> {
    read_move(value, state.position(), state.outcome())
}

/// The same move with the colours exchanged and the ranks reversed.
#[pyfunction]
pub fn swapped_move(r#move: &PyMove) -> PyMove {
    PyMove(r#move.0.swapped())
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
    /// Short notation needs a position, so give that to `Board.play`.
    ///
    /// Args:
    ///     text: The move. Piece letters and capture tokens are optional, and a board checks those
    ///         that are there.
    ///
    /// Raises:
    ///     ParseError: The text is no move.
    #[staticmethod]
    fn parse(text: &Bound<PyString>) -> PyResult<Self> {
        Ok(Self(text.to_string_lossy().parse()?))
    }

    /// The move's steps, or a set-up's placements, as a tuple of `Step`s.
    #[getter]
    fn steps<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let steps: PyResult<ArrayVec<_, 16>> = match &self.0 {
            Move::Steps(steps) => steps.iter().map(|step| values::step(py, step)).collect(),
            Move::Setup(pieces) => pieces.iter().map(|&at| values::placement(py, at)).collect(),
        };
        PyTuple::new(py, steps?)
    }

    /// The pieces that the move removes, of either side, as a tuple in the order of their capture.
    ///
    /// A move from a board or a game has them all; one from `parse` has those that its text names.
    #[getter]
    fn captured<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Move::Steps(steps) = &self.0 else { return Ok(PyTuple::empty(py)) };
        let lost = steps.iter().filter_map(|step| step.capture);
        let pieces = lost.map(|lost| values::piece(py, Some(lost.piece)));
        PyTuple::new(py, pieces.collect::<PyResult<ArrayVec<_, 4>>>()?)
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
