//! The options of a search, whose ranges Python has checked.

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

#[pymethods]
impl PySearchOptions {
    /// `puct` is cpuct and the Dirichlet noise's alpha and fraction, or None for Gumbel. With
    /// `teacher` the graph searches instead. `sizes` are the jobs that run side by side, the most
    /// positions in a batch, and the jobs that fill one.
    #[new]
    #[pyo3(signature = (*, simulations, max_considered, puct, teacher, sizes, cache_size, layout, threads))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn new(
        simulations: u32,
        max_considered: usize,
        puct: Option<(f32, f32, f32)>,
        teacher: Option<&PySearchParams>,
        sizes: (usize, usize, usize),
        cache_size: usize,
        layout: (Option<Bound<PyAny>>, bool),
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let algorithm = match puct {
            Some((cpuct, dirichlet_alpha, dirichlet_fraction)) => {
                Algorithm::Puct { cpuct, dirichlet_alpha, dirichlet_fraction }
            }
            None => Algorithm::Gumbel { max_considered },
        };
        Ok(Self {
            searcher: match teacher {
                Some(params) => EitherConfig::Graph(params.0),
                None => EitherConfig::Tree(TreeConfig::new(algorithm, simulations)),
            },
            simulations,
            driver: DriverConfig { jobs: sizes.0, batch_size: sizes.1, jobs_per_batch: sizes.2 },
            cache_size,
            format: arrays::format(layout.0.as_ref(), Dtype::Float32, layout.1)?,
            workers: args::workers(threads)?,
        })
    }
}
