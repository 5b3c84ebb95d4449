//! The facts about a position that both the trunk's and the policy's features use.
//!
//! The features' terms:
//!
//! - *side*: 0 for the side to move, and 1 for the other.
//! - *code*: a square's [content](Pieces::code): the piece's strength, plus 8 if it is the mover's.
//! - *class* and *tier*: a piece's rank among the pieces that are left; see [`CLASSES`].
//! - *leader*: an officer (any piece but a rabbit) that has no stronger enemy left.
//! - *guard*: a piece beside a trap.
//! - *danger*: how near a stronger enemy is; see [`FeatureContext::dangers`].
//! - *cover*: how well a piece's nearest trap is guarded; see [`FeatureContext::covers`].

use super::geometry::{TRAP_SQUARES, half_board, half_of, nearest_trap};
use super::optional::GroupSet;
use super::threats::Threats;
use crate::rules::bits::neighbours;
use crate::rules::{Kind, Pieces, Position, Square};
use crate::simd::{Isa, LANES, Lanes};
use crate::tactics::CaptureThreat;

/// The number of piece classes. An officer's class is the number of stronger enemies left: 0, 1, 2
/// or 3, then 4 for four or five, and 5 for more. Rabbits are class 6. Unlike a piece's kind, its
/// class lets what the network learns carry over when pieces are traded.
pub const CLASSES: usize = 7;
const RABBIT: u8 = CLASSES as u8 - 1;
/// Each class's tier, a coarser rank from 0 to 3.
pub const TIER: [u8; CLASSES] = [0, 0, 1, 1, 2, 2, 3];

/// The code of a square beyond the board.
pub const EDGE: u8 = 7;

#[inline(always)]
pub fn count(bits: u64) -> usize {
    bits.count_ones() as usize
}

/// The side of the piece with each code.
#[inline(always)]
pub fn side_of<I: Isa>(codes: Lanes<I>) -> Lanes<I> {
    codes >> 3 ^ 1
}

/// A byte for each square, stored as two vectors: the board's lower and upper half.
#[derive(Clone, Copy, Default)]
pub struct SquareMap([[u8; LANES]; 2]);

impl SquareMap {
    #[inline(always)]
    pub fn half<I: Isa>(&self, isa: I, index: usize) -> Lanes<I> {
        Lanes::new(isa, self.0[index])
    }

    #[inline(always)]
    pub fn set_half<I: Isa>(&mut self, index: usize, lanes: Lanes<I>) {
        self.0[index] = lanes.bytes();
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8; 64] {
        bytemuck::cast_ref(&self.0)
    }

    #[inline(always)]
    pub fn at<I: Isa>(&self, squares: Lanes<I>) -> Lanes<I> {
        squares.lookup_64(self.bytes())
    }
}

/// What the features need to know of one position, computed once for each evaluation.
pub struct FeatureContext<'a> {
    /// The position as it was given, never mirrored. All other fields describe `pieces`.
    pub position: &'a Position,
    /// The pieces in canonical form: of the board and its mirror image, the one with the strongest
    /// enemy on the left. So the network need not learn both.
    pub pieces: Pieces,
    pub is_mirrored: bool,
    /// Each side's pieces.
    pub sides: [u64; 2],
    /// The pieces beside a stronger enemy.
    pub threatened: u64,
    pub frozen: u64,
    /// The officers that have no stronger enemy left.
    pub leaders: u64,
    /// For each side and trap, the number of that side's pieces beside the trap.
    pub guards: [[u8; 4]; 2],
    /// The class of the piece with each code.
    pub classes: [u8; 16],
    /// `danger_zones[bit][side][strength]` is a bitboard of one bit of the danger that such a piece
    /// would be in on each square.
    pub danger_zones: [[[u64; 8]; 2]; 2],
    /// Each square's code.
    pub codes: SquareMap,
    /// Each piece's danger, by the steps to the nearest stronger, unfrozen enemy: 3 for one step, 2
    /// for two, 1 for three, and 0 for more.
    pub dangers: SquareMap,
    /// Each piece's cover, by the other friends that guard its nearest trap: 0 for none, 1 for one,
    /// 2 for several, and 3 if one of them is a leader.
    pub covers: SquareMap,
    /// The optional groups that are to be computed.
    pub groups: GroupSet,
    /// Only those that the `groups` need are looked for.
    pub threats: Threats,
}

/// Whether the canonical form of the board is its mirror image. The first kind of piece that is
/// unevenly divided between left and right decides: enemies first, and the strongest first.
#[inline(always)]
fn should_mirror(pieces: &Pieces) -> bool {
    const RIGHT: u64 = 0xf0f0_f0f0_f0f0_f0f0;
    for side in [pieces.enemy(), pieces.own()] {
        for kind in Kind::ALL.into_iter().rev() {
            let some = side & pieces.of_kind(kind);
            if count(some & RIGHT) != count(some & !RIGHT) {
                return count(some & RIGHT) > count(some & !RIGHT);
            }
        }
    }
    pieces.words() > pieces.mirrored().words()
}

impl<'a> FeatureContext<'a> {
    #[inline(always)]
    pub fn new(position: &'a Position, groups: GroupSet, isa: impl Isa) -> Self {
        let is_mirrored = should_mirror(position.pieces());
        let pieces = if is_mirrored { position.pieces().mirrored() } else { *position.pieces() };
        let contact = pieces.contact();
        let mut context = Self {
            position,
            pieces,
            is_mirrored,
            sides: [pieces.own(), pieces.enemy()],
            threatened: contact.threatened,
            frozen: contact.frozen,
            leaders: 0,
            guards: [[0; 4]; 2],
            classes: [RABBIT; 16],
            danger_zones: [[[0; 8]; 2]; 2],
            codes: SquareMap::default(),
            dangers: SquareMap::default(),
            covers: SquareMap::default(),
            groups,
            threats: Threats::new(position, &pieces, &contact, is_mirrored, groups),
        };
        let danger = context.rank_pieces(isa);
        context.fill_maps(danger, isa);
        context
    }

