//! The network's weights as named tables in one array, of integers or of floats.

use std::ops::{Deref, DerefMut, Range};

use super::policy_features::POLICY_ROWS;
use super::trunk_features::TRUNK_ROWS;
use crate::rules::NUM_ACTIONS;

pub const WIDTH: usize = 160;
/// The size of the value's hidden layer and of the policy's. Every table's width is a multiple.
pub const HIDDEN: usize = 32;
/// What 1 is in integer weights and activations.
pub const ONE: f32 = 1024.0;
/// The trunk's and the policy's activations are clipped to this, and weights to either sign of it.
pub const CEILING: f32 = 8.0;

#[derive(Clone, Copy)]
pub struct Table<const W: usize> {
    first: usize,
    rows: usize,
}

impl<const W: usize> Table<W> {
    const fn then<const V: usize>(self, rows: usize) -> Table<V> {
        Table { first: self.first + self.rows * W, rows }
    }

    const fn named(self, name: &'static str, spread: f32) -> Tensor {
        Tensor { name, first: self.first, shape: [self.rows, W], spread }
    }

    /// Where a row lies in the array.
    #[inline(always)]
    pub fn place(self, row: usize) -> Range<usize> {
        self.first + row * W..self.first + (row + 1) * W
    }
}

pub const TRUNK: Table<WIDTH> = Table { first: 0, rows: TRUNK_ROWS };
/// The value's three tables have a part for each number of steps used.
pub const VALUE_HIDDEN: Table<WIDTH> = TRUNK.then(4 * HIDDEN);
pub const VALUE_BIAS: Table<HIDDEN> = VALUE_HIDDEN.then(4);
pub const VALUE_OUT: Table<HIDDEN> = VALUE_BIAS.then(4);
/// From the trunk to the policy's hidden layer.
pub const CONTEXT: Table<WIDTH> = VALUE_OUT.then(HIDDEN);
/// From the trunk straight to each action's logit.
pub const POINTER: Table<WIDTH> = CONTEXT.then(NUM_ACTIONS);
pub const POLICY: Table<HIDDEN> = POINTER.then(POLICY_ROWS);
pub const POLICY_OUT: Table<HIDDEN> = POLICY.then(1);
const SIZE: usize = POLICY_OUT.then::<0>(0).first;

pub struct Tensor {
    pub name: &'static str,
    first: usize,
    pub shape: [usize; 2],
    /// An untrained weight lies within this of zero.
    pub spread: f32,
}

impl Tensor {
    pub fn place(&self) -> Range<usize> {
        self.first..self.first + self.shape[0] * self.shape[1]
    }
}

pub const TENSORS: [Tensor; 8] = [
    TRUNK.named("trunk", 0.04),
    VALUE_HIDDEN.named("value.hidden", 0.12),
    VALUE_BIAS.named("value.bias", 0.0),
    VALUE_OUT.named("value.out", 0.2),
    CONTEXT.named("policy.context", 0.08),
    POINTER.named("policy.pointer", 0.0),
    POLICY.named("policy.hidden", 0.06),
    POLICY_OUT.named("policy.out", 0.4),
];

/// A number for each weight. Rows begin on cache lines, so that no vector load straddles two.
pub struct Parameters<T> {
    padded: Vec<T>,
    first: usize,
}

impl<T: Copy + Default> Default for Parameters<T> {
    fn default() -> Self {
        let padded = vec![T::default(); SIZE + 64];
        Self { first: padded.as_ptr().align_offset(64) % 64, padded }
    }
}

impl<T: Copy + Default> Parameters<T> {
    pub fn map<U: Copy + Default>(&self, convert: impl Fn(T) -> U) -> Parameters<U> {
        let mut converted = Parameters::default();
        converted.iter_mut().zip(&**self).for_each(|(new, &old)| *new = convert(old));
        converted
    }

    #[inline(always)]
    pub(super) fn rows<const W: usize>(&self, table: Table<W>) -> &[[T; W]] {
        self[table.first..][..table.rows * W].as_chunks().0
    }
}

impl<T> Deref for Parameters<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.padded[self.first..][..SIZE]
    }
}

impl<T> DerefMut for Parameters<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.padded[self.first..][..SIZE]
    }
}
