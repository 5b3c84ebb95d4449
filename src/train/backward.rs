//! The forward pass in floats, and the backward pass (backpropagation) that gives the gradients.
//!
//! [`crate::nnue::architecture`] has the formulas of the forward pass, and `loss.rs` those of the
//! loss. The backward pass is the chain rule, applied to each kind of layer:
//!
//! ```text
//! y = row . x          row_gradient += y_gradient * x;  x_gradient += y_gradient * row
//! y = sum of rows      row_gradient += y_gradient, for each of those rows
//! y = crelu(x)         x_gradient = y_gradient if 0 < y < CLIP, and otherwise 0
//! ```

use std::slice::{from_mut, from_ref};

use arrayvec::ArrayVec;

use super::fixed_point::{FINEST_UNIT, Magnitude};
use super::loss::{Losses, policy_emphasis};
use super::rows::{self, Scaled, prefetch_block};
use super::targets::Example;
use crate::dispatch;
use crate::nnue::architecture::*;
use crate::nnue::features::{
    ActiveFeatures, FeatureContext, MAX_FEATURES_PER_ACTION, PolicyContext,
};
use crate::rules::NUM_ACTIONS;
use crate::simd::prelude::*;
use crate::simd::{Isa, LANES, Level, f32x16};

/// Applies the clipped ReLU in place.
#[inline(always)]
fn crelu(sums: &mut [Block<f32>], isa: impl Isa) {
    for sums in sums.as_flattened_mut().as_chunks_mut().0 {
        *sums = f32x16::load_array(isa, *sums).max(0.0).min(CLIP).to_array();
    }
}

/// Turns gradients by the clipped ReLU's `outputs` into gradients by its inputs.
#[inline(always)]
fn crelu_backward(gradients: &mut [Block<f32>], outputs: &[Block<f32>], isa: impl Isa) {
    let outputs = outputs.as_flattened().as_chunks().0;
    for (gradients, &outputs) in
        gradients.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(outputs)
    {
        let (outputs, zero) = (f32x16::load_array(isa, outputs), f32x16::splat(isa, 0.0));
        let passes = outputs.simd_gt(zero) & outputs.simd_lt(CLIP);
        *gradients = passes.select(f32x16::load_array(isa, *gradients), zero).to_array();
    }
}

/// What the policy's forward pass keeps of one action for the backward pass.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct ActionActivations {
    hidden: Block<f32>,
    /// Its rows of `POLICY_HIDDEN`. As many are in use as [`Gradients::list_actions`] returns.
    features: [u16; MAX_FEATURES_PER_ACTION],
    /// The first block of its row of `POLICY_SKIP`.
    skip: usize,
}

/// A gradient for each weight. A batch leaves most rows at zero, so it marks those that it touches.
pub(super) struct SparseGradients {
    /// In multiples of `unit`.
    pub sums: Parameters<i32>,
    pub unit: f32,
    /// Whether a block's sums may differ from zero. Until [`Self::mark_whole_rows`], only the first
    /// block of each row tells.
    pub touched: Vec<bool>,
}

impl SparseGradients {
    /// Adds `scale * terms` to the gradients of each row.
    #[inline(always)]
    fn add(
        &mut self,
        rows: impl Iterator<Item = Scaled> + Clone,
        terms: &[Block<f32>],
        isa: impl Isa,
    ) {
        rows::add_to_each(self.sums.blocks_mut(), self.unit, rows.clone(), terms, isa);
        for (row, _) in rows {
            self.touched[row] = true;
        }
    }

    /// The same for one row of a narrow tensor.
    #[inline(always)]
    fn add_narrow(
        &mut self,
        tensor: Tensor,
        row: usize,
        scale: f32,
        terms: &Block<f32>,
        isa: impl Isa,
    ) {
        let row = tensor.first_block(self.sums.width(), row);
        self.add(std::iter::once((row, scale)), from_ref(terms), isa);
    }

    pub fn mark_whole_rows(&mut self) {
        let width = self.sums.width();
        for tensor in TENSORS.into_iter().filter(|tensor| tensor.blocks_per_row(width) > 1) {
            let weights = tensor.range(width);
            let blocks = &mut self.touched[weights.start / HIDDEN..weights.end / HIDDEN];
            blocks.chunks_mut(width.blocks()).filter(|row| row[0]).for_each(|row| row.fill(true));
        }
    }
}

