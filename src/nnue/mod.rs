//! The native network: sparse features, inference in integers, fitting, and its file.
//! `docs/network.md` describes it.

mod file;
mod gradient;
mod inference;
mod learner;
mod policy_features;
mod rows;
mod survey;
mod tensors;
mod trunk_features;

pub use file::BadFile;
pub use gradient::{Example, Gradient, Losses};
pub use inference::{Network, Session};
pub use learner::Learner;
pub use tensors::{Parameters, TENSORS};
