//! What both kinds of feature need to know of a position, worked out once.
//!
//! Sides are numbered 0 for the mover and 1 for the other.

use crate::rules::bits::{neighbours, shift};
use crate::rules::{Direction, Kind, Position, Square};
use crate::runtime::cpu::Isa;

/// A piece's class is how many stronger enemies are left: 0, 1, 2, 3, 4 or 5, and more. Rabbits
/// are the last. What is learnt of a class carries across trades.
pub const CLASSES: usize = 7;
pub const RABBIT: usize = CLASSES - 1;
/// The classes in four coarser tiers.
pub const TIER: [usize; 8] = [0, 0, 1, 1, 2, 2, 3, 3];

/// The code of the square beyond the edge, which follows the 64 in [`Survey::codes`].
pub const EDGE: usize = 7;
pub const TRAP_SQUARES: [Square; 4] =
    [Square::new(18), Square::new(21), Square::new(42), Square::new(45)];

/// For each square, the squares that are one step away, and at most two.
pub static AROUND: [[u64; 2]; 64] = {
    let (mut table, mut square) = ([[0; 2]; 64], 0);
    while square < 64 {
        let next = neighbours(1 << square);
        table[square] = [next, next | neighbours(next)];
        square += 1;
    }
    table
};

/// For each square and direction, the index of the square there, or 64 beyond the edge.
pub static BESIDE: [[u8; 4]; 64] = {
    let (mut table, mut i) = ([[0; 4]; 64], 0);
    while i < 256 {
        table[i / 4][i % 4] = shift(1 << (i / 4), Direction::ALL[i % 4]).trailing_zeros() as u8;
        i += 1;
    }
    table
};

#[inline(always)]
pub fn count(bits: u64) -> usize {
    bits.count_ones() as usize
}

/// The index in [`TRAP_SQUARES`] of the trap in this square's quarter of the board.
#[inline(always)]
pub const fn nearest_trap(square: Square) -> usize {
    (square.index() >> 4 & 2) | (square.index() >> 2 & 1)
}

/// The steps to that trap, from 0 to 4.
#[inline(always)]
pub fn trap_distance(square: Square) -> usize {
    const AWAY: [u8; 8] = [2, 1, 0, 1, 1, 0, 1, 2];
    usize::from(AWAY[square.index() / 8] + AWAY[square.index() % 8])
}

pub struct Army {
    pub pieces: u64,
    /// The pieces that have no stronger enemy.
    pub leaders: u64,
    /// The squares beside one of the pieces.
    pub supported: u64,
    /// By strength.
    pub class: [u8; 8],
    /// By strength: the squares within one, two and three steps of a stronger, unfrozen enemy.
    pub hunted: [[u64; 3]; 8],
    /// The pieces that stand on such a square.
    pub endangered: u64,
    /// For each trap, how many of the pieces are beside it.
    pub guards: [u8; 4],
}

impl Army {
    #[inline(always)]
    fn new(position: &Position, pieces: u64) -> Self {
        let board = position.pieces();
        let (enemy, empty) = (board.occupied() ^ pieces, !board.occupied());
        let mut army = Self {
            pieces,
            leaders: 0,
            supported: neighbours(pieces),
            class: [RABBIT as u8; 8],
            hunted: [[0; 3]; 8],
            endangered: 0,
            guards: TRAP_SQUARES.map(|trap| count(pieces & AROUND[trap.index()][0]) as u8),
        };
        let mut stronger = 0;
        for kind in Kind::ALL.into_iter().rev() {
            let ours = pieces & board.of_kind(kind);
            if kind != Kind::Rabbit {
                army.class[kind as usize] = [0, 1, 2, 3, 4, 4, 5][count(stronger).min(6)];
                army.leaders |= if stronger == 0 { ours } else { 0 };
            }
            let one = neighbours(stronger & !position.frozen());
            let two = one | neighbours(one & empty);
            let three = two | neighbours(two & empty);
            army.hunted[kind as usize] = [one, two, three];
            army.endangered |= ours & three;
            stronger |= enemy & board.of_kind(kind);
        }
        army
    }

    /// From 0, out of reach, to 3, beside a stronger enemy.
    #[inline(always)]
    pub fn danger(&self, strength: usize, square: Square) -> usize {
        let [one, two, three] = self.hunted[strength & 7];
        usize::from(square.is_in(one))
            + usize::from(square.is_in(two))
            + usize::from(square.is_in(three))
    }

    /// Who else guards the trap nearest to a piece: nobody, one piece, several, or a leader.
    #[inline(always)]
    pub fn cover(&self, square: Square) -> usize {
        let others =
            self.pieces & AROUND[TRAP_SQUARES[nearest_trap(square)].index()][0] & !square.bit();
        if others & self.leaders != 0 { 3 } else { count(others).min(2) }
    }
}

pub struct Survey {
    /// A position and its mirror image are both seen as the one that has the strongest enemy on
    /// the left, so the network learns each once.
    pub position: Position,
    pub is_mirrored: bool,
    /// As [`Pieces::code`](crate::rules::Pieces::code), for each square and then the edge.
    pub codes: [u8; 128],
    pub armies: [Army; 2],
}

#[inline(always)]
fn leans_right(position: &Position) -> bool {
    const RIGHT: u64 = 0xf0f0_f0f0_f0f0_f0f0;
    let pieces = position.pieces();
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

impl Survey {
    #[inline(always)]
    pub fn new(position: &Position, isa: impl Isa) -> Self {
        let is_mirrored = leans_right(position);
        let position = if is_mirrored { position.mirrored() } else { *position };
        let (mut codes, mut digits) = ([EDGE as u8; 128], [[0; 64]; 4]);
        for (word, out) in position.pieces().words().into_iter().zip(&mut digits) {
            isa.spread(word, out);
        }
        for (i, code) in codes[..64].iter_mut().enumerate() {
            *code = digits[0][i] << 3 | digits[1][i] | digits[2][i] << 1 | digits[3][i] << 2;
        }
        let (own, enemy) = (position.pieces().own(), position.pieces().enemy());
        let armies = [Army::new(&position, own), Army::new(&position, enemy)];
        Self { position, is_mirrored, codes, armies }
    }

    /// The side, strength and class of the piece on a square.
    #[inline(always)]
    pub fn piece(&self, square: Square) -> (usize, usize, usize) {
        let code = usize::from(self.codes[square.index()]);
        let (side, strength) = (!code >> 3 & 1, code & 7);
        (side, strength, self.armies[side].class[strength].into())
    }

    /// The greatest strength on these squares, or 0.
    #[inline(always)]
    pub fn strongest(&self, mut among: u64) -> usize {
        let ([_, a, b, c], mut strength) = (self.position.pieces().words(), 0);
        for digit in [c, b, a] {
            let has = among & digit != 0;
            among = std::hint::select_unpredictable(has, among & digit, among);
            strength = 2 * strength + usize::from(has);
        }
        strength
    }

    /// The steps used, from 0 to 3, and 0 in set-up.
    #[inline(always)]
    pub fn used(&self) -> usize {
        if self.position.in_setup() { 0 } else { self.position.used() & 3 }
    }
}
