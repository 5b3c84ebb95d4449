//! Whether the mover can win in this turn: by goal, elimination or immobilization.
//!
//! The last two are rare, so the walk for them turns back wherever a cheap bound rules them out,
//! which is nearly always at once.

use super::budget::{Budget, ELIMINATION_WORK, IMMOBILIZATION_WORK};
use super::turn_walk::Next;
use crate::rules::bits::{TRAPS, grown, neighbours, shift, sources};
use crate::rules::{Direction, Kind, Line, Path, Pieces, Position};

/// How hard to look for immobilization. Ruling it out can take a millisecond in a blockade.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Effort {
    #[default]
    Exact,
    /// Looks for immobilization only if the enemy has hardly a step already.
    Quick,
    /// Only goals and elimination.
    SkipImmobilization,
}

impl Position {
    /// The fewest remaining steps that win, with a goal before any other win. `line` ends with
    /// this turn, and the game must not be over.
    pub fn winning_path(&self, line: &Line, effort: Effort) -> Option<Path> {
        self.goal_path().or_else(|| {
            self.other_win(self.steps_left(), line, effort, &mut Budget::default())?;
            (0..=self.steps_left())
                .find_map(|steps| self.other_win(steps, line, effort, &mut Budget::default()))
        })
    }

    #[inline(always)]
    pub fn can_win(&self, line: &Line, effort: Effort) -> bool {
        self.can_goal()
            || self.other_win(self.steps_left(), line, effort, &mut Budget::default()).is_some()
    }

    /// A win by elimination or immobilization. None is found once the budget is exhausted.
    #[inline(always)]
    pub(super) fn other_win(
        &self,
        left: usize,
        line: &Line,
        effort: Effort,
        budget: &mut Budget,
    ) -> Option<Path> {
        if self.in_setup() {
            return None;
        }
        let (side, theirs) = (self.side(), line.banned_for(!self.side()));
        let has_won = |pieces: &Pieces| {
            let outcome = Position::new(pieces.turned(), !side).judge(theirs).1;
            let wins = outcome.is_some_and(|outcome| outcome.winner == side)
                && pieces != self.start()
                && !line.banned_for(side).contains(pieces);
            if wins { Next::Stop } else { Next::GoOn }
        };
        let mut found = None;
        if self.pieces().enemy_rabbits().count_ones() <= 2 {
            found = self.walk(
                left,
                #[inline(always)]
                |at, left, _| {
                    if budget.spend(ELIMINATION_WORK) && might_eliminate(at, left) {
                        has_won(at)
                    } else {
                        Next::TurnBack
                    }
                },
            );
        }
        let looks = match effort {
            Effort::Exact => true,
            Effort::Quick => enemy_room(self.pieces()) <= LITTLE_ROOM,
            Effort::SkipImmobilization => false,
        };
        if found.is_none() && looks {
            found = self.walk(
                left,
                #[inline(always)]
                |at, left, _| {
                    if budget.spend(IMMOBILIZATION_WORK) && might_immobilize(at, left, theirs) {
                        has_won(at)
                    } else {
                        Next::TurnBack
                    }
                },
            );
        }
        found
    }
}

/// With no more squares than this to step to, a side counts as nearly immobilized.
pub(super) const LITTLE_ROOM: usize = 2;

/// How many squares the enemy could step to.
#[inline(always)]
pub(super) fn enemy_room(pieces: &Pieces) -> usize {
    count(targets(pieces, pieces.enemy() & !pieces.contact().frozen))
}

/// A guess at how far the enemy is from immobilization: the squares that it could step to, each
/// counted again if its elephant could, and for each step that our pieces are too far away.
#[inline(always)]
pub(super) fn enemy_freedom(pieces: &Pieces) -> usize {
    let movers = pieces.enemy() & !pieces.contact().frozen;
    let weighed =
        |open: u64| (0..4).map(|steps| count(open & !grown(pieces.own(), steps))).sum::<usize>();
    weighed(targets(pieces, movers))
        + weighed(targets(pieces, movers & pieces.of_kind(Kind::Elephant)))
}

/// A bound on whether the enemy's last rabbits can be taken in `left` steps. A push or pull moves
/// one enemy one square, and takes one at most.
#[inline(always)]
pub(super) fn might_eliminate(pieces: &Pieces, left: usize) -> bool {
    let (rabbits, pushes) = (pieces.enemy_rabbits(), left / 2);
    match rabbits.count_ones() as usize {
        0 => true,
        count if count > pushes => false,
        count => {
            // The pusher comes beside the rabbit, or beside the guard of one on a trap.
            let officers = pieces.own() & !pieces.own_rabbits();
            let reach = grown(officers, left - 1) | TRAPS & grown(officers, left);
            rabbits & !(grown(TRAPS, pushes + 1 - count) & reach) == 0
        }
    }
}

