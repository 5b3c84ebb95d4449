//! Arguments that are one board or many.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::args::type_error;
use super::arrays::{self, Layout};
use super::board::PyBoard;
use crate::encode::Dtype;
use crate::rules::Board;

/// Applies `read` to one board, or to each board of an iterable.
pub fn read<T>(name: &str, value: &Bound<PyAny>, read: impl Fn(&Board) -> T) -> PyResult<Vec<T>> {
    let wrong = |found: &Bound<PyAny>| type_error(name, "a Board or an iterable of Boards", found);
    let one = |item: &Bound<PyAny>| -> PyResult<T> {
        item.py().check_signals()?;
        Ok(read(&item.cast::<PyBoard>().map_err(|_| wrong(item))?.try_borrow()?.0))
    };
    if value.is_instance_of::<PyBoard>() {
        return Ok(vec![one(value)?]);
    }
    value.try_iter().map_err(|_| wrong(value))?.map(|item| one(&item?)).collect()
}

/// Like [`read`], and refuses a finished game.
pub fn live<T>(name: &str, value: &Bound<PyAny>, read: impl Fn(&Board) -> T) -> PyResult<Vec<T>> {
    let read = self::read(name, value, |board| {
        board.state().outcome().map_or_else(|| Ok(read(board)), Err)
    })?;
    let checked = read.into_iter().enumerate().map(|(index, board)| {
        let over = crate::rules::Illegal::GameOver;
        board
            .map_err(|outcome| PyValueError::new_err(format!("{name}[{index}]: {}", over(outcome))))
    });
    checked.collect()
}

/// The boards that games begin from.
pub fn starts(value: Option<&Bound<PyAny>>) -> PyResult<Vec<Board>> {
    let Some(value) = value else { return Ok(vec![Board::default()]) };
    let starts = live("start", value, Board::clone)?;
    if starts.is_empty() {
        return Err(PyValueError::new_err("start holds no boards"));
    }
    Ok(starts)
}

/// Checked copies of the boards that games begin from.
#[pyfunction]
pub fn start_boards(start: Option<&Bound<PyAny>>) -> PyResult<Vec<PyBoard>> {
    Ok(starts(start)?.into_iter().map(PyBoard).collect())
}

/// The observations of many boards, as an array of shape (N, 24, 8, 8).
///
/// `dtype` and `channels_last` are as for `Board.to_numpy`. With `out`, a C-contiguous array of
/// that shape, the planes are written there, and `dtype` defaults to its own.
#[pyfunction]
#[pyo3(signature = (boards, dtype=None, *, channels_last=false, out=None))]
pub fn to_numpy<'py>(
    boards: &Bound<'py, PyAny>,
    dtype: Option<Bound<'py, PyAny>>,
    channels_last: bool,
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let dtype = dtype.or_else(|| out?.getattr("dtype").ok());
    let format = arrays::format(dtype.as_ref(), Dtype::Float32, channels_last)?;
    let positions = read("boards", boards, |board| *board.position())?;
    let layout = Layout::observations(boards.py(), format, Some(positions.len()))?;
    let mut out = match out {
        // SAFETY: it is this call's only output.
        Some(out) => unsafe { layout.given("out", out)? },
        None => layout.fresh()?,
    };
    let bytes = out.slice();
    boards.py().detach(|| format.write_all(&positions, bytes));
    Ok(out.into_any())
}

/// For each board of a game that is not over, a hash of how it began and of every action since.
#[pyfunction]
pub fn game_keys(boards: &Bound<PyAny>) -> PyResult<Vec<u64>> {
    live("boards", boards, |board| board.game_key(None))
}
