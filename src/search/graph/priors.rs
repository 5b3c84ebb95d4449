//! A node's actions with their priors, in two bytes each.

use smallvec::SmallVec;

use crate::encode::BadLogits;
use crate::rules::{Action, ActionSet, NUM_ACTIONS, Position};

/// Of the policy, which a search should doubt a little.
const TEMPERATURE: f32 = 1.5;
/// Nearly every position has no more actions.
const INLINE: usize = 40;
const TOP_LEVEL: u16 = 127;

/// An action below its level, so that the likeliest is the greatest. Eight levels down, the
/// weight is half.
#[derive(Clone, Copy, Default)]
pub struct Choice(u16);

impl Choice {
    #[inline(always)]
    fn new(action: u16, level: u16) -> Self {
        Self(level << 9 | action)
    }

    #[inline(always)]
    pub fn action(self) -> Action {
        Action::new(self.0 & 511).unwrap_or_default()
    }

    /// The level serves as a float's exponent and first digits.
    #[inline(always)]
    fn weight(self) -> f32 {
        f32::from_bits(u32::from(self.0 >> 9) << 20 | 1 << 30)
    }
}

#[derive(Default)]
pub struct Priors {
    /// Filled up with zeros to a multiple of [`INLINE`].
    choices: SmallVec<[u16; INLINE]>,
    /// One over the sum of their weights.
    scale: f32,
    /// They are tried in falling order. This is the next, or zero.
    untried: Choice,
    /// Whether the evaluator ruled some actions out, so that no loss can be proven.
    pub is_partial: bool,
}

impl Priors {
    pub fn only(action: Action) -> Self {
        let untried = Choice::new(action.index() as u16, TOP_LEVEL);
        Self { untried, scale: 1.0 / untried.weight(), ..Self::default() }
    }

    /// `logits` are of the possible actions.
    #[inline(always)]
    pub fn set(
        &mut self,
        position: &Position,
        legal: &ActionSet,
        logits: &mut [f32],
    ) -> Result<(), BadLogits> {
        let (possible, mut list) = (position.possible_actions(), [0; NUM_ACTIONS + 8]);
        if possible != *legal {
            let all = possible.iter().zip(&mut *logits);
            all.filter(|(action, _)| !legal.contains(*action))
                .for_each(|(_, logit)| *logit = f32::NEG_INFINITY);
        }
        let top = logits
            .iter()
            .fold(f32::NEG_INFINITY, |top, &logit| if logit > top { logit } else { top });
        if top == f32::NEG_INFINITY {
            return Err(BadLogits::AllExcluded);
        }
        self.choices = SmallVec::from_buf([0; INLINE]);
        if logits.len() > INLINE {
            self.choices = smallvec::smallvec![0; logits.len().next_multiple_of(INLINE)];
        }
        let (mut total, mut kept) = (0.0, 0);
        for ((out, &action), &logit) in
            self.choices.iter_mut().zip(possible.list(&mut list)).zip(&*logits)
        {
            if logit > f32::NEG_INFINITY {
                let fall = (top - logit) * (8.0 * std::f32::consts::LOG2_E / TEMPERATURE);
                let choice = Choice::new(
                    action,
                    TOP_LEVEL - u16::from((fall + 0.5) as u8).min(TOP_LEVEL - 1),
                );
                (*out, total, kept) = (choice.0, total + choice.weight(), kept + 1);
            }
        }
        (self.scale, self.is_partial) = (1.0 / total, kept < legal.len());
        self.untried = self.greatest_below(u16::MAX);
        Ok(())
    }

    #[inline(always)]
    fn greatest_below(&self, bound: u16) -> Choice {
        // Those at the bound or above it wrap round, and lie further below it than zero does.
        let (highest, mut gap) = (bound - 1, bound - 1);
        for some in self.choices.as_chunks::<INLINE>().0 {
            gap = some.iter().fold(gap, |gap, &choice| gap.min(highest.wrapping_sub(choice)));
        }
        Choice(highest - gap)
    }

    #[inline(always)]
    pub fn of(&self, choice: Choice) -> f32 {
        choice.weight() * self.scale
    }

    /// The likeliest that has not been tried.
    #[inline(always)]
    pub fn untried(&self) -> Option<Choice> {
        (self.untried.0 != 0).then_some(self.untried)
    }

    /// Notes that it has been. There must be one.
    #[inline(always)]
    pub fn advance(&mut self) {
        self.untried = self.greatest_below(self.untried.0);
    }

    /// Takes an untried action out of its turn. One that the evaluator ruled out gets the least prior.
    pub fn take(&mut self, action: Action) -> Choice {
        let is_it = |choice: Choice| choice.0 != 0 && choice.action() == action;
        if let Some(next) = self.untried().filter(|&next| is_it(next)) {
            self.advance();
            return next;
        }
        match self.choices.iter_mut().find(|choice| is_it(Choice(**choice))) {
            Some(choice) => Choice(std::mem::take(choice)),
            None => Choice::new(action.index() as u16, 1),
        }
    }

    #[inline(always)]
    pub fn heap_bytes(&self) -> usize {
        heap_bytes(&self.choices)
    }
}

/// The bytes that it holds elsewhere, with the allocator's own.
#[inline(always)]
pub fn heap_bytes<T, const N: usize>(items: &SmallVec<[T; N]>) -> usize {
    if items.spilled() { items.capacity() * size_of::<T>() + 16 } else { 0 }
}
