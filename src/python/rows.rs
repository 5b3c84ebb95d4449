//! Rows waiting to be written, and stored rows as boards.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::board::PyBoard;
use super::errors::DatasetError;
use super::record::PyRecord;
use super::{arrays, values};
use crate::data::{COLUMNS, PackedState, Rows, Stored, Targets, unpack_legal};
use crate::rules::NUM_ACTIONS;
use crate::runtime::split_hash;

#[pyclass(name = "Rows", module = "arimaa._core")]
pub struct PyRows(pub Rows);

#[pymethods]
impl PyRows {
    #[new]
    fn new() -> Self {
        Self(Rows::default())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// The rows of a recorded game. `result` is the outcome and whether it is doubted. `plies` are
    /// the first with rows and the first that a player chose. `targets` is the number of rows, and
    /// the policy, its weight and the search value, each an array or None.
    #[staticmethod]
    fn of_record(
        game_id: i64,
        record: &PyRecord,
        result: (Option<Bound<PyAny>>, bool),
        plies: (usize, usize),
        targets: (usize, [Option<Bound<PyAny>>; 3]),
    ) -> PyResult<Self> {
        let ((outcome, is_doubted), (first_ply, given_plies)) = (result, plies);
        let (rows, targets) = targets;
        let read = |name, index: usize, shape: &[usize]| match &targets[index] {
            Some(array) => arrays::floats(name, array, shape),
            None => Ok(Vec::new()),
        };
        let policy = read("policy", 0, &[rows, NUM_ACTIONS])?;
        let targets = Targets {
            first_ply,
            given_plies,
            outcome: outcome.as_ref().map(values::read_outcome).transpose()?.flatten(),
            is_doubted,
            policy: policy.as_chunks().0,
            policy_weight: &read("policy_weight", 1, &[rows])?,
            search_value: &read("search_value", 2, &[rows])?,
        };
        let rows = Rows::of_record(game_id, &record.0, &targets);
        rows.map(Self).map_err(|bad| PyValueError::new_err(bad.to_string()))
    }

    /// Reads and checks arrays like those that `columns` returns.
    #[staticmethod]
    fn read(arrays: &Bound<PyDict>) -> PyResult<Self> {
        let bytes = |name: &str| -> PyResult<Option<PyReadonlyArray1<u8>>> {
            arrays.get_item(name)?.map(|array| array.extract()).transpose()
        };
        let columns: Vec<_> =
            COLUMNS.iter().map(|column| bytes(column.name)).collect::<PyResult<_>>()?;
        let policy: PyReadonlyArray1<u8> = arrays.as_any().get_item("policy")?.extract()?;
        let offsets: PyReadonlyArray1<i32> =
            arrays.as_any().get_item("policy_offsets")?.extract()?;
        let slices = columns.iter().map(|array| array.as_ref().map(|a| a.as_slice()).transpose());
        let stored = Stored {
            columns: slices.collect::<Result<_, _>>()?,
            policy: policy.as_slice()?,
            policy_offsets: offsets.as_slice()?,
        };
        let rows = arrays.py().detach(|| Rows::read(&stored));
        rows.map(Self).map_err(|row| DatasetError::new_err(format!("row {row} is malformed")))
    }

    /// Moves the other's rows to the end of these.
    fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    /// A copy of each column's bytes, with `policy` and `policy_offsets`.
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (columns, (policy, offsets)) = (PyDict::new(py), self.0.policies());
        for column in COLUMNS {
            columns.set_item(column.name, self.0.column(column).into_pyarray(py))?;
        }
        columns.set_item("policy", policy.to_pyarray(py))?;
        columns.set_item("policy_offsets", offsets.into_pyarray(py))?;
        Ok(columns)
    }
}

/// The name, NumPy type and first format version of each column of fixed width.
#[pyfunction]
pub fn columns() -> Vec<(&'static str, &'static str, u32)> {
    COLUMNS.iter().map(|column| (column.name, column.dtype, column.since)).collect()
}

/// The hash of each number by which `Dataset.split` assigns games.
#[pyfunction]
pub fn split_hashes<'py>(
    numbers: PyReadonlyArray1<'py, i64>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let hashes = numbers.as_slice()?.iter().map(|&number| split_hash(seed, number));
    Ok(PyArray1::from_iter(numbers.py(), hashes))
}

/// For each 36-byte state, whether it is the start of a turn after the set-ups.
#[pyfunction]
pub fn begin_turns<'py>(states: PyReadonlyArray1<'py, u8>) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let flags = states.as_slice()?.as_chunks().0.iter().map(|&s| PackedState(s).begins_turn());
    Ok(PyArray1::from_iter(states.py(), flags))
}

/// A board for each 36-byte state, with its 35 bytes of legal actions and its ply if they are
/// given.
#[pyfunction]
pub fn boards_of_rows<'py>(
    states: PyReadonlyArray1<'py, u8>,
    legal: PyReadonlyArray1<u8>,
    plies: PyReadonlyArray1<i32>,
) -> PyResult<Bound<'py, PyList>> {
    let (legal, plies) = (legal.as_slice()?.as_chunks().0, plies.as_slice()?);
    let boards = PyList::empty(states.py());
    for (row, &state) in states.as_slice()?.as_chunks().0.iter().enumerate() {
        states.py().check_signals()?;
        let impossible = || DatasetError::new_err(format!("row {row} holds no possible position"));
        let ply = plies.get(row).map_or(0, |&ply| ply.max(0) as u32);
        let board = PackedState(state).board(ply, legal.get(row).and_then(unpack_legal));
        boards.append(PyBoard(board.ok_or_else(impossible)?))?;
    }
    Ok(boards)
}
