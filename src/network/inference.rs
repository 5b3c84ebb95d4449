//! Evaluating positions. The arithmetic is in integers, so every processor gives the same answer.

use super::policy_features::Choices;
use super::survey::Survey;
use super::tensors::*;
use super::trunk_features::Features;
use crate::rules::{ActionSet, Position};
use crate::runtime::cpu::Isa;
use crate::runtime::random;

/// No evaluation is as sure as a proof.
const SUREST: f32 = 0.9995;

/// Weights that can be evaluated, saved and shared between threads.
///
/// ```
/// use arimaa::network::Network;
/// use arimaa::rules::Board;
/// use arimaa::runtime::cpu::Portable;
///
/// let (network, board) = (Network::untrained(0), Board::standard());
/// let mut logits = Vec::new();
/// let value = network.judge(board.position(), Portable, |logit| logits.push(logit));
/// assert!(value.abs() < 1.0);
/// assert_eq!(logits.len(), board.referee().legal().len());
/// ```
pub struct Network {
    pub(super) weights: Parameters<i16>,
    /// How many rows it has been fitted to, counting repeats.
    pub(super) rows_fitted: u64,
}

#[inline(always)]
fn add<const W: usize>(sums: &mut [i16; W], row: &[i16; W]) {
    for i in 0..W {
        sums[i] = sums[i].wrapping_add(row[i]);
    }
}

#[inline(always)]
fn clip<const W: usize>(sums: &mut [i16; W]) {
    for sum in sums {
        *sum = (*sum).clamp(0, (CEILING * ONE) as i16);
    }
}

/// The trunk's product with each of the [`HIDDEN`] rows.
#[inline(always)]
fn layer(trunk: &[i16; WIDTH], rows: &[[i16; WIDTH]], isa: impl Isa) -> [i32; HIDDEN] {
    let mut products = [0; HIDDEN];
    for (out, rows) in products.as_chunks_mut().0.iter_mut().zip(rows.as_chunks::<8>().0) {
        *out = isa.dots(trunk, rows.each_ref());
    }
    products
}

impl Network {
    pub fn untrained(seed: u64) -> Self {
        let (mut rng, mut weights) = (random::stream(seed, 0), Parameters::default());
        for tensor in &TENSORS {
            weights[tensor.place()].fill_with(|| tensor.spread * (2.0 * rng.f32() - 1.0));
        }
        Self::rounded(&weights, 0)
    }

    pub fn rounded(weights: &Parameters<f32>, rows_fitted: u64) -> Self {
        let round = |weight: f32| (weight * ONE + 0.5_f32.copysign(weight)) as i16;
        Self { weights: weights.map(round), rows_fitted }
    }

    pub fn floats(&self) -> Parameters<f32> {
        self.weights.map(|weight| f32::from(weight) / ONE)
    }

    pub fn rows_fitted(&self) -> u64 {
        self.rows_fitted
    }

    /// Gives `logit` one for each possible action, in order, and returns the value.
    #[inline(always)]
    pub fn judge(&self, position: &Position, isa: impl Isa, logit: impl FnMut(f32)) -> f32 {
        let survey = Survey::new(position, isa);
        let trunk = self.trunk(&survey);
        self.policy(&survey, &trunk, position.possible_actions(), isa, logit);
        self.value(&survey, &trunk, isa)
    }

    #[inline(always)]
    fn trunk(&self, survey: &Survey) -> [i16; WIDTH] {
        let (mut features, mut sums, rows) =
            (Features::new(), [0; WIDTH], self.weights.rows(TRUNK));
        survey.trunk_features(&mut features);
        for &feature in &features {
            add(&mut sums, &rows[usize::from(feature)]);
        }
        clip(&mut sums);
        sums
    }

    #[inline(always)]
    fn value(&self, survey: &Survey, trunk: &[i16; WIDTH], isa: impl Isa) -> f32 {
        let (weights, used) = (&self.weights, survey.used());
        let hidden = layer(trunk, &weights.rows(VALUE_HIDDEN)[used * HIDDEN..], isa);
        let (bias, out) = (&weights.rows(VALUE_BIAS)[used], &weights.rows(VALUE_OUT)[used]);
        let mut sum = 0;
        for unit in 0..HIDDEN {
            let input = (hidden[unit] / ONE as i32) + i32::from(bias[unit]);
            // The first unit is linear.
            sum += i64::from(if unit == 0 { input } else { input.max(0) }) * i64::from(out[unit]);
        }
        (sum as f32 / (ONE * ONE)).tanh().clamp(-SUREST, SUREST)
    }

    #[inline(always)]
    fn policy(
        &self,
        survey: &Survey,
        trunk: &[i16; WIDTH],
        actions: ActionSet,
        isa: impl Isa,
        mut logit: impl FnMut(f32),
    ) {
        let (choices, rows) = (Choices::new(survey), self.weights.rows(POLICY));
        let (pointers, out) = (self.weights.rows(POINTER), &self.weights.rows(POLICY_OUT)[0]);
        let mut context = [0; HIDDEN];
        for (unit, product) in context.iter_mut().zip(layer(trunk, self.weights.rows(CONTEXT), isa))
        {
            *unit = (product / ONE as i32) as i16;
        }
        // Eight actions at a time share the cost of summing across a vector.
        let (mut hidden, mut pointer) = ([context; 8], [&pointers[0]; 8]);
        let (mut left, mut actions) = (actions.len(), actions.iter());
        while left > 0 {
            let count = left.min(8);
            for (i, action) in actions.by_ref().take(count).enumerate() {
                let (seen, features) = choices.features(action);
                let mut sums = context;
                for feature in features {
                    add(&mut sums, &rows[usize::from(feature)]);
                }
                clip(&mut sums);
                (hidden[i], pointer[i]) = (sums, &pointers[seen.index()]);
            }
            let (deep, direct) = (isa.dots(out, hidden.each_ref()), isa.dots(trunk, pointer));
            for i in 0..count {
                logit((deep[i] as f32 + direct[i] as f32) / (ONE * ONE));
            }
            left -= count;
        }
    }
}
