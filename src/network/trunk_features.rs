//! The features of a position, whose rows are summed into the trunk.
//!
//! Network files depend on every number here. A change needs a new version of the file.

use arrayvec::ArrayVec;

use super::rows::{Group, groups};
use super::survey::{AROUND, CLASSES, Survey, TIER, TRAP_SQUARES, count, trap_distance};
use crate::rules::bits::{GOAL_ROW, TRAPS, neighbours, shift, squares};
use crate::rules::{Direction, Kind, Square};

// A "tempo" is 0 for the mover's pieces, and for the other side's 1 more than the steps used.
groups! {
    TRUNK_ROWS = 0;
    /// The steps used, or 4 in set-up; nothing, a pull or a push under way; the board unchanged.
    TURN: [5, 3, 2],
    /// A pull or a push, and the square that it fills.
    VACATED: [2, 64],
    /// Side, class, square.
    PIECE: [2, CLASSES, 64],
    /// Of a piece beside a stronger enemy: side, class, square, frozen.
    THREATENED: [2, CLASSES, 64, 2],
    /// Tempo, tier, danger, steps to the nearest trap, its cover, a friend beside it.
    ENDANGERED: [5, 4, 3, 4, 4, 2],
    /// Of an advanced rabbit: side, row, enemies in the cone ahead, frozen, blocked, a friend near.
    RUNNER: [2, 4, 6, 2, 2, 2],
    /// Of the same: tempo, row, the steps that its route would take, frozen, a friend near.
    ROUTE: [5, 4, 5, 2, 2],
    /// Trap, each side's guards, its occupant's side, which sides have a leader beside it.
    TRAP: [4, 4, 4, 3, 4],
    /// Trap, each side's guards, and the class of each side's strongest other piece near it.
    CONTROL: [4, 3, 3, 5, 5],
    /// An officer's kind, each side's number of them, and which side has more stronger pieces.
    OFFICERS: [5, 3, 3, 5],
    /// Side, its rabbits, the enemy's pieces.
    RABBITS: [2, 9, 17],
    /// Side, the squares that its strongest piece can reach in three steps, and that piece's row.
    ROOM: [2, 12, 8],
    /// Side, and its number of steps, which matters near immobilization.
    MOBILITY: [2, 12],
    /// Which pair of elephants and camels, and the columns and rows between them.
    OFFSET: [3, 8, 15],
}

/// Five features for each of 64 rabbits, and those that every position has.
pub type Features = ArrayVec<u16, { 5 * 64 + 32 }>;

/// For each square, those ahead of it that a rabbit might pass or be stopped from.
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

impl Survey {
    #[inline(always)]
    pub fn trunk_features(&self, out: &mut Features) {
        let (position, pieces) = (&self.position, self.position.pieces());
        let pending = usize::from(position.to_fill() != 0) + usize::from(position.is_pushing());
        let stage = if position.in_setup() { 4 } else { self.used() };
        out.push(TURN.at([stage, pending, usize::from(pieces == position.start())]));
        if position.to_fill() != 0 {
            out.push(VACATED.at([pending - 1, Square::lowest(position.to_fill()).index()]));
        }
        for square in squares(pieces.occupied()) {
            let (side, _, class) = self.piece(square);
            out.push(PIECE.at([side, class, square.index()]));
        }
        for square in squares(pieces.contact().threatened) {
            let ((side, _, class), frozen) = (self.piece(square), square.is_in(position.frozen()));
            out.push(THREATENED.at([side, class, square.index(), frozen.into()]));
        }
        for square in squares(self.armies[0].endangered | self.armies[1].endangered) {
            let (side, strength, class) = self.piece(square);
            let army = &self.armies[side];
            out.push(ENDANGERED.at([
                self.tempo(side),
                TIER[class & 7],
                army.danger(strength, square) - 1,
                trap_distance(square).min(3),
                army.cover(square),
                square.is_in(army.supported).into(),
            ]));
        }
        for side in 0..2 {
            self.runners(side, out);
            self.freedom(side, out);
        }
        self.traps(out);
        self.material(out);
    }

    #[inline(always)]
    fn tempo(&self, side: usize) -> usize {
        side * (1 + self.used())
    }

