//! The network's sparse input features. A feature is the index of one row of a weight tensor.
//!
//! - `trunk.rs`: the features of a position, which select rows of the feature transformer.
//! - `policy.rs`: the features of an action, which select rows of the policy's hidden layer.
//! - `context.rs`: facts about the position that both kinds use, computed once.
//! - `groups.rs`: how a combination of small numbers becomes a row index.
//!
//! # Adding an input feature
//!
//! 1. Declare its group at the end of the `groups!` list in `trunk.rs` or `policy.rs`, so that the
//!    existing rows keep their indices.
//! 2. Compute its row in the same file. A position's feature takes a free slot in
//!    `global_features`. An action's is one more entry in `step_features`, with
//!    [`FEATURES_PER_ACTION`] one higher. What both need goes in `context.rs`.
//! 3. The tensor now has more rows, so raise the version in `nnue/file.rs`. Older files must still
//!    open: read their shorter tensor and leave the new rows zero, which changes no output, and
//!    verify their checksum over the weights that they hold. The policy's row `NONE` is not zero,
//!    so an action's new feature needs a row of its own group for every action, steps or not.
//! 4. Describe it in `docs/network.md`.
//!
//! The accumulator, inference, the backward pass and the optimiser need no change.

mod context;
mod groups;
mod policy;
mod trunk;

pub use context::FeatureContext;
pub use policy::{FEATURES_PER_ACTION, POLICY_ROWS, PolicyContext};
pub use trunk::{ActiveFeatures, RowList, TRUNK_ROWS};
