//! The input features of an action. The policy's hidden layer adds their rows of `POLICY_HIDDEN`.
//!
//! Network files depend on every number here, so a changed feature must be a new group.

use std::ops::Range;

use super::context::{CLASSES, EDGE, FeatureContext, SquareMap, TIER, side_of};
use super::geometry::{half_board, nearest_trap, trap_distance};
use super::groups::{FeatureGroup, NONE, groups};
use super::optional::OptionalGroup;
use super::threats::{Threats, enemy_squares};
use crate::rules::bits::{GOAL_ROW, neighbours, sources};
use crate::rules::{Action, Kind, Square};
use crate::simd::{Isa, LANES, Lanes};

// Each group's comment lists its indices, in the order of its sizes. `context.rs` defines most of
// their terms, and the functions `relation` and `offset` the others. A step goes from its "origin"
// to its "target", and its "side" is that of the piece that it moves.
groups! {
    POLICY_ROWS = NONE as usize + 1;
    /// Ending the turn: steps used, whether one of the mover's rabbits is on its goal row.
    END: [4, 2],
    /// A placement: pieces placed so far, square.
    PLACE: [8, 16],
    /// A placement: pieces placed so far, column, the column of the enemy's elephant or else 8.
    FACING: [8, 8, 9],
    /// A step: side, class, action number.
    STEP: [2, CLASSES, 256],
    /// What kind of step it is: side, tier, steps used; whether it completes a push or pull, moves
    /// the last piece again, enters a square vacated in this turn, or loses a piece in a trap.
    STEP_KIND: [2, 4, 4, 2, 2, 2, 2],
    /// The origin's surroundings: side, and the relation of each of its four neighbours.
    ORIGIN: [2, 6, 6, 6, 6],
    /// The target's surroundings: side, direction, and the relations of the squares to its left,
    /// ahead of it and to its right.
    TARGET: [2, 4, 6, 6, 6],
    /// How the step follows the last: side, direction, the origin's offset from the last origin.
    CONTINUATION: [2, 4, 49],
    /// The traps: side; then for origin and target, the steps to the nearest trap and its guards.
    TRAPS: [2, 3, 9, 3, 9],
    /// The piece's safety: side, class, danger at the origin, danger at the target, cover.
    DANGER: [2, CLASSES, 4, 4, 4],
    /// What the mover's piece could attack: steps used, the strongest weaker enemy beside the
    /// target, the same within two steps, whether one of those is exposed.
    VICTIM: [4, 6, 6, 2],
    /// The step's place by a side's foremost rabbit: whose it is, its rows to go, side, direction,
    /// the target's offset from it.
    RABBIT: [2, 3, 2, 4, 49],
    /// Stands for each of the groups below, in an action that is no step.
    NO_STEP: [1],
    /// The threats to capture: side, steps used; 1 more than the gain of the mover's capture that
    /// the step begins, or 1 if that must wait a turn; the enemy's greatest gain; whether the
    /// enemy's captures move the piece, or else it guards a threatened trap; whether they enter the
    /// target, or else it is beside a threatened trap.
    CAPTURE: [2, 4, 6, 5, 3, 3],
    /// The threats to goal: whether the enemy has one, or else the mover; side, steps used, whether
    /// the piece is a rabbit, direction; for origin and target, whether it is on that threat's path
    /// or else beside it.
    GOAL: [3, 2, 4, 2, 4, 3, 3],
    /// Freezing: side, tier, steps used; whether the target is beside a frozen officer of the same
    /// side, or else such a rabbit; the same for the origin and a threatened piece with no other friend.
    SUPPORT: [2, 4, 4, 3, 3],
}

/// The rows that every network has. Each of the others is in an [`OptionalGroup`].
pub const BASIC_POLICY_ROWS: usize = RABBIT.end();

