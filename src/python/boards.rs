//! Arguments that are one board or many, and working on many.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::args::{self, type_error};
use super::arrays::{self, Layout};
use super::batch::PyBoardBatch;
use super::board::PyBoard;
use super::values;
use crate::dispatch;
use crate::encode::{Dtype, NUM_PLANES, planes_seen_by};
use crate::rules::{ActionSet, Board, Illegal, Outcome, Position, SharedBoard};
use crate::runtime::Workers;

/// For fewer boards, releasing the GIL would cost more than the work.
const MIN_DETACHED: usize = 64;
/// How many observations are worth one more thread.
const OBSERVATIONS_PER_THREAD: usize = 1 << 14;
/// Ctrl-C is looked for whenever each thread has done this many times its least share of the work.
const SHARES_BETWEEN_SIGNALS: usize = 16;

/// One of the things that an argument of boards may hold.
enum Item<'a> {
    Board(&'a Bound<'a, PyBoard>),
    Batch(&'a [SharedBoard]),
}

/// Visits a board or a batch, or each of an iterable of those.
fn visit(
    name: &str,
    value: &Bound<PyAny>,
    mut visit: impl FnMut(Item) -> PyResult<()>,
) -> PyResult<()> {
    let wrong = |found: &Bound<PyAny>| {
        type_error(name, "a Board, a BoardBatch or an iterable of Boards", found)
    };
    let mut one = |item: &Bound<PyAny>| {
        item.py().check_signals()?;
        match item.cast::<PyBoard>() {
            Ok(board) => visit(Item::Board(board)),
            Err(_) => {
                let batch = item.cast::<PyBoardBatch>().map_err(|_| wrong(item))?;
                visit(Item::Batch(&batch.get().boards()))
            }
        }
    };
    if value.is_instance_of::<PyBoard>() || value.is_instance_of::<PyBoardBatch>() {
        return one(value);
    }
    value.try_iter().map_err(|_| wrong(value))?.try_for_each(|item| one(&item?))
}

/// Applies one function to each single board of an argument, and another to those of its batches.
fn read_either<T>(
    name: &str,
    value: &Bound<PyAny>,
    single: impl Fn(&Board) -> T,
    batched: impl Fn(&SharedBoard) -> T,
) -> PyResult<Vec<T>> {
    let mut found = Vec::new();
    visit(name, value, |item| {
        match item {
            Item::Board(board) => found.push(single(&board.try_borrow()?.0)),
            Item::Batch(boards) => found.extend(boards.iter().map(&batched)),
        }
        Ok(())
    })?;
    Ok(found)
}

/// Applies `read` to each board of an argument, with its whole history.
pub fn read<T>(name: &str, value: &Bound<PyAny>, read: impl Fn(&Board) -> T) -> PyResult<Vec<T>> {
    read_either(name, value, &read, |board| read(&board.to_board()))
}

/// An argument's boards as those of a batch. A board that is given many times in a row is shared.
pub fn shared(name: &str, value: &Bound<PyAny>) -> PyResult<Arc<Vec<SharedBoard>>> {
    if let Ok(batch) = value.cast::<PyBoardBatch>() {
        return Ok(batch.get().boards());
    }
    let mut found = Vec::<SharedBoard>::new();
    // A generator may change one board between its items, and a list cannot.
    let (is_fixed, mut last) = (value.is_exact_instance_of::<pyo3::types::PyList>(), None);
    visit(name, value, |item| {
        let address = match item {
            Item::Board(board) if is_fixed => Some(board.as_ptr()),
            _ => None,
        };
        match item {
            Item::Board(_) if address.is_some() && address == last => {
                found.extend_from_within(found.len() - 1..);
            }
            Item::Board(board) => found.push(SharedBoard::new(board.try_borrow()?.0.clone())),
            Item::Batch(boards) => found.extend_from_slice(boards),
        }
        last = address;
        Ok(())
    })?;
    Ok(Arc::new(found))
}

