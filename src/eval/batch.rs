//! The caller's evaluations of a batch of positions, checked and cut down to the possible actions.

use super::{Evaluation, Logits};
use crate::encode::BadLogits;
use crate::rules::{ActionSet, NUM_ACTIONS, Position};
use crate::simd::prefetch_span;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum BadEvaluation {
    /// With its row in the batch, unless the evaluation was native or came from the cache.
    #[error("{}{}", .0.map_or_else(String::new, |row| format!("in row {row}, ")), .1)]
    Logits(Option<usize>, BadLogits),
    #[error("in row {0}, the value is {1}, not from -1 to 1")]
    Value(usize, f32),
}

/// The value in this row of an answer. Half precision may have rounded it to just past 1.
#[inline(always)]
pub fn checked_value(row: usize, value: f32) -> Result<f32, BadEvaluation> {
    match (-1.01..=1.01).contains(&value) {
        true => Ok(value.clamp(-1.0, 1.0)),
        false => Err(BadEvaluation::Value(row, value)),
    }
}

/// The log-probability of each legal action, in order, from this row of an answer's logits.
#[inline(always)]
pub fn legal_log_policy(
    row: usize,
    legal: &ActionSet,
    logits: &[f32; NUM_ACTIONS],
) -> Result<Logits, BadEvaluation> {
    let bad = |cause| BadEvaluation::Logits(Some(row), cause);
    BadLogits::check(logits).map_err(bad)?;
    let mut policy: Logits = legal.iter().map(|action| logits[action.index()]).collect();
    let max =
        policy.iter().fold(f32::NEG_INFINITY, |max, &logit| if logit > max { logit } else { max });
    if max == f32::NEG_INFINITY {
        return Err(bad(BadLogits::AllExcluded));
    }
    let log_sum = policy.iter().map(|logit| (logit - max).exp()).sum::<f32>().ln();
    policy.iter_mut().for_each(|logit| *logit = *logit - max - log_sum);
    Ok(policy)
}

/// A batch that is out for evaluation. The caller's device is idle while its answer is read, so all
/// that reading needs is prepared beforehand.
pub struct EvalRequest {
    /// Each position's possible actions.
    actions: Vec<u16>,
    blank: EvalBatch,
}

/// The evaluations of a batch.
pub struct EvalBatch {
    /// One for each possible action of each position.
    logits: Vec<f32>,
    /// Zero, and then where each position's logits end.
    ends: Vec<u32>,
    values: Vec<f32>,
}

impl EvalRequest {
    pub fn new(batch: &[Position]) -> Self {
        let (mut actions, mut ends) = (Vec::with_capacity(32 * batch.len()), vec![0]);
        let mut list = [0; NUM_ACTIONS + 8];
        crate::dispatch!(|| for position in batch {
            actions.extend_from_slice(position.possible_actions().list(&mut list));
            ends.push(actions.len() as u32);
        });
        // Filling with NaN touches the pages now; zeros would leave the page faults to `read`.
        let (logits, values) = (vec![f32::NAN; actions.len()], vec![f32::NAN; batch.len()]);
        Self { actions, blank: EvalBatch { logits, ends, values } }
    }

    /// There is a row for each position, and any further ones are padding.
    pub fn read(
        self,
        logits: &[[f32; NUM_ACTIONS]],
        values: &[f32],
    ) -> Result<EvalBatch, BadEvaluation> {
        let (actions, mut answers) = (self.actions, self.blank);
        let (rows, mut are_fine) = (answers.values.len(), true);
        let (logits, half) = (&logits[..rows], rows.div_ceil(2));
        // This loop is bound by memory, which delivers two streams of rows faster than one.
        crate::dispatch!(|_| for first in 0..half {
            for row in [first, (first + half).min(rows - 1)] {
                let (all, ends) = (&logits[row], &answers.ends[row..]);
                prefetch_span(std::ptr::from_ref(all).wrapping_add(1), 1);
                are_fine &= BadLogits::check(all).is_ok();
                let places = ends[0] as usize..ends[1] as usize;
                for (kept, &action) in
                    answers.logits[places.clone()].iter_mut().zip(&actions[places])
                {
                    *kept = all[usize::from(action)];
                }
            }
        });
        for (row, logits) in logits.iter().enumerate().filter(|_| !are_fine) {
            BadLogits::check(logits).map_err(|bad| BadEvaluation::Logits(Some(row), bad))?;
        }
        for (row, (kept, &value)) in answers.values.iter_mut().zip(values).enumerate() {
            *kept = checked_value(row, value)?;
        }
        Ok(answers)
    }
}

impl EvalBatch {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Evaluation<'_> {
        Evaluation {
            logits: &self.logits[self.ends[row] as usize..self.ends[row + 1] as usize],
            value: self.values[row],
        }
    }
}
