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

use std::slice::from_ref;

use arrayvec::ArrayVec;

use super::loss::Losses;
use super::targets::Example;
use crate::nnue::architecture::*;
use crate::nnue::features::{ActiveFeatures, FEATURES_PER_ACTION, FeatureContext, PolicyContext};
use crate::rules::NUM_ACTIONS;
use crate::simd::{Isa, LANES, prefetch};

/// How many of the trunk's rows ahead of the one in use are prefetched.
const PREFETCH_DISTANCE: usize = 4;

/// Prefetches a row. Weights and gradients outgrow the nearer caches, so loads dominate the time.
#[inline(always)]
fn prefetch_row<T: Copy + Default>(parameters: &Parameters<T>, tensor: Tensor, row: u16) {
    let width = parameters.width();
    let first = parameters.blocks().as_ptr().wrapping_add(tensor.first_block(width, row.into()));
    for block in 0..tensor.blocks_per_row(width) {
        // A block of 32-bit numbers is two cache lines.
        prefetch(first.wrapping_add(block));
        prefetch(first.wrapping_add(block).wrapping_byte_add(64));
    }
}

/// `sums += scale * terms`.
#[inline(always)]
fn add_scaled(sums: &mut Block<f32>, scale: f32, terms: Block<f32>) {
    // `terms` is a copy, so it cannot alias `sums`, which lets the compiler vectorise the loop.
    for i in 0..HIDDEN {
        sums[i] += scale * terms[i];
    }
}

/// [`add_scaled`] for each block of a row.
#[inline(always)]
fn add_scaled_row(sums: &mut [Block<f32>], scale: f32, row: &[Block<f32>]) {
    let row = &row[..sums.len()];
    for block in 0..sums.len() {
        add_scaled(&mut sums[block], scale, row[block]);
    }
}

/// Applies the clipped ReLU in place.
#[inline(always)]
fn crelu(sums: &mut [f32]) {
    for sum in sums {
        *sum = sum.clamp(0.0, CLIP);
    }
}

/// Turns gradients by the clipped ReLU's `outputs` into gradients by its inputs.
#[inline(always)]
fn crelu_backward(mut gradients: Block<f32>, outputs: Block<f32>) -> Block<f32> {
    for i in 0..HIDDEN {
        gradients[i] *= f32::from((outputs[i] > 0.0) & (outputs[i] < CLIP));
    }
    gradients
}

/// What the policy's forward pass keeps of one action for the backward pass.
struct ActionActivations {
    /// The action's row of `POLICY_SKIP`.
    action: usize,
    features: [u16; FEATURES_PER_ACTION],
    hidden: Block<f32>,
}

/// Gradients are summed in fixed point, with this unit. Unlike floats, integers have the same sum in
/// any order, so the weights do not depend on the number of threads.
pub(super) const GRADIENT_UNIT: f32 = 1.0 / 8192.0;

/// `scale * terms` in units, rounded to the nearest. It is right for products within 512 of zero.
#[inline(always)]
fn in_units(scale: f32, terms: Block<f32>) -> Block<i32> {
    // The last bit of a float this large is worth one unit, so adding to it rounds. That
    // vectorises, which a cast does not.
    const OFFSET: f32 = GRADIENT_UNIT * (3 << 22) as f32;
    let mut units = [0; HIDDEN];
    for i in 0..HIDDEN {
        units[i] = (scale * terms[i] + OFFSET).to_bits().wrapping_sub(OFFSET.to_bits()) as i32;
    }
    units
}

/// A gradient for each weight. A batch leaves most rows at zero, so it marks those that it touches.
pub(super) struct SparseGradients {
    /// In [`GRADIENT_UNIT`]s.
    pub sums: Parameters<i32>,
    /// For each block, whether its sums may differ from zero.
    pub touched: Vec<bool>,
}

impl SparseGradients {
    /// Adds `scale * terms` to the gradients of one row.
    #[inline(always)]
    fn add(&mut self, tensor: Tensor, row: usize, scale: f32, terms: &[Block<f32>]) {
        self.add_units(
            tensor,
            row,
            terms.len(),
            #[inline(always)]
            |block| in_units(scale, terms[block]),
        );
    }

