//! The actions of a tree's node, which are tried from the likeliest down.

use crate::encode::BadLogits;
use crate::rules::{Action, ActionSet, NUM_ACTIONS, Position};

/// Finite logits count as at most this far below the best, so that no prior underflows.
const DEEPEST_FALL: f32 = 80.0;

/// An action, below how far its logit falls short of the best. So the likeliest is the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice(u64);

impl Choice {
    /// `logit` is at most zero.
    #[inline(always)]
    pub fn new(action: u16, logit: f32) -> Self {
        let fall = if -logit < DEEPEST_FALL { logit.abs() } else { DEEPEST_FALL };
        Self(u64::from(fall.to_bits()) << 32 | u64::from(action))
    }

    #[inline(always)]
    pub fn action(self) -> Action {
        Action::new(self.0 as u16).unwrap_or_default()
    }

    #[inline(always)]
    pub fn logit(self) -> f32 {
        -f32::from_bits((self.0 >> 32) as u32)
    }
}

/// Where a node's choices lie in their tree's list, the tried ones first.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
pub struct Options {
    first: u32,
    count: u16,
    tried: u16,
    /// One over the sum of their exponentials, or zero until that is needed.
    scale: f32,
    /// That of the next, or zero until it has been found.
    next_prior: f32,
    /// Whether the evaluator ruled some actions out, so that no loss can be proven.
    is_partial: bool,
}

impl Options {
    /// `logits` are of the possible actions.
    #[inline(always)]
    pub fn new(
        position: &Position,
        legal: &ActionSet,
        logits: &[f32],
        list: &mut Vec<Choice>,
    ) -> Result<Self, BadLogits> {
        let (possible, mut actions, first) =
            (position.possible_actions(), [0; NUM_ACTIONS + 8], list.len());
        let all = possible.list(&mut actions).iter().zip(logits);
        let (mut top, mut bottom) = (f32::NEG_INFINITY, f32::INFINITY);
        for &logit in logits {
            top = if logit > top { logit } else { top };
            bottom = if logit < bottom { logit } else { bottom };
        }
        if possible == *legal && bottom > f32::NEG_INFINITY {
            list.extend(all.map(|(&action, logit)| Choice::new(action, logit - top)));
        } else {
            let kept = all.filter(|&(&action, &logit)| {
                logit > f32::NEG_INFINITY
                    && Action::new(action).is_some_and(|action| legal.contains(action))
            });
            let top = kept
                .clone()
                .map(|(_, &logit)| logit)
                .reduce(f32::max)
                .ok_or(BadLogits::AllExcluded)?;
            list.extend(kept.map(|(&action, logit)| Choice::new(action, logit - top)));
        }
        let count = list.len() - first;
        Ok(Self {
            first: first as u32,
            count: count as u16,
            is_partial: count < legal.len(),
            ..Self::default()
        })
    }

    pub fn only(action: Action, list: &mut Vec<Choice>) -> Self {
        list.push(Choice::new(action.index() as u16, 0.0));
        Self { first: list.len() as u32 - 1, count: 1, ..Self::default() }
    }

    /// The same in another tree, with none tried.
    #[inline(always)]
    pub fn copy(&self, from: &[Choice], to: &mut Vec<Choice>) -> Self {
        let first = to.len() as u32;
        to.extend_from_slice(&from[self.first as usize..][..self.len()]);
        Self { first, tried: 0, next_prior: 0.0, ..*self }
    }

    /// After this the order is fixed, as [`Self::prepare`] must be told.
    pub fn arrange(&mut self, list: &mut [Choice], arrange: impl FnOnce(&mut [Choice])) {
        arrange(&mut list[self.first as usize..][..self.len()]);
        self.scale = 0.0;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.count.into()
    }

    #[inline(always)]
    pub fn tried(&self) -> usize {
        self.tried.into()
    }

    #[inline(always)]
    pub fn are_known(&self) -> bool {
        self.count > 0
    }

    /// Whether every legal action has been tried.
    #[inline(always)]
    pub fn are_exhausted(&self) -> bool {
        self.tried == self.count && !self.is_partial
    }

    /// Finds the next to try. Most nodes are never entered, so it is left until then.
    #[inline(always)]
    pub fn prepare(&mut self, list: &mut [Choice], is_arranged: bool) {
        if self.next_prior != 0.0 || self.tried == self.count {
            return;
        }
        let choices = &mut list[self.first as usize..][..self.len()];
        if self.scale == 0.0 {
            self.scale = 1.0 / total(choices);
        }
        let untried = &mut choices[self.tried()..];
        if !is_arranged {
            let likeliest = untried.iter().copied().fold(untried[0], Choice::min);
            untried.swap(0, untried.iter().position(|&choice| choice == likeliest).unwrap_or(0));
        }
        self.next_prior = untried[0].logit().exp() * self.scale;
    }

    /// With its prior, after [`Self::prepare`].
    #[inline(always)]
    pub fn next(&self, list: &[Choice]) -> Option<(Action, f32)> {
        (self.tried < self.count)
            .then(|| (list[self.first as usize + self.tried()].action(), self.next_prior))
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        (self.tried, self.next_prior) = (self.tried + 1, 0.0);
    }
}

/// The sum of their exponentials, to a millionth. It is added up in integers, so that it can be
/// done in vectors and the order does not matter.
#[inline(always)]
fn total(choices: &[Choice]) -> f32 {
    const UNIT: f32 = (1 << 30) as f32;
    let scaled = |choice: &Choice| {
        let power = choice.logit() * std::f32::consts::LOG2_E;
        // Adding this leaves the nearest whole number in the lowest bits.
        let shifted = power + 12_582_912.0;
        let rest = (power - (shifted - 12_582_912.0)) * std::f32::consts::LN_2;
        let series = [6.0, 5.0, 4.0, 3.0, 2.0, 1.0]
            .iter()
            .fold(1.0, |sum, n| 1.0 + sum * (rest * (1.0 / n)));
        let digits = f32::to_bits(series) as i32;
        // The digits of the series, moved to their place.
        let down = (127 - (digits >> 23)) - (shifted.to_bits() as i32 - 0x4b40_0000);
        u64::from(((digits as u32 & 0x7f_ffff | 1 << 23) << 7) >> down.min(31))
    };
    choices.iter().map(scaled).sum::<u64>() as f32 / UNIT
}
