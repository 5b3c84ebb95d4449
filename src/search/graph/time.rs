//! Time management: a search's limits, how far it has come, and the solvers' share.

use std::time::{Duration, Instant};

use crate::eval::NativeEvaluator;
use crate::rules::Position;
use crate::search::params::SearchParams;
use crate::tactics::Budget;

/// How long a solver works before the caller can stop the search.
pub const SOLVER_SLICE: Duration = Duration::from_millis(1);
/// The multiple of the time at which every solver stops.
const SOLVER_DEADLINE: f64 = 1.05;
/// The boards that an analysis may look at to check a proof's distance, and how many more for each
/// node of its limit.
const DISTANCE_BOARDS: u64 = 10_000_000;
const DISTANCE_BOARDS_PER_NODE: u64 = 1024;
/// A win in two is rare if the network expects a greater [game length](crate::eval::Evaluator::game_length)
/// than the first of these, plus the second times the mover's value.
const SHORT_GAME_LENGTH: f32 = 0.5;
const SHORT_GAME_LENGTH_PER_VALUE: f32 = 0.15;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub nodes: u64,
    pub seconds: f64,
    /// What `seconds` may grow to, if the position turns out worse than expected.
    pub max_seconds: f64,
}

impl Limits {
    pub fn nodes(nodes: u64) -> Self {
        Self { nodes, seconds: f64::INFINITY, max_seconds: f64::INFINITY }
    }

    pub fn seconds(seconds: f64) -> Self {
        Self { nodes: u64::MAX, seconds, max_seconds: seconds }
    }
}

pub struct TimeManager {
    pub limits: Limits,
    pub began: Instant,
    /// The positions evaluated so far.
    pub nodes: u64,
    /// The root's value from the search before, until it has been compared with this one's.
    pub expected_value: Option<f32>,
    /// Whether the rest of the limit goes into shortening a proof.
    pub seeks_shortest: bool,
}

impl TimeManager {
    pub fn start(limits: Limits) -> Self {
        Self {
            limits,
            began: Instant::now(),
            nodes: 0,
            expected_value: None,
            seeks_shortest: false,
        }
    }

    /// The share of the limit that has been used.
    pub fn progress(&self) -> f64 {
        let time = self.began.elapsed().as_secs_f64() / self.limits.seconds.max(1e-9);
        time.max(self.nodes as f64 / self.limits.nodes.max(1) as f64)
    }

    /// How many steps of the best turn the search is committed to, and the progress until which that
    /// holds. Without committing, the last steps of the turn would be chosen on few visits.
    ///
    /// Before the first commitment, the time is extended if `root_value` is worse than expected.
    pub fn committed_steps(&mut self, root_value: f32, params: &SearchParams) -> (usize, f64) {
        if self.progress() >= params.commit_step_1
            && let Some(expected) = self.expected_value.take()
            && root_value < expected - params.time_extension_drop
        {
            self.limits.seconds = self.limits.max_seconds.max(self.limits.seconds);
        }
        let ends = [params.commit_step_1, params.commit_step_2, params.commit_step_3, 1.0];
        let progress = self.progress();
        let steps = ends.iter().take_while(|&&end| end <= progress).count().min(3);
        (steps, ends[steps])
    }

    pub fn is_past_solver_deadline(&self) -> bool {
        self.began.elapsed().as_secs_f64() >= SOLVER_DEADLINE * self.limits.seconds
    }

    /// Whether the quick solver should look for the mover's win in two. That takes a millisecond or
    /// so, which a very short search spends better on nodes unless the game is near its end.
    pub fn is_worth_solving(
        &self,
        position: &Position,
        evaluator: Option<&mut NativeEvaluator>,
        params: &SearchParams,
    ) -> bool {
        let is_hurried = self.limits.seconds < params.solver_always_seconds && !self.seeks_shortest;
        let Some(evaluator) = evaluator.filter(|_| is_hurried) else { return true };
        let short = SHORT_GAME_LENGTH + SHORT_GAME_LENGTH_PER_VALUE * evaluator.value(position);
        evaluator.game_length().is_none_or(|length| length < short)
    }

    /// The boards that one run of a solver may look at.
    pub fn solver_boards(&self, params: &SearchParams) -> f64 {
        params.solver_boards_for(self.limits.nodes as f64)
    }

    /// For a solver that starts now, and may take this share of the search's time.
    pub fn solver_budget(&self, time_share: f64, params: &SearchParams) -> Budget {
        self.budget(time_share, self.solver_boards(params) as u64)
    }

    /// For the checks of a proof's distance. An analysis has nothing else left to spend its limit on.
    pub fn distance_budget(&self, params: &SearchParams) -> Budget {
        if !self.seeks_shortest {
            return self.solver_budget(params.solver_time, params);
        }
        let boards = self.limits.nodes.saturating_mul(DISTANCE_BOARDS_PER_NODE);
        self.budget(1.0, boards.saturating_add(DISTANCE_BOARDS))
    }

    fn budget(&self, time_share: f64, boards: u64) -> Budget {
        let (elapsed, seconds) = (self.began.elapsed().as_secs_f64(), self.limits.seconds);
        let end = (elapsed + time_share * seconds).min(SOLVER_DEADLINE * seconds);
        Budget::new(if end > elapsed { boards } else { 0 }, self.instant_at(end))
    }

    /// The moment so many seconds into the search. There is none if they are infinite.
    pub fn instant_at(&self, seconds: f64) -> Option<Instant> {
        Duration::try_from_secs_f64(seconds).ok().and_then(|time| self.began.checked_add(time))
    }
}
