//! The features of an action, whose rows are summed into the policy's hidden layer.
//!
//! Network files depend on every number here. A change needs a new version of the file.

use super::rows::{Group, NONE, groups};
use super::survey::{CLASSES, Map, Survey, TIER, half, nearest_trap, side_of, trap_distance};
use crate::rules::bits::GOAL_ROW;
use crate::rules::{Action, Kind, Square};
use crate::simd::Isa;
use crate::simd::lanes::{LANES, Lanes};

// A "relation" is what a square holds for the piece that moves; see `relation`. An "offset" is
// one of the 49 places within three rows and columns.
groups! {
    POLICY_ROWS = NONE as usize + 1;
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
    ORIGIN: [2, 6, 6, 6, 6],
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

/// The code of a square beyond the board.
const EDGE: u8 = 7;

/// By the codes of a piece and of a square: empty, the edge, a friend, or a weaker, equal or
/// stronger enemy.
#[inline(always)]
fn relation<I: Isa>(piece: Lanes<I>, other: Lanes<I>) -> Lanes<I> {
    let (ours, theirs) = (piece & 7, other & 7);
    let enemy = ours.exceeds(theirs) - theirs.exceeds(ours) + 4;
    let some = (piece ^ other).exceeds(7).choose(enemy, 2);
    other.equals(EDGE).choose(1, some & other.exceeds(0))
}

#[inline(always)]
fn offset<I: Isa>(squares: Lanes<I>, from: Square) -> Lanes<I> {
    const CLAMPED: [u8; 15] = [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 6, 6, 6, 6];
    let (row, column) = (from.index() as u8 / 8, from.index() as u8 % 8);
    ((squares >> 3) + (7 - row)).look_up(CLAMPED) * 7
        + ((squares & 7) + (7 - column)).look_up(CLAMPED)
}

/// As [`Step`](crate::rules::Step), in lanes.
#[derive(Clone, Copy)]
struct Steps<I> {
    from: Lanes<I>,
    to: Lanes<I>,
    direction: Lanes<I>,
}

impl<I: Isa> Steps<I> {
    #[inline(always)]
    fn new(numbers: Lanes<I>) -> Self {
        let (from, direction) = (numbers & 63, numbers >> 6);
        Self { from, to: (from + direction.look_up([8, 1, 56, 63])) & 63, direction }
    }
}

/// Up to [`LANES`] actions, as the network sees them.
pub struct Described {
    pub actions: [u16; LANES],
    /// For each feature, each action's row.
    pub rows: [[u16; LANES]; ACTION_FEATURES],
}

/// What all the actions of a position share.
pub struct Choices<'a> {
    survey: &'a Survey<'a>,
    /// The codes beside each square, two to a byte: north below south, and east below west.
    beside: [Map; 2],
    /// By strength from 1 to 5, the squares within two steps of such an enemy, and from 6 to 10, of
    /// one that is exposed: in danger, and within two steps of a trap that no other enemy guards.
    near: [u64; 12],
}

impl<'a> Choices<'a> {
    #[inline(always)]
    pub fn new(survey: &'a Survey, isa: impl Isa) -> Self {
        let (mut padded, mut beside, mut exposed) = ([EDGE; 80], [Map::default(); 2], 0);
        padded[8..72].copy_from_slice(survey.codes.bytes());
        for index in 0..2 {
            let at = half(isa, index);
            let codes =
                |first: usize| Lanes::new(isa, padded[LANES * index + first..].as_chunks().0[0]);
            let east = (at & 7).equals(7).choose(EDGE, codes(9));
            let west = (at & 7).equals(0).choose(EDGE, codes(7));
            beside[0].set_half(index, codes(16) + codes(0) * 16);
            beside[1].set_half(index, east + west * 16);
            let (danger, cover) = (survey.dangers.half(isa, index), survey.covers.half(isa, index));
            let is_exposed = danger.exceeds(0) & cover.equals(0) & !trap_distance(at).exceeds(2);
            exposed |= u64::from(is_exposed.mask_bits()) << (LANES * index);
        }
        let mut near = [0; 12];
        for &kind in &Kind::ALL[..5] {
            let enemies = survey.sides[1] & survey.pieces.of_kind(kind);
            (near[kind as usize], near[5 + kind as usize]) = (enemies, enemies & exposed);
        }
        for four in near.as_chunks_mut().0 {
            let next = Lanes::of_grids(isa, *four).neighbours();
            *four = (next | next.neighbours()).grids();
        }
        Self { survey, beside, near }
    }

