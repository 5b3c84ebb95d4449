//! The network in floats: the loss of one example, and its derivative by each weight.

use std::ops::AddAssign;

use super::policy_features::{ACTION_FEATURES, Choices};
use super::survey::Survey;
use super::tensors::*;
use super::trunk_features::Features;
use crate::rules::{ActionSet, NUM_ACTIONS, Position};
use crate::simd::lanes::LANES;
use crate::simd::{Isa, prefetch};

/// How much the value's loss counts beside the policy's, in the trunk that they share.
const VALUE_WEIGHT: f32 = 6.0;
/// How many rows ahead of the one in use are fetched.
const AHEAD: usize = 4;

pub struct Example {
    pub position: Position,
    pub legal: ActionSet,
    /// A probability for each legal action, in order.
    pub policy: arrayvec::ArrayVec<f32, NUM_ACTIONS>,
    pub policy_weight: f32,
    pub value: f32,
    pub value_weight: f32,
}

/// Sums over examples, each by its weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// What fitting minimises: the cross-entropies of the policy and of the value.
    pub objective: f64,
    pub policy: f64,
    /// What that would be for a uniform policy.
    pub uniform_policy: f64,
    pub policy_weight: f64,
    /// The squared error.
    pub value: f64,
    pub value_weight: f64,
}

impl AddAssign for Losses {
    fn add_assign(&mut self, other: Self) {
        self.objective += other.objective;
        self.policy += other.policy;
        self.uniform_policy += other.uniform_policy;
        self.policy_weight += other.policy_weight;
        self.value += other.value;
        self.value_weight += other.value_weight;
    }
}

/// One action's part of the forward pass.
struct Choice {
    action: usize,
    features: [u16; ACTION_FEATURES],
    hidden: [f32; HIDDEN],
    logit: f32,
}

/// The sum of some examples' derivatives.
pub struct Gradient {
    pub sums: Parameters<f32>,
    /// For each [`HIDDEN`] weights, whether their sums may differ from zero.
    pub(super) touched: Vec<bool>,
    pub losses: Losses,
    choices: Vec<Choice>,
}

/// The weights and their sums are too many for the nearer caches, and most time goes in waiting.
#[inline(always)]
fn fetch<const W: usize>(numbers: &Parameters<f32>, table: Table<W>, row: u16) {
    let first = numbers.as_ptr().wrapping_add(table.place(row.into()).start);
    for line in 0..W / 16 {
        prefetch(first.wrapping_add(16 * line));
    }
}

#[inline(always)]
fn add<const W: usize>(sums: &mut [f32; W], times: f32, row: &[f32; W]) {
    for i in 0..W {
        sums[i] += times * row[i];
    }
}

#[inline(always)]
fn clip<const W: usize>(sums: &mut [f32; W]) {
    for sum in sums {
        *sum = sum.clamp(0.0, CEILING);
    }
}

/// Takes slopes back through [`clip`].
#[inline(always)]
fn unclip<const W: usize>(slopes: &mut [f32; W], clipped: &[f32; W]) {
    for i in 0..W {
        slopes[i] = if (clipped[i] > 0.0) & (clipped[i] < CEILING) { slopes[i] } else { 0.0 };
    }
}

/// The trunk's activations, and the loss's slope by each.
struct Trunk {
    units: [f32; WIDTH],
    slopes: [f32; WIDTH],
}

impl Default for Gradient {
    fn default() -> Self {
        let sums = Parameters::default();
        let touched = vec![false; sums.len() / HIDDEN];
        Self { sums, touched, losses: Losses::default(), choices: Vec::new() }
    }
}

impl Gradient {
    #[inline(always)]
    pub fn add(&mut self, weights: &Parameters<f32>, example: &Example, isa: impl Isa) {
        let (survey, mut lists) = (Survey::new(&example.position, isa), [[0; _]; 2]);
        let [features, _] = { Features::ABSENT }.update(&survey, &mut lists, isa);
        let mut trunk = Trunk { units: [0.0; WIDTH], slopes: [0.0; WIDTH] };
        let rows = weights.rows(TRUNK);
        for (i, &feature) in features.iter().enumerate() {
            fetch(weights, TRUNK, features[(i + AHEAD).min(features.len() - 1)]);
            add(&mut trunk.units, 1.0, &rows[usize::from(feature)]);
        }
        clip(&mut trunk.units);
        if example.value_weight != 0.0 {
            self.value(weights, example, survey.used(), &mut trunk, isa);
        }
        if example.policy_weight != 0.0 {
            self.policy(weights, example, &survey, &mut trunk, isa);
        }
        unclip(&mut trunk.slopes, &trunk.units);
        for (i, &feature) in features.iter().enumerate() {
            fetch(&self.sums, TRUNK, features[(i + AHEAD).min(features.len() - 1)]);
            add(self.row(TRUNK, feature.into()), 1.0, &trunk.slopes);
        }
    }

