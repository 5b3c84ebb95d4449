//! The arithmetic on rows of weights that both passes are made of.
//!
//! A row is named by the index of its first block. Each function takes all the rows that it is to
//! work on, so that the other operand can stay in registers. Floats are summed in the same order on
//! every processor.

use super::fixed_point::in_units;
use crate::nnue::architecture::{Block, HIDDEN};
use crate::simd::prelude::*;
use crate::simd::{Isa, f32x16, i32x16, prefetch};

/// The numbers of one vector, which is half a block.
const SPAN: usize = HIDDEN / 2;

/// How many rows ahead of the one in use are prefetched. Weights and gradients outgrow the nearer
/// caches, so loads dominate the time.
const PREFETCH_DISTANCE: usize = 4;

/// A row with a factor.
pub type Scaled = (usize, f32);

#[inline(always)]
fn spans<T>(blocks: &[Block<T>]) -> &[[T; SPAN]] {
    blocks.as_flattened().as_chunks().0
}

#[inline(always)]
fn spans_mut<T>(blocks: &mut [Block<T>]) -> &mut [[T; SPAN]] {
    blocks.as_flattened_mut().as_chunks_mut().0
}

/// Asks for a block of 32-bit numbers, which is two cache lines.
#[inline(always)]
pub fn prefetch_block<T>(blocks: &[Block<T>], index: usize) {
    (0..2).for_each(|i| prefetch(spans(blocks).as_ptr().wrapping_add(2 * index + i)));
}

/// Asks for a tile of the next of these rows. Narrow rows are prefetched by their user.
#[inline(always)]
fn prefetch_tile<const N: usize, T>(
    all: &[Block<T>],
    rows: &mut impl Iterator<Item = Scaled>,
    first: usize,
) {
    if N > 2
        && let Some((row, _)) = rows.next()
    {
        (0..N).for_each(|i| prefetch(spans(all).as_ptr().wrapping_add(2 * row + first + i)));
    }
}

/// Runs `body` for each tile of a row of so many blocks: the `N` vectors from `first` on. The widest
/// is a whole row of the built-in network, and fits in the registers of AVX-512.
macro_rules! for_each_tile {
    ($blocks:expr, |$n:ident, $first:ident| $body:block) => {
        let (mut $first, end) = (0, 2 * $blocks);
        for_each_tile!(@while 10, end, $n, $first, $body);
        for_each_tile!(@while 4, end, $n, $first, $body);
        for_each_tile!(@while 2, end, $n, $first, $body);
    };
    (@while $size:literal, $end:ident, $n:ident, $first:ident, $body:block) => {
        while $first + $size <= $end {
            const $n: usize = $size;
            $body
            $first += $size;
        }
    };
}

/// `sums += scale * terms`.
#[inline(always)]
pub fn add(sums: &mut Block<f32>, scale: f32, terms: &Block<f32>, isa: impl Isa) {
    for (sums, terms) in sums.as_chunks_mut().0.iter_mut().zip(terms.as_chunks().0) {
        *sums = (f32x16::load_array_ref(isa, terms) * scale + f32x16::load_array(isa, *sums))
            .to_array();
    }
}

/// `out = sum of scale * row`.
#[inline(always)]
pub fn sum(
    out: &mut [Block<f32>],
    weights: &[Block<f32>],
    rows: impl Iterator<Item = Scaled> + Clone,
    isa: impl Isa,
) {
    for_each_tile!(out.len(), |N, first| {
        let mut tile = [f32x16::splat(isa, 0.0); N];
        let mut later = rows.clone().skip(PREFETCH_DISTANCE);
        for (row, scale) in rows.clone() {
            prefetch_tile::<N, _>(weights, &mut later, first);
            let row = &spans(weights)[2 * row + first..][..N];
            for i in 0..N {
                tile[i] += f32x16::load_array_ref(isa, &row[i]) * scale;
            }
        }
        let out = &mut spans_mut(out)[first..][..N];
        for i in 0..N {
            out[i] = tile[i].to_array();
        }
    });
}

/// `row += scale * terms` in this `unit`, for each row of `gradients`.
#[inline(always)]
pub fn add_to_each(
    gradients: &mut [Block<i32>],
    unit: f32,
    rows: impl Iterator<Item = Scaled> + Clone,
    terms: &[Block<f32>],
    isa: impl Isa,
) {
    for_each_tile!(terms.len(), |N, first| {
        let (mut tile, terms) = ([f32x16::splat(isa, 0.0); N], &spans(terms)[first..][..N]);
        for i in 0..N {
            tile[i] = f32x16::load_array_ref(isa, &terms[i]);
        }
        let mut later = rows.clone().skip(PREFETCH_DISTANCE);
        for (row, scale) in rows.clone() {
            prefetch_tile::<N, _>(gradients, &mut later, first);
            let row = &mut spans_mut(gradients)[2 * row + first..][..N];
            for i in 0..N {
                row[i] =
                    (in_units(tile[i] * scale, unit) + i32x16::load_array(isa, row[i])).to_array();
            }
        }
    });
}

/// The greatest magnitude among these numbers.
#[inline(always)]
pub fn peak(numbers: &[Block<f32>], isa: impl Isa) -> f32 {
    let mut peaks = f32x16::splat(isa, 0.0);
    for span in spans(numbers) {
        peaks = peaks.max(f32x16::load_array_ref(isa, span).abs());
    }
    peaks.reduce_max()
}

/// The dot product of `vector` with each of four rows.
#[inline(always)]
pub fn dots(
    vector: &[Block<f32>],
    weights: &[Block<f32>],
    rows: [usize; 4],
    isa: impl Isa,
) -> [f32; 4] {
    let (vector, weights) = (spans(vector), spans(weights));
    let (mut sums, mut slices) = ([f32x16::splat(isa, 0.0); 4], [vector; 4]);
    for row in 0..4 {
        slices[row] = &weights[2 * rows[row]..][..vector.len()];
    }
    for i in 0..vector.len() {
        let numbers = f32x16::load_array_ref(isa, &vector[i]);
        for row in 0..4 {
            sums[row] += numbers * f32x16::load_array_ref(isa, &slices[row][i]);
        }
    }
    isa.sum_lanes_f32(sums)
}
