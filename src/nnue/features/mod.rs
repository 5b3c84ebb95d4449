//! The network's sparse input features. A feature is the index of one row of a weight tensor.
//!
//! - `trunk.rs`: the features of a position, which select rows of the feature transformer.
//! - `policy.rs`: the features of an action, which select rows of the policy's hidden layer.
//! - `context.rs`: facts about the position that both kinds use, computed once.
//! - `threats.rs`: those of the facts that take a search, which are the threats to capture and to goal.
//! - `geometry.rs`: facts about the empty board.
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
//!      needs a row of the new group. The group also goes in [`action_sum_bound`].
//! 3. The tensor now has more rows, so `nnue/file.rs` needs a new version. Older files must still
//!    open, with the new rows zero, which changes no output. Their `checksum` must not change
//!    either, because resumed jobs know a network by it. [`Generation`] is how version 1 does both.
//! 4. Describe it in `docs/network.md`.
//!
//! The accumulator, inference, the backward pass and the optimiser need no change.

mod context;
mod geometry;
mod groups;
mod policy;
mod threats;
mod trunk;

pub use context::{FeatureContext, Generation};
pub use policy::{
    ActionFeatures, FEATURES_PER_ACTION, FIRST_FEATURES_PER_ACTION, FIRST_POLICY_ROWS, POLICY_ROWS,
    PolicyContext, action_sum_bound,
};
pub use trunk::{ActiveFeatures, FIRST_TRUNK_ROWS, RowList, TRUNK_ROWS};