/// One thread's sums of the gradients and the losses of its examples.
pub struct Gradients {
    pub(super) by_weight: SparseGradients,
    pub(super) magnitude: Magnitude,
    pub losses: Losses,
    /// The trunk's activations for the current example.
    trunk: AlignedVec<Block<f32>>,
    /// The gradient of its loss by each of them.
    trunk_gradients: AlignedVec<Block<f32>>,
    /// The heads' rows that multiply the trunk, each with the gradient by that dot product.
    head_rows: Vec<Scaled>,
    /// Memory that the policy head reuses.
    actions: Vec<ActionActivations>,
}

impl Gradients {
    pub fn new(architecture: Architecture) -> Self {
        let (sums, width) = (Parameters::zeros(architecture), architecture.width);
        Self {
            by_weight: SparseGradients {
                touched: vec![false; sums.len() / HIDDEN],
                sums,
                unit: FINEST_UNIT,
            },
            magnitude: Magnitude::default(),
            losses: Losses::default(),
            trunk: zero_blocks(width.blocks()),
            trunk_gradients: zero_blocks(width.blocks()),
            head_rows: Vec::new(),
            actions: Vec::new(),
        }
    }

    /// Forgets all examples.
    pub(super) fn clear(&mut self) {
        self.by_weight.sums.fill(0);
        self.by_weight.touched.fill(false);
        self.losses = Losses::default();
    }

    /// For each weight, the sum of the examples' gradients.
    pub fn sums(&self) -> Parameters<f32> {
        self.by_weight.sums.map(|units| units as f32 * self.by_weight.unit)
    }

    /// Runs the forward and the backward pass for one example, and adds its gradients and losses.
    /// `weights` have the architecture that these gradients were made for.
    pub fn add(&mut self, weights: &Parameters<f32>, example: &Example, level: Level) {
        dispatch!(level => |isa| self.add_with(weights, example, isa))
    }

    #[inline(always)]
    fn add_with(&mut self, weights: &Parameters<f32>, example: &Example, isa: impl Isa) {
        let Architecture { width, activation, groups } = weights.architecture();
        let context = FeatureContext::new(&example.position, groups, isa);
        let mut lists = [[0; _]; 2];
        let [features, _] = { ActiveFeatures::EMPTY }.update(&context, &mut lists, isa);
        let trunk_rows = features.iter().map(|&row| (TRUNK.first_block(width, row.into()), 1.0));

        rows::sum(&mut self.trunk, weights.blocks(), trunk_rows.clone(), isa);
        crelu(&mut self.trunk, isa);
        activation.forward(self.trunk.as_flattened_mut());

        self.head_rows.clear();
        // The most that this example adds to any weight of the narrow tensors.
        let mut narrow = 0.0;
        let mut emphasis = 1.0;
        if example.value_weight != 0.0 {
            let value;
            (value, narrow) = self.value_head(weights, example, context.steps_used(), isa);
            emphasis = policy_emphasis(example, value);
        }
        if example.auxiliary_weight != 0.0 {
            self.auxiliary_head(weights, example, context.is_mirrored, isa);
        }
        if example.policy_weight != 0.0 {
            narrow = self.policy_head(weights, example, emphasis, &context, isa).max(narrow);
        }

        let head_rows = self.head_rows.iter().copied();
        self.by_weight.add(head_rows.clone(), &self.trunk, isa);
        rows::sum(&mut self.trunk_gradients, weights.blocks(), head_rows, isa);
        crelu_backward(&mut self.trunk_gradients, &self.trunk, isa);
        activation.backward(self.trunk_gradients.as_flattened_mut(), self.trunk.as_flattened());
        self.by_weight.add(trunk_rows, &self.trunk_gradients, isa);

        let scale = self.head_rows.iter().fold(0.0, |peak, row| row.1.abs().max(peak));
        let heads = narrow.max(scale * rows::peak(&self.trunk, isa));
        let trunk = rows::peak(&self.trunk_gradients, isa);
        // Pieces of one side can share a feature, whose row then gets a term for each.
        let [own, enemy] = [example.position.pieces().own(), example.position.pieces().enemy()];
        let repeats = own.count_ones().max(enemy.count_ones()).max(1) as f32;
        let magnitude = Magnitude::new(heads.max(trunk), heads.max(repeats * trunk));
        self.magnitude = self.magnitude.and(magnitude);
    }

