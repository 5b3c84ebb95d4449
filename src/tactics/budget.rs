//! A bound on a solver's work.

use std::time::Instant;

/// What it costs to list one turn, to replay one, and to look at one board in a search for a goal,
/// an elimination or an immobilization. A unit is some tens of nanoseconds.
pub(super) const LISTING_WORK: u64 = 1;
pub(super) const REPLAY_WORK: u64 = 3;
pub(super) const GOAL_WORK: u64 = 1;
pub(super) const ELIMINATION_WORK: u64 = 1;
pub(super) const IMMOBILIZATION_WORK: u64 = 4;
/// The clock is read once for so many units of work.
const CLOCK_INTERVAL: u64 = 4096;

/// Work is counted by the boards looked at, so a bound on it is reproducible. A
/// deadline may bound it too. A solver that runs out proves nothing more.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    limit: u64,
    deadline: Option<Instant>,
    spent: u64,
    /// The value of `spent` at which the limit and the clock are next looked at.
    next_check: u64,
}

impl Default for Budget {
    /// No bound at all.
    #[inline(always)]
    fn default() -> Self {
        Self::new(u64::MAX, None)
    }
}

impl Budget {
    #[inline(always)]
    pub fn new(limit: u64, deadline: Option<Instant>) -> Self {
        Self { limit, deadline, spent: 0, next_check: if deadline.is_some() { 0 } else { limit } }
    }

    /// Counts some work, and tells whether it was within the budget.
    #[inline(always)]
    pub fn spend(&mut self, units: u64) -> bool {
        self.spent += units;
        self.spent < self.next_check || self.check()
    }

    #[cold]
    fn check(&mut self) -> bool {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.limit = 0;
        }
        self.next_check = self.limit.min(self.spent + CLOCK_INTERVAL);
        !self.is_exhausted()
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent >= self.limit
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// One thread's equal share of what is left.
    pub fn share(&self, threads: usize) -> Self {
        Self::new(self.limit.saturating_sub(self.spent).div_ceil(threads as u64), self.deadline)
    }
}
