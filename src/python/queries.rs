//! The arguments of the queries and edits that a board and a batch have in common.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyMapping};

use super::{args, values};
use crate::notation::{ReadError, place_pieces};
use crate::rules::{Board, Color, Kind, Square, bits};

/// Refuses a bool and a member of the `other` enum, which would pass for numbers.
fn refuse_mistaken(value: &Bound<PyAny>, wanted: &str, other: &str) -> PyResult<()> {
    if value.is_instance_of::<PyBool>() || value.get_type().is(values::class(value.py(), other)?) {
        return Err(PyTypeError::new_err(format!(
            "{} is not {wanted}; name each, as in count(color=\"gold\", animal=\"rabbit\")",
            value.repr()?
        )));
    }
    Ok(())
}

pub fn color(color: Option<&Bound<PyAny>>) -> PyResult<Option<Color>> {
    let Some(color) = color else { return Ok(None) };
    refuse_mistaken(color, "a colour", "Animal")?;
    values::any_color(color).map(Some)
}

/// Reads an `Animal`, its number or its name.
pub fn kind(animal: Option<&Bound<PyAny>>) -> PyResult<Option<Kind>> {
    let Some(animal) = animal else { return Ok(None) };
    refuse_mistaken(animal, "an animal", "Color")?;
    let found = match animal.cast::<pyo3::types::PyString>() {
        Ok(name) => {
            let name = name.to_string_lossy().to_lowercase();
            Kind::ALL.into_iter().find(|kind| kind.to_string() == name)
        }
        Err(_) => animal.extract::<usize>().ok().and_then(|index| Kind::ALL.get(index).copied()),
    };
    match found {
        Some(kind) => Ok(Some(kind)),
        None => Err(PyValueError::new_err(format!(
            "an animal is an Animal or its name, such as \"rabbit\", not {}",
            animal.repr()?
        ))),
    }
}

/// Reads a mapping from squares to pieces or their letters. None is an empty square.
pub fn placements(pieces: &Bound<PyAny>) -> PyResult<Vec<(Square, char)>> {
    let wrong = |_| args::type_error("pieces", "a mapping from squares to pieces", pieces);
    let items = pieces.cast::<PyMapping>().map_err(wrong)?.items()?;
    let placed = items.iter().map(|item| {
        let (square, piece): (Bound<PyAny>, Option<Bound<PyAny>>) = item.extract()?;
        let name =
            square.extract::<&str>().map_err(|_| args::type_error("a square", "text", &square));
        Ok((name?.parse()?, piece.as_ref().map_or(Ok('.'), values::piece_letter)?))
    });
    placed.collect()
}

/// A way to make a new board from an old one.
pub enum Edit {
    Mirror,
    Swap,
    Pass,
    Pieces(Vec<(Square, char)>),
}

/// Why a board cannot be edited so.
pub enum Refusal {
    Moment(String),
    Pieces(ReadError),
}

impl Refusal {
    /// The error, for the board with this index in a batch.
    pub fn error(self, index: Option<usize>) -> PyErr {
        match (self, index) {
            (Self::Moment(cause), None) => PyValueError::new_err(cause),
            (Self::Moment(cause), Some(i)) => PyValueError::new_err(format!("board {i}: {cause}")),
            (Self::Pieces(error), None) => error.into(),
            (Self::Pieces(error), Some(i)) => {
                ReadError { message: format!("board {i}: {}", error.message), ..error }.into()
            }
        }
    }
}

impl Edit {
    pub fn pieces(pieces: &Bound<PyAny>) -> PyResult<Self> {
        placements(pieces).map(Self::Pieces)
    }

    pub fn apply(&self, board: &Board) -> Result<Board, Refusal> {
        let (position, refuse) = (board.position(), |cause: &str| Refusal::Moment(cause.into()));
        match self {
            Self::Mirror => Ok(board.mirrored()),
            Self::Swap => board.swapped().ok_or_else(|| {
                refuse("the colours cannot be exchanged in set-up, where gold comes first")
            }),
            Self::Pass => {
                board.passed().map_err(|why| refuse(&format!("the turn cannot be passed: {why}")))
            }
            Self::Pieces(_) if !position.begins_turn() => {
                Err(refuse("pieces can be changed only at the start of a turn, after the set-ups"))
            }
            Self::Pieces(changes) => {
                let changed = changes.iter().fold(0, |all, (square, _)| all | square.bit());
                let old = position.written();
                let kept = bits::squares(!changed & old.occupied())
                    .filter_map(|square| Some((square, old.get(square, Color::Gold)?.letter())));
                let new = place_pieces(kept.chain(changes.iter().copied()), position.side());
                Ok(Board::new(*new.map_err(Refusal::Pieces)?.position(), board.move_number()))
            }
        }
    }
}
