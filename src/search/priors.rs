//! Masking an evaluator's logits, from which both searches make their priors.

use crate::encode::BadLogits;
use crate::eval::Logits;
use crate::rules::{Action, ActionSet, NUM_ACTIONS, Position};

/// The actions that a search may try: those that are legal and whose logit is not -inf.
pub struct MaskedPolicy<'a> {
    pub actions: &'a [u16],
    pub logits: &'a [f32],
    pub max_logit: f32,
    /// Whether the evaluator ruled out a legal action, so that no loss can be proven.
    pub is_partial: bool,
}

/// Room for a [`MaskedPolicy`].
pub struct MaskBuffer {
    actions: [u16; NUM_ACTIONS + 8],
    logits: Logits,
}

impl MaskBuffer {
    #[inline(always)]
    pub fn new() -> Self {
        Self { actions: [0; _], logits: Logits::new() }
    }

    /// `logits` are those of the position's possible actions, which include the `legal` ones.
    #[inline(always)]
    pub fn mask<'a>(
        &'a mut self,
        position: &Position,
        legal: &ActionSet,
        logits: &'a [f32],
    ) -> Result<MaskedPolicy<'a>, BadLogits> {
        let possible = position.possible_actions();
        let count = possible.list(&mut self.actions).len();
        let (mut max_logit, mut min_logit) = (f32::NEG_INFINITY, f32::INFINITY);
        for &logit in logits {
            max_logit = if logit > max_logit { logit } else { max_logit };
            min_logit = if logit < min_logit { logit } else { min_logit };
        }
        if possible == *legal && min_logit > f32::NEG_INFINITY {
            let actions = &self.actions[..count];
            return Ok(MaskedPolicy { actions, logits, max_logit, is_partial: false });
        }
        self.logits.clear();
        for (index, &logit) in logits.iter().enumerate() {
            let is_legal = Action::new(self.actions[index]).is_some_and(|a| legal.contains(a));
            if is_legal && logit > f32::NEG_INFINITY {
                self.actions[self.logits.len()] = self.actions[index];
                self.logits.push(logit);
            }
        }
        Ok(MaskedPolicy {
            actions: &self.actions[..self.logits.len()],
            logits: &self.logits,
            max_logit: self
                .logits
                .iter()
                .copied()
                .reduce(f32::max)
                .ok_or(BadLogits::AllExcluded)?,
            is_partial: self.logits.len() < legal.len(),
        })
    }
}
