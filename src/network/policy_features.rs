//! The features of an action, whose rows are summed into the policy's hidden layer.
//!
//! Network files depend on every number here. A change needs a new version of the file.

use super::rows::{Group, groups};
use super::survey::{AROUND, BESIDE, CLASSES, EDGE, Survey, TIER, nearest_trap, trap_distance};
use crate::rules::bits::{GOAL_ROW, squares};
use crate::rules::{Action, Kind, Square, Step};

// A "relation" is what a square holds for the piece that moves; see `RELATIONS`. An "offset" is
// one of the 49 places within three rows and columns.
groups! {
    POLICY_ROWS = 0;
    /// Stands in for a feature that an action does not have.
    NONE: [1],
    /// The steps used, and whether a rabbit has reached its goal.
    END: [4, 2],
    /// The pieces placed so far, and the square.
    PLACE: [8, 16],
    /// The pieces placed so far, the column, and that of the enemy's elephant or 8.
    FACING: [8, 8, 9],
    /// Side, class, action.
    STEP: [2, CLASSES, 256],
    /// Side, tier, steps used, whether it ends a push or pull, moves the last piece again, enters
    /// a square left in this turn, and loses a piece in a trap.
    SORT: [2, 4, 4, 2, 2, 2, 2],
    /// Side, and the relations round the origin.
    ORIGIN: [2, 6 * 6 * 6 * 6],
    /// Side, direction, and the relations to the left, ahead and to the right of the target.
    TARGET: [2, 4, 6, 6, 6],
    /// Side, direction, and the origin's offset from that of the step before.
    SEQUEL: [2, 4, 49],
    /// Side; for origin and target, the steps to the nearest trap, and the guards there.
    TRAPS: [2, 3, 9, 3, 9],
    /// Side, class, the danger at origin and target, the origin's cover.
    DANGER: [2, CLASSES, 4, 4, 4],
    /// The steps used, the strongest weaker enemy beside the target and within two steps, and
    /// whether one of those is exposed.
    VICTIM: [4, 6, 6, 2],
    /// Whose foremost rabbit, its rows to go, the side that moves, direction, the target's offset.
    RABBIT: [2, 3, 2, 4, 49],
}

pub const ACTION_FEATURES: usize = 10;

/// By the codes of a piece and of a square: empty, the edge, a friend, or a weaker, equal or
/// stronger enemy.
static RELATIONS: [[u8; 16]; 16] = {
    let (mut table, mut i) = ([[0; 16]; 16], 0);
    while i < 256 {
        let (piece, other) = (i / 16, i % 16);
        table[piece][other] = match other {
            0 => 0,
            EDGE => 1,
            _ if piece / 8 == other / 8 => 2,
            _ => 3 + (other % 8 >= piece % 8) as u8 + (other % 8 > piece % 8) as u8,
        };
        i += 1;
    }
    table
};

/// Offsets by the difference of two squares, when each row is given 16 places.
static OFFSETS: [u8; 256] = {
    const fn clamped(apart: usize) -> usize {
        if apart < 4 {
            0
        } else if apart > 10 {
            6
        } else {
            apart - 4
        }
    }
    let (mut table, mut i) = ([0; 256], 0);
    while i < 256 {
        table[i] = (7 * clamped(i / 16) + clamped(i % 16)) as u8;
        i += 1;
    }
    table
};

#[inline(always)]
fn offset(square: Square, from: Square) -> usize {
    let wide = |square: Square| square.index() + (square.index() & 56);
    OFFSETS[(0x77 + wide(square) - wide(from)) & 255].into()
}

/// What all the actions of a position share.
pub struct Choices<'a> {
    survey: &'a Survey,
    /// For each side and direction, the origins of steps that lose a piece of that side.
    fatal: [[u64; 4]; 2],
    /// Enemies within two steps of a trap that no other enemy guards.
    exposed: u64,
    /// For each trap, both sides' guards as a number below 9.
    guards: [usize; 4],
    /// Each side's foremost rabbit, if it is advanced, and its rows to go.
    runners: [Option<(Square, usize)>; 2],
}

