//! The core's errors as Python's.

use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::{PyErr, import_exception};

use crate::notation::ReadError;

import_exception!(arimaa._base.errors, ParseError);
import_exception!(arimaa._base.errors, IllegalMoveError);
import_exception!(arimaa._base.errors, DatasetError);

impl From<ReadError> for PyErr {
    fn from(error: ReadError) -> Self {
        ParseError::new_err((error.message, None::<&str>, error.line))
    }
}

/// An IllegalMoveError. `what` is the move or action that was refused.
pub fn illegal(what: impl Display, rule: impl Display) -> PyErr {
    IllegalMoveError::new_err(format!("{what} is illegal: {rule}"))
}

pub fn damaged_pickle(class: &str) -> PyErr {
    PyValueError::new_err(format!("this pickled {class} is damaged"))
}

/// The version of the state that pickles hold.
pub const PICKLE_VERSION: u32 = 1;

pub fn check_pickle_version(class: &str, version: u32) -> Result<(), PyErr> {
    if version == PICKLE_VERSION {
        return Ok(());
    }
    Err(PyValueError::new_err(format!(
        "this pickled {class} has format {version}, which needs a newer release of arimaa"
    )))
}
