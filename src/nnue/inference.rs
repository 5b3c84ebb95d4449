//! Inference: the forward pass of [`architecture`](super::architecture) on quantised weights.
//! The sums are in integers, so every processor gives the same answer. None of them can overflow:
//! a network without the [`Headroom`] for the heads' vector kernels has its heads summed in i64.

use arrayvec::ArrayVec;

use super::accumulator::{Accumulator, crelu};
use super::architecture::*;
use super::features::{
    ActionFeatures, BASIC_FEATURES_PER_ACTION, FeatureContext, GroupSet, PolicyContext, RowList,
};
use super::headroom::Headroom;
use super::network::Network;
use crate::dispatch;
use crate::rules::{NUM_ACTIONS, Position};
use crate::simd::prelude::*;
use crate::simd::{Isa, LANES, Level, i16x32};

/// The bound on the value's magnitude, which keeps it below that of a proven win or loss.
const MAX_VALUE: f32 = 0.9995;

pub type Logits = ArrayVec<f32, NUM_ACTIONS>;

/// A dot product that no weights can overflow.
#[cold]
fn wide_dot(activations: &[Block<i16>], row: &[Block<i16>]) -> i64 {
    let pairs = activations.as_flattened().iter().zip(row.as_flattened());
    dispatch!(|| pairs.map(|(&a, &b)| i64::from(i32::from(a) * i32::from(b))).sum())
}

/// One thread's state for evaluating positions with a network. It is quickest when each position
/// resembles earlier ones, but its answers do not depend on them.
pub struct InferenceSession<'a> {
    weights: &'a Parameters<i16>,
    headroom: &'a Headroom,
    groups: GroupSet,
    has_auxiliary: bool,
    pub level: Level,
    /// One for each side to move, mirroring and number of steps used, because positions that agree
    /// in those share the most features.
    accumulators: Vec<Accumulator>,
    changed_features: [RowList; 2],
    /// The trunk's activations for the position being evaluated.
    trunk: AlignedVec<Block<i16>>,
}

