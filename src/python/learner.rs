//! Fitting the native network.

use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::{PyFloatingPointError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::args;
use super::network::PyWeights;
use super::window::PyWindow;
use crate::runtime::Workers;
use crate::train::{BadStep, FitConfig, Learner, LearnerState};

/// Converts between a [`FitConfig`] and a dict with its fields, whose ranges Python has checked.
macro_rules! fit_config {
    ($($name:ident),*) => {
        /// The constants that `Network.fit` uses, by name.
        #[pyfunction]
        pub fn fit_defaults(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
            let (config, values) = (FitConfig::default(), PyDict::new(py));
            $(values.set_item(stringify!($name), config.$name)?;)*
            Ok(values)
        }

        fn read_config(values: &Bound<PyAny>) -> PyResult<FitConfig> {
            Ok(FitConfig { $($name: values.get_item(stringify!($name))?.extract()?,)* })
        }
    };
}

fit_config!(
    batch_size,
    learning_rate,
    sqrt_decay_rows,
    linear_decay_rows,
    beta,
    epsilon,
    weight_decay,
    value_loss_weight,
    auxiliary_loss_weight,
    setup_policy_power,
    policy_optimism,
    average_span
);

/// The learning rate of a network that has been fitted to this many rows.
#[pyfunction]
pub fn learning_rate_after(config: &Bound<PyAny>, rows: u64) -> PyResult<f32> {
    Ok(read_config(config)?.learning_rate_after(rows))
}

#[pyclass(name = "Learner", module = "arimaa._core")]
pub struct PyLearner {
    learner: Learner,
    workers: Workers,
}

#[pymethods]
impl PyLearner {
    #[new]
    fn new(weights: &PyWeights) -> Self {
        let learner = Learner::new(&weights.0, FitConfig::default());
        Self { learner, workers: Workers::new(Some(1)) }
    }

    fn configure(&mut self, config: &Bound<PyAny>, threads: Option<&Bound<PyAny>>) -> PyResult<()> {
        (self.workers, self.learner.config) = (args::workers(threads)?, read_config(config)?);
        Ok(())
    }

    /// Learns from a batch of the window's rows, and returns how many that was.
    fn step(&mut self, py: Python, window: &mut PyWindow) -> PyResult<usize> {
        let count = py.detach(|| self.learner.step(&mut window.window, &mut self.workers));
        count.map_err(|error| match error {
            BadStep::NoValueTargets => PyValueError::new_err(error.to_string()),
            BadStep::Diverged => PyFloatingPointError::new_err(error.to_string()),
        })
    }

    /// Since the last call, the mean losses of the policy, of a uniform policy and of the value.
    fn take_losses(&mut self) -> (f64, f64, f64) {
        let losses = self.learner.take_losses();
        (losses.policy.mean(), losses.uniform_policy.mean(), losses.value_error.mean())
    }

    fn weights(&self) -> PyWeights {
        PyWeights(Arc::new(self.learner.network()))
    }

    /// The arrays and the count that `restore` takes, by name.
    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (state, values) = (self.learner.state(), PyDict::new(py));
        values.set_item("weights", state.weights.into_pyarray(py))?;
        values.set_item("average", state.average.into_pyarray(py))?;
        values.set_item("mean_squares", state.mean_squares.into_pyarray(py))?;
        values.set_item("bias_corrections", state.bias_corrections.into_pyarray(py))?;
        values.set_item("steps", state.steps)?;
        Ok(values)
    }

    fn restore(&mut self, values: &Bound<PyAny>) -> PyResult<()> {
        let floats = |name: &str| -> PyResult<Vec<f32>> {
            Ok(values.get_item(name)?.extract::<PyReadonlyArray1<f32>>()?.as_slice()?.to_vec())
        };
        let state = LearnerState {
            weights: floats("weights")?,
            average: floats("average")?,
            mean_squares: floats("mean_squares")?,
            bias_corrections: floats("bias_corrections")?,
            steps: values.get_item("steps")?.extract()?,
        };
        let restored = self.learner.restore(&state);
        restored.ok_or_else(|| PyValueError::new_err("it is of a network of another size"))
    }
}
