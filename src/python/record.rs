//! The checked moves behind `Game`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::batch::PyBoardBatch;
use super::board::PyBoard;
use super::errors::DatasetError;
use super::moves::PyMove;
use super::{args, values};
use crate::data::{PackedState, replay_rows};
use crate::notation::{MoveList, Record};
use crate::rules::Board;

fn no_replay() -> PyErr {
    DatasetError::new_err("a game's actions do not replay")
}

#[pyclass(name = "Record", module = "arimaa._core", frozen)]
pub struct PyRecord(pub Record);

#[pymethods]
impl PyRecord {
    /// Replays a move list, and tells whether it ended with a resignation.
    #[staticmethod]
    fn parse(
        text: &Bound<PyString>,
        start: Option<&PyBoard>,
        old_rules: bool,
    ) -> PyResult<(Self, bool)> {
        let list = MoveList::parse(&text.to_string_lossy())?;
        let record =
            Record::replay(start.map_or(&Board::default(), |start| &start.0), &list, old_rules)?;
        Ok((Self(record), list.resigned))
    }

    #[staticmethod]
    fn of(board: &PyBoard) -> Self {
        Self(Record::of(&board.0))
    }

    /// The board of a stored game's first row. This record has the moves before that row's turn.
    fn first_board(&self, first_state: [u8; 36]) -> PyResult<PyBoard> {
        replay_rows(&self.0, PackedState(first_state), &[]).map(PyBoard).ok_or_else(no_replay)
    }

    /// This record continued by the `actions` of a stored game's rows, and the ply of the first
    /// row.
    fn continued(
        &self,
        first_state: [u8; 36],
        actions: PyReadonlyArray1<i16>,
    ) -> PyResult<(Self, usize)> {
        let first_ply = self.first_board(first_state)?.0.ply();
        let last = replay_rows(&self.0, PackedState(first_state), actions.as_slice()?)
            .ok_or_else(no_replay)?;
        Ok((Self(Record::of(&last)), first_ply))
    }

    /// The action numbers of the playable moves.
    fn actions(&self) -> Vec<usize> {
        self.0.actions().iter().map(|action| action.index()).collect()
    }

    /// How many actions each playable move has.
    fn action_counts(&self) -> Vec<usize> {
        self.0.action_counts()
    }

    fn __len__(&self) -> usize {
        self.0.moves().len()
    }

    fn moves(&self) -> Vec<PyMove> {
        self.0.moves().iter().cloned().map(PyMove).collect()
    }

    fn outcome(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        values::outcome(py, self.0.outcome())
    }

    fn board(&self, ply: &Bound<PyAny>) -> PyResult<PyBoard> {
        Ok(PyBoard(self.0.board(args::index("boards", ply, self.0.moves().len() + 1)?)))
    }

    fn boards(&self) -> PyBoardBatch {
        self.0.boards().into()
    }

    /// The first board's label and short form; None for an empty board.
    fn start(&self) -> Option<String> {
        self.0.start_text()
    }

    /// The half-open range of plies that can become rows.
    fn playable(&self) -> (usize, usize) {
        (self.0.playable().start, self.0.playable().end)
    }

    /// The labelled moves of a half-open range of plies.
    fn text(&self, first: usize, end: usize) -> String {
        self.0.text(first..end.min(self.0.moves().len()))
    }
}
