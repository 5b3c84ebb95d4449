//! A caller's answers to a batch of positions, checked.

use std::fmt;

use super::Evaluation;
use crate::encode::BadLogits;
use crate::rules::{NUM_ACTIONS, Position};
use crate::runtime::Workers;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BadAnswer {
    /// With the row of the batch, unless the answer came from the cache.
    Logits(Option<usize>, BadLogits),
    Value(usize, f32),
}

impl fmt::Display for BadAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Logits(Some(row), bad) => write!(f, "in row {row}, {bad}"),
            Self::Logits(None, bad) => bad.fmt(f),
            Self::Value(row, value) => {
                write!(f, "in row {row}, the value is {value}, not from -1 to 1")
            }
        }
    }
}

/// Rows that one thread checks at a time.
const PART: usize = 128;

#[derive(Default)]
struct Part {
    /// The logits of each position's possible actions, and where each position's end.
    logits: Vec<f32>,
    ends: Vec<usize>,
    values: Vec<f32>,
    failure: Option<BadAnswer>,
}

impl Part {
    #[inline(always)]
    fn add(
        &mut self,
        row: usize,
        position: &Position,
        logits: &[f32; NUM_ACTIONS],
        value: f32,
    ) -> Result<(), BadAnswer> {
        BadLogits::check(logits).map_err(|bad| BadAnswer::Logits(Some(row), bad))?;
        // Half precision may round a value to just past 1.
        if !(-1.01..=1.01).contains(&value) {
            return Err(BadAnswer::Value(row, value));
        }
        let mut indices = [0; NUM_ACTIONS + 8];
        let possible = position.possible_actions().list(&mut indices);
        self.logits.extend(possible.iter().map(|&index| logits[usize::from(index)]));
        self.ends.push(self.logits.len());
        self.values.push(value.clamp(-1.0, 1.0));
        Ok(())
    }
}

pub struct Answers(Vec<Part>);

impl Answers {
    /// There is a row for each position, and any further ones are padding.
    pub fn new(
        batch: &[Position],
        logits: &[[f32; NUM_ACTIONS]],
        values: &[f32],
        workers: &mut Workers,
    ) -> Result<Self, BadAnswer> {
        let mut parts: Vec<_> = batch.chunks(PART).map(|_| Part::default()).collect();
        workers.for_each(
            parts.iter_mut().zip(batch.chunks(PART)).enumerate(),
            |(n, (part, some))| {
                part.logits.reserve(32 * some.len());
                part.ends.push(0);
                crate::dispatch!(|_| for (row, position) in (n * PART..).zip(some) {
                    part.failure =
                        part.failure.or(part.add(row, position, &logits[row], values[row]).err());
                });
            },
        );
        parts.iter().find_map(|part| part.failure).map_or(Ok(Self(parts)), Err)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Evaluation<'_> {
        let (Part { logits, ends, values, .. }, row) = (&self.0[row / PART], row % PART);
        Evaluation { logits: &logits[ends[row]..ends[row + 1]], value: values[row] }
    }
}
