//! Whether the mover can bring a rabbit to its goal in this turn.
//!
//! A depth-first search over steps, pushes and pulls. A rabbit moves only by itself, so a goal is
//! one rabbit's own steps plus some helping ones. The search is cut where no rabbit could arrive
//! in time, and leaves out helpers too far away to matter. Repetition never does: a board with
//! the mover's rabbit on its goal cannot have occurred before.

use super::budget::{Budget, GOAL_WORK};
use crate::dispatch;
use crate::rules::bits::{GOAL_ROW, TRAPS, grown, neighbours, shift, sources, squares};
use crate::rules::{Direction, Path, Pieces, Position, Step};

impl Position {
    /// The fewest remaining steps that end this turn with our rabbit on its goal. The game must
    /// not be over.
    pub fn goal_path(&self) -> Option<Path> {
        let (left, budget) = (self.steps_left(), &mut Budget::default());
        self.goal_within(left, budget)?;
        (0..=left).find_map(|steps| self.goal_within(steps, budget))
    }

    #[inline(always)]
    pub fn can_goal(&self) -> bool {
        self.goal_within(self.steps_left(), &mut Budget::default()).is_some()
    }

    #[inline(always)]
    pub(super) fn goal_within(&self, left: usize, budget: &mut Budget) -> Option<Path> {
        if self.in_setup() || self.pieces().own_rabbits() >> (56 - 8 * left) == 0 {
            return None;
        }
        self.once_free(left, |pieces, left, path| search(pieces, left, path, budget))
    }
}

/// Where a rabbit on one of these squares can step.
#[inline(always)]
fn onward(bits: u64) -> u64 {
    shift(bits, Direction::North) | shift(bits, Direction::East) | shift(bits, Direction::West)
}

/// From where a rabbit can step to one of these squares.
#[inline(always)]
fn backward(bits: u64) -> u64 {
    shift(bits, Direction::South) | shift(bits, Direction::East) | shift(bits, Direction::West)
}

/// The rabbits that might arrive within `left` steps, at most eight, and every square of their routes.
///
/// Entering a square costs a step, one more if a friend has to leave it first, and two more for an
/// enemy, which one of our officers must be able to reach. Traps are never charged, as their
/// occupant may vanish for free.
#[inline(always)]
pub(super) fn routes(pieces: &Pieces, left: usize) -> (u64, u64) {
    let open = !pieces.occupied() | TRAPS;
    let officers = pieces.own() & !pieces.own_rabbits();
    let dislodgeable = grown(officers, left.saturating_sub(2));
    // `within[n + 2]`: the squares from which the goal costs at most `n`.
    let mut within = [0; 11];
    within[2] = GOAL_ROW;
    for n in 3..=left + 2 {
        let entered =
            within[n - 1] & open | within[n - 2] & pieces.own() | within[n - 3] & dislodgeable;
        within[n] = within[n - 1] | backward(entered);
    }
    let runners = pieces.own_rabbits() & within[left + 2];
    let (mut front, mut route) = (runners, runners);
    for n in (2..left + 2).rev() {
        front = onward(front & !GOAL_ROW) & within[n];
        route |= front;
    }
    (runners, route)
}

/// Whether a rabbit might arrive with `left` straight steps, and no help.
#[inline(always)]
fn might_run_straight(pieces: &Pieces, left: usize) -> bool {
    let (own, empty) = (pieces.own(), !pieces.occupied());
    let safe_alone = !neighbours(pieces.enemy() & !pieces.enemy_rabbits()) & !TRAPS;
    // Once it runs, the squares ahead and behind are empty, so only a friend at its side helps.
    let safe = safe_alone | shift(own, Direction::East) | shift(own, Direction::West);
    let mut front = (pieces.own_rabbits() & (safe_alone | neighbours(own))) << 8 & empty;
    for _ in 1..left {
        front = (front & safe) << 8 & empty;
    }
    front & GOAL_ROW != 0
}

/// Extends `path` by up to `left` steps that reach the goal.
#[inline(always)]
pub(super) fn search(
    pieces: &Pieces,
    left: usize,
    path: Path,
    budget: &mut Budget,
) -> Option<Path> {
    let distance = (pieces.own_rabbits().leading_zeros() / 8) as usize;
    if distance == 0 {
        return Some(path);
    }
    let has_chance = distance < left || distance == left && might_run_straight(pieces, left);
    if budget.spend(GOAL_WORK) && has_chance { expand(pieces, left, path, budget) } else { None }
}

fn expand(pieces: &Pieces, left: usize, path: Path, budget: &mut Budget) -> Option<Path> {
    dispatch!(|| expand_inline(pieces, left, path, budget))
}

#[inline(always)]
fn expand_inline(pieces: &Pieces, left: usize, path: Path, budget: &mut Budget) -> Option<Path> {
    let (runners, route) = routes(pieces, left);
    if runners == 0 {
        return None;
    }
    // The steps left over if the foremost runner goes straight.
    let spare = left - (runners.leading_zeros() / 8) as usize;
    // A last helping step ends beside a route, or leaves a friend to its trap on one. Each step
    // before it can be two squares further off, as when it unfreezes the next helper.
    let helpful = match spare {
        0 => 0,
        _ => grown(route | neighbours(route & TRAPS), 2 * spare - 1),
    };
    let contact = pieces.contact();
    let steps = pieces.steps_of(pieces.own() & !contact.frozen);
    for among in [[runners; 4], sources(helpful).map(|from| from & !runners)] {
        for direction in Direction::ALL {
            for from in squares(steps[direction as usize] & among[direction as usize]) {
                let step = Step::new(from, direction);
                if let Some(found) = search(&pieces.after(step), left - 1, path.then(step), budget)
                {
                    return Some(found);
                }
            }
        }
    }
    let mut found = None;
    if spare >= 2 {
        pieces.displacements(&contact, helpful, |a, b| {
            found = found.or_else(|| {
                search(&pieces.after(a).after(b), left - 2, path.then(a).then(b), budget)
            });
        });
    }
    found
}
