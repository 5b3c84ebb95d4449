//! Bitboards: a `u64` with bit `8 * row + column` for each square.

use super::{Direction, Square};

pub const FILE_A: u64 = 0x0101_0101_0101_0101;
pub const FILE_H: u64 = FILE_A << 7;
pub const HOME_ROWS: u64 = 0xffff;
pub const GOAL_ROW: u64 = row(7);
pub const TRAPS: u64 = 0x0000_2400_0024_0000;

pub const fn row(index: u32) -> u64 {
    0xff << (8 * index)
}

/// Every square if `condition` holds, otherwise none.
#[inline(always)]
pub const fn all_if(condition: bool) -> u64 {
    (condition as u64).wrapping_neg()
}

/// Moves every square one step; those at the edge drop off.
#[inline(always)]
pub const fn shift(bits: u64, direction: Direction) -> u64 {
    match direction {
        Direction::North => bits << 8,
        Direction::East => (bits & !FILE_H) << 1,
        Direction::South => bits >> 8,
        Direction::West => (bits >> 1) & !FILE_H,
    }
}

/// For each direction, the squares from which one step lands in `targets`.
#[inline(always)]
pub const fn sources(targets: u64) -> [u64; 4] {
    [
        shift(targets, Direction::South),
        shift(targets, Direction::West),
        shift(targets, Direction::North),
        shift(targets, Direction::East),
    ]
}

#[inline(always)]
pub const fn neighbours(bits: u64) -> u64 {
    let [a, b, c, d] = sources(bits);
    a | b | c | d
}

/// The squares within so many steps of these.
#[inline(always)]
pub fn grown(squares: u64, steps: usize) -> u64 {
    (0..steps).fold(squares, |zone, _| zone | neighbours(zone))
}

/// Swaps files a and h, b and g, and so on.
#[inline(always)]
pub const fn mirror(bits: u64) -> u64 {
    bits.reverse_bits().swap_bytes()
}

#[inline(always)]
pub fn squares(mut bits: u64) -> impl Iterator<Item = Square> {
    std::iter::from_fn(move || {
        let square = (bits != 0).then(|| Square::lowest(bits))?;
        bits &= bits - 1;
        Some(square)
    })
}
