//! The input features of a position. The accumulator is the sum of their rows of `TRUNK`.
//!
//! Network files depend on every number here, so a changed feature must be a new group.

use std::ops::Range;

use super::context::{CLASSES, FeatureContext, TIER, count, side_of};
use super::geometry::{AROUND, TRAP_SQUARES, half_board, half_of, trap_distance};
use super::groups::{FeatureGroup, NONE, groups};
use super::optional::OptionalGroup;
use crate::rules::bits::{GOAL_ROW, TRAPS, neighbours, shift, squares};
use crate::rules::{Direction, Kind, Square};
use crate::simd::prelude::*;
use crate::simd::{Isa, LANES, u16x32};

// Each group's comment lists its indices, in the order of its sizes. `context.rs` defines most of
// their terms. A piece's "attack phase" is 0 if it is the mover's, and otherwise 1 more than the
// steps used, so it tells how many steps its enemy has to attack it with.
groups! {
    TRUNK_ROWS = 0;
    /// The turn so far: steps used, or 4 in set-up; whether nothing, a pull or a push is under way;
    /// whether the board is unchanged. The first row cannot occur, and serves as [`NONE`].
    TURN: [5, 3, 2],
    /// The pull or push under way: which of the two; the square that it fills.
    VACATED: [2, 64],
    /// Each piece: side, class, square.
    PIECE: [2, CLASSES, 64],
    /// Each piece beside a stronger enemy: side, class, square, whether it is frozen.
    THREATENED: [2, CLASSES, 64, 2],
    /// Each piece in danger: attack phase, tier, danger, steps to the nearest trap, cover, whether
    /// a friend is beside it.
    ENDANGERED: [5, 4, 3, 4, 4, 2],
    /// Each rabbit on its fourth rank or beyond: side, row, enemies in the cone ahead, whether it
    /// is frozen, whether it is blocked, whether a friend is within two steps.
    ADVANCED_RABBIT: [2, 4, 6, 2, 2, 2],
    /// Each advanced rabbit's way to goal: its enemy's attack phase, row, steps beyond those of a
    /// straight run, whether it is frozen, whether a friend is within two steps.
    GOAL_DISTANCE: [5, 4, 5, 2, 2],
    /// Each trap: which, the mover's guards, the enemy's, its occupant's side, which sides have a
    /// leader beside it.
    TRAP: [4, 4, 4, 3, 4],
    /// Each trap: which, the mover's guards, the enemy's, and for each side the class of its
    /// strongest piece within two steps that is no leader, in five buckets. No such piece counts as
    /// a rabbit.
    CONTROL: [4, 3, 3, 5, 5],
    /// Material in each kind of officer: kind, the mover's number, the enemy's, the mover's lead in
    /// stronger pieces.
    OFFICERS: [5, 3, 3, 5],
    /// Material in rabbits: side, its number of rabbits, its enemy's number of pieces.
    RABBITS: [2, 9, 17],
    /// Each elephant's mobility: side, the squares that it can reach in three steps (those beyond
    /// four count half), its row.
    ELEPHANT_MOBILITY: [2, 12, 8],
    /// Each side's mobility, which matters near immobilization: side, the empty squares beside its
    /// unfrozen pieces.
    MOBILITY: [2, 12],
    /// The distance between an elephant and the enemy's elephant or camel: which pair, columns
    /// apart, rows apart.
    OFFSET: [3, 8, 15],
    /// Each threat to capture: the attacker's side, steps used, trap, the victim's class, the steps
    /// that it takes less one.
    CAPTURE: [2, 4, 4, CLASSES, 4],
    /// The balance of those threats: steps used, the mover's greatest gain, whether it has the steps
    /// left for that, the enemy's greatest gain, whether the enemy has several threats.
    EXCHANGE: [4, 5, 2, 5, 2],
    /// Each side's threat to goal: side, steps used, the steps that it takes less one, its column.
    GOAL: [2, 4, 4, 8],
    /// Each elephant with at most two empty squares beside it: side, those squares, the enemies that
    /// it has room to push, its row.
    BLOCKADE: [2, 3, 3, 8],
    /// Each piece beside a weaker enemy, such as a hostage: side, class up to 3, the tier of the
    /// strongest such enemy, square.
    HOLDER: [2, 4, 4, 64],
}