    /// `actions` are the numbers of possible ones, in rising order.
    #[inline(always)]
    pub fn describe(&self, actions: &[u16], isa: impl Isa) -> Described {
        let mut numbers = [0; LANES];
        numbers.iter_mut().zip(actions).for_each(|(byte, &action)| *byte = action as u8);
        let given = Lanes::new(isa, numbers);
        let seen = if self.survey.is_mirrored { given ^ 7 ^ ((given & 64) * 2) } else { given };
        let mut described = Described {
            actions: isa.add_times([0; LANES], seen.bytes, 1),
            rows: self.of_steps(given, seen),
        };
        for (lane, &number) in actions.iter().enumerate().rev().take_while(|(_, n)| **n >= 256) {
            let action = Action::new(number).unwrap_or_default();
            let action = if self.survey.is_mirrored { action.mirrored() } else { action };
            described.actions[lane] = action.index() as u16;
            described.rows.iter_mut().for_each(|rows| rows[lane] = NONE);
            [described.rows[0][lane], described.rows[1][lane]] = self.of_other(action);
        }
        described
    }

    #[inline(always)]
    fn of_other(&self, action: Action) -> [u16; 2] {
        let (survey, pieces) = (self.survey, &self.survey.pieces);
        let Some(square) = action.placement() else {
            return [END.at([survey.used(), (pieces.own_rabbits() & GOAL_ROW != 0).into()]), NONE];
        };
        let placed = survey.position.used().min(7);
        let elephant = pieces.enemy() & pieces.of_kind(Kind::Elephant);
        let column = if elephant == 0 { 8 } else { Square::lowest(elephant).index() % 8 };
        [PLACE.at([placed, square.index()]), FACING.at([placed, square.index() % 8, column])]
    }

    #[inline(always)]
    fn of_steps<I: Isa>(&self, given: Lanes<I>, seen: Lanes<I>) -> [[u16; LANES]; ACTION_FEATURES] {
        let (survey, steps) = (self.survey, Steps::new(seen));
        let Steps { from, to, direction } = steps;
        let piece = survey.codes.at(from);
        let (side, class) = (side_of(piece), piece.look_up(survey.classes));
        let ahead = self.codes_ahead(steps);
        let [left, middle, right] = ahead;
        let target = [
            side,
            direction,
            relation(piece, left),
            relation(piece, middle),
            relation(piece, right),
        ];
        let sequel = match survey.position.path().last() {
            Some(last) => SEQUEL.each([side, direction, offset(from, survey.seen(last.from()))]),
            None => [NONE; LANES],
        };
        let ([from_away, from_guards], [to_away, to_guards]) = (self.trap(from), self.trap(to));
        let [ours, theirs] = self.of_rabbits(steps, side);
        [
            STEP.each([side, class, seen]),
            self.sort(Steps::new(given), side, class),
            self.origin(from, piece),
            TARGET.each(target),
            sequel,
            TRAPS.each([side, from_away, from_guards, to_away, to_guards]),
            DANGER.each([
                side,
                class,
                survey.dangers.at(from),
                self.danger(piece, to),
                survey.covers.at(from),
            ]),
            self.victim(to, piece, ahead),
            ours,
            theirs,
        ]
    }

    /// `steps` are of the position as it was given.
    #[inline(always)]
    fn sort<I: Isa>(&self, steps: Steps<I>, side: Lanes<I>, class: Lanes<I>) -> [u16; LANES] {
        let (position, Steps { from, to, direction }) = (self.survey.position, steps);
        let (pieces, last) = (position.pieces(), position.path().last());
        let fatal = [pieces.fatal_steps(pieces.own()), pieces.fatal_steps(pieces.enemy())];
        SORT.each([
            side,
            class.look_up(TIER),
            side.all(self.survey.used()),
            from.is_in(position.followers()) & to.is_in(position.to_fill()) & 1,
            from.equals(last.map_or(64, |last| last.to().index() as u8)) & 1,
            to.is_in(position.start().occupied()) & 1,
            from.is_in_one_of(bytemuck::cast_ref(&fatal), side * 4 + direction) & 1,
        ])
    }

