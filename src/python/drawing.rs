//! The pictures of the extension's classes, which Python draws.

use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Calls a function of the drawing module, which loads on first use.
pub fn call<'py>(
    function: &str,
    object: &Bound<'py, PyAny>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    object.py().import("arimaa._drawing.methods")?.call_method(function, (object,), options)
}
