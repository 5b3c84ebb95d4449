//! The loss that training minimises, and its derivative by the network's outputs.
//!
//! ```text
//! loss = policy_weight * emphasis * policy_loss
//!          + value_weight * value_loss + auxiliary_weight * auxiliary_losses
//! ```
//!
//! The policy loss is AlphaZero's (Silver et al., 2018). The value loss is a cross-entropy in place
//! of its squared error, so that the gradient does not vanish where `tanh` saturates.

use std::ops::AddAssign;

use super::targets::Example;

/// The floor on a log-probability in a gradient. It avoids subnormal numbers, which are slow.
const MIN_LOG_PROBABILITY: f32 = -20.0;
/// The `surprise` of a trained network's rows is about this on average, so that `emphasis` is about 1.
const MEAN_SURPRISE: f32 = 0.035;
const MAX_SURPRISE: f32 = 0.35;

/// How much an example's policy counts, given the network's own `value` of it. This is the idea of
/// KataGo's optimistic policy (`docs/KataGoMethods.md`). A search gains most from the actions that
/// are better than the value can see, so the policy should find those first. No gradient flows
/// through `emphasis`.
///
/// ```text
/// surprise = clamp(value target - value, 0, MAX_SURPRISE)
/// emphasis = 1 + policy_optimism * (surprise / MEAN_SURPRISE - 1)
/// ```
#[inline(always)]
pub(super) fn policy_emphasis(example: &Example, value: f32) -> f32 {
    let surprise = (example.value - value).clamp(0.0, MAX_SURPRISE);
    1.0 + example.policy_optimism * (surprise / MEAN_SURPRISE - 1.0)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WeightedMean {
    weighted_sum: f64,
    weight: f64,
}

impl WeightedMean {
    #[inline(always)]
    fn add(&mut self, weight: f32, weighted_value: f32) {
        self.weighted_sum += f64::from(weighted_value);
        self.weight += f64::from(weight);
    }

    /// Zero if nothing had any weight.
    pub fn mean(self) -> f64 {
        if self.weight == 0.0 { 0.0 } else { self.weighted_sum / self.weight }
    }
}

impl AddAssign for WeightedMean {
    fn add_assign(&mut self, other: Self) {
        self.weighted_sum += other.weighted_sum;
        self.weight += other.weight;
    }
}

/// The losses of some examples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// The sum of the examples' `loss`, which is what the gradients are of.
    pub total: f64,
    /// The policy's cross-entropy, without any emphasis.
    pub policy: WeightedMean,
    /// The cross-entropy that a uniform policy would have, as a baseline.
    pub uniform_policy: WeightedMean,
    /// The value's squared error, which is only reported.
    pub value_error: WeightedMean,
}

impl AddAssign for Losses {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.policy += other.policy;
        self.uniform_policy += other.uniform_policy;
        self.value_error += other.value_error;
    }
}

impl Losses {
    /// Adds an example's value loss, and returns the loss's gradient by `x`, the value head's
    /// output before `tanh`. It is the binary cross-entropy between the win probabilities
    /// `(1 + tanh(x)) / 2` and `(1 + target) / 2`:
    ///
    /// ```text
    /// value_loss        = ln(2 cosh(x)) - target * x
    /// d value_loss / dx = tanh(x) - target
    /// ```
    #[inline(always)]
    pub(super) fn add_value(&mut self, example: &Example, x: f32) -> f32 {
        let weight = example.value_weight;
        let error = x.tanh() - example.value;
        let cross_entropy = x.abs() + (-2.0 * x.abs()).exp().ln_1p() - example.value * x;
        self.total += f64::from(weight * cross_entropy);
        self.value_error.add(weight, weight * error * error);
        weight * error
    }

    /// Adds the binary cross-entropy of one auxiliary output, and returns the loss's gradient by `x`,
    /// the output before its sigmoid.
    #[inline(always)]
    pub(super) fn add_auxiliary(&mut self, weight: f32, x: f32, target: f32) -> f32 {
        let odds = x.min(-MIN_LOG_PROBABILITY).exp();
        self.total += f64::from(weight * (odds.ln_1p() - target * x));
        weight * (odds / (1.0 + odds) - target)
    }

    /// Adds an example's policy loss, and replaces each legal action's logit by the loss's
    /// gradient by it. With `p = softmax(logits)`:
    ///
    /// ```text
    /// policy_loss                = -sum of target[a] * ln(p[a])
    /// d policy_loss / d logit[a] = p[a] - target[a]
    /// ```
    #[inline(always)]
    pub(super) fn add_policy(&mut self, example: &Example, emphasis: f32, logits: &mut [f32]) {
        let weight = example.policy_weight;
        let max = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let log_sum_exp = max + logits.iter().map(|logit| (logit - max).exp()).sum::<f32>().ln();
        let mut cross_entropy = 0.0;
        for (logit, &target) in logits.iter_mut().zip(&example.policy) {
            let log_probability = *logit - log_sum_exp;
            cross_entropy -= target * log_probability;
            *logit = weight * emphasis * (log_probability.max(MIN_LOG_PROBABILITY).exp() - target);
        }
        self.total += f64::from(weight * emphasis * cross_entropy);
        self.policy.add(weight, weight * cross_entropy);
        self.uniform_policy.add(weight, weight * (logits.len() as f32).ln());
    }
}