    /// Adds what `units` gives for each of a row's blocks.
    #[inline(always)]
    fn add_units(
        &mut self,
        tensor: Tensor,
        row: usize,
        blocks: usize,
        units: impl Fn(usize) -> Block<i32>,
    ) {
        let first = tensor.first_block(self.sums.width(), row);
        let sums = &mut self.sums.blocks_mut()[first..][..blocks];
        let touched = &mut self.touched[first..][..blocks];
        for block in 0..blocks {
            add_wrapping(&mut sums[block], units(block));
            touched[block] = true;
        }
    }
}

#[inline(always)]
pub(super) fn add_wrapping(sums: &mut Block<i32>, terms: Block<i32>) {
    for i in 0..HIDDEN {
        sums[i] = sums[i].wrapping_add(terms[i]);
    }
}

/// One thread's sums of the gradients and the losses of its examples.
pub struct Gradients {
    pub(super) by_weight: SparseGradients,
    pub losses: Losses,
    /// The trunk's activations for the current example.
    trunk: AlignedVec<Block<f32>>,
    /// The gradient of its loss by each of them.
    trunk_gradients: AlignedVec<Block<f32>>,
    /// The gradient by each of their inputs, in units.
    input_gradients: AlignedVec<Block<i32>>,
    /// Memory that the policy head reuses.
    actions: Vec<ActionActivations>,
}

impl Gradients {
    pub fn new(width: Width) -> Self {
        let sums = Parameters::zeros(width);
        Self {
            by_weight: SparseGradients { touched: vec![false; sums.len() / HIDDEN], sums },
            losses: Losses::default(),
            trunk: zero_blocks(width.blocks()),
            trunk_gradients: zero_blocks(width.blocks()),
            input_gradients: zero_blocks(width.blocks()),
            actions: Vec::new(),
        }
    }

    /// For each weight, the sum of the examples' gradients.
    pub fn sums(&self) -> Parameters<f32> {
        self.by_weight.sums.map(|units| units as f32 * GRADIENT_UNIT)
    }

    /// Runs the forward and the backward pass for one example, and adds its gradients and losses.
    /// `weights` have the width that these gradients were made for.
    #[inline(always)]
    pub fn add(&mut self, weights: &Parameters<f32>, example: &Example, isa: impl Isa) {
        let context = FeatureContext::new(&example.position, isa);
        let mut lists = [[0; _]; 2];
        let [features, _] = { ActiveFeatures::EMPTY }.update(&context, &mut lists, isa);
        let upcoming = |i: usize| features[(i + PREFETCH_DISTANCE).min(features.len() - 1)];

        self.trunk.fill([0.0; HIDDEN]);
        for (i, &feature) in features.iter().enumerate() {
            prefetch_row(weights, TRUNK, upcoming(i));
            add_scaled_row(&mut self.trunk, 1.0, weights.row(TRUNK, feature.into()));
        }
        crelu(self.trunk.as_flattened_mut());

        self.trunk_gradients.fill([0.0; HIDDEN]);
        if example.value_weight != 0.0 {
            self.value_head(weights, example, context.steps_used(), isa);
        }
        if example.policy_weight != 0.0 {
            self.policy_head(weights, example, &context, isa);
        }

        for (block, gradients) in self.input_gradients.iter_mut().enumerate() {
            *gradients =
                in_units(1.0, crelu_backward(self.trunk_gradients[block], self.trunk[block]));
        }
        let units = &*self.input_gradients;
        for (i, &feature) in features.iter().enumerate() {
            prefetch_row(&self.by_weight.sums, TRUNK, upcoming(i));
            self.by_weight.add_units(TRUNK, feature.into(), units.len(), |block| units[block]);
        }
    }

    /// The backward pass through the trunk's dot product with one row, given its `gradient`.
    #[inline(always)]
    fn dot_backward(
        &mut self,
        weights: &Parameters<f32>,
        tensor: Tensor,
        row: usize,
        gradient: f32,
    ) {
        self.by_weight.add(tensor, row, gradient, &self.trunk);
        add_scaled_row(&mut self.trunk_gradients, gradient, weights.row(tensor, row));
    }