    #[inline(always)]
    fn origin<I: Isa>(&self, from: Lanes<I>, piece: Lanes<I>) -> [u16; LANES] {
        let (column, row) = (self.beside[0].at(from), self.beside[1].at(from));
        ORIGIN.each([
            side_of(piece),
            relation(piece, column & 15),
            relation(piece, row & 15),
            relation(piece, column >> 4),
            relation(piece, row >> 4),
        ])
    }

    /// To the left of the target, beyond it, and to its right.
    #[inline(always)]
    fn codes_ahead<I: Isa>(&self, Steps { to, direction, .. }: Steps<I>) -> [Lanes<I>; 3] {
        let (column, row) = (self.beside[0].at(to), self.beside[1].at(to));
        let is_sideways = (direction & 1).equals(1);
        let (along, across) = (is_sideways.choose(row, column), is_sideways.choose(column, row));
        let left_is_high = direction.look_up([255, 0, 0, 255]);
        [
            left_is_high.choose(across >> 4, across & 15),
            direction.exceeds(1).choose(along >> 4, along & 15),
            left_is_high.choose(across & 15, across >> 4),
        ]
    }

    /// The steps to the nearest trap, and both sides' guards there as a number below 9.
    #[inline(always)]
    fn trap<I: Isa>(&self, squares: Lanes<I>) -> [Lanes<I>; 2] {
        let (trap, [ours, theirs]) = (nearest_trap(squares), self.survey.guards);
        [trap_distance(squares).min(2), trap.look_up(ours).min(2) * 3 + trap.look_up(theirs).min(2)]
    }

    #[inline(always)]
    fn danger<I: Isa>(&self, piece: Lanes<I>, squares: Lanes<I>) -> Lanes<I> {
        let (mut danger, is_own, strength) = (piece.all(0), piece.exceeds(7), piece & 7);
        for (digit, [ours, theirs]) in self.survey.hunted.iter().enumerate() {
            let is_set = is_own.choose(
                squares.is_in_one_of(ours, strength),
                squares.is_in_one_of(theirs, strength),
            );
            danger = danger | is_set & 1 << digit;
        }
        danger
    }

    #[inline(always)]
    fn victim<I: Isa>(&self, to: Lanes<I>, piece: Lanes<I>, ahead: [Lanes<I>; 3]) -> [u16; LANES] {
        let (strength, [mut next, mut near, mut exposed]) = (piece & 7, [piece.all(0); 3]);
        for code in ahead {
            // Only an enemy's code, or that of an empty square, is below a strength.
            next = next.max(code & strength.exceeds(code));
        }
        for weaker in 1..=5 {
            let is_weaker = strength.exceeds(weaker as u8);
            near = near.max(is_weaker & to.is_in(self.near[weaker]) & weaker as u8);
            exposed = exposed | is_weaker & to.is_in(self.near[5 + weaker]);
        }
        VICTIM.each_where(piece.exceeds(7), [to.all(self.survey.used()), next, near, exposed & 1])
    }

    /// For each side's foremost rabbit, if it is advanced.
    #[inline(always)]
    fn of_rabbits<I: Isa>(&self, steps: Steps<I>, side: Lanes<I>) -> [[u16; LANES]; 2] {
        let (ours, theirs) = (self.survey.pieces.own_rabbits(), self.survey.pieces.enemy_rabbits());
        let foremost = [63 - (ours | 1).leading_zeros(), (theirs | 1 << 63).trailing_zeros()];
        let mut rows = [[NONE; LANES]; 2];
        for (whose, square) in foremost.into_iter().enumerate() {
            let from_goal = if whose == 0 { 7 - square / 8 } else { square / 8 } as usize;
            if from_goal < 4 {
                let (to_go, offset) =
                    (from_goal.max(1) - 1, offset(steps.to, Square::new(square as u8)));
                rows[whose] =
                    RABBIT.each([side.all(whose), side.all(to_go), side, steps.direction, offset]);
            }
        }
        rows
    }
}