    /// A dense layer: the trunk's dot product with each of [`HIDDEN`] rows, from this block on.
    #[inline(always)]
    fn dense(&self, weights: &Parameters<f32>, first: usize, isa: impl Isa) -> Block<f32> {
        let (mut outputs, stride) = ([0.0; HIDDEN], self.trunk.len());
        for (group, outputs) in outputs.as_chunks_mut().0.iter_mut().enumerate() {
            let row = first + 4 * group * stride;
            let rows = [row, row + stride, row + 2 * stride, row + 3 * stride];
            *outputs = rows::dots(&self.trunk, weights.blocks(), rows, isa);
        }
        outputs
    }

    /// The value head, forward and then backward. Returns the value, and the most that it adds to a
    /// narrow row's weight.
    #[inline(always)]
    fn value_head(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        bucket: usize,
        isa: impl Isa,
    ) -> (f32, f32) {
        let first_row = VALUE_HIDDEN.first_block(weights.width(), bucket * HIDDEN);
        let (bias, out) = (&weights.tensor(VALUE_BIAS)[bucket], &weights.tensor(VALUE_OUT)[bucket]);
        let (mut hidden, mut output) = (self.dense(weights, first_row, isa), 0.0);
        for unit in 0..HIDDEN {
            let input = hidden[unit] + bias[unit];
            hidden[unit] = if unit == 0 { input } else { input.max(0.0) };
            output += hidden[unit] * out[unit];
        }

        let output_gradient = self.losses.add_value(example, output);

        let mut active =
            (1..HIDDEN).fold(1_u32, |bits, unit| bits | u32::from(hidden[unit] > 0.0) << unit);
        let mut bias_gradients = [0.0; HIDDEN];
        while active != 0 {
            let unit = active.trailing_zeros() as usize;
            bias_gradients[unit] = output_gradient * out[unit];
            self.head_rows.push((first_row + unit * self.trunk.len(), bias_gradients[unit]));
            active &= active - 1;
        }
        self.by_weight.add_narrow(VALUE_OUT, bucket, output_gradient, &hidden, isa);
        self.by_weight.add_narrow(VALUE_BIAS, bucket, 1.0, &bias_gradients, isa);
        (output.tanh(), output_gradient.abs() * rows::peak(&[hidden, *out], isa))
    }

    /// The auxiliary head, forward and then backward.
    #[inline(always)]
    fn auxiliary_head(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        is_mirrored: bool,
        isa: impl Isa,
    ) {
        let [[a, b, c, d], [e, f, g, h]] = example.piece_losses;
        let mut targets = [0.0; AUXILIARY_OUTPUTS];
        (targets[GAME_LENGTH], targets[VALUE_ERROR]) = (example.game_length, example.value_error);
        targets[PIECE_LOSSES].copy_from_slice(&match is_mirrored {
            false => [a, b, c, d, e, f, g, h],
            true => [b, a, d, c, f, e, h, g],
        });
        let row = |output| AUXILIARY.first_block(weights.width(), output % AUXILIARY_OUTPUTS);
        for first in (0..AUXILIARY_OUTPUTS).step_by(4) {
            let rows = [row(first), row(first + 1), row(first + 2), row(first + 3)];
            let dots = rows::dots(&self.trunk, weights.blocks(), rows, isa);
            for (output, dot) in (first..AUXILIARY_OUTPUTS).zip(dots) {
                let (weight, x) = (example.auxiliary_weight, dot + AUXILIARY_BIAS[output]);
                self.head_rows
                    .push((row(output), self.losses.add_auxiliary(weight, x, targets[output])));
            }
        }
    }

