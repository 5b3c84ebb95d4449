//! Whether the mover can bring a rabbit to its goal in this turn.
//!
//! A depth-first search over steps, pushes and pulls. A rabbit moves only by itself, so a goal is
//! one rabbit's own steps plus some helping ones. The search is cut where no rabbit could arrive
//! in time, and leaves out helpers too far away to matter. Repetition never does: a board with
//! the mover's rabbit on its goal cannot have occurred before.

use super::budget::{Budget, GOAL_WORK};
use crate::dispatch;
use crate::rules::bits::{GOAL_ROW, TRAPS, neighbours, shift, squares};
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
/// Entering a square costs a step, and one more if a piece has to leave it first. Traps are never
/// charged, as their occupant may vanish for free. Dislodging an enemy takes a step of our own
/// too, which is charged on the goal row, where the rabbit enters only one square.
#[inline(always)]
pub(super) fn routes(pieces: &Pieces, left: usize) -> (u64, u64) {
    let open = !pieces.occupied() | TRAPS;
    // `within[n]`: the squares from which the goal costs at most `n`.
    let mut within = [GOAL_ROW; 9];
    for n in 1..=left {
        let mut entered = within[n - 1] & open;
        if n >= 2 {
            entered |= within[n - 2] & !(GOAL_ROW & pieces.enemy());
        }
        if n >= 3 {
            entered |= GOAL_ROW;
        }
        within[n] = within[n - 1] | backward(entered);
    }
    let runners = pieces.own_rabbits() & within[left];
    let (mut front, mut route) = (runners, runners);
    for n in (0..left).rev() {
        front = onward(front & !GOAL_ROW) & within[n];
        route |= front;
    }
    (runners, route)
}

fn search(pieces: &Pieces, left: usize, path: Path, budget: &mut Budget) -> Option<Path> {
    dispatch!(|| expand(pieces, left, path, budget))
}

#[inline(always)]
fn expand(pieces: &Pieces, left: usize, path: Path, budget: &mut Budget) -> Option<Path> {
    if pieces.own_rabbits() & GOAL_ROW != 0 {
        return Some(path);
    }
    let (runners, route) = routes(pieces, left);
    if !budget.spend(GOAL_WORK) || runners == 0 {
        return None;
    }
    // The steps left over if the foremost runner goes straight.
    let spare = left - (runners.leading_zeros() / 8) as usize;
    let contact = pieces.contact();
    let grow = |zone: u64| zone | neighbours(zone);
    // A last helping step begins on a route or within two squares of it: it clears the way,
    // leaves a blocker to its trap, or comes to stand guard. Earlier ones can be anywhere.
    let helpers = match spare {
        0 => runners,
        1 => grow(grow(route)),
        _ => !0,
    };
    let steps = pieces.steps_of(pieces.own() & !contact.frozen & helpers);
    for among in [runners, !runners] {
        for direction in Direction::ALL {
            for from in squares(steps[direction as usize] & among) {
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
        pieces.displacements(&contact, !0, |a, b| {
            found = found.or_else(|| {
                search(&pieces.after(a).after(b), left - 2, path.then(a).then(b), budget)
            });
        });
    }
    found
}