/// So many boards: these, or the one again and again. `purpose` is a verb for the error.
pub fn broadcast<'a>(
    boards: &'a [SharedBoard],
    count: usize,
    purpose: &str,
) -> PyResult<impl Iterator<Item = &'a SharedBoard> + use<'a>> {
    if boards.len() != count && boards.len() != 1 {
        let message = format!("cannot {purpose} {} boards, where 1 or {count} fit", boards.len());
        return Err(PyValueError::new_err(message));
    }
    Ok(boards.iter().cycle().take(count))
}

/// Each board's position, legal actions and outcome, which need no copy of its history.
pub fn judged(
    name: &str,
    value: &Bound<PyAny>,
) -> PyResult<Vec<(Position, ActionSet, Option<Outcome>)>> {
    let single =
        |board: &Board| (*board.position(), *board.state().legal(), board.state().outcome());
    read_either(name, value, single, |board| {
        let (legal, outcome) = board.judge();
        (*board.position(), legal, outcome)
    })
}

/// The error for a board of an argument whose game is over.
pub fn game_over(name: &str, index: usize, outcome: Outcome) -> PyErr {
    PyValueError::new_err(format!("{name}[{index}]: {}", Illegal::GameOver(outcome)))
}

/// Runs `work` on so many boards, without the GIL unless they are few.
pub fn detached<T: Send>(py: Python, boards: usize, work: impl FnOnce() -> T + Send) -> T {
    if boards < MIN_DETACHED { work() } else { py.detach(work) }
}

/// The most threads, or `None` for one for each core, and the items that are worth one more thread.
pub type Threading = (Option<usize>, usize);

/// Calls `work` with the index of a run's first item, the run, and its equal share of `out`.
pub fn in_parallel<T: Sync, Out: Send>(
    py: Python,
    (threads, per_thread): Threading,
    items: &[T],
    out: &mut [Out],
    work: impl Fn(usize, &[T], &mut [Out]) + Sync,
) -> PyResult<()> {
    let mut workers = Workers::for_job(threads, items.len(), per_thread);
    let width = out.len().checked_div(items.len()).unwrap_or(1);
    let (run, part) = (per_thread / 4, per_thread * SHARES_BETWEEN_SIGNALS * workers.threads());
    for (number, (items, out)) in items.chunks(part).zip(out.chunks_mut(part * width)).enumerate() {
        py.check_signals()?;
        let runs = items.chunks(run).zip(out.chunks_mut(run * width)).enumerate();
        detached(py, items.len(), || {
            workers.for_each(runs, |(i, (items, out))| work(number * part + i * run, items, out))
        });
    }
    Ok(())
}

/// Makes a board from each item and its index. The inner error is the first, with that index.
pub fn try_map<T: Sync, E: Send>(
    py: Python,
    threading: Threading,
    items: &[T],
    make: impl Fn(usize, &T) -> Result<SharedBoard, E> + Sync,
) -> PyResult<Result<Vec<SharedBoard>, (usize, E)>> {
    let mut made: Vec<Option<SharedBoard>> = vec![None; items.len()];
    in_parallel(py, threading, items, &mut made, |first, items, made| {
        dispatch!(|| for (i, (item, made)) in items.iter().zip(made).enumerate() {
            *made = make(first + i, item).ok();
        })
    })?;
    if let Some(index) = made.iter().position(Option::is_none)
        && let Err(error) = make(index, &items[index])
    {
        return Ok(Err((index, error)));
    }
    Ok(Ok(made.into_iter().map_while(|board| board).collect()))
}

/// Like [`read`], and refuses a finished game.
pub fn live<T>(name: &str, value: &Bound<PyAny>, read: impl Fn(&Board) -> T) -> PyResult<Vec<T>> {
    let read = self::read(name, value, |board| {
        board.state().outcome().map_or_else(|| Ok(read(board)), Err)
    })?;
    let checked = read.into_iter().enumerate();
    checked.map(|(index, board)| board.map_err(|over| game_over(name, index, over))).collect()
}

/// The boards that games begin from.
pub fn starts(value: Option<&Bound<PyAny>>) -> PyResult<Vec<Board>> {
    let Some(value) = value else { return Ok(vec![Board::default()]) };
    let starts = live("start", value, Board::clone)?;
    if starts.is_empty() { Err(no_starts()) } else { Ok(starts) }
}