    /// Fills `actions` with the features of the legal ones, and asks for their rows, which then load
    /// while the policy's context is computed. Returns the number of features of each.
    #[inline(always)]
    fn list_actions(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        context: &FeatureContext,
        isa: impl Isa,
    ) -> usize {
        let policy_context = PolicyContext::new(context, isa);
        let feature_rows = weights.tensor(POLICY_HIDDEN);
        self.actions.clear();
        let mut count = 0;
        for chunk in example.legal.list(&mut [0; NUM_ACTIONS + 8]).chunks(LANES) {
            let lanes = policy_context.features(chunk, isa);
            count = lanes.count;
            for (lane, &action) in lanes.actions[..chunk.len()].iter().enumerate() {
                let mut features = [0; MAX_FEATURES_PER_ACTION];
                for (feature, rows) in features.iter_mut().zip(&lanes.rows) {
                    *feature = rows[lane];
                    prefetch_block(feature_rows, rows[lane].into());
                }
                let skip = POLICY_SKIP.first_block(weights.width(), action.into());
                self.actions.push(ActionActivations { hidden: [0.0; HIDDEN], features, skip });
            }
        }
        count
    }

    /// The policy head, forward and then backward. Returns the most that it adds to a narrow row's weight.
    #[inline(always)]
    fn policy_head(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        emphasis: f32,
        context: &FeatureContext,
        isa: impl Isa,
    ) -> f32 {
        let count = self.list_actions(weights, example, context, isa);
        let (width, blocks) = (weights.width(), weights.blocks());
        let feature_row = |&row: &u16| (POLICY_HIDDEN.first_block(width, row.into()), 1.0);
        let first_context_row = POLICY_CONTEXT.first_block(width, 0);
        let from_trunk = self.dense(weights, first_context_row, isa);
        let out = weights.row(POLICY_OUT, 0);
        let mut logits = ArrayVec::<f32, { NUM_ACTIONS + 3 }>::new();
        for group in self.actions.chunks_mut(4) {
            let (mut hidden, mut skips) = ([from_trunk; 4], [group[0].skip; 4]);
            for (i, action) in group.iter_mut().enumerate() {
                let sums = from_mut(&mut action.hidden);
                rows::sum(sums, blocks, action.features[..count].iter().map(feature_row), isa);
                rows::add(&mut sums[0], 1.0, &from_trunk, isa);
                for (row, _) in action.features[..count].iter().map(feature_row) {
                    prefetch_block(self.by_weight.sums.blocks(), row);
                }
                crelu(sums, isa);
                (hidden[i], skips[i]) = (action.hidden, action.skip);
            }
            let deep = rows::dots(out, &hidden, [0, 1, 2, 3], isa);
            let direct = rows::dots(&self.trunk, blocks, skips, isa);
            (0..4).for_each(|i| logits.push(deep[i] + direct[i]));
        }
        logits.truncate(self.actions.len());

        self.losses.add_policy(example, emphasis, &mut logits);
        let logit_gradients = &logits;

        let (mut context_gradients, mut out_gradients) = ([0.0; HIDDEN], [0.0; HIDDEN]);
        for (action, &gradient) in self.actions.iter().zip(logit_gradients) {
            self.head_rows.push((action.skip, gradient));
            rows::add(&mut out_gradients, gradient, &action.hidden, isa);
            // The gradient by each hidden unit's input.
            let mut by_input = [[0.0; HIDDEN]];
            rows::add(&mut by_input[0], gradient, &out[0], isa);
            crelu_backward(&mut by_input, from_ref(&action.hidden), isa);
            rows::add(&mut context_gradients, 1.0, &by_input[0], isa);
            self.by_weight.add(action.features[..count].iter().map(feature_row), &by_input, isa);
        }
        self.by_weight.add_narrow(POLICY_OUT, 0, 1.0, &out_gradients, isa);
        let context_rows = (first_context_row..).step_by(width.blocks());
        self.head_rows.extend(context_rows.zip(context_gradients));
        // One row can stand for several of an action's features.
        let by_logits: f32 = logit_gradients.iter().map(|gradient| gradient.abs()).sum();
        let by_feature = by_logits * rows::peak(out, isa);
        rows::peak(&[out_gradients], isa).max(count as f32 * by_feature)
    }
}
