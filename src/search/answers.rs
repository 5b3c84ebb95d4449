//! A caller's answers to a batch of positions, checked.

use std::fmt;
use std::sync::Arc;

use super::Evaluation;
use crate::encode::BadLogits;
use crate::rules::{NUM_ACTIONS, Position};
use crate::runtime::cpu::prefetch_span;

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

/// The rows that are checked and then read while they are in the nearest cache.
const GROUP: usize = 16;
/// How many rows ahead of the one being checked are fetched.
const AHEAD: usize = 4;

/// What it takes to read the answer to a batch. The caller's evaluator is idle while that is done,
/// so all that can be is worked out beforehand.
pub struct Questions {
    /// Where each position's possible actions lie among the logits of its group.
    places: Vec<u16>,
    /// Where each position's places end.
    ends: Arc<[u32]>,
}

pub struct Answers {
    /// One for each of those places.
    logits: Vec<f32>,
    ends: Arc<[u32]>,
    values: Vec<f32>,
}

impl Questions {
    pub fn new(batch: &[Position]) -> Self {
        let (mut places, mut ends) = (Vec::with_capacity(32 * batch.len()), vec![0]);
        let mut list = [0; NUM_ACTIONS + 8];
        crate::dispatch!(|_| for (row, position) in batch.iter().enumerate() {
            let (possible, first) = (position.possible_actions(), row % GROUP * NUM_ACTIONS);
            places.extend(possible.list(&mut list).iter().map(|action| first as u16 + action));
            ends.push(places.len() as u32);
        });
        Self { places, ends: ends.into() }
    }

    /// There is a row for each position, and any further ones are padding.
    pub fn read(
        &self,
        logits: &[[f32; NUM_ACTIONS]],
        values: &[f32],
    ) -> Result<Answers, BadAnswer> {
        let (rows, mut kept) = (self.ends.len() - 1, vec![0.0; self.places.len()]);
        crate::dispatch!(|_| {
            for (first, group) in (0..).step_by(GROUP).zip(logits[..rows].chunks(GROUP)) {
                for (row, logits) in (first..).zip(group) {
                    prefetch_span(std::ptr::from_ref(logits).wrapping_add(AHEAD), 1);
                    BadLogits::check(logits).map_err(|bad| BadAnswer::Logits(Some(row), bad))?;
                }
                let all = group.as_flattened();
                let places = self.ends[first] as usize..self.ends[first + group.len()] as usize;
                for (logit, &place) in kept[places.clone()].iter_mut().zip(&self.places[places]) {
                    *logit = all[usize::from(place)];
                }
            }
            Ok(())
        })?;
        // Half precision may round a value to just past 1.
        if let Some(row) = values[..rows].iter().position(|value| !(-1.01..=1.01).contains(value)) {
            return Err(BadAnswer::Value(row, values[row]));
        }
        let values = values[..rows].iter().map(|value| value.clamp(-1.0, 1.0)).collect();
        Ok(Answers { logits: kept, ends: Arc::clone(&self.ends), values })
    }
}

impl Answers {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Evaluation<'_> {
        Evaluation {
            logits: &self.logits[self.ends[row] as usize..self.ends[row + 1] as usize],
            value: self.values[row],
        }
    }
}
