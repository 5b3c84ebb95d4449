//! A node's actions with their exact logits. They get their edges from the likeliest down.

use crate::rules::Action;
use crate::search::priors::MaskedPolicy;

/// Finite logits count as at most this far below the best, so that no prior underflows.
const MAX_LOGIT_GAP: f32 = 80.0;

/// An action (low bits) and how far its logit is below the best (high 32 bits, as a float), so that
/// comparing the integers puts the likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackedLogit(u64);

impl PackedLogit {
    /// `logit` is at most zero.
    #[inline(always)]
    pub fn new(action: u16, logit: f32) -> Self {
        let gap = if -logit < MAX_LOGIT_GAP { logit.abs() } else { MAX_LOGIT_GAP };
        Self(u64::from(gap.to_bits()) << 32 | u64::from(action))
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

/// A node's range of its tree's `pool` of logits, in which the visited actions come first.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
pub struct ChildPriors {
    first: u32,
    count: u16,
    visited: u16,
    /// One over the softmax's denominator, or zero until that is needed.
    scale: f32,
    /// The prior of the next action to visit, or zero until [`Self::prepare`] has found it.
    next_prior: f32,
    /// As in [`MaskedPolicy`].
    is_partial: bool,
}

impl ChildPriors {
    #[inline(always)]
    pub fn new(policy: &MaskedPolicy, pool: &mut Vec<PackedLogit>) -> Self {
        let first = pool.len() as u32;
        let all = policy.actions.iter().zip(policy.logits);
        pool.extend(all.map(|(&action, logit)| PackedLogit::new(action, logit - policy.max_logit)));
        Self {
            first,
            count: policy.actions.len() as u16,
            is_partial: policy.is_partial,
            ..Self::default()
        }
    }

    pub fn forced(action: Action, pool: &mut Vec<PackedLogit>) -> Self {
        pool.push(PackedLogit::new(action.index() as u16, 0.0));
        Self { first: pool.len() as u32 - 1, count: 1, ..Self::default() }
    }

    /// The same priors in another tree's pool, with no action visited.
    #[inline(always)]
    pub fn copy(&self, from: &[PackedLogit], to: &mut Vec<PackedLogit>) -> Self {
        let first = to.len() as u32;
        to.extend_from_slice(&from[self.first as usize..][..self.len()]);
        Self { first, visited: 0, next_prior: 0.0, ..*self }
    }

    /// Lets `edit` change the logits and their order. [`Self::prepare`] must then keep that order.
    pub fn edit(&mut self, pool: &mut [PackedLogit], edit: impl FnOnce(&mut [PackedLogit])) {
        edit(&mut pool[self.first as usize..][..self.len()]);
        self.scale = 0.0;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.count.into()
    }

    #[inline(always)]
    pub fn visited(&self) -> usize {
        self.visited.into()
    }

    /// A node that has only been given its value has no priors yet.
    #[inline(always)]
    pub fn are_known(&self) -> bool {
        self.count > 0
    }

    /// Whether every legal action has an edge.
    #[inline(always)]
    pub fn are_all_visited(&self) -> bool {
        self.visited == self.count && !self.is_partial
    }

    /// Finds the next action to visit and its prior. Most nodes are never entered, so the softmax
    /// and the sorting are left until one is.
    #[inline(always)]
    pub fn prepare(&mut self, pool: &mut [PackedLogit], keeps_order: bool) {
        if self.next_prior != 0.0 || self.visited == self.count {
            return;
        }
        let logits = &mut pool[self.first as usize..][..self.len()];
        if self.scale == 0.0 {
            self.scale = 1.0 / sum_of_exps(logits);
        }
        let unvisited = &mut logits[self.visited()..];
        if !keeps_order {
            let likeliest = unvisited.iter().copied().fold(unvisited[0], PackedLogit::min);
            unvisited.swap(0, unvisited.iter().position(|&each| each == likeliest).unwrap_or(0));
        }
        self.next_prior = unvisited[0].logit().exp() * self.scale;
    }

    /// The next action to visit and its prior, after [`Self::prepare`].
    #[inline(always)]
    pub fn next_unvisited(&self, pool: &[PackedLogit]) -> Option<(Action, f32)> {
        (self.visited < self.count)
            .then(|| (pool[self.first as usize + self.visited()].action(), self.next_prior))
    }

    /// Notes that that action now has an edge.
    #[inline(always)]
    pub fn take_next_unvisited(&mut self) {
        self.visited += 1;
        self.next_prior = 0.0;
    }
}

/// The softmax's denominator, to a millionth. It is summed in fixed point, so that it vectorises
/// and does not depend on the order of the logits.
#[inline(always)]
fn sum_of_exps(logits: &[PackedLogit]) -> f32 {
    const UNIT: f32 = (1 << 30) as f32;
    /// 1.5 * 2^23. Adding it to a float leaves the nearest integer in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    // exp(x) = 2^k * exp(r), for the integer k nearest to x * log2(e). A Taylor series gives exp(r).
    let fixed_exp = |packed: &PackedLogit| {
        let power = packed.logit() * std::f32::consts::LOG2_E;
        let rounded = power + ROUNDER;
        let r = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
        let series =
            [6.0, 5.0, 4.0, 3.0, 2.0, 1.0].iter().fold(1.0, |sum, n| 1.0 + sum * (r * (1.0 / n)));
        let bits = f32::to_bits(series) as i32;
        let k = rounded.to_bits() as i32 - ROUNDER.to_bits() as i32;
        let shift = (127 - (bits >> 23)) - k;
        u64::from(((bits as u32 & 0x7f_ffff | 1 << 23) << 7) >> shift.min(31))
    };
    logits.iter().map(fixed_exp).sum::<u64>() as f32 / UNIT
}