/// The rows that an optional group adds.
pub fn policy_rows_of(group: OptionalGroup) -> Vec<Range<usize>> {
    match group {
        OptionalGroup::Captures => vec![NO_STEP.range(), CAPTURE.range()],
        OptionalGroup::Goals => vec![NO_STEP.range(), GOAL.range()],
        OptionalGroup::Support => vec![NO_STEP.range(), SUPPORT.range()],
        OptionalGroup::Blockades | OptionalGroup::Hostages => Vec::new(),
    }
}

/// How many of the basic rows an action sums. Those that it lacks are the row [`NONE`].
pub const BASIC_FEATURES_PER_ACTION: usize = 10;
/// How many rows it sums in a network with all groups.
pub const MAX_FEATURES_PER_ACTION: usize = 13;

/// The greatest magnitude of the sum of any action's rows, given the greatest in each row.
pub fn action_sum_bound(peaks: &[u16]) -> u32 {
    let of_a_step: [_; MAX_FEATURES_PER_ACTION] = [
        STEP.range(),
        STEP_KIND.range(),
        ORIGIN.range(),
        TARGET.range(),
        CONTINUATION.range(),
        TRAPS.range(),
        DANGER.range(),
        VICTIM.range(),
        RABBIT.range(),
        RABBIT.range(),
        CAPTURE.range(),
        GOAL.range(),
        SUPPORT.range(),
    ];
    let absent = peaks[usize::from(NONE)].max(peaks[usize::from(NO_STEP.row([0]))]);
    let peak = |rows: Range<usize>| u32::from(peaks[rows].iter().copied().fold(absent, u16::max));
    let of_another =
        2 * peak(0..FACING.end()) + (MAX_FEATURES_PER_ACTION as u32 - 2) * u32::from(absent);
    of_another.max(of_a_step.into_iter().map(peak).sum())
}

/// What a square with the code `other` holds, as the piece with the code `piece` sees it: 0 for
/// nothing, 1 the edge, 2 a friend, and 3, 4 or 5 a weaker, equal or stronger enemy.
#[inline(always)]
fn relation<I: Isa>(piece: Lanes<I>, other: Lanes<I>) -> Lanes<I> {
    let (ours, theirs) = (piece & 7, other & 7);
    let enemy = ours.gt(theirs) - theirs.gt(ours) + 4;
    let some = (piece ^ other).gt(7).select(enemy, 2);
    other.eq(EDGE).select(1, some & other.gt(0))
}

/// Each square's place in the 7 by 7 grid that is centred on `from`. Farther squares are clamped to
/// its border.
#[inline(always)]
fn offset<I: Isa>(squares: Lanes<I>, from: Square) -> Lanes<I> {
    const CLAMPED: [u8; 15] = [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 6, 6, 6, 6];
    let (row, column) = (from.index() as u8 / 8, from.index() as u8 % 8);
    ((squares >> 3) + (7 - row)).lookup(CLAMPED) * 7
        + ((squares & 7) + (7 - column)).lookup(CLAMPED)
}

/// 2 for the squares among `first`, 1 for the others among `second`, and 0 for the rest.
#[inline(always)]
fn grade<I: Isa>(squares: Lanes<I>, first: u64, second: u64) -> Lanes<I> {
    (squares.is_in(first) & 2).max(squares.is_in(second) & 1)
}

/// A [`Step`](crate::rules::Step) in each lane.
#[derive(Clone, Copy)]
struct Steps<I: Isa> {
    from: Lanes<I>,
    to: Lanes<I>,
    direction: Lanes<I>,
}

impl<I: Isa> Steps<I> {
    #[inline(always)]
    fn new(numbers: Lanes<I>) -> Self {
        let (from, direction) = (numbers & 63, numbers >> 6);
        Self { from, to: (from + direction.lookup([8, 1, 56, 63])) & 63, direction }
    }
}

