//! Positions as arrays: the observation's planes and the action mask.

mod kernels;
mod planes;

pub use kernels::{Dtype, Format, write_mask};
pub use planes::{NUM_PLANES, ObservationKey, planes};
