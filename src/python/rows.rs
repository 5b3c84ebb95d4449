//! Rows waiting to be written, and stored rows as boards.

use numpy::{PyArray1, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::board::PyBoard;
use super::errors::DatasetError;
use super::record::PyRecord;
use crate::data::{PackedState, Rows};
use crate::rules::{Color, bits};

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
    fn add_record(&mut self, record: &PyRecord, winner: Option<usize>, value_weight: f32) -> usize {
        let before = self.0.len();
        self.0.push_record(&record.0, winner.map(|winner| Color::ALL[winner % 2]), value_weight);
        self.0.len() - before
    }

    /// A copy of each column as a flat array.
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let columns = PyDict::new(py);
        macro_rules! copy {
            ($($name:ident $(.$flatten:ident())?),*) => {
                $(columns.set_item(stringify!($name), self.0.$name$(.$flatten())?.to_pyarray(py))?;)*
            };
        }
        copy!(state.as_flattened(), legal.as_flattened(), policy.as_flattened(), policy_bytes);
        copy!(ply, to_move, action, value, policy_weight, value_weight, search_value);
        Ok(columns)
    }
}

/// For each number, 32 bits that look random and never change.
#[pyfunction]
pub fn lots<'py>(
    numbers: PyReadonlyArray1<'py, i64>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let lot = |&number: &i64| bits::digest([seed, number as u64]) >> 32;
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
