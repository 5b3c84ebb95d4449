//! A position's pieces as bitboards in gold's frame, for an evaluation that is written by hand.

use super::bits::all_if;
use super::{Color, Kind, Position};

impl Position {
    /// The squares of one side or both, in gold's frame, among `squares` of the mover's frame.
    #[inline(always)]
    fn written_squares(&self, squares: u64, color: Option<Color>) -> u64 {
        let of_side = |color| self.pieces().own() ^ all_if(color != self.side());
        let squares = squares & color.map_or(!0, of_side);
        if self.side() == Color::Gold { squares } else { squares.swap_bytes() }
    }

    /// The pieces of this colour and kind. `None` stands for any.
    #[inline(always)]
    pub fn bitboard(&self, color: Option<Color>, kind: Option<Kind>) -> u64 {
        let pieces = self.pieces();
        self.written_squares(kind.map_or(pieces.occupied(), |kind| pieces.of_kind(kind)), color)
    }

    /// Gold's pieces from the rabbits up, and then silver's.
    #[inline(always)]
    pub fn bitboards(&self) -> [u64; 12] {
        std::array::from_fn(|i| self.bitboard(Some(Color::ALL[i / 6]), Some(Kind::ALL[i % 6])))
    }

    #[inline(always)]
    pub fn frozen_bitboard(&self, color: Option<Color>) -> u64 {
        self.written_squares(self.frozen(), color)
    }
}
