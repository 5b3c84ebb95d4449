//! The shuffle window behind `Dataset.batches`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::{self, Layout, Output};
use super::errors::DatasetError;
use crate::batch::random;
use crate::data::{BatchOut, Columns, Window};
use crate::encode::{Dtype, Format};
use crate::rules::NUM_ACTIONS;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Arrays<'py> {
    game_id: PyReadonlyArray1<'py, i64>,
    ply: PyReadonlyArray1<'py, i32>,
    state: PyReadonlyArray1<'py, u8>,
    legal: PyReadonlyArray1<'py, u8>,
    policy: PyReadonlyArray1<'py, u8>,
    policy_offsets: PyReadonlyArray1<'py, i32>,
    action: PyReadonlyArray1<'py, i16>,
    value: PyReadonlyArray1<'py, f32>,
    policy_weight: PyReadonlyArray1<'py, f32>,
    value_weight: PyReadonlyArray1<'py, f32>,
    search_value: PyReadonlyArray1<'py, f32>,
}

#[pyclass(name = "Window", module = "arimaa._core")]
pub struct PyWindow {
    window: Window,
    format: Format,
}

#[pymethods]
impl PyWindow {
    #[new]
    fn new(
        shuffle: bool,
        mirror: bool,
        seed: u64,
        dtype: Option<&Bound<PyAny>>,
        channels_last: bool,
    ) -> PyResult<Self> {
        let format = arrays::format(dtype, Dtype::Float32, channels_last)?;
        Ok(Self { window: Window::new(shuffle, mirror, random::stream(seed, 0)), format })
    }

    fn __len__(&self) -> usize {
        self.window.remaining()
    }

    fn push(&mut self, py: Python, columns: Arrays) -> PyResult<()> {
        let columns = Columns {
            game_id: columns.game_id.as_slice()?,
            ply: columns.ply.as_slice()?,
            state: columns.state.as_slice()?.as_chunks().0,
            legal: columns.legal.as_slice()?.as_chunks().0,
            policy: columns.policy.as_slice()?,
            policy_offsets: columns.policy_offsets.as_slice()?,
            action: columns.action.as_slice()?,
            value: columns.value.as_slice()?,
            policy_weight: columns.policy_weight.as_slice()?,
            value_weight: columns.value_weight.as_slice()?,
            search_value: columns.search_value.as_slice()?,
        };
        (py.detach(|| self.window.push(&columns)))
            .map_err(|row| DatasetError::new_err(format!("row {row} is malformed")))
    }

    /// The fields of a `Batch` of at most this many rows.
    fn draw<'py>(&mut self, py: Python<'py>, rows: usize) -> PyResult<[Bound<'py, PyAny>; 11]> {
        let rows = rows.min(self.window.remaining());
        let floats = || Layout::of::<f32>(py, &[rows]).fresh();
        let mut arrays = [
            Layout::observations(py, self.format, Some(rows))?.fresh()?,
            Layout::of::<bool>(py, &[rows, NUM_ACTIONS]).fresh()?,
            Layout::of::<i64>(py, &[rows]).fresh()?,
            Layout::of::<f32>(py, &[rows, NUM_ACTIONS]).fresh()?,
            floats()?,
            floats()?,
            floats()?,
            floats()?,
            Layout::of::<i8>(py, &[rows]).fresh()?,
            Layout::of::<i32>(py, &[rows]).fresh()?,
            Layout::of::<i64>(py, &[rows]).fresh()?,
        ];
        let [
            observation,
            mask,
            action,
            policy,
            value,
            policy_weight,
            value_weight,
            search_value,
            to_move,
            ply,
            game_id,
        ] = &mut arrays;
        let out = BatchOut {
            observation: observation.slice(),
            action_mask: mask.slice().as_chunks_mut().0,
            action: action.slice(),
            policy: policy.slice().as_chunks_mut().0,
            value: value.slice(),
            policy_weight: policy_weight.slice(),
            value_weight: value_weight.slice(),
            search_value: search_value.slice(),
            to_move: to_move.slice(),
            ply: ply.slice(),
            game_id: game_id.slice(),
        };
        py.detach(|| self.window.draw(self.format, out));
        Ok(arrays.map(Output::into_any))
    }
}
