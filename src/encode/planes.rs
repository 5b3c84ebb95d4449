//! The observation, a bitboard for each plane. `docs/encodings.md` is its specification.

use crate::rules::bits::{TRAPS, all_if};
use crate::rules::{Color, Kind, Pieces, Position};

pub const NUM_PLANES: usize = 24;

#[inline(always)]
pub fn piece_planes(pieces: &Pieces) -> [u64; 12] {
    let mut planes = [0; 12];
    for kind in Kind::ALL {
        planes[kind.index()] = pieces.of_kind(kind) & pieces.own();
        planes[kind.index() + 6] = pieces.of_kind(kind) & !pieces.own();
    }
    planes
}

#[inline(always)]
pub fn planes(position: &Position) -> [u64; NUM_PLANES] {
    let (pieces, playing) = (position.pieces(), !position.in_setup());
    let mut planes = [0; NUM_PLANES];
    planes[..12].copy_from_slice(&piece_planes(pieces));
    planes[12] = TRAPS;
    planes[13] = position.frozen();
    planes[14] = position.to_fill() & all_if(position.is_pushing());
    planes[15] = position.to_fill() & all_if(!position.is_pushing());
    planes[16] = position.followers();
    for used in 0..4 {
        planes[17 + used] = all_if(playing & (position.used() == used));
    }
    planes[21] = all_if(!playing);
    planes[22] = pieces.difference(position.start());
    planes[23] = all_if(position.is_repeated());
    planes
}

/// The planes in the frame of `side`, which need not be to move.
pub fn planes_seen_by(position: &Position, side: Color) -> [u64; NUM_PLANES] {
    let mut planes = planes(position);
    if side != position.side() {
        planes[..12].rotate_left(6);
        planes = planes.map(u64::swap_bytes);
    }
    planes
}

/// A compact key that is equal for two positions exactly when their observations are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObservationKey(Pieces, [u64; 3]);

impl ObservationKey {
    #[inline]
    pub fn new(position: &Position) -> Self {
        let flags = [
            position.to_fill().trailing_zeros() as u8,
            position.is_pushing().into(),
            if position.in_setup() { u8::MAX } else { position.used() as u8 },
            position.is_repeated().into(),
        ];
        let changed = position.pieces().difference(position.start());
        Self(*position.pieces(), [changed, position.followers(), u32::from_le_bytes(flags).into()])
    }
}
