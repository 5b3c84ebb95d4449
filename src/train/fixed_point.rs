//! The fixed point in which gradients are summed.
//!
//! Unlike floats, integers have the same sum in any order, so the weights do not depend on the number
//! of threads. The backward pass also bounds what it sums. A batch whose [`Magnitude`] could overflow
//! is summed again in a coarser unit.

use crate::simd::prelude::*;
use crate::simd::{Isa, f32x16, i32x16};

/// The unit of all but unusually large gradients.
pub const FINEST_UNIT: f32 = 1.0 / 8192.0;
/// The most units of one term and of a sum: half of what [`in_units`] and an i32 hold. The other half
/// is room for rounding errors.
const MAX_TERM_UNITS: f32 = (1 << 21) as f32;
const MAX_SUM_UNITS: f32 = (1 << 30) as f32;

/// Floats in a `unit` that is a power of two, rounded to the nearest. It is right up to 2^22 units.
#[inline(always)]
pub fn in_units<I: Isa>(floats: f32x16<I>, unit: f32) -> i32x16<I> {
    // The last bit of a float this large is worth one unit, so adding to it rounds.
    let offset = unit * (3 << 22) as f32;
    (floats + offset).bitcast::<i32x16<I>>() - offset.to_bits() as i32
}

/// Bounds on the gradient of any one weight. They too are the same in any order of the examples.
#[derive(Clone, Copy, Default)]
pub struct Magnitude {
    /// The greatest single term.
    term: f32,
    /// The sum of its terms, rounded up for each example.
    sum: u64,
}

impl Magnitude {
    /// Of an example whose terms are at most `term` each, and `sum` together.
    #[inline(always)]
    pub fn new(term: f32, sum: f32) -> Self {
        Self { term, sum: (sum as u64).saturating_add(1) }
    }

    /// Of the examples of both.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Self { term: self.term.max(other.term), sum: self.sum.saturating_add(other.sum) }
    }

    /// The finest unit in which nothing overflows. There is none for gradients beyond all measure.
    pub fn unit(self) -> Option<f32> {
        let least = (self.term / MAX_TERM_UNITS).max(self.sum as f32 / MAX_SUM_UNITS);
        let mut units = std::iter::successors(Some(FINEST_UNIT), |unit| Some(2.0 * unit));
        units.find(|&unit| unit >= least).filter(|_| self.sum < u64::MAX)
    }
}
