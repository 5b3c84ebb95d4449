//! The methods of `BoardBatch`.

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::Pod;
use numpy::{Element, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::arrays::{self, Layout};
use super::batch::PyBoardBatch;
use super::board::{PyBoard, describe};
use super::errors::illegal;
use super::queries::{self, Edit};
use super::selection::Selection;
use super::{args, batch_pickle, boards};
use crate::data::{PORTABLE_BYTES, pack, unpack};
use crate::dispatch;
use crate::encode::write_mask;
use crate::rules::{Action, NUM_ACTIONS, SharedBoard};

/// How many boards are worth one more thread, in a call that only reads each and in a heavier one.
const LIGHT_PER_THREAD: usize = 1 << 15;
const HEAVY_PER_THREAD: usize = 1 << 11;

impl PyBoardBatch {
    /// An array with a row for each board. Its elements are `T`, and a row is `N` of them.
    fn rows<'py, T: Element, const N: usize, Bits: Pod + Send>(
        &self,
        py: Python<'py>,
        per_thread: usize,
        row: impl Fn(&SharedBoard) -> [Bits; N] + Sync,
    ) -> PyResult<Bound<'py, PyAny>>
    where
        [Bits; N]: Pod,
    {
        let boards = self.boards();
        let shape = [boards.len(), N];
        let mut out = Layout::of::<T>(py, &shape[..1 + usize::from(N > 1)]).fresh()?;
        boards::in_parallel(py, (None, per_thread), &boards, out.slice(), |_, boards, out| {
            dispatch!(|| boards.iter().zip(out).for_each(|(board, out)| *out = row(board)));
        })?;
        Ok(out.into_any())
    }

    fn column<'py, T: Element + Pod>(
        &self,
        py: Python<'py>,
        value: impl Fn(&SharedBoard) -> T + Sync,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.rows::<T, 1, T>(py, LIGHT_PER_THREAD, |board| [value(board)])
    }

    fn flags<'py>(
        &self,
        py: Python<'py>,
        per_thread: usize,
        flag: impl Fn(&SharedBoard) -> bool + Sync,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.rows::<bool, 1, u8>(py, per_thread, |board| [flag(board).into()])
    }

    fn edited(&self, py: Python, edit: Edit) -> PyResult<Self> {
        let each = |board: &SharedBoard| edit.apply(&board.to_board()).map(SharedBoard::new);
        let edited = boards::try_map(py, (None, HEAVY_PER_THREAD), &self.boards(), |_, b| each(b))?;
        edited.map(Self::from).map_err(|(index, refusal)| refusal.error(Some(index)))
    }

    fn compared<'py>(&self, other: &Bound<'py, PyAny>, equal: bool) -> PyResult<Py<PyAny>> {
        let py = other.py();
        let is_many = !other.is_instance_of::<PyString>() && other.hasattr("__iter__")?;
        if !is_many && !other.is_instance_of::<PyBoard>() {
            return Ok(py.NotImplemented());
        }
        let (ours, theirs) = (self.boards(), boards::shared("the other", other)?);
        let pairs = ours.iter().zip(boards::broadcast(&theirs, ours.len(), "compare with")?);
        let same = pairs.map(|(a, b)| a.position().is_same_as(b.position()) == equal);
        numpy::PyArray1::from_iter(py, same).into_py_any(py)
    }
}