/// The features of up to [`LANES`] actions, one action in each lane.
pub struct ActionFeatures {
    /// Each action's number in the canonical form of the position.
    pub actions: [u16; LANES],
    /// `rows[feature][lane]` is a row index. Only the first `count` features are in use.
    pub rows: [[u16; LANES]; MAX_FEATURES_PER_ACTION],
    pub count: usize,
}

impl ActionFeatures {
    #[inline(always)]
    fn push(&mut self, rows: [u16; LANES]) {
        self.rows[self.count] = rows;
        self.count += 1;
    }
}

/// What the features of all of a position's actions share, computed once.
pub struct PolicyContext<'a> {
    context: &'a FeatureContext<'a>,
    /// The codes of each square's neighbours, in nibbles. The first map has north in the low nibble
    /// and south in the high one, and the second has east and west.
    beside: [SquareMap; 2],
    /// `near[s]`, for a strength from 1 to 5, has the squares within two steps of such an enemy.
    /// `near[5 + s]` counts only exposed enemies: those in danger, and within two steps of a trap
    /// that no other enemy guards.
    near: [u64; 12],
}

impl<'a> PolicyContext<'a> {
    #[inline(always)]
    pub fn new(context: &'a FeatureContext, isa: impl Isa) -> Self {
        let mut beside = [SquareMap::default(); 2];
        let mut exposed = 0;
        for index in 0..2 {
            let at = half_board(isa, index);
            let [north, east, south, west] = context.neighbour_codes(isa, index);
            beside[0].set_half(index, north + south * 16);
            beside[1].set_half(index, east + west * 16);
            let (danger, cover) =
                (context.dangers.half(isa, index), context.covers.half(isa, index));
            let is_exposed = danger.gt(0) & cover.eq(0) & !trap_distance(at).gt(2);
            exposed |= u64::from(is_exposed.to_bitmask()) << (LANES * index);
        }
        let mut near = [0; 12];
        for &kind in &Kind::ALL[..5] {
            let enemies = context.sides[1] & context.pieces.of_kind(kind);
            (near[kind as usize], near[5 + kind as usize]) = (enemies, enemies & exposed);
        }
        for four in near.as_chunks_mut().0 {
            let next = Lanes::from_bitboards(isa, *four).neighbours();
            *four = (next | next.neighbours()).to_bitboards();
        }
        Self { context, beside, near }
    }

    /// The features of up to [`LANES`] possible actions, given by their numbers in rising order.
    #[inline(always)]
    pub fn features(&self, actions: &[u16], isa: impl Isa) -> ActionFeatures {
        let mut numbers = [0; LANES];
        numbers.iter_mut().zip(actions).for_each(|(byte, &action)| *byte = action as u8);
        let given = Lanes::new(isa, numbers);
        let canonical =
            if self.context.is_mirrored { given ^ 7 ^ ((given & 64) * 2) } else { given };
        let mut features = ActionFeatures {
            actions: canonical.widened().into(),
            rows: self.step_features(given, canonical),
            count: BASIC_FEATURES_PER_ACTION,
        };
        self.add_optional_features(&mut features, canonical);
        for (lane, &number) in actions.iter().enumerate().rev().take_while(|(_, n)| **n >= 256) {
            let action = Action::new(number).unwrap_or_default();
            let action = if self.context.is_mirrored { action.mirrored() } else { action };
            features.actions[lane] = action.index() as u16;
            features.rows.iter_mut().for_each(|rows| rows[lane] = NONE);
            for rows in &mut features.rows[BASIC_FEATURES_PER_ACTION..] {
                rows[lane] = NO_STEP.row([0]);
            }
            [features.rows[0][lane], features.rows[1][lane]] = self.non_step_features(action);
        }
        features
    }

