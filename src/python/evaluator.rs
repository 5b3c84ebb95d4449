//! Evaluators that run without Python.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::search::{Evaluate, Heuristic};

#[pyclass(name = "Native", module = "arimaa._core", frozen)]
pub struct PyNative(pub Arc<dyn Evaluate>);

#[pymethods]
impl PyNative {
    #[staticmethod]
    fn heuristic() -> Self {
        Self(Arc::new(Heuristic))
    }
}