impl<'a> Choices<'a> {
    #[inline(always)]
    pub fn new(survey: &'a Survey) -> Self {
        let (pieces, [ours, theirs]) = (survey.position.pieces(), &survey.armies);
        let mut exposed = 0;
        for square in squares(theirs.endangered) {
            exposed |= u64::from(trap_distance(square) <= 2 && theirs.cover(square) == 0)
                << square.index();
        }
        let own = (pieces.own_rabbits() >> 32 != 0).then(|| {
            let square = Square::new(63 - pieces.own_rabbits().leading_zeros() as u8);
            (square, 6_usize.saturating_sub(square.index() / 8))
        });
        let enemy = (pieces.enemy_rabbits() << 32 != 0).then(|| {
            let square = Square::lowest(pieces.enemy_rabbits());
            (square, (square.index() / 8).saturating_sub(1))
        });
        let guards =
            |trap: usize| usize::from(3 * ours.guards[trap].min(2) + theirs.guards[trap].min(2));
        Self {
            survey,
            fatal: [pieces.fatal_steps(ours.pieces), pieces.fatal_steps(theirs.pieces)],
            exposed,
            guards: [guards(0), guards(1), guards(2), guards(3)],
            runners: [own, enemy],
        }
    }

    /// The action as the network sees it, and its features.
    #[inline(always)]
    pub fn features(&self, action: Action) -> (Action, [u16; ACTION_FEATURES]) {
        let position = &self.survey.position;
        let action = if self.survey.is_mirrored { action.mirrored() } else { action };
        if let Some(step) = action.step() {
            return (action, self.of_step(step));
        }
        let mut rows = [NONE.at([0]); ACTION_FEATURES];
        if let Some(square) = action.placement() {
            let (pieces, placed) = (position.pieces(), position.used().min(7));
            let elephant = pieces.enemy() & pieces.of_kind(Kind::Elephant);
            let column = if elephant == 0 { 8 } else { Square::lowest(elephant).index() % 8 };
            rows[0] = PLACE.at([placed, square.index()]);
            rows[1] = FACING.at([placed, square.index() % 8, column]);
        } else {
            let scores = position.pieces().own_rabbits() & GOAL_ROW != 0;
            rows[0] = END.at([self.survey.used(), scores.into()]);
        }
        (action, rows)
    }

    #[inline(always)]
    fn of_step(&self, step: Step) -> [u16; ACTION_FEATURES] {
        let (survey, position) = (self.survey, &self.survey.position);
        let (from, to, direction) = (step.from(), step.to(), step.direction() as usize);
        let ((side, strength, class), used) = (survey.piece(from), survey.used());
        let (army, last, none) = (&survey.armies[side], position.path().last(), NONE.at([0]));

        let relations = &RELATIONS[usize::from(survey.codes[from.index()] & 15)];
        let beside = |square: Square, direction: usize| {
            let code = survey.codes[usize::from(BESIDE[square.index()][direction & 3] & 127)];
            usize::from(relations[usize::from(code & 15)])
        };
        let round =
            216 * beside(from, 0) + 36 * beside(from, 1) + 6 * beside(from, 2) + beside(from, 3);
        let [left, ahead, right] =
            [beside(to, direction + 3), beside(to, direction), beside(to, direction + 1)];

        let follows = from.is_in(position.followers()) & to.is_in(position.to_fill());
        let again = last.is_some_and(|last| last.to() == from);
        let returns = to.is_in(position.start().occupied());
        let fatal = from.is_in(self.fatal[side][direction]);
        let trap = |square| (trap_distance(square).min(2), self.guards[nearest_trap(square)]);
        let ((from_away, from_guards), (to_away, to_guards)) = (trap(from), trap(to));

        let victims = survey.armies[1 - side].pieces & position.pieces().weaker_than(from);
        let [next, near] = AROUND[to.index()].map(|squares| victims & squares);
        let [strongest_next, strongest_near] = [survey.strongest(next), survey.strongest(near)];
        let victim =
            VICTIM.at([used, strongest_next, strongest_near, (near & self.exposed != 0).into()]);
        let runner = |whose: usize| {
            self.runners[whose].map_or(none, |(rabbit, to_go)| {
                RABBIT.at([whose, to_go, side, direction, offset(to, rabbit)])
            })
        };
        [
            STEP.at([side, class, step.0.into()]),
            SORT.at([
                side,
                TIER[class & 7],
                used,
                follows.into(),
                again.into(),
                returns.into(),
                fatal.into(),
            ]),
            ORIGIN.at([side, round]),
            TARGET.at([side, direction, left, ahead, right]),
            last.map_or(none, |last| SEQUEL.at([side, direction, offset(from, last.from())])),
            TRAPS.at([side, from_away, from_guards, to_away, to_guards]),
            DANGER.at([
                side,
                class,
                army.danger(strength, from),
                army.danger(strength, to),
                army.cover(from),
            ]),
            if side == 0 { victim } else { none },
            runner(0),
            runner(1),
        ]
    }
}