impl<'a> InferenceSession<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self {
            weights: &network.weights,
            headroom: &network.headroom,
            groups: network.fitted_groups,
            has_auxiliary: network.has_auxiliary,
            level: Level::current(),
            accumulators: (0..2 * 2 * 4).map(|_| Accumulator::new(network.width())).collect(),
            changed_features: [[0; _]; 2],
            trunk: zero_blocks(network.width().blocks()),
        }
    }

    /// Computes the outputs that there is a place for: the value for the side to move, between -1
    /// and 1, and the logits of the possible actions, in order.
    pub fn run(
        &mut self,
        position: &Position,
        value: Option<&mut f32>,
        logits: Option<&mut Logits>,
    ) {
        dispatch!(self.level => |isa| {
            let context = FeatureContext::new(position, self.groups, isa);
            self.update_trunk(&context, isa);
            if let Some(logits) = logits {
                self.policy_head(&context, isa, logits);
            }
            if let Some(value) = value {
                *value = self.value_head(&context, isa);
            }
        })
    }

    /// One of the [auxiliary outputs](AUXILIARY_OUTPUTS), from 0 to 1, for the position that was last
    /// run. There is none until that head has been fitted well enough.
    pub fn auxiliary(&self, output: usize) -> Option<f32> {
        self.has_auxiliary.then_some(())?;
        let (trunk, row) = (self.trunk(), self.weights.row(AUXILIARY, output));
        let sum = if self.headroom.heads_fit {
            let pairs = trunk.as_flattened().iter().zip(row.as_flattened());
            dispatch!(|| pairs.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>()).into()
        } else {
            wide_dot(trunk, row)
        };
        let logit = sum as f32 / (QUANT_SCALE * QUANT_SCALE) + AUXILIARY_BIAS[output];
        Some(1.0 / (1.0 + libm::expf(-logit)))
    }

    #[inline(always)]
    fn update_trunk(&mut self, context: &FeatureContext, isa: impl Isa) {
        let frame = 2 * context.position.side() as usize + usize::from(context.is_mirrored);
        let accumulator = &mut self.accumulators[4 * frame + context.steps_used()];
        let (scratch, trunk) = (&mut self.changed_features, &mut self.trunk);
        accumulator.update(self.weights, self.headroom, context, scratch, trunk, isa);
        self.weights.architecture().activation.forward_quantised(trunk.as_flattened_mut());
    }

    /// The trunk's activations, with a length that the compiler knows to be that of a wide row.
    #[inline(always)]
    fn trunk(&self) -> &[Block<i16>] {
        &self.trunk[..self.weights.width().blocks()]
    }

    /// A dense layer: the trunk's dot product with each of [`HIDDEN`] consecutive rows of a tensor,
    /// brought back to the scale of activations.
    #[inline(always)]
    fn dense<I: Isa>(&self, tensor: Tensor, first_row: usize, isa: I) -> Block<i32> {
        let trunk = self.trunk();
        if !self.headroom.heads_fit {
            let dot = |unit| wide_dot(trunk, self.weights.row(tensor, first_row + unit));
            return std::array::from_fn(|unit| (dot(unit) / QUANT_SCALE as i64) as i32);
        }
        let mut rest = &self.weights.tensor(tensor)[first_row * trunk.len()..];
        let mut outputs = [0; HIDDEN];
        for outputs in outputs.as_chunks_mut().0 {
            let mut rows = [trunk; 8];
            for row in &mut rows {
                (*row, rest) = rest.split_at(trunk.len());
            }
            let mut sums = [I::i32s::splat(isa, 0); 8];
            isa.add_products(&mut sums, trunk, rows);
            *outputs = isa.sum_lanes(sums);
        }
        for output in &mut outputs {
            *output /= QUANT_SCALE as i32;
        }
        outputs
    }

    #[inline(always)]
    fn value_head(&self, context: &FeatureContext, isa: impl Isa) -> f32 {
        let bucket = context.steps_used();
        let hidden = self.dense(VALUE_HIDDEN, bucket * HIDDEN, isa);
        let bias = &self.weights.tensor(VALUE_BIAS)[bucket];
        let out = &self.weights.tensor(VALUE_OUT)[bucket];
        let mut sum = 0;
        for unit in 0..HIDDEN {
            let input = hidden[unit] + i32::from(bias[unit]);
            let activation = if unit == 0 { input } else { input.max(0) };
            sum += i64::from(activation) * i64::from(out[unit]);
        }
        // The system's `tanh` differs in its last bit from one system to another.
        libm::tanhf(sum as f32 / (QUANT_SCALE * QUANT_SCALE)).clamp(-MAX_VALUE, MAX_VALUE)
    }

    #[inline(always)]
    fn policy_head<I: Isa>(&self, context: &FeatureContext, isa: I, out_logits: &mut Logits) {
        let policy_context = PolicyContext::new(context, isa);
        let feature_rows = self.weights.tensor(POLICY_HIDDEN);
        let row_of =
            |feature: &[u16; LANES], lane: usize| &feature_rows[usize::from(feature[lane])];
        let out = self.weights.row(POLICY_OUT, 0);
        let trunk = self.trunk();
        let skip_weights = self.weights.tensor(POLICY_SKIP);
        let outputs = self.dense(POLICY_CONTEXT, 0, isa);
        let mut from_trunk = [0; HIDDEN];
        for unit in 0..HIDDEN {
            from_trunk[unit] = outputs[unit].clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
        out_logits.clear();
        let mut list = [0; NUM_ACTIONS + 8];
        for actions in context.position.possible_actions().list(&mut list).chunks(LANES) {
            let features = policy_context.features(actions, isa);
            if !self.headroom.heads_fit {
                let logit = |lane| self.wide_logit(&outputs, &features, lane);
                out_logits.extend((0..actions.len()).map(logit));
                continue;
            }
            // Eight actions at a time share the cost of the horizontal sums. The logits of the
            // lanes past the last action are computed and ignored.
            let (mut logits, mut hidden) = ([0.0; LANES], [[from_trunk]; 8]);
            let (basic, optional) = features.rows.split_at(BASIC_FEATURES_PER_ACTION);
            for group in 0..actions.len().div_ceil(8).min(LANES / 8) {
                let mut skip_rows = [trunk; 8];
                for i in 0..(actions.len() - 8 * group).min(8) {
                    let (lane, mut sums) = (8 * group + i, i16x32::splat(isa, 0));
                    for feature in basic {
                        sums += i16x32::load_array_ref(isa, row_of(feature, lane));
                    }
                    // A loop over all that there may be has a constant length, and is unrolled.
                    for (place, feature) in (basic.len()..).zip(optional) {
                        if place < features.count {
                            sums += i16x32::load_array_ref(isa, row_of(feature, lane));
                        }
                    }
                    hidden[i] = [crelu(sums.saturating_add(i16x32::load_array(isa, from_trunk)))];
                    let action = usize::from(features.actions[lane]);
                    skip_rows[i] = &skip_weights[action * trunk.len()..][..trunk.len()];
                }
                let (mut sums, [a, b, c, d, e, f, g, h]) = ([I::i32s::splat(isa, 0); 8], &hidden);
                isa.add_products(&mut sums, out, [a, b, c, d, e, f, g, h]);
                isa.add_products(&mut sums, trunk, skip_rows);
                let sums = isa.sum_lanes(sums);
                for i in 0..8 {
                    logits[8 * group + i] = sums[i] as f32 / (QUANT_SCALE * QUANT_SCALE);
                }
            }
            out_logits.try_extend_from_slice(&logits[..actions.len()]).expect("all actions fit");
        }
    }

    /// The logit of the action in one lane, in integers that no weights can overflow.
    #[cold]
    fn wide_logit(&self, from_trunk: &Block<i32>, features: &ActionFeatures, lane: usize) -> f32 {
        let mut sums = *from_trunk;
        for feature in &features.rows[..features.count] {
            let row = &self.weights.tensor(POLICY_HIDDEN)[usize::from(feature[lane])];
            sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += i32::from(weight));
        }
        let hidden = sums.map(|sum| sum.clamp(0, MAX_ACTIVATION.into()) as i16);
        let skip = self.weights.row(POLICY_SKIP, features.actions[lane].into());
        let sum =
            wide_dot(&[hidden], self.weights.row(POLICY_OUT, 0)) + wide_dot(self.trunk(), skip);
        sum as f32 / (QUANT_SCALE * QUANT_SCALE)
    }
}
