//! Monte Carlo graph search for a whole turn, under a limit of nodes or time.
//!
//! An edge is one step. Transpositions share a node, so an edge's visits are counted apart from its
//! child's, and a node's value is recomputed from its edges, as KataGo's `docs/GraphSearch.md`
//! derives. One simulation is in `descent.rs`, with its two formulas in `select.rs` and `backup.rs`.
//! `searcher.rs` runs slices of them, between which the solvers and the time manager have their say.
//! `teacher.rs` runs them for one step at a time, to make training targets.

mod backup;
mod blunder_check;
mod corrections;
mod dag;
mod defence;
mod descent;
mod distance_check;
mod fast_math;
mod memory;
mod node;
mod priors;
mod report;
mod searcher;
mod select;
mod snapshot;
mod store;
mod teacher;
mod time;
mod utility;

pub use report::Report;
pub use searcher::{GraphConfig, GraphSearch};
pub use snapshot::{Snapshot, SnapshotEdge, SnapshotNode, Tally};
pub use teacher::Teacher;
pub use time::Limits;
