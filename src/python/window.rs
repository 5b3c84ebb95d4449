//! The shuffle window behind `Dataset.batches`.

use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arrays::{self, Layout, Output};
use super::rows::with_stored;
use crate::data::{Element, Field, Window};
use crate::encode::{Dtype, Format};
use crate::rules::NUM_ACTIONS;
use crate::runtime::random;

#[pyclass(name = "Window", module = "arimaa._core")]
pub struct PyWindow {
    pub window: Window,
    format: Format,
    fields: Vec<Field>,
}

impl PyWindow {
    fn array<'py>(&self, py: Python<'py>, field: Field, rows: usize) -> PyResult<Output<'py>> {
        let layout = match field.element() {
            Element::Observation => Layout::observations(py, self.format, Some(rows))?,
            Element::ByAction(dtype) => {
                Layout::new(&PyArrayDescr::new(py, dtype)?, &[rows, NUM_ACTIONS])
            }
            Element::One(dtype) => Layout::new(&PyArrayDescr::new(py, dtype)?, &[rows]),
        };
        layout.fresh()
    }
}

#[pymethods]
impl PyWindow {
    #[new]
    fn new(
        fields: Vec<String>,
        shuffle: bool,
        mirror: bool,
        seed: u64,
        dtype: Option<&Bound<PyAny>>,
        channels_last: bool,
    ) -> PyResult<Self> {
        let field = |name: &String| {
            Field::named(name).ok_or_else(|| PyValueError::new_err(format!("no field is {name:?}")))
        };
        Ok(Self {
            window: Window::new(shuffle, mirror, random::stream(seed, 0)),
            format: arrays::format(dtype, Dtype::Float32, channels_last)?,
            fields: fields.iter().map(field).collect::<PyResult<_>>()?,
        })
    }

    fn __len__(&self) -> usize {
        self.window.remaining()
    }

    fn push(&mut self, columns: &Bound<PyDict>) -> PyResult<()> {
        with_stored(columns, |stored| self.window.push(stored))
    }

    /// An array for each field, of at most this many rows.
    fn draw<'py>(&mut self, py: Python<'py>, rows: usize) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let rows = rows.min(self.window.remaining());
        let arrays = self.fields.iter().map(|&field| self.array(py, field, rows));
        let mut arrays: Vec<Output> = arrays.collect::<PyResult<_>>()?;
        let slices = arrays.iter_mut().map(Output::slice);
        let mut out: Vec<_> = self.fields.iter().copied().zip(slices).collect();
        py.detach(|| self.window.draw(rows, self.format, &mut out));
        Ok(arrays.into_iter().map(Output::into_any).collect())
    }
}
