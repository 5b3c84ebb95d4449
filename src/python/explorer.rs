//! The index behind `Explorer`.

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::args::{self, type_error};
use super::board::PyBoard;
use super::errors::{DatasetError, ParseError};
use super::moves::PyMove;
use super::record::PyRecord;
use crate::explorer::{self, BadGame, Index, Pattern, Tally, Visit};
use crate::notation::parse_board;
use crate::rules::{Color, Position};

type Rows<'py> = Bound<'py, PyArray2<i64>>;

impl From<BadGame> for PyErr {
    fn from(error: BadGame) -> Self {
        DatasetError::new_err(error.to_string())
    }
}

fn rows<const N: usize>(py: Python<'_>, rows: impl Iterator<Item = [usize; N]>) -> Rows<'_> {
    Array2::from(Vec::from_iter(rows.map(|row| row.map(|n| n as i64)))).into_pyarray(py)
}

/// A row for each visit: the game, the ply, and 1 for the mirror image.
fn visit_rows(py: Python<'_>, visits: Vec<Visit>) -> Rows<'_> {
    rows(py, visits.into_iter().map(|visit| [visit.game, visit.ply, visit.mirrored.into()]))
}

fn between_moves(board: &PyBoard) -> PyResult<Position> {
    match board.0.position() {
        position if position.used() == 0 => Ok(*position),
        _ => Err(PyValueError::new_err(
            "an Explorer holds whole turns; finish or undo the one in progress",
        )),
    }
}

/// A record's moves, as `GameIndex` takes them.
#[pyfunction]
pub fn pack_moves<'py>(py: Python<'py>, record: &PyRecord) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &explorer::pack_moves(&record.0))
}

#[pyclass(name = "GameIndex", module = "arimaa._core", frozen)]
pub struct PyGameIndex(Index);

#[pymethods]
impl PyGameIndex {
    /// Each of `games` is a record's `start()` and its packed moves.
    #[new]
    fn new(games: &Bound<PyAny>) -> PyResult<Self> {
        let mut index = Index::default();
        for game in games.try_iter()? {
            let (start, moves): (Option<String>, Bound<PyBytes>) = game?.extract()?;
            let start = match start {
                Some(text) => *parse_board(&text)?.position(),
                None => Position::empty(),
            };
            index.push(&start, moves.as_bytes())?;
        }
        games.py().detach(|| index.build());
        Ok(Self(index))
    }

    fn text(&self, game: &Bound<PyAny>) -> PyResult<String> {
        Ok(self.0.text(args::index("games", game, self.0.game_count())?))
    }

    fn move_at(&self, game: &Bound<PyAny>, ply: usize, mirrored: bool) -> PyResult<PyMove> {
        let game = args::index("games", game, self.0.game_count())?;
        Ok(PyMove(self.0.move_at(Visit { game, ply, mirrored })?))
    }

    fn reaching<'py>(&self, py: Python<'py>, board: &PyBoard) -> PyResult<Rows<'py>> {
        let position = between_moves(board)?;
        Ok(visit_rows(py, py.detach(|| self.0.reaching(&position))))
    }

    fn matching<'py>(&self, pieces: &Bound<'py, PyAny>) -> PyResult<Rows<'py>> {
        let text = pieces.cast::<PyString>().map_err(|_| type_error("pieces", "a str", pieces))?;
        let text = text.to_string_lossy();
        let pattern = Pattern::parse(&text).ok_or_else(|| {
            let wanted = "1 to 16 pieces on different squares, such as \"ma3 Eb3\"";
            ParseError::new_err(format!("pieces must be {wanted}, not {:?}", format!("{text:.80}")))
        })?;
        Ok(visit_rows(pieces.py(), pieces.py().detach(|| self.0.matching(pattern))))
    }

    /// A row for each move: a visit that plays it, then its games, wins and losses. For each game,
    /// `counted` tells whether it counts, and `winners` has 0 for gold, 1 for silver, or else 2.
    fn moves<'py>(
        &self,
        board: &PyBoard,
        counted: PyReadonlyArray1<'py, bool>,
        winners: PyReadonlyArray1<u8>,
    ) -> PyResult<Rows<'py>> {
        let (py, position) = (counted.py(), between_moves(board)?);
        let (counted, winners) = (counted.as_slice()?, winners.as_slice()?);
        let winner = |game: usize| Color::ALL.get(usize::from(*winners.get(game)?)).copied();
        let tallies =
            py.detach(|| self.0.moves(&position, |game| counted.get(game) == Some(&true), winner));
        let row = |Tally { example, games, wins, losses, .. }| {
            [example.game, example.ply, example.mirrored.into(), games, wins, losses]
        };
        Ok(rows(py, tallies.into_iter().map(row)))
    }
}
