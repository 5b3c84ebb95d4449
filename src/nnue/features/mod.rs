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
//! 2. Compute its row in the same file. What both files need goes in `context.rs`.
//!    - A feature of the whole position takes a free slot in `global_features`.
//!    - A feature of each square is one more array in `square_features` and in `ActiveFeatures`.
//!    - An action's feature is one more entry in `step_features` and in `non_step_features`, with
//!      [`FEATURES_PER_ACTION`] one higher. The policy's row `NONE` is not zero, so every action
//!      needs a row of the new group.
//! 3. The tensor now has more rows, so `nnue/file.rs` needs a new version: in `NEWEST_VERSION`, in
//!    `to_bytes`, and in the file's test in `tests/core/nnue.rs`. Older files must still open, so
//!    `read_weights` reads their shorter tensor and leaves the new rows zero, which changes no
//!    output. Their `checksum` must not change either, because resumed jobs know a network by it:
//!    leave the new rows out while they are all zero.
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
