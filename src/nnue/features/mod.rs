//! The network's sparse input features. A feature is the index of one row of a weight tensor.
//!
//! - `trunk.rs`: the features of a position, which select rows of the feature transformer.
//! - `policy.rs`: the features of an action, which select rows of the policy's hidden layer.
//! - `context.rs`: facts about the position that both kinds use, computed once.
//! - `threats.rs`: those of the facts that take a search, which are the threats to capture and to goal.
//! - `geometry.rs`: facts about the empty board.
//! - `groups.rs`: how a combination of small numbers becomes a row index.
//! - `optional.rs`: the groups that a network may go without.
//!
//! # Adding a group of features
//!
//! 1. Declare its rows at the end of the `groups!` list in `trunk.rs`, in `policy.rs`, or in both.
//! 2. Give it a variant of [`OptionalGroup`], at the end, and its rows in [`trunk_rows_of`] and
//!    [`policy_rows_of`]. A group of the policy includes the row `NO_STEP`.
//! 3. Compute its active rows if the context's `groups` contain it. What both files need goes in
//!    `context.rs`.
//!    - A feature of the whole position takes a free slot in `optional_features`.
//!    - A feature of each square is one more array in [`ActiveFeatures`].
//!    - An action's feature is one more `push` in `add_optional_features`, with
//!      [`MAX_FEATURES_PER_ACTION`] one higher. It also goes in [`action_sum_bound`].
//!
//! The file, the accumulator, inference, the backward pass and the optimiser need no change.

mod context;
mod geometry;
mod groups;
mod optional;
mod policy;
mod threats;
mod trunk;

pub use context::FeatureContext;
pub use optional::{GroupSet, OptionalGroup};
pub use policy::{
    ActionFeatures, BASIC_FEATURES_PER_ACTION, BASIC_POLICY_ROWS, MAX_FEATURES_PER_ACTION,
    POLICY_ROWS, PolicyContext, action_sum_bound, policy_rows_of,
};
pub use trunk::{ActiveFeatures, BASIC_TRUNK_ROWS, RowList, TRUNK_ROWS, trunk_rows_of};
