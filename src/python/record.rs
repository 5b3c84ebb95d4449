//! The checked moves behind `Game`.

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::board::PyBoard;
use super::errors::DatasetError;
use super::moves::PyMove;
use super::{args, values};
use crate::data::PackedState;
use crate::notation::{MoveList, Record};
use crate::rules::{Action, Board, Kind, Move};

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

    /// The board of a stored game's first row, whose state holds any steps of its turn that came
    /// before it. This record has the moves before that.
    fn first_board(&self, first_state: [u8; 36]) -> PyResult<PyBoard> {
        let (mut board, turn) =
            (self.0.board(self.0.moves().len()), PackedState(first_state).board(0, None));
        let replayed =
            turn.and_then(|turn| turn.actions().iter().try_for_each(|&a| board.step(a).ok()));
        replayed.map(|()| PyBoard(board)).ok_or_else(no_replay)
    }

    /// The record up to the end of those rows, and how many of its moves this one has.
    fn continued(&self, first_state: [u8; 36], actions: Vec<i16>) -> PyResult<(Self, usize)> {
        let PyBoard(mut board) = self.first_board(first_state)?;
        let known = board.ply();
        let replayed =
            actions.into_iter().try_for_each(|action| board.step(Action::new(action)?).ok());
        replayed.map(|()| (Self(Record::of(&board)), known)).ok_or_else(no_replay)
    }

    /// Those of the playable moves.
    fn actions(&self) -> Vec<usize> {
        self.0.actions().iter().map(|action| action.index()).collect()
    }

    /// How many actions each playable move has.
    fn action_counts(&self) -> Vec<usize> {
        let count = |ply: usize| match &self.0.moves()[ply] {
            Move::Setup(_) => Kind::SETUP_ORDER.len(),
            Move::Steps(steps) => (steps.len() + 1).min(4),
        };
        self.0.playable().map(count).collect()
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
