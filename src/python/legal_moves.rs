//! `LegalMoves`.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PySlice;

use super::errors::IllegalMoveError;
use super::moves::{PyMove, read_move, untracked};
use super::{args, drawing};
use crate::rules::{Board, LegalMoves, Position};

/// The most moves in a slice. A slice is a list, and one of all the set-ups would need gigabytes.
const LONGEST_SLICE: usize = 1 << 22;

/// The legal moves of a position: a sequence with one `Move` for each resulting board.
///
/// It is a snapshot, unaffected by later play. `move in moves` accepts a Move or its text in any
/// legal order of steps, and does not generate the list.
#[pyclass(name = "LegalMoves", module = "arimaa", frozen, sequence)]
pub struct PyLegalMoves(pub LegalMoves, Position);

impl PyLegalMoves {
    pub fn of(board: &Board) -> Self {
        Self(board.legal_moves(), *board.position())
    }
}

#[pymethods]
impl PyLegalMoves {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __bool__(&self) -> bool {
        !self.0.is_empty()
    }

    fn __getitem__(&self, index: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let py = index.py();
        let get = |index: usize| self.0.get(index).map(|mv| untracked(py, mv)).transpose();
        let Ok(slice) = index.cast::<PySlice>() else {
            return get(args::index("moves", index, self.0.len())?)?.into_py_any(py);
        };
        let range = slice.indices(self.0.len() as isize)?;
        if range.slicelength > LONGEST_SLICE {
            let message = format!("a slice holds {LONGEST_SLICE} moves at most; iterate instead");
            return Err(PyValueError::new_err(message));
        }
        let indices = (0..range.slicelength as isize).map(|i| range.start + i * range.step);
        indices.map(|i| get(i as usize)).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
    }

    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        drawing::call("legal_moves_repr_html", this, None)
    }

    fn __iter__(this: Py<Self>) -> MoveIterator {
        MoveIterator { indices: 0..this.get().0.len(), moves: this, backward: false }
    }

    fn __reversed__(this: Py<Self>) -> MoveIterator {
        MoveIterator { backward: true, ..Self::__iter__(this) }
    }

    fn __contains__(&self, value: &Bound<PyAny>) -> bool {
        read_move(value, &self.1, None).is_ok_and(|mv| self.0.contains(&mv))
    }

    /// The index of the listed move that gives the same board as this one.
    ///
    /// Args:
    ///     value: A `Move` or its text, in any legal order of steps.
    ///
    /// Raises:
    ///     ValueError: The move is not legal here.
    #[pyo3(signature = (value, /))]
    fn index(&self, value: &Bound<PyAny>) -> PyResult<usize> {
        let index = match read_move(value, &self.1, None) {
            Ok(mv) => self.0.index_of(&mv),
            Err(error) if error.is_instance_of::<IllegalMoveError>(value.py()) => {
                return Err(error);
            }
            Err(_) => None,
        };
        index.ok_or_else(|| PyValueError::new_err(format!("{value} is not a legal move")))
    }

    /// 1 if the move is legal, otherwise 0.
    ///
    /// Args:
    ///     value: A `Move` or its text, in any legal order of steps.
    #[pyo3(signature = (value, /))]
    fn count(&self, value: &Bound<PyAny>) -> usize {
        self.__contains__(value).into()
    }

    fn __repr__(&self) -> String {
        let shown: Vec<String> = (0..3).filter_map(|i| Some(self.0.get(i)?.to_string())).collect();
        let more = if self.0.len() > shown.len() { ", ..." } else { "" };
        format!("<LegalMoves: {} ({}{more})>", self.0.len(), shown.join(", "))
    }
}

#[pyclass(module = "arimaa._core")]
struct MoveIterator {
    moves: Py<PyLegalMoves>,
    indices: std::ops::Range<usize>,
    backward: bool,
}

#[pymethods]
impl MoveIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyMove>>> {
        // `list(moves)` runs no Python code that would notice Ctrl-C.
        if self.indices.len().is_multiple_of(1 << 16) {
            py.check_signals()?;
        }
        let index = if self.backward { self.indices.next_back() } else { self.indices.next() };
        let mv = index.and_then(|index| self.moves.get().0.get(index));
        mv.map(|mv| untracked(py, mv)).transpose()
    }
}