    /// The value head, forward and then backward.
    #[inline(always)]
    fn value_head(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        bucket: usize,
        isa: impl Isa,
    ) {
        let out = &weights.tensor(VALUE_OUT)[bucket];
        let mut hidden = weights.tensor(VALUE_BIAS)[bucket];
        for (unit, activation) in hidden.iter_mut().enumerate() {
            let row = weights.row(VALUE_HIDDEN, bucket * HIDDEN + unit);
            let input = *activation + isa.dot_f32(&self.trunk, row);
            *activation = if unit == 0 { input } else { input.max(0.0) };
        }
        let output = isa.dot_f32(from_ref(&hidden), from_ref(out));

        let output_gradient = self.losses.add_value(example, output);

        self.by_weight.add(VALUE_OUT, bucket, output_gradient, from_ref(&hidden));
        let mut bias_gradients = [0.0; HIDDEN];
        for unit in (0..HIDDEN).filter(|&unit| unit == 0 || hidden[unit] > 0.0) {
            let gradient = output_gradient * out[unit];
            bias_gradients[unit] = gradient;
            self.dot_backward(weights, VALUE_HIDDEN, bucket * HIDDEN + unit, gradient);
        }
        self.by_weight.add(VALUE_BIAS, bucket, 1.0, &[bias_gradients]);
    }

    /// The policy head, forward and then backward.
    #[inline(always)]
    fn policy_head(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        context: &FeatureContext,
        isa: impl Isa,
    ) {
        // All the features come first, so that their rows load while the context is computed.
        let policy_context = PolicyContext::new(context, isa);
        let mut actions = std::mem::take(&mut self.actions);
        for chunk in example.legal.list(&mut [0; NUM_ACTIONS + 8]).chunks(LANES) {
            let lanes = policy_context.features(chunk, isa);
            for (lane, &action) in lanes.actions[..chunk.len()].iter().enumerate() {
                let features = std::array::from_fn(|feature| lanes.rows[feature][lane]);
                for feature in features {
                    prefetch_row(weights, POLICY_HIDDEN, feature);
                    prefetch_row(&self.by_weight.sums, POLICY_HIDDEN, feature);
                }
                actions.push(ActionActivations {
                    action: action.into(),
                    features,
                    hidden: [0.0; HIDDEN],
                });
            }
        }

        let mut from_trunk = [0.0; HIDDEN];
        for (unit, sum) in from_trunk.iter_mut().enumerate() {
            *sum = isa.dot_f32(&self.trunk, weights.row(POLICY_CONTEXT, unit));
        }
        let feature_rows = weights.tensor(POLICY_HIDDEN);
        let out = weights.row(POLICY_OUT, 0);
        let mut logits = ArrayVec::<f32, NUM_ACTIONS>::new();
        for action in &mut actions {
            let mut hidden = from_trunk;
            for feature in action.features {
                add_scaled(&mut hidden, 1.0, feature_rows[usize::from(feature)]);
            }
            crelu(&mut hidden);
            action.hidden = hidden;
            let direct = isa.dot_f32(&self.trunk, weights.row(POLICY_SKIP, action.action));
            logits.push(isa.dot_f32(from_ref(&hidden), out) + direct);
        }

        self.losses.add_policy(example, &mut logits);
        let logit_gradients = &logits;

        let mut context_gradients = [0.0; HIDDEN];
        for (action, &gradient) in actions.iter().zip(logit_gradients) {
            self.dot_backward(weights, POLICY_SKIP, action.action, gradient);
            self.by_weight.add(POLICY_OUT, 0, gradient, from_ref(&action.hidden));
            // The logit's derivative by each hidden unit's input.
            let derivatives = crelu_backward(out[0], action.hidden);
            add_scaled(&mut context_gradients, gradient, derivatives);
            let units = in_units(gradient, derivatives);
            for feature in action.features {
                self.by_weight.add_units(POLICY_HIDDEN, feature.into(), 1, |_| units);
            }
        }
        for (unit, gradient) in context_gradients.into_iter().enumerate() {
            self.dot_backward(weights, POLICY_CONTEXT, unit, gradient);
        }
        actions.clear();
        self.actions = actions;
    }
}
