//! Defences against a win in one turn, and turns that leave none.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use arrayvec::ArrayVec;

use super::budget::{Budget, LISTING_WORK, REPLAY_WORK};
use super::goal::routes;
use super::turn_walk::Next;
use super::win::{Effort, LITTLE_ROOM, enemy_room, grown, might_eliminate};
use crate::dispatch;
use crate::rules::bits::{GOAL_ROW, all_if};
use crate::rules::{Color, GameState, History, LegalMoves, Line, Path, Pieces, Position};
use crate::runtime::Workers;

/// The turns that a thread tries at a time.
const SHARE: usize = 8;

/// Takes these steps if they are possible.
#[inline(always)]
fn replay(position: &Position, path: Path) -> Option<Position> {
    let mut position = *position;
    for step in path.steps() {
        if position.steps_left() == 0 || !position.possible_actions().contains(step.into()) {
            return None;
        }
        position = position.stepped(step);
    }
    Some(position)
}

/// Looks for turns after which the game is not lost at once. Neighbouring positions tend to
/// have the same defence, and the same goal, so it tries first what worked last.
#[derive(Default)]
#[repr(align(128))] // Threads that have one each share no cache line.
pub struct Defender {
    line: Line,
    defences: ArrayVec<Path, 24>,
    win: Path,
    effort: Effort,
    budget: Budget,
}

impl Defender {
    pub fn new(history: &History, effort: Effort) -> Self {
        Self { line: Line::after(history), effort, ..Self::default() }
    }

    /// Once the budget is exhausted, every turn counts as a defence.
    pub fn within(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Whether a turn of `side` that ends on this board wins, or leaves the other side no win.
    #[inline(always)]
    pub fn survives(&mut self, history: &History, end: &Pieces, side: Color) -> bool {
        if !self.budget.spend(REPLAY_WORK) {
            return true;
        }
        let mut next = Position::new(end.turned(), !side);
        self.line.push(history, &mut next);
        let survives = match next.judge(self.line.banned_for(!side)).1 {
            Some(outcome) => outcome.winner == side,
            None if self.wins_as_before(&next) => false,
            None => {
                let win = (next.goal_within(4, &mut self.budget))
                    .or_else(|| next.other_win(4, &self.line, self.effort, &mut self.budget));
                win.map(|path| self.win = path).is_none()
            }
        };
        self.line.pop();
        survives
    }

    /// Whether the last win that was found still reaches the goal or takes the last rabbit.
    #[inline(always)]
    fn wins_as_before(&self, position: &Position) -> bool {
        replay(position, self.win).is_some_and(|end| {
            let pieces = end.pieces();
            !end.is_pushing()
                && (pieces.own_rabbits() & GOAL_ROW != 0 || pieces.enemy_rabbits() == 0)
        })
    }

    /// Whether any way to finish the turn [survives](Self::survives). The game must not be over.
    #[inline(always)]
    pub fn can_defend(&mut self, history: &History, position: &Position) -> bool {
        let side = position.side();
        for index in 0..self.defences.len() {
            if let Some(end) = replay(position, self.defences[index])
                && end.may_end_turn(self.line.banned_for(side))
                && self.survives(history, end.pieces(), side)
            {
                self.defences[..=index].rotate_right(1);
                return true;
            }
        }
        let Some(path) = self.search(history, position) else { return false };
        self.defences.truncate(self.defences.capacity() - 1);
        self.defences.insert(0, path);
        true
    }

    fn search(&mut self, history: &History, position: &Position) -> Option<Path> {
        let (side, banned) = (position.side(), self.line.banned_for(position.side()).to_vec());
        let short = (1..=position.steps_left().min(2)).find_map(|steps| {
            position.walk(steps, |end, left, _| {
                let is_legal = left == 0 && end != position.start() && !banned.contains(end);
                if is_legal && self.survives(history, end, side) { Next::Stop } else { Next::GoOn }
            })
        });
        let goal = short.or_else(|| position.goal_within(position.steps_left(), &mut self.budget));
        goal.or_else(|| {
            let moves = LegalMoves::of(position, &banned);
            self.budget.spend(LISTING_WORK * moves.len() as u64);
            dispatch!(|_| moves.ends().find(
                #[inline(always)]
                |(_, end)| self.survives(history, end, side)
            ))
            .map(|(path, _)| path)
        })
    }

    /// The index of the first of the mover's turns that wins, or leaves no defence.
    fn first_loss(&mut self, state: &GameState, turns: &[(Path, Pieces)]) -> Option<usize> {
        let (history, side) = (state.history(), state.position().side());
        dispatch!(|_| turns.iter().position(
            #[inline(always)]
            |(_, end)| {
                let mut next = Position::new(end.turned(), !side);
                self.line.push(history, &mut next);
                let wins = match next.judge(self.line.banned_for(!side)).1 {
                    Some(outcome) => outcome.winner == side,
                    None => !self.can_defend(history, &next),
                };
                self.line.pop();
                wins
            }
        ))
    }
}

/// Where the viewer might win within so many steps, by cheap bounds.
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
            dispatch!(|_| for (path, end) in moves.ends() {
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

    /// Works for about this long, and tells whether the search is over.
    pub fn advance_for(&mut self, state: &GameState, time: Duration) -> bool {
        self.advance_on(state, time, &mut Workers::new(Some(1)))
    }

    /// The same on several threads. Each ends the share that it has begun, so they find the turn
    /// that one would.
    pub fn advance_on(&mut self, state: &GameState, time: Duration, pool: &mut Workers) -> bool {
        let (began, turns) = (Instant::now(), &self.turns[self.tried..]);
        let (threads, effort) =
            (pool.threads().min(turns.len().div_ceil(SHARE)), self.defenders[0].effort);
        let count = self.defenders.len().max(threads);
        self.defenders.resize_with(count, || Defender::new(state.history(), effort));
        let (taken, first_win) = (AtomicUsize::new(0), AtomicUsize::new(turns.len()));
        pool.for_each(self.defenders[..threads].iter_mut(), |defender| {
            defender.budget = self.budget.share(threads);
            while !defender.budget.is_exhausted() {
                let start = taken.fetch_add(SHARE, Ordering::Relaxed);
                if start >= first_win.load(Ordering::Relaxed) {
                    break;
                }
                let share = &turns[start..turns.len().min(start + SHARE)];
                if let Some(index) = defender.first_loss(state, share) {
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
