//! What is made of an evaluator's outputs without a search: validation, and whole moves' chances.

use numpy::{PyArray1, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::batch::PyBoardBatch;
use super::board::PyBoard;
use super::driver::bad_answer;
use super::errors::DatasetError;
use super::evaluator::PyModel;
use super::rows::PyRows;
use super::{args, arrays, boards};
use crate::data::{Validation, WeightedSums};
use crate::dispatch;
use crate::eval::checked_value;
use crate::rules::{Board, NUM_ACTIONS, SharedBoard};
use crate::search::MoveProbabilities;

/// Checks the shapes and the values of an answer for `rows` inputs, and gives the first `wanted`
/// rows as new float32 arrays.
#[pyfunction]
pub fn checked_outputs<'py>(
    logits: &Bound<'py, PyAny>,
    values: &Bound<'py, PyAny>,
    rows: usize,
    wanted: usize,
) -> PyResult<[Bound<'py, PyAny>; 2]> {
    let py = logits.py();
    let logits = arrays::float_array("the logits from evaluate", logits, &[rows, NUM_ACTIONS])?;
    let values = arrays::floats("the values from evaluate", values, &[rows])?;
    let values = values.into_iter().take(wanted).enumerate().map(|(row, v)| checked_value(row, v));
    let values = values.collect::<Result<Vec<_>, _>>().map_err(bad_answer)?;
    let mut kept = arrays::Layout::of::<f32>(py, &[values.len(), NUM_ACTIONS]).fresh()?;
    kept.slice().copy_from_slice(&logits.as_slice()?[..values.len() * NUM_ACTIONS]);
    Ok([kept.into_any(), values.to_pyarray(py).into_any()])
}

#[pyclass(name = "Validation", module = "arimaa._core", frozen)]
pub struct PyValidation(Validation);

#[pymethods]
impl PyValidation {
    /// Takes the rows of whole games. `starts` has the board of each game's first row.
    #[new]
    fn new(rows: &mut PyRows, starts: &Bound<PyAny>) -> PyResult<Self> {
        let (py, rows) = (starts.py(), std::mem::take(&mut rows.0));
        let starts = boards::read("starts", starts, Board::clone)?;
        let made = py.detach(|| Validation::new(rows, starts));
        made.map(Self).ok_or_else(|| DatasetError::new_err("a game's actions do not replay"))
    }

    /// The board of each row.
    fn boards(&self) -> PyBoardBatch {
        self.0.boards.clone().into()
    }

    /// For each whole turn that trains the policy: its first row, and the board after it.
    fn turns<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyArray1<i64>>, PyBoardBatch)> {
        if self.0.has_unfinished_turn {
            return Err(DatasetError::new_err("a game ends in the middle of a turn"));
        }
        let first_rows = PyArray1::from_iter(py, self.0.turns.iter().map(|turn| turn.0 as i64));
        Ok((first_rows, Vec::from_iter(self.0.turns.iter().map(|turn| turn.1.clone())).into()))
    }

    /// The sums of the metrics, for the outputs of the rows from `first` on.
    fn score(
        &self,
        first: usize,
        logits: &Bound<PyAny>,
        values: PyReadonlyArray1<f32>,
    ) -> PyResult<WeightedSums> {
        let values = values.as_slice()?;
        let (py, shape) = (logits.py(), [values.len(), NUM_ACTIONS]);
        let logits = arrays::float_array("logits", logits, &shape)?;
        let logits = logits.as_slice()?.as_chunks().0;
        py.detach(|| dispatch!(|| self.0.score(first, logits, values))).map_err(bad_answer)
    }
}

#[pyclass(name = "MoveProbabilities", module = "arimaa._core")]
pub struct PyMoveProbabilities(MoveProbabilities);

#[pymethods]
impl PyMoveProbabilities {
    #[new]
    fn new(board: &Bound<PyAny>, model: Option<&PyModel>) -> PyResult<Self> {
        let wrong = |_| args::type_error("board", "a Board", board);
        let board = board.cast::<PyBoard>().map_err(wrong)?.try_borrow()?.0.clone();
        if board.position().in_setup() {
            return Err(PyValueError::new_err("set-ups are too many to list their probabilities"));
        }
        Ok(Self(MoveProbabilities::new(SharedBoard::new(board), model.map(|model| &model.0))))
    }

    /// The boards whose logits `advance` needs next. There are none at the end.
    fn frontier(&self) -> PyBoardBatch {
        self.0.frontier().to_vec().into()
    }

    fn advance(&mut self, logits: &Bound<PyAny>) -> PyResult<()> {
        let (py, shape) = (logits.py(), [self.0.frontier().len(), NUM_ACTIONS]);
        let logits = arrays::float_array("logits", logits, &shape)?;
        let logits = logits.as_slice()?.as_chunks().0;
        py.detach(|| dispatch!(|| self.0.advance(logits))).map_err(bad_answer)
    }

    fn sums<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.sums.to_pyarray(py)
    }
}
