//! The optimiser and its learning rate schedule.
//!
//! It is RMSProp (Tieleman and Hinton, 2012), with the bias correction of Adam (Kingma and Ba,
//! 2015) and the decoupled weight decay of AdamW (Loshchilov and Hutter, 2019). Updates are sparse:
//! only the blocks that a batch touches change. At a block's `t`th update, for each weight `w` in
//! it, whose gradient `g` is summed over the batch:
//!
//! ```text
//! v += (1 - BETA) / (1 - BETA^t) * (g^2 + EPSILON - v)
//! w  = clamp(w - learning_rate * (g / sqrt(v) + WEIGHT_DECAY * w), -CLIP, CLIP)
//! ```

use super::backward::Gradients;
use crate::dispatch;
use crate::nnue::architecture::{Block, CLIP, HIDDEN, Parameters, Width};
use crate::runtime::Workers;

const INITIAL_LEARNING_RATE: f32 = 0.0015;
/// The rows fitted at which the learning rate begins to fall as `1 / sqrt(rows)`.
const SQRT_DECAY_ROWS: f32 = 4e6;
/// The rows fitted at which it begins to fall as `1 / rows`.
const LINEAR_DECAY_ROWS: f32 = 1e8;
/// The decay of the moving average of squared gradients.
const BETA: f32 = 0.995;
/// Keeps a gradient that is only rounding error from being scaled up to a full step.
const EPSILON: f32 = 1e-3;
/// The rows of a game share one result, so without weight decay the value memorises games.
const WEIGHT_DECAY: f32 = 0.1;
/// How many blocks a thread updates at a time.
const SHARD_BLOCKS: usize = 2048;

/// The default learning rate of a network that has been fitted to this many rows in its life:
///
/// ```text
/// INITIAL_LEARNING_RATE / sqrt((1 + rows / SQRT_DECAY_ROWS) * (1 + rows / LINEAR_DECAY_ROWS))
/// ```
///
/// It falls so that further training does not upset a trained network. Once it falls as `1 / rows`,
/// weight decay makes the network forget all but a constant fraction of its rows.
pub fn scheduled_learning_rate(samples_trained: u64) -> f32 {
    let rows = samples_trained as f32;
    let decay = (1.0 + rows / SQRT_DECAY_ROWS) * (1.0 + rows / LINEAR_DECAY_ROWS);
    INITIAL_LEARNING_RATE / decay.sqrt()
}

pub struct RmsProp {
    /// `v` for each weight: the moving average of its squared gradient.
    mean_squares: Parameters<f32>,
    /// `1 - BETA^t` for each block.
    bias_corrections: Vec<f32>,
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
        workers.for_each(shards.into_iter(), |mut shard| dispatch!(|_| shard.step(learning_rate)));
    }
}

/// One range of blocks of everything that a step changes.
struct Shard<'a> {
    weights: &'a mut [Block<f32>],
    mean_squares: &'a mut [Block<f32>],
    bias_corrections: &'a mut [f32],
    /// Each thread's gradients, and whether it touched each block.
    gradients: Vec<(&'a mut [Block<f32>], &'a mut [bool])>,
}

impl Shard<'_> {
    #[inline(always)]
    fn step(&mut self, learning_rate: f32) {
        for block in 0..self.weights.len() {
            if !self.gradients.iter().any(|(_, touched)| touched[block]) {
                continue;
            }
            let mut gradients = [0.0; HIDDEN];
            for (sums, touched) in &mut self.gradients {
                if std::mem::take(&mut touched[block]) {
                    gradients.iter_mut().zip(&sums[block]).for_each(|(total, sum)| *total += sum);
                    sums[block] = [0.0; HIDDEN];
                }
            }
            let bias_correction = &mut self.bias_corrections[block];
            *bias_correction += (1.0 - BETA) * (1.0 - *bias_correction);
            let blend = (1.0 - BETA) / *bias_correction;
            let weights = &mut self.weights[block];
            let mean_squares = &mut self.mean_squares[block];
            for i in 0..HIDDEN {
                mean_squares[i] +=
                    blend * (gradients[i] * gradients[i] + EPSILON - mean_squares[i]);
                let step = gradients[i] / mean_squares[i].sqrt() + WEIGHT_DECAY * weights[i];
                weights[i] = (weights[i] - learning_rate * step).clamp(-CLIP, CLIP);
            }
        }
    }
}
