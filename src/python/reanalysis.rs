//! Searching stored rows again.

use pyo3::prelude::*;

use super::boards;
use super::driver::PyDriver;
use super::errors::DatasetError;
use super::evaluator::PyModel;
use super::options::PySearchOptions;
use super::rows::PyRows;
use crate::search::{EitherSearcher, Queries};
use crate::self_play::Reanalysis;

#[pyclass(name = "Reanalysis", module = "arimaa._core", extends = PyDriver)]
pub struct PyReanalysis(Reanalysis);

#[pymethods]
impl PyReanalysis {
    /// `starts` has the board of each game's first row.
    #[new]
    fn new(
        options: &PySearchOptions,
        native: Option<&PyModel>,
        rows: &PyRows,
        starts: &Bound<PyAny>,
        temperature: f32,
        seed: u64,
    ) -> PyResult<PyClassInitializer<Self>> {
        let games = Reanalysis::new(rows.0.clone(), &boards::starts(Some(starts))?)
            .ok_or_else(|| DatasetError::new_err("a game's actions do not replay"))?;
        let mut queries = Queries::<EitherSearcher>::new(
            games.queries(),
            options.searcher,
            options.simulations,
            temperature,
            seed,
        );
        if options.backend(native).takes_boards() {
            queries.boards = games.query_boards();
        }
        let driver = PyDriver::new(queries, options, &[native]);
        Ok(PyClassInitializer::from(driver).add_subclass(Self(games)))
    }

    /// The rows with their new targets, once the driver is done.
    fn rows(mut this: PyRefMut<Self>) -> PyRows {
        let results =
            std::mem::take(&mut this.as_super().driver::<Queries<EitherSearcher>>().source.results);
        PyRows(this.0.rows(results.iter().map(|(_, decision)| decision)))
    }
}