/// The rows that every network has. Each of the others is in an [`OptionalGroup`].
pub const BASIC_TRUNK_ROWS: usize = OFFSET.end();

/// The rows that an optional group adds.
pub fn trunk_rows_of(group: OptionalGroup) -> Vec<Range<usize>> {
    match group {
        OptionalGroup::Captures => vec![CAPTURE.range(), EXCHANGE.range()],
        OptionalGroup::Goals => vec![GOAL.range()],
        OptionalGroup::Blockades => vec![BLOCKADE.range()],
        OptionalGroup::Hostages => vec![HOLDER.range()],
        OptionalGroup::Support => Vec::new(),
    }
}

/// A position's active features, as row indices. Each feature has a fixed slot, so comparing two
/// positions slot by slot finds the features that changed.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct ActiveFeatures {
    /// Arrays of 64 slots: each square's [`PIECE`], [`THREATENED`] and [`ENDANGERED`], the global
    /// features, each square's [`HOLDER`], and the other optional features.
    slots: [Slots; 6],
}

type Slots = [[u16; LANES]; 2];

const SLOTS: usize = (size_of::<ActiveFeatures>() / size_of::<u16>()).next_power_of_two();

/// A buffer with room for a row index from every slot.
pub type RowList = [u16; SLOTS];

impl ActiveFeatures {
    pub const EMPTY: Self = Self { slots: [[[NONE; LANES]; 2]; 6] };

    /// Replaces these features by those of `context`, and returns the added and the removed ones.
    #[inline(always)]
    pub fn update<'a>(
        &mut self,
        context: &FeatureContext,
        [added, removed]: &'a mut [RowList; 2],
        isa: impl Isa,
    ) -> [&'a [u16]; 2] {
        let ([a, b, c], [d, e, f]) =
            (context.square_features(0, isa), context.square_features(1, isa));
        let (mut added_count, mut removed_count) = (0, 0);
        let mut all = [[[NONE; LANES]; 2]; 6];
        all[..4].copy_from_slice(&[[a, d], [b, e], [c, f], context.global_features()]);
        if context.groups.contains(OptionalGroup::Hostages) {
            all[4] = [context.holders(0, isa), context.holders(1, isa)];
        }
        context.optional_features(&mut all[5][0]);
        for (old, new) in self.slots.iter_mut().zip(&all) {
            let low = u16x32::load_array(isa, new[0]).simd_eq(old[0]).to_bitmask();
            let high = u16x32::load_array(isa, new[1]).simd_eq(old[1]).to_bitmask();
            for slot in squares(!(high << 32 | low)).map(Square::index) {
                let (new, old) = (new.as_flattened()[slot], old.as_flattened()[slot]);
                (added[added_count % SLOTS], removed[removed_count % SLOTS]) = (new, old);
                added_count += usize::from(new != NONE);
                removed_count += usize::from(old != NONE);
            }
            *old = *new;
        }
        [&added[..added_count], &removed[..removed_count]]
    }
}

/// For each square, the cone of squares ahead of it, in which an enemy could stop a rabbit.
static CONES: [u64; 64] = {
    let (mut cones, mut square) = ([0; 64], 0);
    while square < 64 {
        let mut row = 1 << square;
        while row != 0 {
            row |= shift(row, Direction::East) | shift(row, Direction::West);
            cones[square] |= row;
            row <<= 8;
        }
        square += 1;
    }
    cones
};

