//! A node's actions with their priors, quantised to two bytes each.

use smallvec::SmallVec;

use crate::rules::Action;
use crate::search::priors::MaskedPolicy;

/// Nearly every position has no more actions, so their priors need no memory outside the node.
const INLINE: usize = 40;
/// The quantised log-prior of a node's likeliest action.
const TOP_LEVEL: u16 = 127;
const LEVELS_PER_HALVING: f32 = 8.0;

/// An action (low 9 bits) and its quantised log-prior (high 7 bits), so that comparing the integers
/// sorts by prior. Zero is no action.
#[derive(Clone, Copy, Default)]
pub struct PackedPrior(u16);

impl PackedPrior {
    #[inline(always)]
    fn new(action: u16, level: u16) -> Self {
        Self(level << 9 | action)
    }

    #[inline(always)]
    pub fn action(self) -> Action {
        Action::new(self.0 & 511).unwrap_or_default()
    }

    /// The logit that it was made from at this temperature, less that of the likeliest action.
    pub fn logit(self, temperature: f32) -> f32 {
        let halvings = f32::from(TOP_LEVEL - (self.0 >> 9)) / LEVELS_PER_HALVING;
        -halvings * std::f32::consts::LN_2 * temperature
    }

    /// The unnormalised prior, about `2^(level / 8)`: the level becomes a float's exponent and the
    /// top three bits of its mantissa.
    #[inline(always)]
    fn weight(self) -> f32 {
        f32::from_bits(u32::from(self.0 >> 9) << 20 | 1 << 30)
    }
}

/// Actions get their edges in falling order of prior, so one bound tells which are unvisited.
#[derive(Default)]
pub struct ChildPriors {
    /// [`PackedPrior`]s in any order, padded with zeros to a multiple of [`INLINE`].
    packed: SmallVec<[u16; INLINE]>,
    /// One over the sum of their weights.
    scale: f32,
    /// The greatest that has no edge, or zero.
    best_unvisited: PackedPrior,
    /// As in [`MaskedPolicy`].
    is_partial: bool,
}

impl ChildPriors {
    pub fn forced(action: Action) -> Self {
        let only = PackedPrior::new(action.index() as u16, TOP_LEVEL);
        Self { best_unvisited: only, scale: 1.0 / only.weight(), ..Self::default() }
    }

    /// Takes the softmax of the logits over `temperature`.
    #[inline(always)]
    pub fn set(&mut self, policy: &MaskedPolicy, temperature: f32) {
        self.packed = SmallVec::from_buf([0; INLINE]);
        if policy.logits.len() > INLINE {
            self.packed = smallvec::smallvec![0; policy.logits.len().next_multiple_of(INLINE)];
        }
        let levels_per_logit = LEVELS_PER_HALVING * std::f32::consts::LOG2_E / temperature;
        let mut total = 0.0;
        for ((out, &action), &logit) in
            self.packed.iter_mut().zip(policy.actions).zip(policy.logits)
        {
            let levels_down = ((policy.max_logit - logit) * levels_per_logit + 0.5) as u8;
            let prior =
                PackedPrior::new(action, TOP_LEVEL - u16::from(levels_down).min(TOP_LEVEL - 1));
            *out = prior.0;
            total += prior.weight();
        }
        self.scale = 1.0 / total;
        self.is_partial = policy.is_partial;
        self.best_unvisited = self.greatest_below(u16::MAX);
    }

    /// A minimum of wrapping differences, which vectorises. Entries at the bound or above it wrap
    /// round, and so seem further below it than zero is.
    #[inline(always)]
    fn greatest_below(&self, bound: u16) -> PackedPrior {
        let (highest, mut gap) = (bound - 1, bound - 1);
        for chunk in self.packed.as_chunks::<INLINE>().0 {
            gap = chunk.iter().fold(gap, |gap, &prior| gap.min(highest.wrapping_sub(prior)));
        }
        PackedPrior(highest - gap)
    }

    #[inline(always)]
    pub fn probability(&self, prior: PackedPrior) -> f32 {
        prior.weight() * self.scale
    }

    #[inline(always)]
    pub fn best_unvisited(&self) -> Option<PackedPrior> {
        (self.best_unvisited.0 != 0).then_some(self.best_unvisited)
    }

    /// Every action's prior, some of them twice, given those of the node's edges.
    pub fn all(
        &self,
        of_edges: impl Iterator<Item = PackedPrior>,
    ) -> impl Iterator<Item = PackedPrior> {
        let packed = self.packed.iter().copied().chain([self.best_unvisited.0]);
        packed.filter(|&prior| prior != 0).map(PackedPrior).chain(of_edges)
    }

    /// Whether every legal action has an edge.
    #[inline(always)]
    pub fn are_all_visited(&self) -> bool {
        self.best_unvisited().is_none() && !self.is_partial
    }

    /// Notes that the [best unvisited](Self::best_unvisited) action now has an edge.
    #[inline(always)]
    pub fn take_best_unvisited(&mut self) {
        self.best_unvisited = self.greatest_below(self.best_unvisited.0);
    }

    /// The same for any action without an edge. One that the evaluator ruled out gets the least prior.
    pub fn take_unvisited(&mut self, action: Action) -> PackedPrior {
        let is_action = |prior: PackedPrior| prior.0 != 0 && prior.action() == action;
        let best = self.best_unvisited;
        if is_action(best) {
            self.take_best_unvisited();
            return best;
        }
        match self.packed.iter_mut().find(|prior| is_action(PackedPrior(**prior))) {
            Some(prior) => PackedPrior(std::mem::take(prior)),
            None => PackedPrior::new(action.index() as u16, 1),
        }
    }

    #[inline(always)]
    pub fn heap_bytes(&self) -> usize {
        heap_bytes(&self.packed)
    }
}

/// The memory that a vector has allocated, with the allocator's own overhead.
#[inline(always)]
pub fn heap_bytes<T, const N: usize>(items: &SmallVec<[T; N]>) -> usize {
    if items.spilled() { items.capacity() * size_of::<T>() + 16 } else { 0 }
}
