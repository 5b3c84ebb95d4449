//! Random streams, and the draws that games make from them.

use std::fmt;

use arrayvec::ArrayVec;
pub use fastrand::Rng;

use crate::cpu::Isa;
use crate::rules::{Action, ActionSet, NUM_ACTIONS, bits};

/// The stream of one game. Hashing keeps the streams of neighbouring seeds unrelated.
pub fn stream(seed: u64, index: u64) -> Rng {
    Rng::with_seed(bits::digest([seed, index]))
}

/// One of some actions, each as likely. The bias, under 2^-55, is far below anything observable.
#[inline(always)]
pub fn uniform(actions: &ActionSet, rng: &mut Rng, isa: impl Isa) -> Action {
    let n = (u128::from(rng.u64(..)) * actions.len() as u128) >> 64;
    actions.nth(n as u32, isa)
}

/// Strictly between 0 and 1.
#[inline]
fn open_unit(rng: &mut Rng) -> f32 {
    ((rng.u32(..) >> 9) as f32 + 0.5) / (1 << 23) as f32
}

#[inline]
pub fn gumbel(rng: &mut Rng) -> f32 {
    -(-open_unit(rng).ln()).ln()
}

/// The logarithm of a Gamma(shape, 1) draw, by Marsaglia and Tsang's method. Small shapes give
/// draws too small to return as they are.
pub fn log_gamma(shape: f32, rng: &mut Rng) -> f32 {
    let d = shape + 1.0 - 1.0 / 3.0;
    loop {
        let normal =
            (-2.0 * open_unit(rng).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
        let v = (1.0 + normal / (9.0 * d).sqrt()).powi(3);
        if v > 0.0 && open_unit(rng).ln() < 0.5 * normal * normal + d * (1.0 - v + v.ln()) {
            return (d * v).ln() + open_unit(rng).ln() / shape;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadLogits {
    NotANumber,
    Infinite,
    AllExcluded,
}

impl BadLogits {
    pub fn check(logits: &[f32]) -> Result<(), Self> {
        if logits.iter().fold(true, |fine, &logit| fine & (logit < f32::INFINITY)) {
            Ok(())
        } else {
            Err(if logits.iter().any(|logit| logit.is_nan()) {
                Self::NotANumber
            } else {
                Self::Infinite
            })
        }
    }
}

impl fmt::Display for BadLogits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotANumber => "a logit is NaN",
            Self::Infinite => "a logit is +inf",
            Self::AllExcluded => "the logit of every legal action is -inf",
        })
    }
}

/// A draw from the softmax of the legal actions' logits.
pub fn softmax(
    legal: &ActionSet,
    logits: &[f32; NUM_ACTIONS],
    rng: &mut Rng,
) -> Result<Action, BadLogits> {
    BadLogits::check(logits)?;
    let top = legal.iter().map(|action| logits[action.index()]).fold(f32::NEG_INFINITY, f32::max);
    let mut total = 0.0;
    let mut sums = ArrayVec::<(f64, Action), NUM_ACTIONS>::new();
    for action in legal.iter() {
        total += f64::from((logits[action.index()] - top).exp());
        sums.push((total, action));
    }
    let drawn = rng.f64() * total;
    let chosen = sums.iter().find(|(sum, _)| drawn < *sum);
    chosen.map(|&(_, action)| action).ok_or(BadLogits::AllExcluded)
}
