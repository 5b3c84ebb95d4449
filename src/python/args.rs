//! Arguments that several classes take.

use std::ops::RangeInclusive;

use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList, PyTuple};

use super::errors::IllegalMoveError;
use crate::rules::Action;
use crate::runtime::{Workers, random};

pub fn type_error(name: &str, wanted: &str, found: &Bound<PyAny>) -> PyErr {
    match found.get_type().name() {
        Ok(class) => PyTypeError::new_err(format!("{name} must be {wanted}, not {class}")),
        Err(error) => error,
    }
}

fn integer<'py>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if value.is_instance_of::<PyInt>() {
        return Ok(value.clone());
    }
    value.call_method0("__index__").map_err(|_| type_error(name, "an integer", value))
}

pub fn count(name: &str, value: &Bound<PyAny>, range: RangeInclusive<usize>) -> PyResult<usize> {
    let number = integer(name, value)?.extract().ok();
    number.filter(|number| range.contains(number)).ok_or_else(|| {
        let (low, high) = range.into_inner();
        PyValueError::new_err(format!("{name} must be from {low} to {high}, not {value}"))
    })
}

/// Reads an index into a sequence of `len` items. A negative one counts from the end.
pub fn index(what: &str, value: &Bound<PyAny>, len: usize) -> PyResult<usize> {
    let number = integer("an index", value)?.extract::<isize>().ok();
    let index =
        number.and_then(|n| if n < 0 { len.checked_add_signed(n) } else { Some(n as usize) });
    index.filter(|&index| index < len).ok_or_else(|| {
        PyIndexError::new_err(format!("index {value} is out of range for {len} {what}"))
    })
}

pub fn no_such_action(what: impl std::fmt::Display) -> PyErr {
    IllegalMoveError::new_err(format!("{what} is illegal: actions are numbered from 0 to 272"))
}

pub fn action(value: &Bound<PyAny>) -> PyResult<Action> {
    let number = integer("an action", value)?.extract::<i64>().ok();
    number.and_then(Action::new).ok_or_else(|| no_such_action(format!("action {value}")))
}

pub fn threads(threads: Option<&Bound<PyAny>>) -> PyResult<Option<usize>> {
    threads.map(|threads| count("threads", threads, 1..=1024)).transpose()
}

pub fn workers(value: Option<&Bound<PyAny>>) -> PyResult<Workers> {
    Ok(Workers::new(threads(value)?))
}

/// The number of threads that a `threads` argument stands for.
#[pyfunction]
pub fn count_threads(threads: Option<&Bound<PyAny>>) -> PyResult<usize> {
    Ok(workers(threads)?.threads())
}

/// Reads an integer, or a tuple or list of seeds. `depth` stops a list that contains itself.
fn read_seed(seed: &Bound<PyAny>, depth: usize) -> PyResult<u64> {
    if depth < 16 && (seed.is_instance_of::<PyTuple>() || seed.is_instance_of::<PyList>()) {
        let parts = seed.try_iter()?.map(|part| read_seed(&part?, depth + 1));
        return Ok(random::sequence_seed(&parts.collect::<PyResult<Vec<_>>>()?));
    }
    let wrong = |_| type_error("seed", "None, an integer or a tuple of integers", seed);
    let number = integer("seed", seed).map_err(wrong)?;
    let size = number.call_method0("bit_length")?.extract::<usize>()? / 8 + 1;
    let negative = number.lt(0)?;
    let bytes = number.abs()?.call_method1("to_bytes", (size, "little"))?;
    Ok(random::integer_seed(negative, bytes.cast::<PyBytes>()?.as_bytes()))
}

/// The 64 bits that a seed stands for; fresh entropy for None.
#[pyfunction]
pub fn seed_key(py: Python, seed: Option<&Bound<PyAny>>) -> PyResult<u64> {
    match seed {
        Some(seed) => read_seed(seed, 0),
        None => Ok(u64::from_le_bytes(py.import("os")?.call_method1("urandom", (8,))?.extract()?)),
    }
}

pub fn max_turns(limit: Option<i128>) -> PyResult<Option<u32>> {
    match limit {
        Some(..1) => Err(PyValueError::new_err("max_turns must be at least 1, or None")),
        _ => Ok(limit.and_then(|limit| limit.try_into().ok())),
    }
}
