//! The optimiser.
//!
//! It is RMSProp (Tieleman and Hinton, 2012), with the bias correction of Adam (Kingma and Ba,
//! 2015) and the decoupled weight decay of AdamW (Loshchilov and Hutter, 2019). Updates are sparse:
//! only the blocks that a batch touches change. At a block's `t`th update, for each weight `w` in
//! it, whose gradient `g` is summed over the batch:
//!
//! ```text
//! v += (1 - beta) / (1 - beta^t) * (g^2 + epsilon - v)
//! w  = clamp(w - learning_rate * (g / sqrt(v) + weight_decay * w), -CLIP, CLIP)
//! ```

use super::backward::Gradients;
use super::config::FitConfig;
use super::rows::prefetch_block;
use crate::dispatch;
use crate::nnue::architecture::{Architecture, Block, CLIP, HIDDEN, Parameters};
use crate::runtime::Workers;
use crate::simd::prelude::*;
use crate::simd::{Isa, f32x16, i32x16};

/// How many blocks a thread updates at a time.
const SHARD_BLOCKS: usize = 2048;
/// How many blocks ahead of the one in use are prefetched.
const PREFETCH_DISTANCE: usize = 32;

pub struct RmsProp {
    /// `v` for each weight: the moving average of its squared gradient.
    pub mean_squares: Parameters<f32>,
    /// `1 - beta^t` for each block.
    pub bias_corrections: Vec<f32>,
}

impl RmsProp {
    pub fn new(architecture: Architecture) -> Self {
        let mean_squares = Parameters::zeros(architecture);
        Self { bias_corrections: vec![0.0; mean_squares.len() / HIDDEN], mean_squares }
    }

    /// Updates `weights` by the sum of all threads' `gradients`, which have one unit, and resets those
    /// to zero.
    pub fn step(
        &mut self,
        weights: &mut Parameters<f32>,
        gradients: &mut [Gradients],
        learning_rate: f32,
        config: &FitConfig,
        workers: &mut Workers,
    ) {
        let unit = gradients[0].by_weight.unit;
        let weights = weights.blocks_mut().chunks_mut(SHARD_BLOCKS);
        let mean_squares = self.mean_squares.blocks_mut().chunks_mut(SHARD_BLOCKS);
        let mut shards: Vec<_> = weights
            .zip(mean_squares)
            .zip(self.bias_corrections.chunks_mut(SHARD_BLOCKS))
            .map(|((weights, mean_squares), bias_corrections)| Shard {
                weights,
                mean_squares,
                bias_corrections,
                gradients: Vec::new(),
            })
            .collect();
        for thread in gradients {
            thread.by_weight.mark_whole_rows();
            let sums = thread.by_weight.sums.blocks_mut().chunks_mut(SHARD_BLOCKS);
            let touched = thread.by_weight.touched.chunks_mut(SHARD_BLOCKS);
            for (shard, part) in shards.iter_mut().zip(sums.zip(touched)) {
                shard.gradients.push(part);
            }
        }
        workers.for_each(shards.into_iter(), |mut shard| {
            dispatch!(|isa| shard.step(unit, learning_rate, config, isa))
        });
    }
}

/// One range of blocks of everything that a step changes.
struct Shard<'a> {
    weights: &'a mut [Block<f32>],
    mean_squares: &'a mut [Block<f32>],
    bias_corrections: &'a mut [f32],
    /// Each thread's gradients, and whether it touched each block.
    gradients: Vec<(&'a mut [Block<i32>], &'a mut [bool])>,
}

impl Shard<'_> {
    #[inline(always)]
    fn step<I: Isa>(&mut self, unit: f32, learning_rate: f32, config: &FitConfig, isa: I) {
        let FitConfig { beta, epsilon, weight_decay, .. } = *config;
        for block in 0..self.weights.len() {
            let (mut units, mut is_touched) = ([i32x16::splat(isa, 0); 2], false);
            let later = block + PREFETCH_DISTANCE;
            for (sums, touched) in &mut self.gradients {
                if touched.get(later) == Some(&true) {
                    prefetch_block(sums, later);
                    prefetch_block(self.weights, later);
                    prefetch_block(self.mean_squares, later);
                }
                if std::mem::take(&mut touched[block]) {
                    is_touched = true;
                    for (units, sums) in units.iter_mut().zip(sums[block].as_chunks_mut().0) {
                        *units += i32x16::load_array(isa, std::mem::take(sums));
                    }
                }
            }
            if !is_touched {
                continue;
            }
            let bias_correction = &mut self.bias_corrections[block];
            *bias_correction += (1.0 - beta) * (1.0 - *bias_correction);
            let blend = (1.0 - beta) / *bias_correction;
            let weights = self.weights[block].as_chunks_mut().0;
            let mean_squares = self.mean_squares[block].as_chunks_mut().0;
            for half in 0..2 {
                let gradient = units[half].to_float::<f32x16<I>>() * unit;
                let weight = f32x16::load_array(isa, weights[half]);
                let mut mean_square = f32x16::load_array(isa, mean_squares[half]);
                mean_square += (gradient * gradient + epsilon - mean_square) * blend;
                let step = gradient / mean_square.sqrt() + weight * weight_decay;
                mean_squares[half] = mean_square.to_array();
                weights[half] = (weight - step * learning_rate).max(-CLIP).min(CLIP).to_array();
            }
        }
    }
}
