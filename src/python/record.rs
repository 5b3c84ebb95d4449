//! The checked moves behind `Game`.

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::board::PyBoard;
use super::errors::DatasetError;
use super::moves::PyMove;
use super::{args, values};
use crate::data::PackedState;
use crate::notation::{MoveList, Record};
use crate::rules::{Action, Board};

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

    /// The text of the moves that stored rows add to this record. The first row's state holds
    /// any steps of its turn that came before it.
    fn continuation(&self, first_state: [u8; 36], actions: Vec<i16>) -> PyResult<String> {
        let mut board = self.0.board(self.0.moves().len());
        let known = board.ply();
        let replayed = PackedState(first_state).board(2).and_then(|turn| {
            let mut all = turn
                .actions()
                .iter()
                .copied()
                .map(Some)
                .chain(actions.into_iter().map(Action::new));
            all.try_for_each(|action| board.step(action?).ok())
        });
        replayed.ok_or_else(|| DatasetError::new_err("a game's actions do not replay"))?;
        Ok(Record::of(&board).text(known..board.ply()))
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