    /// Sets `classes`, `leaders` and `danger_zones`, and returns a bitboard for each of the two
    /// bits of the pieces' danger.
    #[inline(always)]
    fn rank_pieces(&mut self, isa: impl Isa) -> [u64; 2] {
        let (mut targets, mut attackers) = ([[0; 8]; 2], [[0; 8]; 2]);
        for side in 0..2 {
            let mut stronger = 0;
            for kind in Kind::ALL.into_iter().rev() {
                let (all, strength) = (self.pieces.of_kind(kind), kind as usize);
                targets[side][strength] = all & self.sides[side];
                attackers[side][strength] = stronger & !self.frozen;
                if kind != Kind::Rabbit {
                    self.classes[8 * (1 - side) + strength] =
                        [0, 1, 2, 3, 4, 4, 5][count(stronger).min(6)];
                    self.leaders |= if stronger == 0 { targets[side][strength] } else { 0 };
                }
                stronger |= all & self.sides[1 - side];
            }
        }
        let empty = Lanes::from_bitboards(isa, [!self.pieces.occupied(); 4]);
        let mut danger = [empty.splat(0); 2];
        for (side, part) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let one = Lanes::from_bitboards(isa, attackers[side].as_chunks().0[part]).neighbours();
            let two = one | (one & empty).neighbours();
            let three = two | (two & empty).neighbours();
            for (digit, squares) in [one ^ two ^ three, two].into_iter().enumerate() {
                self.danger_zones[digit][side].as_chunks_mut().0[part] = squares.to_bitboards();
                danger[digit] = danger[digit]
                    | squares & Lanes::from_bitboards(isa, targets[side].as_chunks().0[part]);
            }
        }
        let [[a, b, c, d], [e, f, g, h]] = [danger[0].to_bitboards(), danger[1].to_bitboards()];
        [a | b | c | d, e | f | g | h]
    }

    /// Sets `guards`, `codes`, `dangers` and `covers`.
    #[inline(always)]
    fn fill_maps(&mut self, danger: [u64; 2], isa: impl Isa) {
        let (mut leading, mut guard_squares) = ([0; 8], 0);
        for (trap, square) in TRAP_SQUARES.into_iter().enumerate() {
            let beside = neighbours(square.bit());
            for side in 0..2 {
                self.guards[side][trap] = count(self.sides[side] & beside) as u8;
                leading[4 * side + trap] = count(self.sides[side] & self.leaders & beside) as u8;
            }
            guard_squares |= beside;
        }
        let [own, a, b, c] = self.pieces.words();
        for index in 0..2 {
            let at = half_board(isa, index);
            let codes = half_of(isa, index, a) & 1
                | half_of(isa, index, b) & 2
                | half_of(isa, index, c) & 4
                | half_of(isa, index, own) & 8;
            let trap = side_of(codes) * 4 + nearest_trap(at);
            // A set mask is -1, so adding it keeps a piece from counting as its own cover.
            let others =
                trap.lookup::<8>(bytemuck::cast(self.guards)) + half_of(isa, index, guard_squares);
            let leaders = trap.lookup(leading) + half_of(isa, index, guard_squares & self.leaders);
            self.codes.set_half(index, codes);
            self.dangers.set_half(
                index,
                half_of(isa, index, danger[0]) & 1 | half_of(isa, index, danger[1]) & 2,
            );
            self.covers.set_half(index, leaders.gt(0).select(3, others.min(2)));
        }
    }

    /// The codes of the squares to the north, east, south and west of those in half of the board.
    #[inline(always)]
    pub fn neighbour_codes<I: Isa>(&self, isa: I, index: usize) -> [Lanes<I>; 4] {
        let mut padded = [EDGE; 80];
        padded[8..72].copy_from_slice(self.codes.bytes());
        let codes =
            |first: usize| Lanes::new(isa, padded[LANES * index + first..].as_chunks().0[0]);
        let column = half_board(isa, index) & 7;
        let (east, west) =
            (column.eq(7).select(EDGE, codes(9)), column.eq(0).select(EDGE, codes(7)));
        [codes(16), east, codes(0), west]
    }

    /// The class of a piece that the other side than `attacker` loses.
    #[inline(always)]
    pub fn victim_class(&self, attacker: usize, capture: CaptureThreat) -> usize {
        self.classes[(8 * attacker + usize::from(capture.victim)) & 15].into()
    }

    /// How much `attacker` gains by a capture: from 1 for a rabbit to 4 for the top tier.
    #[inline(always)]
    pub fn gain(&self, attacker: usize, capture: CaptureThreat) -> usize {
        4 - usize::from(TIER[self.victim_class(attacker, capture)])
    }

    /// Converts a square of `position` to the canonical form.
    #[inline(always)]
    pub fn canonical(&self, square: Square) -> Square {
        if self.is_mirrored { square.mirrored() } else { square }
    }

    /// The steps used in this turn, from 0 to 3. It is 0 in set-up.
    #[inline(always)]
    pub fn steps_used(&self) -> usize {
        if self.position.in_setup() { 0 } else { self.position.used() & 3 }
    }
}
