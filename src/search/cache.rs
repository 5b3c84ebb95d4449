//! A network's recent answers, by observation.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::Evaluation;
use crate::encode::ObservationKey;

#[derive(Default)]
struct Generation {
    /// Where an answer's logits start, how many there are, and its value.
    index: HashMap<ObservationKey, (usize, u16, f32), FixedState>,
    logits: Vec<f32>,
}

/// Two generations of half the capacity each. When the younger is full, the older is dropped.
pub struct Cache {
    generations: [Generation; 2],
    capacity: usize,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { generations: Default::default(), capacity }
    }

    #[inline]
    pub fn get(&self, key: &ObservationKey) -> Option<Evaluation<'_>> {
        self.generations.iter().find_map(|generation| {
            let &(start, count, value) = generation.index.get(key)?;
            Some(Evaluation { logits: &generation.logits[start..][..count.into()], value })
        })
    }

    pub fn insert(&mut self, key: ObservationKey, evaluation: Evaluation) {
        if self.capacity < 2 {
            return;
        } else if self.generations[0].index.len() >= self.capacity / 2 {
            self.generations.swap(0, 1);
            self.generations[0].index.clear();
            self.generations[0].logits.clear();
        }
        let young = &mut self.generations[0];
        young
            .index
            .insert(key, (young.logits.len(), evaluation.logits.len() as u16, evaluation.value));
        young.logits.extend(evaluation.logits);
    }
}
