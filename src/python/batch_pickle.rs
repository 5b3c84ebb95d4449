//! The state of a pickled `BoardBatch`: each distinct origin, and the actions from there.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::batch::PyBoardBatch;
use super::board::PyBoard;
use super::boards;
use super::errors::{PICKLE_VERSION, check_pickle_version, damaged_pickle};
use super::words::{Reader, Writer};
use crate::rules::SharedBoard;

pub fn reduce<'py>(py: Python<'py>, boards: &[SharedBoard]) -> PyResult<Bound<'py, PyTuple>> {
    let (mut origins, mut numbers, mut words) = (Vec::new(), HashMap::new(), Writer::default());
    for board in boards {
        let number = numbers.entry(Arc::as_ptr(board.origin())).or_insert_with(|| {
            origins.push(PyBoard((**board.origin()).clone()));
            origins.len() - 1
        });
        words.number(*number as u64);
        words.actions(&board.actions());
    }
    let state = (PICKLE_VERSION, origins, PyBytes::new(py, &words.finish()));
    (py.import("arimaa._core")?.getattr("restore_batch")?, state).into_pyobject(py)
}

/// Unpickles a BoardBatch. Stored pickles call it by this name.
#[pyfunction]
pub fn restore_batch(version: u32, origins: &Bound<PyAny>, words: &[u8]) -> PyResult<PyBoardBatch> {
    check_pickle_version("BoardBatch", version)?;
    let origins = boards::shared("origins", origins)?;
    let replay = || {
        let (mut words, mut boards) = (Reader::new(words)?, Vec::new());
        while !words.is_at_end() {
            let mut board = origins.get(usize::try_from(words.number()?).ok()?)?.clone();
            for action in words.actions()? {
                board = board.check(action).ok().map(|()| board.after(action))?;
            }
            boards.push(board);
        }
        Some(boards.into())
    };
    replay().ok_or_else(|| damaged_pickle("BoardBatch"))
}
