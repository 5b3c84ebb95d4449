//! The options of a search, whose ranges Python has checked.

use std::collections::BTreeMap;

use pyo3::prelude::*;

use super::evaluator::PyModel;
use super::params::PySearchParams;
use super::{args, arrays};
use crate::encode::{Dtype, Format};
use crate::eval::Backend;
use crate::runtime::Workers;
use crate::search::tree::{Algorithm, TreeConfig};
use crate::search::{DriverConfig, EitherConfig};

#[pyclass(name = "SearchOptions", module = "arimaa._core", frozen)]
pub struct PySearchOptions {
    pub searcher: EitherConfig,
    pub simulations: u32,
    pub driver: DriverConfig,
    cache_size: usize,
    pub format: Format,
    pub workers: Workers,
}

impl PySearchOptions {
    pub fn backend(&self, model: Option<&PyModel>) -> Backend {
        match model {
            Some(model) => model.0.clone(),
            None => Backend::Caller { cache_size: self.cache_size },
        }
    }
}

/// Python's `Gumbel`, `PUCT` or `GraphSearch`, told apart by their fields.
#[derive(FromPyObject)]
enum PyAlgorithm {
    Gumbel { max_considered: usize },
    Puct { exploration: f32, noise_alpha: f32, noise_fraction: f32 },
    Graph { params: BTreeMap<String, f64> },
}

impl PyAlgorithm {
    fn config(self, simulations: u32) -> PyResult<EitherConfig> {
        let algorithm = match self {
            Self::Gumbel { max_considered } => Algorithm::Gumbel { max_considered },
            Self::Puct { exploration, noise_alpha, noise_fraction } => Algorithm::Puct {
                cpuct: exploration,
                dirichlet_alpha: noise_alpha,
                dirichlet_fraction: noise_fraction,
            },
            Self::Graph { params } => {
                return Ok(EitherConfig::Graph(PySearchParams::new(params)?.0));
            }
        };
        Ok(EitherConfig::Tree(TreeConfig::new(algorithm, simulations)))
    }
}

#[pymethods]
impl PySearchOptions {
    #[new]
    #[pyo3(signature = (
        *, algorithm, simulations, parallel_searches, searches_per_batch, batch_size, cache_size,
        dtype, channels_last, threads
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn new(
        algorithm: PyAlgorithm,
        simulations: u32,
        parallel_searches: usize,
        searches_per_batch: usize,
        batch_size: usize,
        cache_size: usize,
        dtype: Option<&Bound<PyAny>>,
        channels_last: bool,
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        Ok(Self {
            searcher: algorithm.config(simulations)?,
            simulations,
            driver: DriverConfig {
                coroutines: parallel_searches,
                batch_size,
                coroutines_per_batch: searches_per_batch,
            },
            cache_size,
            format: arrays::format(dtype, Dtype::Float32, channels_last)?,
            workers: args::workers(threads)?,
        })
    }
}
