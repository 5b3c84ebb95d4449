//! What the features know of the empty board: its traps, neighbourhoods and halves.

use crate::rules::Square;
use crate::rules::bits::neighbours;
use crate::simd::{Isa, LANES, Lanes};

pub const TRAP_SQUARES: [Square; 4] =
    [Square::new(18), Square::new(21), Square::new(42), Square::new(45)];

/// For each square, two bitboards: the squares one step away, and those at most two steps away.
pub static AROUND: [[u64; 2]; 64] = {
    let (mut table, mut square) = ([[0; 2]; 64], 0);
    while square < 64 {
        let next = neighbours(1 << square);
        table[square] = [next, next | neighbours(next)];
        square += 1;
    }
    table
};

/// The index in [`TRAP_SQUARES`] of the trap in each square's quarter of the board.
#[inline(always)]
pub fn nearest_trap<I: Isa>(squares: Lanes<I>) -> Lanes<I> {
    (squares >> 4 & 2) | (squares >> 2 & 1)
}

/// The steps from each square to its nearest trap, from 0 to 4.
#[inline(always)]
pub fn trap_distance<I: Isa>(squares: Lanes<I>) -> Lanes<I> {
    const AWAY: [u8; 8] = [2, 1, 0, 1, 1, 0, 1, 2];
    (squares >> 3).lookup(AWAY) + (squares & 7).lookup(AWAY)
}

/// The indices of the 32 squares in the board's lower (0) or upper (1) half.
#[inline(always)]
pub fn half_board<I: Isa>(isa: I, index: usize) -> Lanes<I> {
    const FIRST: [u8; LANES] = [
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31,
    ];
    Lanes::new(isa, FIRST) + (LANES * index) as u8
}

/// The mask of the squares of that half which are set in a bitboard.
#[inline(always)]
pub fn half_of<I: Isa>(isa: I, index: usize, bits: u64) -> Lanes<I> {
    Lanes::from_bitmask(isa, (bits >> (LANES * index)) as u32)
}
