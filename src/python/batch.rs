//! `BoardBatch`: what it holds. Its methods take arguments of boards, so they have their own file.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::rules::{Board, SharedBoard};

/// The most boards in a batch that `successors` makes. All set-ups would need many gigabytes.
const MAX_SUCCESSORS: usize = 1 << 20;

/// Many boards, with their histories. It is to `Board` what an array is to a number.
///
/// `batch[3]` is a copy of one board. An array of indices, a mask or a slice gives a new batch, and
/// `batch[slots] = other` replaces some. Boards share their history, so a copy costs the same at
/// any ply, and repetition is exact. A large batch is worked on without the GIL, by default on a
/// thread for each core.
///
/// Args:
///     boards: A `Board`, or an iterable of `Board`s and batches, which are joined.
#[pyclass(name = "BoardBatch", module = "arimaa", frozen, mapping)]
pub struct PyBoardBatch(
    /// Readers take a reference of their own, so no lock is held while they work. An assignment
    /// meanwhile copies the boards first.
    pub Mutex<Arc<Vec<SharedBoard>>>,
);

impl From<Vec<SharedBoard>> for PyBoardBatch {
    fn from(boards: Vec<SharedBoard>) -> Self {
        Self(Mutex::new(Arc::new(boards)))
    }
}

impl PyBoardBatch {
    pub fn boards(&self) -> Arc<Vec<SharedBoard>> {
        Arc::clone(&self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn successors(py: Python, board: Board) -> PyResult<Self> {
        let count = if board.position().in_setup() { board.legal_moves().len() } else { 0 };
        if count > MAX_SUCCESSORS {
            return Err(PyValueError::new_err(format!(
                "there are {count} ways to finish this set-up, and successors() gives \
                 {MAX_SUCCESSORS} at most; set up by steps, or take a few of legal_moves()"
            )));
        }
        Ok(py.detach(|| SharedBoard::new(board).successors()).into())
    }
}