#[pymethods]
impl PyBoardBatch {
    #[new]
    fn new(boards: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(Mutex::new(boards::shared("boards", boards)?)))
    }

    fn __len__(&self) -> usize {
        self.boards().len()
    }

    fn __getitem__(&self, index: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let (py, boards) = (index.py(), self.boards());
        match Selection::read(index, boards.len())? {
            Selection::One(index) => PyBoard(boards[index].to_board()).into_py_any(py),
            Selection::Many(indices) => {
                let take = || Vec::from_iter(indices.iter().map(|&index| boards[index].clone()));
                Self::from(boards::detached(py, indices.len(), take)).into_py_any(py)
            }
        }
    }

    fn __setitem__(&self, index: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        let new = boards::shared("the value", value)?;
        let indices = match Selection::read(index, self.__len__())? {
            Selection::One(index) => vec![index],
            Selection::Many(indices) => indices,
        };
        let new = boards::broadcast(&new, indices.len(), "assign")?;
        boards::detached(index.py(), indices.len(), || {
            let mut locked = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let boards = Arc::make_mut(&mut locked);
            indices.iter().zip(new).for_each(|(&index, board)| boards[index] = board.clone());
        });
        Ok(())
    }

    fn __iter__(&self) -> BoardIterator {
        BoardIterator { indices: 0..self.__len__(), boards: self.boards() }
    }

    fn __reversed__(&self) -> BoardIterator {
        let boards = Vec::from_iter(self.boards().iter().rev().cloned());
        Self::from(boards).__iter__()
    }

    /// Raises TypeError. NumPy would otherwise take a whole batch for one element.
    #[pyo3(signature = (*_args, **_kwargs))]
    fn __array__(&self, _args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "a BoardBatch is not a NumPy array. Apply NumPy to its indices, as in \
             batch[np.repeat(np.arange(len(batch)), 2)]; join with BoardBatch([a, b]); choose with \
             a[mask] = b[mask]; or get the planes with batch.to_numpy()",
        ))
    }

    /// A new batch, in which each board has taken its action.
    ///
    /// Args:
    ///     actions: An action for each board, or a single one for all.
    ///     where: A bool array that selects the boards to step. The others stay as they are, and
    ///         their actions are ignored. `None` selects all.
    ///     threads: The most threads that share a large batch. `None` is one for each core.
    ///
    /// Raises:
    ///     IllegalMoveError: An action is illegal. The message has its board's index.
    #[pyo3(signature = (actions, r#where=None, *, threads=None))]
    fn step(
        &self,
        actions: &Bound<PyAny>,
        r#where: Option<&Bound<PyAny>>,
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let (py, boards) = (actions.py(), self.boards());
        let actions = match arrays::as_array(actions)? {
            one if one.ndim() == 0 => one.call_method1("repeat", (boards.len(),))?,
            each => each.into_any(),
        };
        let actions = arrays::actions("board", &actions, r#where, boards.len())?;
        let threading = (args::threads(threads)?, LIGHT_PER_THREAD / 4);
        let stepped = boards::try_map(
            py,
            threading,
            &boards,
            #[inline(always)]
            |index, board| match actions[index] {
                Some(action) => board.check(action).map(|()| board.after(action)),
                None => Ok(board.clone()),
            },
        )?;
        stepped.map(Self::from).map_err(|(index, rule)| {
            let action = actions[index].unwrap_or(Action::END_TURN);
            illegal(format!("board {index}: {}", describe(boards[index].position(), action)), rule)
        })
    }

    /// The observations, as an array of shape (N, 24, 8, 8).
    ///
    /// Args:
    ///     dtype: float32, float16, uint8 or bool. `None` is the type of `out`, or else float32.
    ///     channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
    ///     out: A C-contiguous array of the result's shape to write into, in place of a new one.
    ///     threads: The most threads that share a large batch. `None` is one for each core.
    #[pyo3(signature = (dtype=None, channels_last=false, *, out=None, threads=None))]
    fn to_numpy<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        channels_last: bool,
        out: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        boards::to_numpy(this, dtype, channels_last, out, threads)
    }

    /// A bool array of shape (N, 273) that is True for the legal actions.
    ///
    /// Args:
    ///     threads: The most threads that share a large batch. `None` is one for each core.
    #[pyo3(signature = (*, threads=None))]
    fn action_mask<'py>(
        &self,
        py: Python<'py>,
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (boards, threading) = (self.boards(), (args::threads(threads)?, LIGHT_PER_THREAD));
        let mut out = Layout::of::<bool>(py, &[boards.len(), NUM_ACTIONS]).fresh()?;
        boards::in_parallel(py, threading, &boards, out.slice(), |_, boards, rows| {
            dispatch!(|isa| for (board, row) in boards.iter().zip(rows) {
                write_mask(&board.legal(), row, isa);
            })
        })?;
        Ok(out.into_any())
    }

    /// Each board's `key()`, as uint64.
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.column(py, |board| board.position().key())
    }

    /// The side to move, as int8.
    #[getter]
    fn to_move<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.column(py, |board| board.position().side() as i8)
    }

    /// The side that has won, or -1 while the game goes on, as int8.
    #[getter]
    fn winner<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.column(py, |board| board.outcome().map_or(-1, |outcome| outcome.winner as i8))
    }

    /// Each board's `steps_left`, as int8.
    #[getter]
    fn steps_left<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.column(py, |board| board.position().steps_left() as i8)
    }

    /// Each board's `in_setup`.
    #[getter]
    fn in_setup<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.flags(py, LIGHT_PER_THREAD, |board| board.position().in_setup())
    }

    /// Each board's `ply`, as int64.
    #[getter]
    fn ply<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.column(py, |board| i64::from(board.ply()))
    }

    /// Each board's `bitboard(color, animal)`, as uint64.
    ///
    /// Args:
    ///     color: A `Color`, "gold" or "silver". `None` is both sides.
    ///     animal: An `Animal`, or its name such as "rabbit". `None` is every animal.
    #[pyo3(signature = (color=None, animal=None))]
    fn bitboard<'py>(
        &self,
        py: Python<'py>,
        color: Option<&Bound<PyAny>>,
        animal: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (color, kind) = (queries::color(color)?, queries::kind(animal)?);
        self.column(py, |board| board.position().bitboard(color, kind))
    }

    /// Each board's `bitboards()`, as uint64 of shape (N, 12).
    fn bitboards<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.rows::<u64, 12, _>(py, LIGHT_PER_THREAD, |board| board.position().bitboards())
    }

    /// Each board's `count(color, animal)`, as int64.
    ///
    /// Args:
    ///     color: A `Color`, "gold" or "silver". `None` is both sides.
    ///     animal: An `Animal`, or its name such as "rabbit". `None` is every animal.
    #[pyo3(signature = (color=None, animal=None))]
    fn count<'py>(
        &self,
        py: Python<'py>,
        color: Option<&Bound<PyAny>>,
        animal: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (color, kind) = (queries::color(color)?, queries::kind(animal)?);
        self.column(py, |board| i64::from(board.position().bitboard(color, kind).count_ones()))
    }

    /// Each board's `frozen(color)`, as uint64.
    ///
    /// Args:
    ///     color: A `Color`, "gold" or "silver". `None` is both sides.
    #[pyo3(signature = (color=None))]
    fn frozen<'py>(
        &self,
        py: Python<'py>,
        color: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let color = queries::color(color)?;
        self.column(py, |board| board.position().frozen_bitboard(color))
    }

    /// Each board's `can_goal()`.
    fn can_goal<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.flags(py, HEAVY_PER_THREAD, |b| b.outcome().is_none() && b.position().can_goal())
    }

    /// A new batch of each board's `with_pieces(pieces)`.
    ///
    /// Args:
    ///     pieces: A mapping from squares to letters, `Piece`s, or `None` for an empty square.
    fn with_pieces(&self, pieces: &Bound<PyAny>) -> PyResult<Self> {
        self.edited(pieces.py(), Edit::pieces(pieces)?)
    }

    /// A new batch of each board's `swapped()`.
    fn swapped(&self, py: Python) -> PyResult<Self> {
        self.edited(py, Edit::Swap)
    }

    /// A new batch of each board's `mirrored()`.
    fn mirrored(&self, py: Python) -> PyResult<Self> {
        self.edited(py, Edit::Mirror)
    }

    /// A new batch of each board's `passed()`.
    fn passed(&self, py: Python) -> PyResult<Self> {
        self.edited(py, Edit::Pass)
    }

    /// The boards without their earlier turns, as uint8 of shape (N, 40), for `unpack`.
    fn pack<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.rows::<u8, PORTABLE_BYTES, _>(py, LIGHT_PER_THREAD, pack)
    }

    /// The batch that `pack` gave these states.
    ///
    /// Each board has its observation and its outcome, and its history begins with its turn.
    ///
    /// Args:
    ///     states: A uint8 array of shape (N, 40).
    ///
    /// Raises:
    ///     ValueError: A state is damaged. The message has its index.
    #[staticmethod]
    fn unpack(states: &Bound<PyAny>) -> PyResult<Self> {
        let bytes = arrays::byte_rows("states", states, PORTABLE_BYTES)?;
        let (py, threading) = (states.py(), (None, HEAVY_PER_THREAD));
        let boards =
            boards::try_map(py, threading, bytes.as_chunks().0, |_, row| unpack(row).ok_or(()))?;
        let damaged = |(index, ())| PyValueError::new_err(format!("states[{index}] is damaged"));
        boards.map(Self::from).map_err(damaged)
    }

    /// An independent batch of the same boards.
    pub fn copy(&self) -> Self {
        Self(Mutex::new(self.boards()))
    }

    fn __copy__(&self) -> Self {
        self.copy()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.copy()
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        self.compared(other, true)
    }

    fn __ne__(&self, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        self.compared(other, false)
    }

    fn __repr__(&self) -> String {
        let count = self.__len__();
        format!("<BoardBatch: {count} board{}>", if count == 1 { "" } else { "s" })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        batch_pickle::reduce(py, &self.boards())
    }
}

#[pyclass(module = "arimaa._core")]
struct BoardIterator {
    boards: Arc<Vec<SharedBoard>>,
    indices: std::ops::Range<usize>,
}

#[pymethods]
impl BoardIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&mut self) -> Option<PyBoard> {
        self.indices.next().map(|index| PyBoard(self.boards[index].to_board()))
    }
}
