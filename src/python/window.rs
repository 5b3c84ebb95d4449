//! The shuffle window behind `Dataset.batches` and `Dataset.arrays`.

use std::collections::HashMap;

use numpy::{PyArrayDescr, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{self, Layout, Output};
use super::board::PyBoard;
use super::errors::DatasetError;
use super::rows::PyRows;
use crate::data::{
    ChunkExtras, Element, Field, GameFacts, RowHistory, SamplerConfig, ShuffledChunk, Window,
};
use crate::encode::{Dtype, Format};
use crate::rules::NUM_ACTIONS;
use crate::runtime::random::Rng;

#[pyclass(name = "ShuffledChunk", module = "arimaa._core")]
pub struct PyChunk {
    chunk: ShuffledChunk,
    config: SamplerConfig,
    rng: Rng,
}

#[pymethods]
impl PyChunk {
    /// Moves `rows` into the chunk. `wanted` is the half-open range of those to draw from, and how
    /// many to draw. `plies` has each game's length, and `last_boards` the final boards of the games
    /// that went on after their rows. With the board of each game's first row, boards are drawn too.
    fn fill(
        &mut self,
        mut rows: PyRefMut<PyRows>,
        wanted: (usize, usize, usize),
        plies: Vec<i32>,
        last_boards: HashMap<usize, PyRef<PyBoard>>,
        first_boards: Vec<PyRef<PyBoard>>,
        own: Vec<PyReadonlyArray1<u8>>,
    ) -> PyResult<()> {
        let (py, rows) = (rows.py(), std::mem::take(&mut rows.0));
        let starts: Vec<_> = first_boards.iter().map(|board| board.0.clone()).collect();
        let histories = if starts.is_empty() {
            Vec::new()
        } else {
            py.detach(|| RowHistory::of_rows(&rows, &starts, |_| {}))
                .ok_or_else(|| DatasetError::new_err("a game's actions do not replay"))?
        };
        let last_board = |game| last_boards.get(&game).map(|board| board.0.position().written());
        let facts = |(game, plies)| GameFacts { plies, last_board: last_board(game) };
        let games: Vec<_> = plies.into_iter().enumerate().map(facts).collect();
        let own: Vec<_> = own.iter().map(|values| values.as_slice()).collect::<Result<_, _>>()?;
        let extras = ChunkExtras {
            wanted: Some(wanted.0..wanted.1),
            sampled: Some(wanted.2),
            games: &games,
            histories: &histories,
            own: &own,
        };
        self.chunk = py.detach(|| ShuffledChunk::new(rows, &extras, self.config, &mut self.rng));
        Ok(())
    }
}

type Drawn<'py> = (Vec<Bound<'py, PyAny>>, Vec<Option<PyBoard>>);

#[pyclass(name = "Window", module = "arimaa._core")]
pub struct PyWindow {
    pub window: Window,
    format: Format,
    /// The fields to decode, each with its dtype.
    fields: Vec<(Field, Py<PyArrayDescr>)>,
    /// The bytes of a row in each of the user's columns.
    own_widths: Vec<usize>,
}

impl PyWindow {
    fn layout<'py>(
        &self,
        field: Field,
        dtype: &Bound<'py, PyArrayDescr>,
        rows: usize,
    ) -> Layout<'py> {
        let [a, b, c] = self.format.shape();
        match field.element() {
            Element::Observation => Layout::new(dtype, &[rows, a, b, c]),
            Element::Pieces => Layout::new(dtype, &[rows, a.min(12), b, c.min(12)]),
            Element::ByAction(_) => Layout::new(dtype, &[rows, NUM_ACTIONS]),
            Element::One(_) => Layout::new(dtype, &[rows]),
        }
    }
}

#[pymethods]
impl PyWindow {
    #[new]
    #[pyo3(signature = (
        fields, *, own_widths, shuffle, mirror, seed, dtype, channels_last, td_lambda, unroll
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn new(
        py: Python,
        fields: Vec<String>,
        own_widths: Vec<usize>,
        shuffle: bool,
        mirror: bool,
        seed: u64,
        dtype: Option<&Bound<PyAny>>,
        channels_last: bool,
        td_lambda: f32,
        unroll: usize,
    ) -> PyResult<Self> {
        let format = arrays::format(dtype, Dtype::Float32, channels_last)?;
        let field = |name: &String| {
            let unknown = || PyValueError::new_err(format!("no field is {name:?}"));
            let field = Field::named(name).ok_or_else(unknown)?;
            let dtype = match field.element() {
                Element::Observation | Element::Pieces => format.dtype.name(),
                Element::ByAction(dtype) | Element::One(dtype) => dtype,
            };
            Ok((field, PyArrayDescr::new(py, dtype)?.unbind()))
        };
        let fields: Vec<_> = fields.iter().map(field).collect::<PyResult<_>>()?;
        let decoded: Vec<_> = fields.iter().map(|(field, _)| *field).collect();
        let config = SamplerConfig::new(&decoded, shuffle, mirror, td_lambda, unroll);
        Ok(Self { window: Window::new(config, seed), format, fields, own_widths })
    }

    /// Each field's name, and whether it needs its whole game.
    #[staticmethod]
    fn fields() -> Vec<(&'static str, bool)> {
        Field::names()
            .map(|name| (name, Field::named(name).is_some_and(Field::is_derived)))
            .collect()
    }

    fn __len__(&self) -> usize {
        self.window.remaining()
    }

    /// An empty chunk for this window. Its order depends only on how many came before it.
    fn new_chunk(&mut self) -> PyChunk {
        PyChunk {
            chunk: ShuffledChunk::default(),
            config: self.window.config(),
            rng: self.window.next_chunk_rng(),
        }
    }

    /// Moves the chunk's rows into the window.
    fn push(&mut self, py: Python, chunk: &mut PyChunk) {
        py.detach(|| self.window.push(std::mem::take(&mut chunk.chunk)));
    }

    /// Draws up to `rows` samples. Returns an array for each field, and then one of bytes for each
    /// of the user's columns, each with `unroll` rows for each sample. Any boards are returned second.
    fn draw<'py>(&mut self, py: Python<'py>, rows: usize) -> PyResult<Drawn<'py>> {
        let rows = rows.min(self.window.remaining());
        let all = rows * self.window.config().unroll;
        let own = self.own_widths.iter().map(|&width| Layout::of::<u8>(py, &[all, width]).fresh());
        let arrays = (self.fields.iter())
            .map(|(field, dtype)| self.layout(*field, dtype.bind(py), all).fresh())
            .chain(own);
        let mut arrays: Vec<Output> = arrays.collect::<PyResult<_>>()?;
        let mut slices = arrays.iter_mut().map(Output::slice);
        let mut out: Vec<_> =
            self.fields.iter().map(|(field, _)| *field).zip(slices.by_ref()).collect();
        let mut own: Vec<_> = slices.collect();
        let boards = py.detach(|| self.window.draw(rows, self.format, &mut out, &mut own));
        let boards = boards.into_iter().map(|board| board.map(PyBoard)).collect();
        Ok((arrays.into_iter().map(Output::into_any).collect(), boards))
    }
}