fn no_starts() -> PyErr {
    PyValueError::new_err("start holds no boards")
}

/// Checked copies of the boards that games begin from: a batch for a batch, and otherwise a list.
#[pyfunction]
pub fn start_boards(py: Python, start: Option<&Bound<PyAny>>) -> PyResult<Py<PyAny>> {
    let Some(batch) = start.and_then(|start| start.cast::<PyBoardBatch>().ok()) else {
        return Vec::from_iter(starts(start)?.into_iter().map(PyBoard)).into_py_any(py);
    };
    let boards = batch.get().boards();
    match boards.iter().enumerate().find_map(|(index, board)| Some((index, board.outcome()?))) {
        Some((index, outcome)) => Err(game_over("start", index, outcome)),
        None if boards.is_empty() => Err(no_starts()),
        None => batch.get().copy().into_py_any(py),
    }
}

/// The observations of many boards, as an array of shape (N, 24, 8, 8).
///
/// Args:
///     boards: A `Board`, a `BoardBatch`, or an iterable of `Board`s.
///     dtype: float32, float16, uint8 or bool. `None` is the type of `out`, or else float32.
///     channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
///     out: A C-contiguous array of the result's shape to write into, in place of a new one.
///     threads: The most threads that share a large batch. `None` is one for each core.
#[pyfunction]
#[pyo3(signature = (boards, dtype=None, *, channels_last=false, out=None, threads=None))]
pub fn to_numpy<'py>(
    boards: &Bound<'py, PyAny>,
    dtype: Option<Bound<'py, PyAny>>,
    channels_last: bool,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<&Bound<PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let dtype = dtype.or_else(|| out?.getattr("dtype").ok());
    let format = arrays::format(dtype.as_ref(), Dtype::Float32, channels_last)?;
    let (py, threading) = (boards.py(), (args::threads(threads)?, OBSERVATIONS_PER_THREAD));
    // A batch is read in place.
    let (batch, positions) = match boards.cast::<PyBoardBatch>() {
        Ok(batch) => (batch.get().boards(), Vec::new()),
        Err(_) => {
            let positions = read_either("boards", boards, |b| *b.position(), |b| *b.position())?;
            (Arc::default(), positions)
        }
    };
    let layout = Layout::observations(py, format, Some(batch.len() + positions.len()))?;
    let mut out = match out {
        // SAFETY: it is this call's only output.
        Some(out) => unsafe { layout.given("out", out)? },
        None => layout.fresh()?,
    };
    if batch.is_empty() {
        in_parallel(py, threading, &positions, out.slice(), |_, run, out| {
            format.write_all(run, out)
        })?;
    } else {
        in_parallel(py, threading, &batch, out.slice(), |_, run, out| {
            format.write_all(run.iter().map(SharedBoard::position), out);
        })?;
    }
    Ok(out.into_any())
}

/// The uint8 observation in the frame of `side`, which need not be to move.
#[pyfunction]
pub fn seen_by<'py>(py: Python<'py>, board: &PyBoard, side: usize) -> PyResult<Bound<'py, PyAny>> {
    let planes = planes_seen_by(board.0.position(), values::read_color(side)?);
    let mut out = Layout::of::<u8>(py, &[NUM_PLANES, 8, 8]).fresh()?;
    for (cells, plane) in out.slice::<u8>().chunks_exact_mut(64).zip(planes) {
        cells.iter_mut().enumerate().for_each(|(bit, cell)| *cell = (plane >> bit & 1) as u8);
    }
    Ok(out.into_any())
}

/// The turns that count towards a turn limit: both sides' so far, without the set-ups.
#[pyfunction]
pub fn turns_played(board: &PyBoard) -> u32 {
    board.0.state().turns()
}

/// For each board of a game that is not over, a hash of how it began and of every action since.
#[pyfunction]
pub fn game_keys(boards: &Bound<PyAny>) -> PyResult<Vec<u64>> {
    live("boards", boards, |board| board.game_key(None))
}
