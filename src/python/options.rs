//! The options of a search, whose ranges Python has checked.

use pyo3::prelude::*;

use super::{args, arrays};
use crate::encode::{Dtype, Format};
use crate::runtime::Workers;
use crate::search::{Algorithm, Settings};

#[pyclass(name = "SearchOptions", module = "arimaa._core", frozen)]
pub struct PySearchOptions {
    pub settings: Settings,
    /// The jobs that run side by side, and the most positions in a batch.
    pub sizes: (usize, usize),
    pub cache_size: usize,
    pub format: Format,
    pub workers: Workers,
}

#[pymethods]
impl PySearchOptions {
    /// `puct` is the exploration constant, and the noise's alpha and fraction.
    #[new]
    #[pyo3(signature = (*, simulations, max_considered, puct, sizes, cache_size, layout, threads))]
    fn new(
        simulations: u32,
        max_considered: usize,
        puct: Option<(f32, f32, f32)>,
        sizes: (usize, usize),
        cache_size: usize,
        layout: (Option<Bound<PyAny>>, bool),
        threads: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let algorithm = puct.map_or(
            Algorithm::Gumbel { max_considered },
            |(exploration, noise_alpha, noise_fraction)| Algorithm::Puct {
                exploration,
                noise_alpha,
                noise_fraction,
            },
        );
        Ok(Self {
            settings: Settings {
                algorithm,
                simulations,
                temperature: 0.0,
                is_blind: simulations == 0,
            },
            sizes,
            cache_size,
            format: arrays::format(layout.0.as_ref(), Dtype::Float32, layout.1)?,
            workers: args::workers(threads)?,
        })
    }
}
