//! The evaluation cache: a network's recent evaluations, by observation.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::Evaluation;
use crate::encode::ObservationKey;
use crate::rules::Position;
use crate::simd::{PORTABLE, Table};

/// The table's slots have 32 bits.
const MAX_CAPACITY: usize = 1 << 30;

/// An observation with its hash, which the coroutine's thread computes so that the batching one
/// need not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(u32, ObservationKey);

impl Key {
    #[inline(always)]
    pub fn new(position: &Position) -> Self {
        let observation = ObservationKey::new(position);
        Self(FixedState::default().hash_one(observation) as u32, observation)
    }
}

/// A map that keeps its entries in the order added. Its hash table holds only their indices, so it
/// is small, and everything else is written in sequence.
pub struct KeyIndex<T = ()> {
    pub entries: Vec<(Key, T)>,
    places: Table,
}

impl<T> KeyIndex<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut places = Table::default();
        places.reset(capacity);
        Self { entries: Vec::with_capacity(capacity), places }
    }

    #[inline(always)]
    pub fn find(&self, key: &Key) -> Option<usize> {
        self.places.find(key.0, |index| self.entries[index].0 == *key, PORTABLE).ok()
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, value: T) {
        if self.entries.len() == self.places.capacity() {
            self.grow();
        }
        self.places.add(key.0, self.entries.len());
        self.entries.push((key, value));
    }

    #[cold]
    fn grow(&mut self) {
        self.places.reset(self.entries.len() + 1);
        for (index, (key, _)) in self.entries.iter().enumerate() {
            self.places.add(key.0, index);
        }
    }
}

struct Generation {
    /// For each key: where its logits start, how many there are, and its value.
    keys: KeyIndex<(usize, u16, f32)>,
    logits: Vec<f32>,
}

/// Two generations of half the capacity each. When the younger is full, the older is dropped.
pub struct Cache {
    generations: [Generation; 2],
    capacity: usize,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        let generation = || Generation { keys: KeyIndex::with_capacity(0), logits: Vec::new() };
        Self { generations: [generation(), generation()], capacity: capacity.min(MAX_CAPACITY) }
    }

    #[inline(always)]
    pub fn prefetch(&self, key: &Key) {
        self.generations.iter().for_each(|generation| generation.keys.places.prefetch(key.0));
    }

    #[inline]
    pub fn get(&self, key: &Key) -> Option<Evaluation<'_>> {
        self.generations.iter().find_map(|generation| {
            let (start, count, value) = generation.keys.entries[generation.keys.find(key)?].1;
            Some(Evaluation { logits: &generation.logits[start..][..count.into()], value })
        })
    }

    #[inline]
    pub fn insert(&mut self, key: Key, evaluation: Evaluation) {
        if self.capacity < 2 {
            return;
        } else if self.generations[0].keys.entries.len() >= self.capacity / 2 {
            self.generations.swap(0, 1);
            let Generation { keys, logits } = &mut self.generations[0];
            keys.places.reset(keys.entries.len());
            keys.entries.clear();
            logits.clear();
        }
        let young = &mut self.generations[0];
        young
            .keys
            .push(key, (young.logits.len(), evaluation.logits.len() as u16, evaluation.value));
        young.logits.extend(evaluation.logits);
    }
}
