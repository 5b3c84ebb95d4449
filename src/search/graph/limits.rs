//! The limits of a search, and the share of them that the solvers get.

use std::time::{Duration, Instant};

use crate::tactics::Budget;

/// How long a solver works before the caller can stop the search.
pub const SOLVER_SLICE: Duration = Duration::from_millis(1);
/// Under a limit of nodes, the work of one solver: some milliseconds, and more for each node.
const LEAST_SOLVER_WORK: u64 = 200_000;
const SOLVER_WORK_PER_NODE: u64 = 64;
/// The share of the time at which every solver stops.
const LATEST: f64 = 1.05;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub nodes: u64,
    pub seconds: f64,
    /// What `seconds` may grow to, if the choice is in doubt.
    pub most_seconds: f64,
}

impl Limits {
    pub fn nodes(nodes: u64) -> Self {
        Self { nodes, seconds: f64::INFINITY, most_seconds: f64::INFINITY }
    }

    pub(super) fn solver_work(&self) -> u64 {
        self.nodes.saturating_mul(SOLVER_WORK_PER_NODE).saturating_add(LEAST_SOLVER_WORK)
    }

    /// For a solver that starts now and may take `time_share` of a search that `began` earlier.
    pub(super) fn solver_budget(&self, began: Instant, time_share: f64) -> Budget {
        let elapsed = began.elapsed().as_secs_f64();
        let end = (elapsed + time_share * self.seconds).min(LATEST * self.seconds);
        let deadline = Duration::try_from_secs_f64(end).ok().and_then(|end| began.checked_add(end));
        Budget::new(if end > elapsed { self.solver_work() } else { 0 }, deadline)
    }
}
