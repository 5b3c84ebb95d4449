//! Evaluators that run without Python.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::eval::{Heuristic, Model};

#[pyclass(name = "Model", module = "arimaa._core", frozen)]
pub struct PyModel(pub Arc<dyn Model>);

#[pymethods]
impl PyModel {
    #[staticmethod]
    fn heuristic() -> Self {
        Self(Arc::new(Heuristic))
    }
}
