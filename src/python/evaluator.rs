//! Where a search's evaluations come from, unless that is a Python function of observations.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::eval::{Backend, Heuristic};

#[pyclass(name = "Model", module = "arimaa._core", frozen)]
pub struct PyModel(pub Backend);

#[pymethods]
impl PyModel {
    #[staticmethod]
    fn heuristic() -> Self {
        Self(Backend::Native(Arc::new(Heuristic)))
    }

    /// Stands for a Python function of boards.
    #[staticmethod]
    fn of_boards() -> Self {
        Self(Backend::CallerWithBoards)
    }
}