    #[inline(always)]
    fn row<const W: usize>(&mut self, table: Table<W>, row: usize) -> &mut [f32; W] {
        let place = table.place(row);
        self.touched[place.start / HIDDEN..][..W / HIDDEN].fill(true);
        &mut self.sums[place].as_chunks_mut().0[0]
    }

    /// Takes `slope` back through the trunk's product with a row.
    #[inline(always)]
    fn back(
        &mut self,
        weights: &Parameters<f32>,
        (table, row): (Table<WIDTH>, usize),
        slope: f32,
        trunk: &mut Trunk,
    ) {
        add(self.row(table, row), slope, &trunk.units);
        add(&mut trunk.slopes, slope, &weights.rows(table)[row]);
    }

    #[inline(always)]
    fn value(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        used: usize,
        trunk: &mut Trunk,
        isa: impl Isa,
    ) {
        let (mut hidden, out) = (weights.rows(VALUE_BIAS)[used], &weights.rows(VALUE_OUT)[used]);
        for (unit, row) in weights.rows(VALUE_HIDDEN)[used * HIDDEN..][..HIDDEN].iter().enumerate()
        {
            let input = hidden[unit] + isa.dot(&trunk.units, row);
            hidden[unit] = if unit == 0 { input } else { input.max(0.0) };
        }
        let sum = isa.dot(&hidden, out);
        let (error, weight) = (sum.tanh() - example.value, VALUE_WEIGHT * example.value_weight);
        let entropy = sum.abs() + (-2.0 * sum.abs()).exp().ln_1p() - example.value * sum;
        self.losses.objective += f64::from(weight * entropy);
        self.losses.value += f64::from(example.value_weight * error * error);
        self.losses.value_weight += f64::from(example.value_weight);

        add(self.row(VALUE_OUT, used), weight * error, &hidden);
        for unit in (0..HIDDEN).filter(|&unit| unit == 0 || hidden[unit] > 0.0) {
            let slope = weight * error * out[unit];
            self.row(VALUE_BIAS, used)[unit] += slope;
            self.back(weights, (VALUE_HIDDEN, used * HIDDEN + unit), slope, trunk);
        }
    }

    #[inline(always)]
    fn policy(
        &mut self,
        weights: &Parameters<f32>,
        example: &Example,
        survey: &Survey,
        trunk: &mut Trunk,
        isa: impl Isa,
    ) {
        let (rows, out) = (weights.rows(POLICY), &weights.rows(POLICY_OUT)[0]);
        let (shared, mut choices) = (Choices::new(survey, isa), std::mem::take(&mut self.choices));
        let (mut context, mut top) = ([0.0; HIDDEN], f32::NEG_INFINITY);
        for actions in example.legal.list(&mut [0; NUM_ACTIONS + 8]).chunks(LANES) {
            let described = shared.describe(actions, isa);
            for (lane, &action) in described.actions[..actions.len()].iter().enumerate() {
                let features = std::array::from_fn(|feature| described.rows[feature][lane]);
                for feature in features {
                    fetch(weights, POLICY, feature);
                    fetch(&self.sums, POLICY, feature);
                }
                choices.push(Choice {
                    action: action.into(),
                    features,
                    hidden: context,
                    logit: 0.0,
                });
            }
        }
        for (unit, row) in context.iter_mut().zip(weights.rows(CONTEXT)) {
            *unit = isa.dot(&trunk.units, row);
        }
        for choice in &mut choices {
            let mut hidden = context;
            for feature in choice.features {
                add(&mut hidden, 1.0, &rows[usize::from(feature)]);
            }
            clip(&mut hidden);
            let direct = isa.dot(&trunk.units, &weights.rows(POINTER)[choice.action]);
            (choice.hidden, choice.logit) = (hidden, isa.dot(&hidden, out) + direct);
            top = top.max(choice.logit);
        }
        let log_total =
            top + choices.iter().map(|choice| (choice.logit - top).exp()).sum::<f32>().ln();

        let (weight, mut entropy, mut context_slopes) = (example.policy_weight, 0.0, [0.0; HIDDEN]);
        for (choice, &target) in choices.iter().zip(&example.policy) {
            entropy += target * (log_total - choice.logit);
            // The floor keeps products clear of subnormal numbers, which are slow.
            let slope = weight * ((choice.logit - log_total).max(-20.0).exp() - target);
            self.back(weights, (POINTER, choice.action), slope, trunk);
            add(self.row(POLICY_OUT, 0), slope, &choice.hidden);
            let mut slopes = *out;
            unclip(&mut slopes, &choice.hidden);
            add(&mut context_slopes, slope, &slopes);
            for feature in choice.features {
                add(self.row(POLICY, feature.into()), slope, &slopes);
            }
        }
        for (unit, slope) in context_slopes.into_iter().enumerate() {
            self.back(weights, (CONTEXT, unit), slope, trunk);
        }
        self.losses.objective += f64::from(weight * entropy);
        self.losses.policy += f64::from(weight * entropy);
        self.losses.uniform_policy += f64::from(weight * (choices.len() as f32).ln());
        self.losses.policy_weight += f64::from(weight);
        choices.clear();
        self.choices = choices;
    }
}
