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

use super::backward::{GRADIENT_UNIT, Gradients, add_wrapping};
use super::config::FitConfig;
use crate::dispatch;
use crate::nnue::architecture::{Block, CLIP, HIDDEN, Parameters, Width};
use crate::runtime::Workers;

/// How many blocks a thread updates at a time.
const SHARD_BLOCKS: usize = 2048;

pub struct RmsProp {
    /// `v` for each weight: the moving average of its squared gradient.
    pub mean_squares: Parameters<f32>,
    /// `1 - beta^t` for each block.
    pub bias_corrections: Vec<f32>,
}

impl RmsProp {
    pub fn new(width: Width) -> Self {
        let mean_squares = Parameters::zeros(width);
        Self { bias_corrections: vec![0.0; mean_squares.len() / HIDDEN], mean_squares }
    }

    /// Updates `weights` by the sum of all threads' `gradients`, and resets those to zero.
    pub fn step(
        &mut self,
        weights: &mut Parameters<f32>,
        gradients: &mut [Gradients],
        learning_rate: f32,
        config: &FitConfig,
        workers: &mut Workers,
    ) {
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
            let sums = thread.by_weight.sums.blocks_mut().chunks_mut(SHARD_BLOCKS);
            let touched = thread.by_weight.touched.chunks_mut(SHARD_BLOCKS);
            for (shard, part) in shards.iter_mut().zip(sums.zip(touched)) {
                shard.gradients.push(part);
            }
        }
        workers.for_each(shards.into_iter(), |mut shard| {
            dispatch!(|_| shard.step(learning_rate, config))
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
    fn step(&mut self, learning_rate: f32, config: &FitConfig) {
        let FitConfig { beta, epsilon, weight_decay, .. } = *config;
        for block in 0..self.weights.len() {
            if !self.gradients.iter().any(|(_, touched)| touched[block]) {
                continue;
            }
            let mut units = [0; HIDDEN];
            for (sums, touched) in &mut self.gradients {
                if std::mem::take(&mut touched[block]) {
                    add_wrapping(&mut units, std::mem::replace(&mut sums[block], [0; HIDDEN]));
                }
            }
            let bias_correction = &mut self.bias_corrections[block];
            *bias_correction += (1.0 - beta) * (1.0 - *bias_correction);
            let blend = (1.0 - beta) / *bias_correction;
            let weights = &mut self.weights[block];
            let mean_squares = &mut self.mean_squares[block];
            for i in 0..HIDDEN {
                let gradient = units[i] as f32 * GRADIENT_UNIT;
                mean_squares[i] += blend * (gradient * gradient + epsilon - mean_squares[i]);
                let step = gradient / mean_squares[i].sqrt() + weight_decay * weights[i];
                weights[i] = (weights[i] - learning_rate * step).clamp(-CLIP, CLIP);
            }
        }
    }
}
