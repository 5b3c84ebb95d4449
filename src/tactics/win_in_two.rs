//! Wins in two: turns that leave the opponent no defence.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::budget::{Budget, LISTING_WORK, REPLAY_WORK};
use super::defender::Defender;
use super::goal::routes;
use super::win::{Effort, LITTLE_ROOM, enemy_room, might_eliminate};
use crate::dispatch;
use crate::rules::bits::{all_if, grown};
use crate::rules::{GameState, LegalMoves, Path, Pieces};
use crate::runtime::Workers;

/// The turns that a thread tries at a time.
const CHUNK: usize = 8;

/// The squares at which the side that `pieces` is seen by might win within so many steps: its
/// rabbits' routes, the enemy's last rabbits, or all if the enemy is cramped. It errs towards more.
#[inline(always)]
fn threatened_squares(pieces: &Pieces, steps: usize) -> u64 {
    let rabbits = if might_eliminate(pieces, steps) { pieces.enemy_rabbits() } else { 0 };
    let is_cramped = enemy_room(pieces) + 4 <= LITTLE_ROOM + steps;
    routes(pieces, steps).1 | rabbits | all_if(is_cramped)
}

/// The search for a turn after which every reply loses. It can be left off between any two calls.
///
/// ```
/// use arimaa::tactics::{Effort, WinInTwo};
///
/// let text = format!("g [r{}R{}]", ".".repeat(54), ".".repeat(8));
/// let board = arimaa::notation::parse_board(&text).unwrap();
/// let mut search = WinInTwo::new(board.state(), &[], Effort::Exact);
/// assert!(search.advance_for(board.state(), std::time::Duration::MAX));
/// assert!(search.found().is_some());
/// ```
pub struct WinInTwo {
    turns: Vec<(Path, Pieces)>,
    /// How many of them are known not to win.
    tried: usize,
    /// One for each thread, and one at least.
    defenders: Vec<Defender>,
    found: Option<Path>,
    budget: Budget,
    /// The work of listing `turns`, which is done before there is a budget.
    listing_work: u64,
}

impl WinInTwo {
    /// Turns that end on an `excluded` board are left out.
    ///
    /// The quick search is ten times as fast, and often instant. It tries only turns that threaten
    /// to win and play no piece far from that threat, so it misses a few wins, zugzwang among them.
    pub fn new(state: &GameState, excluded: &[Pieces], effort: Effort) -> Self {
        let position = state.position();
        let (mut turns, defender) = (Vec::new(), Defender::new(state.history(), effort));
        let (start, is_exact) = (position.pieces(), effort == Effort::Exact);
        let mut listing_work = 0;
        if is_exact || threatened_squares(start, position.steps_left().min(4) + 4) != 0 {
            let must_defend = position.handed_over().can_win(&defender.line, effort);
            let moves = LegalMoves::new(state);
            listing_work = (LISTING_WORK + REPLAY_WORK) * moves.len() as u64;
            dispatch!(|| for (path, end) in moves.ends() {
                let is_wanted = is_exact || {
                    let (zone, moved) = (threatened_squares(&end, 4), end.difference(start));
                    zone != 0 && (must_defend || moved & end.occupied() & !grown(zone, 3) == 0)
                };
                if is_wanted && !excluded.contains(&end) {
                    turns.push((path, end));
                }
            });
        }
        let (defenders, budget) = (vec![defender], Budget::default());
        Self { turns, tried: 0, defenders, found: None, budget, listing_work }
    }

    /// The search is over, with no win found, once the budget is exhausted.
    pub fn within(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// All its work so far, in the units of a [`Budget`].
    pub fn spent(&self) -> u64 {
        self.listing_work + self.budget.spent()
    }

    /// Puts a turn before the others, if it is among them.
    pub fn try_first(&mut self, path: Path) {
        let turns = &mut self.turns[self.tried..];
        if let Some(index) = turns.iter().position(|turn| turn.0 == path) {
            turns[..=index].rotate_right(1);
        }
    }

    /// The first such turn of the fewest steps, once the search is over.
    pub fn found(&self) -> Option<Path> {
        self.found
    }

    /// Whether the search is over because no turn wins, and not for lack of budget.
    pub fn has_tried_all(&self) -> bool {
        self.tried == self.turns.len() && !self.defenders.iter().any(Defender::is_exhausted)
    }

    /// Works for about this long, and tells whether the search is over.
    pub fn advance_for(&mut self, state: &GameState, time: Duration) -> bool {
        self.advance_on(state, time, &mut Workers::new(Some(1)))
    }

    /// The same on several threads. Each finishes the chunk that it has begun, so they find the
    /// turn that one thread would.
    pub fn advance_on(&mut self, state: &GameState, time: Duration, pool: &mut Workers) -> bool {
        let (began, turns) = (Instant::now(), &self.turns[self.tried..]);
        let (threads, effort) =
            (pool.threads().min(turns.len().div_ceil(CHUNK)), self.defenders[0].effort);
        let count = self.defenders.len().max(threads);
        self.defenders.resize_with(count, || Defender::new(state.history(), effort));
        let (taken, first_win) = (AtomicUsize::new(0), AtomicUsize::new(turns.len()));
        pool.for_each(self.defenders[..threads].iter_mut(), |defender| {
            defender.budget = self.budget.share(threads);
            while !defender.budget.is_exhausted() {
                let start = taken.fetch_add(CHUNK, Ordering::Relaxed);
                if start >= first_win.load(Ordering::Relaxed) {
                    break;
                }
                let chunk = &turns[start..turns.len().min(start + CHUNK)];
                if let Some(index) = defender.first_winning_turn(state, chunk) {
                    first_win.fetch_min(start + index, Ordering::Relaxed);
                } else if began.elapsed() >= time {
                    break;
                }
            }
        });
        let first_win = first_win.into_inner();
        self.found = turns.get(first_win).map(|turn| turn.0);
        self.tried += taken.into_inner().min(first_win);
        let mut is_exhausted = false;
        for defender in &self.defenders[..threads] {
            self.budget.spend(defender.budget.spent());
            is_exhausted |= defender.budget.is_exhausted();
        }
        self.found.is_some() || self.tried == self.turns.len() || is_exhausted
    }
}
