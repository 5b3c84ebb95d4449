//! A caller's answers to a batch of positions, checked.

use std::fmt;

use super::Evaluation;
use crate::encode::BadLogits;
use crate::rules::{NUM_ACTIONS, Position};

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

pub struct Answers {
    /// The logits of each position's possible actions, and where each position's end.
    logits: Vec<f32>,
    ends: Vec<usize>,
    values: Vec<f32>,
}

impl Answers {
    /// There is a row for each position, and any further ones are padding.
    pub fn new(
        batch: &[Position],
        logits: &[[f32; NUM_ACTIONS]],
        values: &[f32],
    ) -> Result<Self, BadAnswer> {
        let (mut kept, mut ends) = (Vec::with_capacity(32 * batch.len()), vec![0]);
        for (row, position) in batch.iter().enumerate() {
            BadLogits::check(&logits[row]).map_err(|bad| BadAnswer::Logits(Some(row), bad))?;
            // Half precision may round a value to just past 1.
            if !(-1.01..=1.01).contains(&values[row]) {
                return Err(BadAnswer::Value(row, values[row]));
            }
            let possible = position.possible_actions();
            kept.extend(possible.iter().map(|action| logits[row][action.index()]));
            ends.push(kept.len());
        }
        let values = values[..batch.len()].iter().map(|value| value.clamp(-1.0, 1.0)).collect();
        Ok(Self { logits: kept, ends, values })
    }

    pub fn get(&self, row: usize) -> Evaluation<'_> {
        Evaluation {
            logits: &self.logits[self.ends[row]..self.ends[row + 1]],
            value: self.values[row],
        }
    }
}
