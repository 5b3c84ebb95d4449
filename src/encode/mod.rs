//! Positions as arrays: the observation's planes, the action mask, and logits.

mod kernels;
mod logits;
mod planes;

pub use kernels::{Dtype, Format, write_mask};
pub use logits::{BadLogits, draw_action};
pub use planes::{NUM_PLANES, ObservationKey, planes, planes_seen_by};