    /// [`END`] for the end of the turn, or [`PLACE`] and [`FACING`] for a placement.
    #[inline(always)]
    fn non_step_features(&self, action: Action) -> [u16; 2] {
        let (context, pieces) = (self.context, &self.context.pieces);
        let Some(square) = action.placement() else {
            return [
                END.row([context.steps_used(), (pieces.own_rabbits() & GOAL_ROW != 0).into()]),
                NONE,
            ];
        };
        let placed = context.position.used().min(7);
        let elephant = pieces.enemy() & pieces.of_kind(Kind::Elephant);
        let column = if elephant == 0 { 8 } else { Square::lowest(elephant).index() % 8 };
        [PLACE.row([placed, square.index()]), FACING.row([placed, square.index() % 8, column])]
    }

    /// The basic features of steps, which are passed both as `given` and in `canonical` form. Room
    /// for the optional ones follows them.
    #[inline(always)]
    fn step_features<I: Isa>(
        &self,
        given: Lanes<I>,
        canonical: Lanes<I>,
    ) -> [[u16; LANES]; MAX_FEATURES_PER_ACTION] {
        let (context, steps) = (self.context, Steps::new(canonical));
        let Steps { from, to, direction } = steps;
        let piece = context.codes.at(from);
        let (side, class) = (side_of(piece), piece.lookup(context.classes));
        let ahead = self.codes_ahead(steps);
        let [left, middle, right] = ahead;
        let target = [
            side,
            direction,
            relation(piece, left),
            relation(piece, middle),
            relation(piece, right),
        ];
        let continuation = match context.position.path().last() {
            Some(last) => {
                CONTINUATION.rows([side, direction, offset(from, context.canonical(last.from()))])
            }
            None => [NONE; LANES],
        };
        let ([from_away, from_guards], [to_away, to_guards]) = (self.trap(from), self.trap(to));
        let [ours, theirs] = self.rabbit_features(steps, side);
        let mut rows = [[NONE; LANES]; MAX_FEATURES_PER_ACTION];
        rows[..BASIC_FEATURES_PER_ACTION].copy_from_slice(&[
            STEP.rows([side, class, canonical]),
            self.step_kind(Steps::new(given), side, class),
            self.origin(from, piece),
            TARGET.rows(target),
            continuation,
            TRAPS.rows([side, from_away, from_guards, to_away, to_guards]),
            DANGER.rows([
                side,
                class,
                context.dangers.at(from),
                self.danger(piece, to),
                context.covers.at(from),
            ]),
            self.victim(to, piece, ahead),
            ours,
            theirs,
        ]);
        rows
    }

    /// Appends a feature for each of the network's optional groups that has one for steps.
    #[inline(always)]
    fn add_optional_features<I: Isa>(&self, features: &mut ActionFeatures, canonical: Lanes<I>) {
        let (context, steps) = (self.context, Steps::new(canonical));
        let piece = context.codes.at(steps.from);
        if context.groups.contains(OptionalGroup::Captures) {
            features.push(self.capture(&context.threats, canonical, steps, side_of(piece)));
        }
        if context.groups.contains(OptionalGroup::Goals) {
            features.push(self.goal(&context.threats, steps, piece));
        }
        if context.groups.contains(OptionalGroup::Support) {
            features.push(self.support(steps, side_of(piece), piece.lookup(context.classes)));
        }
    }

    /// [`CAPTURE`], for the steps with these `numbers`.
    #[inline(always)]
    fn capture<I: Isa>(
        &self,
        threats: &Threats,
        numbers: Lanes<I>,
        steps: Steps<I>,
        side: Lanes<I>,
    ) -> [u16; LANES] {
        let (context, used) = (self.context, self.context.steps_used());
        let mut begins = side.splat(0);
        for &capture in threats.captures[0].iter().flatten() {
            let gain = if used + capture.path.len() <= 4 { context.gain(0, capture) } else { 0 };
            let first = capture.path.steps().next().map_or(0, |step| step.0);
            begins = begins.max(numbers.eq(first) & (1 + gain) as u8);
        }
        let (mut gain, mut left, mut entered) = (0, 0, 0);
        for &capture in threats.captures[1].iter().flatten() {
            let [from, to] = enemy_squares(capture.path);
            (gain, left, entered) = (gain.max(context.gain(1, capture)), left | from, entered | to);
        }
        let guards = threats.beside_threatened_traps();
        let (origin, target) = (grade(steps.from, left, guards), grade(steps.to, entered, guards));
        CAPTURE.rows([side, side.splat(used), begins, side.splat(gain), origin, target])
    }

