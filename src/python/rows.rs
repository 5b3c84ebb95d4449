//! Rows waiting to be written, and stored rows as boards.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::board::PyBoard;
use super::errors::DatasetError;
use super::record::PyRecord;
use super::values;
use crate::data::{COLUMNS, PackedState, Rows, Stored};
use crate::runtime::digest;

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

    /// Returns the number of rows added.
    fn add_record(
        &mut self,
        game_id: i64,
        record: &PyRecord,
        outcome: Option<&Bound<PyAny>>,
        believed: bool,
    ) -> PyResult<usize> {
        let (before, outcome) = (self.0.len(), outcome.map(values::read_outcome).transpose()?);
        self.0.push_record(game_id, &record.0, outcome.flatten(), believed);
        Ok(self.0.len() - before)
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

/// Lends `read` the rows in arrays like those of `Rows.columns`, without the GIL.
pub fn with_stored(
    arrays: &Bound<PyDict>,
    read: impl FnOnce(&Stored) -> Result<(), usize> + Send,
) -> PyResult<()> {
    let bytes = |name: &str| -> PyResult<Option<PyReadonlyArray1<u8>>> {
        arrays.get_item(name)?.map(|array| array.extract()).transpose()
    };
    let columns: Vec<_> =
        COLUMNS.iter().map(|column| bytes(column.name)).collect::<PyResult<_>>()?;
    let policy: PyReadonlyArray1<u8> = arrays.as_any().get_item("policy")?.extract()?;
    let offsets: PyReadonlyArray1<i32> = arrays.as_any().get_item("policy_offsets")?.extract()?;
    let slices = columns.iter().map(|array| array.as_ref().map(|a| a.as_slice()).transpose());
    let stored = Stored {
        columns: slices.collect::<Result<_, _>>()?,
        policy: policy.as_slice()?,
        policy_offsets: offsets.as_slice()?,
    };
    (arrays.py().detach(|| read(&stored)))
        .map_err(|row| DatasetError::new_err(format!("row {row} is malformed")))
}

/// For each number, 32 bits that look random and never change.
#[pyfunction]
pub fn lots<'py>(
    numbers: PyReadonlyArray1<'py, i64>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let lot = |&number: &i64| digest([seed, number as u64]) >> 32;
    Ok(PyArray1::from_iter(numbers.py(), numbers.as_slice()?.iter().map(lot)))
}

/// A board for each 36-byte state.
#[pyfunction]
pub fn boards_of_rows(states: PyReadonlyArray1<u8>) -> PyResult<Vec<PyBoard>> {
    let boards = states.as_slice()?.as_chunks().0.iter().enumerate().map(|(row, &state)| {
        states.py().check_signals()?;
        let impossible = || DatasetError::new_err(format!("row {row} holds no possible position"));
        PackedState(state).board(2).map(PyBoard).ok_or_else(impossible)
    });
    boards.collect()
}