impl FeatureContext<'_> {
    /// The basic features that belong to no one square.
    #[inline(always)]
    fn global_features(&self) -> [[u16; LANES]; 2] {
        let mut rows = [[NONE; LANES]; 2];
        let [fixed, advanced_rabbits] = &mut rows;
        [fixed[0], fixed[1]] = self.turn();
        for side in 0..2 {
            [fixed[2 + side], fixed[4 + side], fixed[6 + side]] = self.army(side);
            self.advanced_rabbits(side, &mut advanced_rabbits.as_chunks_mut().0[8 * side..][..8]);
        }
        fixed[8..16].copy_from_slice(self.traps().as_flattened());
        fixed[16..21].copy_from_slice(&self.officers());
        fixed[21..24].copy_from_slice(&self.offsets());
        rows
    }

    /// [`PIECE`], [`THREATENED`] and [`ENDANGERED`] for each square of one half of the board.
    #[inline(always)]
    fn square_features(&self, index: usize, isa: impl Isa) -> [[u16; LANES]; 3] {
        let (at, codes) = (half_board(isa, index), self.codes.half(isa, index));
        let (side, class) = (side_of(codes), codes.lookup(self.classes));
        let (danger, [own, enemy]) = (self.dangers.half(isa, index), self.sides);
        let supported = own & neighbours(own) | enemy & neighbours(enemy);
        let endangered = [
            side * self.attack_phase(1) as u8,
            class.lookup(TIER),
            danger - 1,
            trap_distance(at).min(3),
            self.covers.half(isa, index),
            half_of(isa, index, supported) & 1,
        ];
        let threatened = [side, class, at, half_of(isa, index, self.frozen) & 1];
        [
            PIECE.rows_where(codes.gt(0), [side, class, at]),
            THREATENED.rows_where(half_of(isa, index, self.threatened), threatened),
            ENDANGERED.rows_where(danger.gt(0), endangered),
        ]
    }

    /// [`HOLDER`] for each square of one half of the board.
    #[inline(always)]
    fn holders(&self, index: usize, isa: impl Isa) -> [u16; LANES] {
        let codes = self.codes.half(isa, index);
        let (strength, mut held) = (codes & 7, codes.splat(0));
        for other in self.neighbour_codes(isa, index) {
            // An empty square's code is 0, and the edge's is stronger than any piece.
            held = held.max(other & (codes ^ other).gt(7) & strength.gt(other & 7));
        }
        let (class, held_tier) =
            (codes.lookup(self.classes), held.lookup(self.classes).lookup(TIER));
        HOLDER.rows_where(
            held.gt(0),
            [side_of(codes), class.min(3), held_tier, half_board(isa, index)],
        )
    }

    /// Writes [`CAPTURE`], [`EXCHANGE`], [`GOAL`] and [`BLOCKADE`]. Slots from 13 on are free.
    #[inline(always)]
    fn optional_features(&self, out: &mut [u16; LANES]) {
        let (threats, used) = (&self.threats, self.steps_used());
        // For each side, its greatest gain, and whether the steps left in this turn suffice for it.
        let (mut best, mut counts) = ([(0, false); 2], [0; 2]);
        for side in 0..2 {
            for (trap, capture) in threats.captures[side].into_iter().enumerate() {
                let Some(capture) = capture else { continue };
                let (class, steps) = (self.victim_class(side, capture), capture.path.len());
                out[4 * side + trap] = CAPTURE.row([side, used, trap, class, steps - 1]);
                best[side] = best[side].max((self.gain(side, capture), used + steps <= 4));
                counts[side] += 1;
            }
            if let Some(path) = threats.goals[side]
                && let Some(last) = path.last()
            {
                out[8 + side] = GOAL.row([side, used, path.len() - 1, last.to().index() % 8]);
            }
            if self.groups.contains(OptionalGroup::Blockades) {
                out[10 + side] = self.blockade(side);
            }
        }
        if self.groups.contains(OptionalGroup::Captures) {
            let [(ours, is_in_time), (theirs, _)] = best;
            out[12] = EXCHANGE.row([used, ours, is_in_time.into(), theirs, (counts[1] > 1).into()]);
        }
    }

    /// [`BLOCKADE`].
    #[inline(always)]
    fn blockade(&self, side: usize) -> u16 {
        let (elephants, empty) = (self.pieces.of_kind(Kind::Elephant), !self.pieces.occupied());
        let elephant = elephants & self.sides[side];
        let beside = neighbours(elephant);
        let (room, row) = (count(beside & empty), elephant.trailing_zeros() as usize / 8);
        let pushes = count(beside & self.sides[1 - side] & !elephants & neighbours(empty)).min(2);
        if elephant == 0 || room > 2 { NONE } else { BLOCKADE.row([side, room, pushes, row]) }
    }

    /// [`TURN`] and [`VACATED`].
    #[inline(always)]
    fn turn(&self) -> [u16; 2] {
        let (position, to_fill) = (self.position, self.position.to_fill());
        let pending = usize::from(to_fill != 0) + usize::from(position.is_pushing());
        let stage = if position.in_setup() { 4 } else { self.steps_used() };
        let vacated = self.canonical(Square::lowest(to_fill | 1 << 63));
        [
            TURN.row([stage, pending, usize::from(position.pieces() == position.start())]),
            if to_fill == 0 { NONE } else { VACATED.row([pending - 1, vacated.index()]) },
        ]
    }

    #[inline(always)]
    fn attack_phase(&self, side: usize) -> usize {
        side * (1 + self.steps_used())
    }

    /// Writes [`ADVANCED_RABBIT`] and [`GOAL_DISTANCE`] for each advanced rabbit of `side`. The board is flipped for
    /// the enemy's, so that the goal is always row 7.
    #[inline(always)]
    fn advanced_rabbits(&self, side: usize, out: &mut [[u16; 2]]) {
        let seen = |bits: u64| if side == 0 { bits } else { bits.swap_bytes() };
        let (own, enemy) = (seen(self.sides[side]), seen(self.sides[1 - side]));
        let rabbits = seen(self.pieces.of_kind(Kind::Rabbit));
        let advanced = own & rabbits & !0 << 24;
        if advanced == 0 {
            return;
        }
        // Entering a square costs a step, another if a friend must make way, and another if an
        // enemy would freeze the rabbit there. An enemy's square costs three. `within[n + 2]` has
        // the squares that are at most `n` steps from the goal.
        let officers = enemy & !rabbits;
        let (freezing, empty) = (neighbours(officers) & !GOAL_ROW, !(own | enemy));
        let mut within = [0, 0, GOAL_ROW, 0, 0, 0, 0, 0, 0, 0, 0];
        for n in 3..within.len() {
            let entered = within[n - 1] & empty & !freezing
                | within[n - 2] & (empty | own & !freezing)
                | within[n - 3];
            let sideways = shift(entered, Direction::East) | shift(entered, Direction::West);
            within[n] = within[n - 1] | entered >> 8 | sideways;
        }
        let frozen = seen(self.frozen);
        // The mover's rabbits have the steps that are left in this turn, and the enemy's all four.
        let attack_phase = self.attack_phase(1 - side);
        for (square, out) in squares(advanced).zip(out) {
            let (row, frozen) = ((square.index() / 8).clamp(3, 6) - 3, square.is_in(frozen).into());
            let helped = (own & !square.bit() & AROUND[square.index()][1] != 0).into();
            let blocked = (square.bit() << 8 & !empty != 0).into();
            let defenders = count(enemy & CONES[square.index()]).min(5);
            out[0] = ADVANCED_RABBIT.row([side, row, defenders, frozen, blocked, helped]);
            let straight = 4 - row;
            let detour =
                within[2 + straight..][..4].iter().filter(|&&bits| !square.is_in(bits)).count();
            out[1] = GOAL_DISTANCE.row([attack_phase, row, detour, frozen, helped]);
        }
    }

    /// [`RABBITS`], [`MOBILITY`] and [`ELEPHANT_MOBILITY`].
    #[inline(always)]
    fn army(&self, side: usize) -> [u16; 3] {
        let (own, empty) = (self.sides[side], !self.pieces.occupied());
        let rabbits = own & self.pieces.of_kind(Kind::Rabbit);
        let targets = neighbours(own & !self.frozen) & empty;
        let elephant = own & self.pieces.of_kind(Kind::Elephant);
        let open = empty & !(TRAPS & !neighbours(own));
        let room =
            count((0..3).fold(elephant, |reach, _| reach | neighbours(reach) & open)).max(1) - 1;
        let (room, row) = (room.min(2 + room / 2).min(11), elephant.trailing_zeros() as usize / 8);
        [
            RABBITS.row([side, count(rabbits).min(8), count(self.sides[1 - side]).min(16)]),
            MOBILITY.row([side, count(targets).min(11)]),
            if elephant == 0 { NONE } else { ELEPHANT_MOBILITY.row([side, room, row]) },
        ]
    }

    /// The strength of the strongest piece on these squares, or 0 if they are empty.
    #[inline(always)]
    fn strongest(&self, mut among: u64) -> usize {
        let [_, a, b, c] = self.pieces.words();
        let mut strength = 0;
        for digit in [c, b, a] {
            let has = among & digit != 0;
            among = std::hint::select_unpredictable(has, among & digit, among);
            strength = 2 * strength + usize::from(has);
        }
        strength
    }

    /// [`TRAP`] and [`CONTROL`] for each trap.
    #[inline(always)]
    fn traps(&self) -> [[u16; 2]; 4] {
        let [ours, theirs] = self.sides;
        let mut rows = [[NONE; 2]; 4];
        for (trap, square) in TRAP_SQUARES.into_iter().enumerate() {
            let [beside, near] = AROUND[square.index()];
            let (own, enemy) =
                (usize::from(self.guards[0][trap]), usize::from(self.guards[1][trap]));
            let whose =
                |bits: u64| usize::from(bits & ours != 0) + 2 * usize::from(bits & theirs != 0);
            let (occupant, leaders) = (whose(square.bit()), whose(self.leaders & beside));
            let mut strongest = [0; 2];
            for (side, rank) in strongest.iter_mut().enumerate() {
                let strength = self.strongest(self.sides[side] & near & !self.leaders);
                let class = self.classes[8 * (1 - side) + strength];
                *rank = [0, 0, 1, 2, 3, 3, 4, 4][usize::from(class & 7)];
            }
            rows[trap] = [
                TRAP.row([trap, own.min(3), enemy.min(3), occupant, leaders]),
                CONTROL.row([trap, own.min(2), enemy.min(2), strongest[0], strongest[1]]),
            ];
        }
        rows
    }

    /// [`OFFICERS`] for each kind.
    #[inline(always)]
    fn officers(&self) -> [u16; 5] {
        let [own, enemy] = self.sides;
        let mut lead = 0_isize;
        let mut rows = [NONE; 5];
        for (index, &kind) in Kind::ALL[1..].iter().enumerate().rev() {
            let all = self.pieces.of_kind(kind);
            let (ours, theirs) = (count(own & all), count(enemy & all));
            let above = (lead.clamp(-2, 2) + 2) as usize;
            rows[index] = OFFICERS.row([index, ours.min(2), theirs.min(2), above]);
            lead += ours as isize - theirs as isize;
        }
        rows
    }

    /// [`OFFSET`] for each pair that is on the board.
    #[inline(always)]
    fn offsets(&self) -> [u16; 3] {
        let [own, enemy] = self.sides;
        let mut rows = [NONE; 3];
        let (elephants, camels) =
            (self.pieces.of_kind(Kind::Elephant), self.pieces.of_kind(Kind::Camel));
        let pairs = [(elephants, elephants), (elephants, camels), (camels, elephants)];
        for (pair, (ours, theirs)) in pairs.into_iter().enumerate() {
            if ours & own != 0 && theirs & enemy != 0 {
                let (a, b) =
                    (Square::lowest(ours & own).index(), Square::lowest(theirs & enemy).index());
                rows[pair] = OFFSET.row([pair, (a % 8).abs_diff(b % 8), 7 + a / 8 - b / 8]);
            }
        }
        rows
    }
}