    /// [`GOAL`].
    #[inline(always)]
    fn goal<I: Isa>(&self, threats: &Threats, steps: Steps<I>, piece: Lanes<I>) -> [u16; LANES] {
        let (whose, [from, to]) = match threats.goals {
            [_, Some(theirs)] => (2, enemy_squares(theirs)),
            [Some(ours), _] => (1, enemy_squares(ours).map(u64::swap_bytes)),
            _ => (0, [0; 2]),
        };
        let (path, used) = (from | to, self.context.steps_used());
        GOAL.rows([
            piece.splat(whose),
            side_of(piece),
            piece.splat(used),
            (piece & 7).eq(1) & 1,
            steps.direction,
            grade(steps.from, path, neighbours(path)),
            grade(steps.to, path, neighbours(path)),
        ])
    }

    /// [`SUPPORT`].
    #[inline(always)]
    fn support<I: Isa>(&self, steps: Steps<I>, side: Lanes<I>, class: Lanes<I>) -> [u16; LANES] {
        let context = self.context;
        let rabbits = context.pieces.of_kind(Kind::Rabbit);
        // For each side: beside its frozen officers and rabbits, and beside its dependent ones.
        let mut zones = [0; 8];
        for (zones, friends) in zones.as_chunks_mut().0.iter_mut().zip(context.sides) {
            let [n, e, s, w] = sources(friends);
            let has_two = n & s | e & w | (n | s) & (e | w);
            let (frozen, dependent) =
                (friends & context.frozen, friends & context.threatened & !has_two);
            let kinds = [frozen & !rabbits, frozen, dependent & !rabbits, dependent];
            *zones = Lanes::from_bitboards(side.isa(), kinds).neighbours().to_bitboards();
        }
        let first = side * 4;
        let unfreezes = (steps.to.is_in_one_of(&zones, first) & 1)
            + (steps.to.is_in_one_of(&zones, first + 1) & 1);
        let abandons = (steps.from.is_in_one_of(&zones, first + 2) & 1)
            + (steps.from.is_in_one_of(&zones, first + 3) & 1);
        let used = side.splat(context.steps_used());
        SUPPORT.rows([side, class.lookup(TIER), used, unfreezes, abandons])
    }

    /// [`STEP_KIND`]. `steps` are in the position as it was given, not in its canonical form.
    #[inline(always)]
    fn step_kind<I: Isa>(&self, steps: Steps<I>, side: Lanes<I>, class: Lanes<I>) -> [u16; LANES] {
        let (position, Steps { from, to, direction }) = (self.context.position, steps);
        let (pieces, last) = (position.pieces(), position.path().last());
        let fatal = [pieces.fatal_steps(pieces.own()), pieces.fatal_steps(pieces.enemy())];
        STEP_KIND.rows([
            side,
            class.lookup(TIER),
            side.splat(self.context.steps_used()),
            from.is_in(position.followers()) & to.is_in(position.to_fill()) & 1,
            from.eq(last.map_or(64, |last| last.to().index() as u8)) & 1,
            to.is_in(position.start().occupied()) & 1,
            from.is_in_one_of(bytemuck::cast_ref(&fatal), side * 4 + direction) & 1,
        ])
    }

    #[inline(always)]
    fn origin<I: Isa>(&self, from: Lanes<I>, piece: Lanes<I>) -> [u16; LANES] {
        let (column, row) = (self.beside[0].at(from), self.beside[1].at(from));
        ORIGIN.rows([
            side_of(piece),
            relation(piece, column & 15),
            relation(piece, row & 15),
            relation(piece, column >> 4),
            relation(piece, row >> 4),
        ])
    }

