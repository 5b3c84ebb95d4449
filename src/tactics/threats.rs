//! What the mover threatens with four steps, found quickly enough for every evaluation.
//!
//! Each threat comes with steps that carry it out, so none is false. A few are missed, where
//! [`Position::captures`](crate::rules::Position::captures) and `goal_path` miss none.
//!
//! A capture at a trap ends with a push or pull of its last guard. So with two guards, or none, it
//! takes two of those. With one, up to two steps can come first, and only those nearby are tried.

use super::budget::Budget;
use super::goal;
use crate::dispatch;
use crate::rules::bits::{TRAPS, grown, neighbours, sources, squares};
use crate::rules::{Action, ActionSet, Contact, Path, Pieces, Square, Step};

/// The boards that the search for a goal threat may look at.
const GOAL_BOARDS: u64 = 96;

/// A way to capture at one trap.
#[derive(Clone, Copy, Debug)]
pub struct CaptureThreat {
    pub path: Path,
    /// The strength of the piece that is lost.
    pub victim: u8,
}

impl Pieces {
    /// For each trap in the order of its square, the fewest steps that take an enemy there.
    #[inline(always)]
    pub fn capture_threats(&self, contact: &Contact) -> [Option<CaptureThreat>; 4] {
        let mut threats = [None; 4];
        for (threat, trap) in threats.iter_mut().zip(squares(TRAPS)) {
            let beside = neighbours(trap.bit());
            let guards = beside & self.enemy();
            let first_victims = match guards.count_ones() {
                0 => neighbours(beside),
                1 => {
                    let guard = Square::lowest(guards);
                    if self.own() & self.stronger_than(guard) & grown(guards, 3) != 0 {
                        *threat = against_one_guard(self, contact, trap, guard);
                    }
                    continue;
                }
                2 => guards,
                _ => continue,
            };
            if contact.pushable & first_victims != 0 {
                *threat = by_two_displacements(self, contact, trap, first_victims);
            }
        }
        threats
    }

    /// Few steps that bring a rabbit to its goal.
    #[inline(always)]
    pub fn goal_threat(&self) -> Option<Path> {
        let budget = &mut Budget::new(GOAL_BOARDS, None);
        let mut path = goal::search(self, 4, Path::EMPTY, budget)?;
        while let Some(fewer) = path.len().checked_sub(1)
            && let Some(shorter) = goal::search(self, fewer, Path::EMPTY, budget)
        {
            path = shorter;
        }
        Some(path)
    }
}

/// The push or pull of a trap's only guard that captures there, appended to `path`.
#[inline(always)]
fn at_once(pieces: &Pieces, trap: Square, path: Path) -> Option<CaptureThreat> {
    let guards = neighbours(trap.bit()) & pieces.enemy();
    if !guards.is_power_of_two() {
        return None;
    }
    let (guard, empty) = (Square::lowest(guards), !pieces.occupied());
    let mut movers = neighbours(guards) & pieces.own() & pieces.stronger_than(guard);
    if movers == 0 {
        return None;
    }
    movers &= !pieces.contact().frozen;
    // A piece on the trap is lost wherever its guard goes. Otherwise the guard must enter the trap.
    let (victim, allowed) =
        if trap.is_in(pieces.enemy()) { (trap, !0) } else { (guard, trap.bit()) };
    let (push_to, pullers) = (neighbours(guards) & empty & allowed, movers & allowed);
    let [first, second] = if movers != 0 && push_to != 0 {
        let pusher = Square::lowest(movers);
        [Step::between(guard, Square::lowest(push_to)), Step::between(pusher, guard)]
    } else {
        let puller = squares(pullers & neighbours(empty)).next()?;
        let to = Square::lowest(neighbours(puller.bit()) & empty);
        [Step::between(puller, to), Step::between(guard, puller)]
    };
    Some(CaptureThreat { path: path.then(first).then(second), victim: pieces.code(victim) as u8 })
}

fn by_two_displacements(
    pieces: &Pieces,
    contact: &Contact,
    trap: Square,
    first_victims: u64,
) -> Option<CaptureThreat> {
    let mut found = None;
    dispatch!(|| pieces.displacements(
        contact,
        first_victims,
        #[inline(always)]
        |a, b| {
            if found.is_none() {
                found = at_once(&pieces.after(a).after(b), trap, Path::EMPTY.then(a).then(b));
            }
        }
    ));
    found
}

fn against_one_guard(
    pieces: &Pieces,
    contact: &Contact,
    trap: Square,
    guard: Square,
) -> Option<CaptureThreat> {
    dispatch!(|| {
        let mut found = at_once(pieces, trap, Path::EMPTY);
        if found.is_none() {
            found = after_one_step(pieces, contact, trap, guard, Path::EMPTY);
        }
        if found.is_none() {
            found = preparations(pieces, contact, trap, guard, 2).find_map(
                #[inline(always)]
                |step| {
                    let next = pieces.after(step);
                    after_one_step(&next, &next.contact(), trap, guard, Path::EMPTY.then(step))
                },
            );
        }
        found
    })
    .or_else(|| by_two_displacements(pieces, contact, trap, grown(guard.bit(), 2)))
}

#[inline(always)]
fn after_one_step(
    pieces: &Pieces,
    contact: &Contact,
    trap: Square,
    guard: Square,
    path: Path,
) -> Option<CaptureThreat> {
    for step in preparations(pieces, contact, trap, guard, 1) {
        if let Some(found) = at_once(&pieces.after(step), trap, path.then(step)) {
            return Some(found);
        }
    }
    None
}

/// The steps that may prepare an attack on a guard, with so many steps to `spare`.
#[inline(always)]
fn preparations(
    pieces: &Pieces,
    contact: &Contact,
    trap: Square,
    guard: Square,
    spare: usize,
) -> impl Iterator<Item = Step> {
    let (attackers, near) = (pieces.own() & pieces.stronger_than(guard), grown(guard.bit(), spare));
    // Only an attacker that need not use every step to approach has time to be helped: by a friend
    // that unfreezes it, guards the trap that it crosses, or makes room.
    let patient = attackers & near;
    let (mut origins, mut targets) = (0, 0);
    if patient != 0 {
        origins = neighbours(patient | guard.bit() | trap.bit());
        targets = neighbours(patient) | near;
    }
    if spare == 2 && patient & neighbours(guard.bit()) != 0 {
        targets = grown(targets | origins, 2);
    }
    let mut steps = pieces.steps_of(pieces.own() & !contact.frozen);
    let (approaches, helps) = (sources(near), sources(targets));
    for direction in 0..4 {
        steps[direction] &= approaches[direction] & attackers | helps[direction] | origins;
    }
    ActionSet::from_steps(steps, false).iter().filter_map(Action::step)
}
