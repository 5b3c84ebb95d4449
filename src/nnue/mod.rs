//! The native network: an efficiently updatable neural network (NNUE) with a value head and a
//! policy head. `docs/network.md` describes it for users, and [`crate::train`] fits it.
//!
//! - [`architecture`]: the forward pass as formulas, the sizes, and the layout of the weights.
//! - `activation`: the choices for the first layer's activation function.
//! - [`features`]: the sparse input features of positions and of actions.
//! - `network`: the integer weights, their initialisation and their quantisation.
//! - `headroom`: which of their sums fit in narrow integers.
//! - `accumulator`: the incremental update of the first layer.
//! - `inference`: the two heads, in integers.
//! - `file`: saving and loading.

mod accumulator;
mod activation;
pub mod architecture;
pub mod features;
mod file;
mod headroom;
mod inference;
mod network;

pub use activation::Activation;
pub use architecture::{Architecture, BadName, BadWidth, Parameters, TENSORS, Width};
pub use file::BadFile;
pub use inference::{InferenceSession, Logits};
pub use network::Network;