    /// Worked out in the side's own frame.
    #[inline(always)]
    fn runners(&self, side: usize, out: &mut Features) {
        let seen = |bits: u64| if side == 0 { bits } else { bits.swap_bytes() };
        let (own, enemy) = (seen(self.armies[side].pieces), seen(self.armies[1 - side].pieces));
        let rabbits = own & seen(self.position.pieces().of_kind(Kind::Rabbit));
        out.push(RABBITS.at([side, count(rabbits).min(8), count(enemy).min(16)]));
        let advanced = rabbits & !0 << 24;
        if advanced == 0 {
            return;
        }
        // Entering a square costs a step, another if a friend must make way, and another if an
        // enemy would freeze the rabbit there. `within[n + 2]` has the goal within `n` steps.
        let officers = enemy & !seen(self.position.pieces().of_kind(Kind::Rabbit));
        let (freezing, empty) = (neighbours(officers) & !GOAL_ROW, !(own | enemy));
        let mut within = [0, 0, GOAL_ROW, 0, 0, 0, 0, 0, 0, 0, 0];
        for n in 3..within.len() {
            let entered = within[n - 1] & empty & !freezing
                | within[n - 2] & (empty | own & !freezing)
                | within[n - 3];
            let sideways = shift(entered, Direction::East) | shift(entered, Direction::West);
            within[n] = within[n - 1] | entered >> 8 | sideways;
        }
        let frozen = seen(self.position.frozen());
        // The mover's own runners have the steps that are left, and the other side's four.
        let tempo = self.tempo(1 - side);
        for square in squares(advanced) {
            let (row, frozen) = ((square.index() / 8).clamp(3, 6) - 3, square.is_in(frozen).into());
            let helped = (own & !square.bit() & AROUND[square.index()][1] != 0).into();
            let blocked = (square.bit() << 8 & !empty != 0).into();
            let defenders = count(enemy & CONES[square.index()]).min(5);
            out.push(RUNNER.at([side, row, defenders, frozen, blocked, helped]));
            let straight = 4 - row;
            let detour = (0..4).filter(|more| !square.is_in(within[2 + straight + more])).count();
            out.push(ROUTE.at([tempo, row, detour, frozen, helped]));
        }
    }

    #[inline(always)]
    fn freedom(&self, side: usize, out: &mut Features) {
        let (army, empty) = (&self.armies[side], !self.position.pieces().occupied());
        let targets = neighbours(army.pieces & !self.position.frozen()) & empty;
        out.push(MOBILITY.at([side, count(targets).min(11)]));
        let elephant = army.pieces & self.position.pieces().of_kind(Kind::Elephant);
        if elephant != 0 {
            let open = empty & !(TRAPS & !army.supported);
            let reach = (0..3).fold(elephant, |reach, _| reach | neighbours(reach) & open);
            let room = count(reach) - 1;
            let room = room.min(2 + room / 2).min(11);
            out.push(ROOM.at([side, room, Square::lowest(elephant).index() / 8]));
        }
    }

    #[inline(always)]
    fn traps(&self, out: &mut Features) {
        let [ours, theirs] = &self.armies;
        for (trap, square) in TRAP_SQUARES.into_iter().enumerate() {
            let [beside, near] = AROUND[square.index()];
            let (own, enemy) = (usize::from(ours.guards[trap]), usize::from(theirs.guards[trap]));
            let occupant = usize::from(square.is_in(ours.pieces))
                + 2 * usize::from(square.is_in(theirs.pieces));
            let leaders = usize::from(ours.leaders & beside != 0)
                + 2 * usize::from(theirs.leaders & beside != 0);
            out.push(TRAP.at([trap, own.min(3), enemy.min(3), occupant, leaders]));
            let [first, second] = [ours, theirs].map(|army| {
                let strength = self.strongest(army.pieces & near & !army.leaders);
                [0, 0, 1, 2, 3, 3, 4, 4][usize::from(army.class[strength] & 7)]
            });
            out.push(CONTROL.at([trap, own.min(2), enemy.min(2), first, second]));
        }
    }

    #[inline(always)]
    fn material(&self, out: &mut Features) {
        let pieces = self.position.pieces();
        let (own, enemy) = (pieces.own(), pieces.enemy());
        let mut lead = 0_isize;
        for kind in Kind::ALL[1..].iter().rev() {
            let (ours, theirs) =
                (count(own & pieces.of_kind(*kind)), count(enemy & pieces.of_kind(*kind)));
            let above = (lead.clamp(-2, 2) + 2) as usize;
            out.push(OFFICERS.at([kind.index() - 1, ours.min(2), theirs.min(2), above]));
            lead += ours as isize - theirs as isize;
        }
        let (elephants, camels) = (pieces.of_kind(Kind::Elephant), pieces.of_kind(Kind::Camel));
        let pairs = [(elephants, elephants), (elephants, camels), (camels, elephants)];
        for (pair, (ours, theirs)) in pairs.into_iter().enumerate() {
            if ours & own != 0 && theirs & enemy != 0 {
                let (a, b) =
                    (Square::lowest(ours & own).index(), Square::lowest(theirs & enemy).index());
                out.push(OFFSET.at([pair, (a % 8).abs_diff(b % 8), 7 + a / 8 - b / 8]));
            }
        }
    }
}
