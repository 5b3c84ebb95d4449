//! Training the native network.
//!
//! - `targets`: the policy target and the value target of a stored row.
//! - `loss`: the loss functions.
//! - `backward`: the forward pass in floats, and the backward pass that gives the gradients.
//! - `optimiser`: RMSProp, and the learning rate schedule.
//! - `learner`: the training step, and the weight average that becomes the fitted network.
//! - `starts`: the positions from which training games begin.

mod backward;
mod learner;
mod loss;
mod optimiser;
mod starts;
mod targets;

pub use backward::Gradients;
pub use learner::{Learner, NoValueTargets};
pub use loss::{Losses, WeightedMean};
pub use starts::training_start;
pub use targets::Example;
