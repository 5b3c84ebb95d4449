//! Expanding bits into array elements.

use super::planes::piece_planes;
use super::{NUM_PLANES, planes};
use crate::rules::bits::squares;
use crate::rules::{ActionSet, NUM_ACTIONS, Pieces, Position};
use crate::simd::{Isa, expansion_table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    Bool,
    Uint8,
    Float16,
    Float32,
}

impl Dtype {
    pub const ALL: [Self; 4] = [Self::Bool, Self::Uint8, Self::Float16, Self::Float32];

    pub const fn size(self) -> usize {
        [1, 1, 2, 4][self as usize]
    }

    pub const fn name(self) -> &'static str {
        ["bool", "uint8", "float16", "float32"][self as usize]
    }
}

/// The memory layout of an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub dtype: Dtype,
    pub channels_last: bool,
}

static HALVES: [[u8; 16]; 256] = expansion_table(&0x3c00_u16.to_ne_bytes());
static SINGLES: [[u8; 32]; 256] = expansion_table(&1_f32.to_ne_bytes());

#[inline(always)]
fn look_up<const N: usize>(table: &[[u8; N]; 256], words: &[u64], out: &mut [u8]) {
    for (word, rows) in words.iter().zip(out.as_chunks_mut::<N>().0.as_chunks_mut::<8>().0) {
        for row in [0, 1, 2, 3, 4, 5, 6, 7] {
            rows[row] = table[usize::from((word >> (8 * row)) as u8)];
        }
    }
}

/// Transposes planes to channels-last order: by square, and then by plane.
fn by_square<const N: usize>(planes: &[u64; N]) -> [u64; N] {
    let mut words = [0; N];
    for (plane, &bits) in planes.iter().enumerate() {
        for square in squares(bits) {
            let at = square.index() * N + plane;
            words[at / 64] |= 1 << (at % 64);
        }
    }
    words
}

/// The fast path for the commonest layout, one byte an element and channels first.
#[inline(always)]
fn write_bytes(position: &Position, out: &mut [[u8; 64]], isa: impl Isa) {
    let (bits, [own, a, b, c]) = (planes(position), position.pieces().words());
    let pieces = &mut out.as_chunks_mut().0[0];
    isa.expand_matches([a, b, c, own], [9, 10, 11, 12, 13, 14, 1, 2, 3, 4, 5, 6], pieces);
    for plane in [12, 13, 14, 15, 16] {
        isa.expand_bits(bits[plane], &mut out[plane]);
    }
    static SOLID: [[u8; 64]; 2] = [[0; 64], [1; 64]];
    let solid = |plane: usize| SOLID[bits[plane] as usize & 1];
    (out[17], out[18], out[19], out[20], out[21]) =
        (solid(17), solid(18), solid(19), solid(20), solid(21));
    isa.expand_bits(bits[22], &mut out[22]);
    out[23] = solid(23);
}

impl Format {
    pub const fn shape(self) -> [usize; 3] {
        if self.channels_last { [8, 8, NUM_PLANES] } else { [NUM_PLANES, 8, 8] }
    }

    /// The size of one observation in bytes.
    pub const fn bytes(self) -> usize {
        NUM_PLANES * 64 * self.dtype.size()
    }

    /// Writes a position's observation to `out`, which is [`Self::bytes`] long.
    #[inline(always)]
    pub fn write(self, position: &Position, out: &mut [u8], isa: impl Isa) {
        if self.dtype.size() == 1 && !self.channels_last {
            return write_bytes(position, &mut out.as_chunks_mut().0[..NUM_PLANES], isa);
        }
        self.write_planes(planes(position), out, isa);
    }

    /// Writes only the twelve piece planes, which take half as many bytes.
    #[inline(always)]
    pub fn write_pieces(self, pieces: &Pieces, out: &mut [u8], isa: impl Isa) {
        self.write_planes(piece_planes(pieces), out, isa);
    }

    #[inline(always)]
    fn write_planes<const N: usize>(self, planes: [u64; N], out: &mut [u8], isa: impl Isa) {
        let words = if self.channels_last { by_square(&planes) } else { planes };
        match self.dtype {
            Dtype::Bool | Dtype::Uint8 => {
                for (&word, part) in words.iter().zip(out.as_chunks_mut().0) {
                    isa.expand_bits(word, part);
                }
            }
            Dtype::Float16 => look_up(&HALVES, &words, out),
            Dtype::Float32 => look_up(&SINGLES, &words, out),
        }
    }

    pub fn write_all<'a>(self, positions: impl IntoIterator<Item = &'a Position>, out: &mut [u8]) {
        crate::dispatch!(|isa| {
            for (position, out) in positions.into_iter().zip(out.chunks_exact_mut(self.bytes())) {
                self.write(position, out, isa);
            }
        })
    }
}

#[inline(always)]
pub fn write_mask(actions: &ActionSet, out: &mut [u8; NUM_ACTIONS], isa: impl Isa) {
    let (steps, rest) = out.as_chunks_mut();
    for direction in [0, 1, 2, 3] {
        isa.expand_bits(actions.words()[direction], &mut steps[direction]);
    }
    let mut last = [0; 64];
    isa.expand_bits(actions.words()[4], &mut last);
    rest.copy_from_slice(&last[..NUM_ACTIONS - 256]);
}