/// The empty squares to which these enemies could step.
#[inline(always)]
fn targets(pieces: &Pieces, movers: u64) -> u64 {
    (neighbours(movers & !pieces.enemy_rabbits())
        | shift(movers, Direction::South)
        | shift(movers, Direction::East)
        | shift(movers, Direction::West))
        & !pieces.occupied()
}

#[inline(always)]
fn count(squares: u64) -> usize {
    squares.count_ones() as usize
}

/// A bound on whether the enemy can be left without a move in `left` steps. `banned` are the
/// enemy's forbidden boards, in its frame.
///
/// Some enemies will surely stay where they are, unfrozen. Every empty square beside them has to
/// be filled, and each takes a step at least.
#[inline(always)]
fn might_immobilize(pieces: &Pieces, left: usize, banned: &[Pieces]) -> bool {
    let enemy = pieces.enemy();
    let (mut stronger, mut movable, mut freezable) = (0, 0, 0);
    for kind in Kind::ALL.into_iter().rev() {
        let near = if left >= 2 { grown(stronger, left - 1) } else { 0 };
        let nearly = if left >= 2 { grown(near, 2) } else { grown(stronger, left + 1) };
        movable |= near & enemy & pieces.of_kind(kind);
        freezable |= nearly & enemy & pieces.of_kind(kind);
        stronger |= pieces.own() & pieces.of_kind(kind);
    }
    // Each ban that is within reach may forbid the step to one square.
    let is_near = |board: &&Pieces| count(board.difference(&pieces.turned())) <= 2 * left + 2;
    let (excused, contact) = (banned.iter().filter(is_near).count(), pieces.contact());
    let [n, e, s, w] = sources(!pieces.occupied());
    let loners =
        enemy & !neighbours(enemy) & !contact.frozen & (n & !pieces.enemy_rabbits() | e | s | w);
    let can_shut_in = |fixed: u64, fills: usize| {
        let open = targets(pieces, fixed & (neighbours(fixed) | !(freezable | TRAPS)));
        // A square beside none of ours takes two steps, except that a pusher may go on to a second.
        let steps = count(open) + count(open & !neighbours(pieces.own()));
        count(open) <= fills + excused
            && steps <= left + left / 3 + 2 * excused
            && count(open & !grown(pieces.own(), left)) <= excused
            && count(open) + far_apart(loners & !neighbours(open)) <= left + excused
    };
    // A push or pull fills only one square with its two steps.
    can_shut_in(enemy, left)
        || movable != 0 && can_shut_in(enemy & !movable, left - 1) && {
            let [one, two] = after_displacements(pieces, movable);
            one < left + excused || left == 4 && contact.pushable != 0 && two <= 2 + excused
        }
}

/// How many of these pieces can be chosen so that no square is beside two. Something has to come
/// beside each to stop it.
#[inline(always)]
fn far_apart(mut loners: u64) -> usize {
    let mut chosen = 0;
    while loners != 0 {
        (loners, chosen) = (loners & !grown(loners & loners.wrapping_neg(), 2), chosen + 1);
    }
    chosen
}

/// The fewest squares that the enemy can still step to after one push or pull, and after two,
/// before any is filled. Enemies are taken in groups that keep one another unfrozen, and a push or
/// pull is taken to stop a whole group.
#[inline(always)]
fn after_displacements(pieces: &Pieces, movable: u64) -> [usize; 2] {
    let (mut rest, mut counted, mut largest) = (pieces.enemy(), 0, [0; 2]);
    while let paired @ 1.. = rest & neighbours(rest) {
        let first = paired & paired.wrapping_neg();
        let friends = rest & neighbours(first);
        let pair = first | friends & friends.wrapping_neg();
        let others = rest & !pair;
        let group = pair | others & neighbours(pair) & !neighbours(others);
        let open = targets(pieces, group) & !counted;
        let stopped = if group & movable == 0 { 0 } else { count(open) };
        largest = [largest[0].max(stopped), largest[1].max(stopped.min(largest[0]))];
        (rest, counted) = (rest & !group, counted | open);
    }
    [count(counted) - largest[0], count(counted) - largest[0] - largest[1]]
}