    /// The codes of the squares to the left of the target, beyond it, and to its right.
    #[inline(always)]
    fn codes_ahead<I: Isa>(&self, Steps { to, direction, .. }: Steps<I>) -> [Lanes<I>; 3] {
        let (column, row) = (self.beside[0].at(to), self.beside[1].at(to));
        let is_sideways = (direction & 1).eq(1);
        let (along, across) = (is_sideways.select(row, column), is_sideways.select(column, row));
        let left_is_high = direction.lookup([255, 0, 0, 255]);
        [
            left_is_high.select(across >> 4, across & 15),
            direction.gt(1).select(along >> 4, along & 15),
            left_is_high.select(across & 15, across >> 4),
        ]
    }

    /// For each square, the steps to the nearest trap, and both sides' guards there as one number
    /// below 9.
    #[inline(always)]
    fn trap<I: Isa>(&self, squares: Lanes<I>) -> [Lanes<I>; 2] {
        let (trap, [ours, theirs]) = (nearest_trap(squares), self.context.guards);
        [trap_distance(squares).min(2), trap.lookup(ours).min(2) * 3 + trap.lookup(theirs).min(2)]
    }

    /// The danger that each `piece` would be in on its lane's square.
    #[inline(always)]
    fn danger<I: Isa>(&self, piece: Lanes<I>, squares: Lanes<I>) -> Lanes<I> {
        let is_own = piece.gt(7);
        let strength = piece & 7;
        let mut danger = piece.splat(0);
        for (digit, [ours, theirs]) in self.context.danger_zones.iter().enumerate() {
            let is_set = is_own.select(
                squares.is_in_one_of(ours, strength),
                squares.is_in_one_of(theirs, strength),
            );
            danger = danger | is_set & 1 << digit;
        }
        danger
    }

    #[inline(always)]
    fn victim<I: Isa>(&self, to: Lanes<I>, piece: Lanes<I>, ahead: [Lanes<I>; 3]) -> [u16; LANES] {
        let strength = piece & 7;
        let [mut next, mut near, mut exposed] = [piece.splat(0); 3];
        for code in ahead {
            // Only the code of an enemy or of an empty square can be below a strength.
            next = next.max(code & strength.gt(code));
        }
        for weaker in 1..=5 {
            let is_weaker = strength.gt(weaker as u8);
            near = near.max(is_weaker & to.is_in(self.near[weaker]) & weaker as u8);
            exposed = exposed | is_weaker & to.is_in(self.near[5 + weaker]);
        }
        VICTIM
            .rows_where(piece.gt(7), [to.splat(self.context.steps_used()), next, near, exposed & 1])
    }

    /// [`RABBIT`] for each side's foremost rabbit, if that is within three rows of its goal.
    #[inline(always)]
    fn rabbit_features<I: Isa>(&self, steps: Steps<I>, side: Lanes<I>) -> [[u16; LANES]; 2] {
        let (ours, theirs) =
            (self.context.pieces.own_rabbits(), self.context.pieces.enemy_rabbits());
        let foremost = [63 - (ours | 1).leading_zeros(), (theirs | 1 << 63).trailing_zeros()];
        let mut rows = [[NONE; LANES]; 2];
        for (whose, square) in foremost.into_iter().enumerate() {
            let from_goal = if whose == 0 { 7 - square / 8 } else { square / 8 } as usize;
            if from_goal < 4 {
                let (to_go, offset) =
                    (from_goal.max(1) - 1, offset(steps.to, Square::new(square as u8)));
                rows[whose] = RABBIT.rows([
                    side.splat(whose),
                    side.splat(to_go),
                    side,
                    steps.direction,
                    offset,
                ]);
            }
        }
        rows
    }
}
