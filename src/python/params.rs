//! The graph search's parameters.

use std::collections::BTreeMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::search::{PARAMS, SearchParams};

/// Each parameter's name, default, lowest and highest value, and meaning.
#[pyfunction]
pub fn search_params() -> Vec<(&'static str, f64, f64, f64, &'static str)> {
    PARAMS
        .iter()
        .map(|param| (param.name, param.default, param.min, param.max, param.meaning))
        .collect()
}

#[pyclass(name = "SearchParams", module = "arimaa._core", frozen)]
pub struct PySearchParams(pub SearchParams);

#[pymethods]
impl PySearchParams {
    /// The defaults, with these values in their place.
    #[new]
    pub fn new(values: BTreeMap<String, f64>) -> PyResult<Self> {
        let mut params = SearchParams::default();
        for (name, value) in values {
            params.set(&name, value).map_err(|bad| PyValueError::new_err(bad.to_string()))?;
        }
        Ok(Self(params))
    }
}
