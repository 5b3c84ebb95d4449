//! Training the native network.
//!
//! - `config`: the constants of fitting, and the learning rate schedule.
//! - `targets`: the policy target and the value target of a stored row.
//! - `loss`: the loss functions.
//! - `fixed_point`: the integers in which gradients are summed.
//! - `rows`: sums and products of rows of weights.
//! - `backward`: the forward pass in floats, and the backward pass that gives the gradients.
//! - `optimiser`: RMSProp.
//! - `learner`: the training step, and the weight average that becomes the fitted network.
//! - `starts`: the positions from which training games begin.

mod backward;
mod config;
mod fixed_point;
mod learner;
mod loss;
mod optimiser;
mod rows;
mod starts;
mod targets;

pub use backward::Gradients;
pub use config::FitConfig;
pub use learner::{BadStep, Learner, LearnerState, MAX_FITTING_THREADS};
pub use loss::{Losses, WeightedMean};
pub use starts::{StartShares, training_start};
pub use targets::Example;
