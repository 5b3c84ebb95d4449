//! The evaluation cache: a network's recent evaluations, by observation.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::Evaluation;
use crate::encode::ObservationKey;
use crate::rules::Position;

/// An observation with its hash, which the job's thread computes so that the batching one need not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(u64, ObservationKey);

impl Key {
    #[inline(always)]
    pub fn new(position: &Position) -> Self {
        let observation = ObservationKey::new(position);
        Self(FixedState::default().hash_one(observation), observation)
    }
}

/// A map that keeps its entries in the order added. Its hash table holds only their indices, so it
/// is small, and everything else is written in sequence.
#[derive(Default)]
pub struct KeyIndex<T = ()> {
    pub entries: Vec<(Key, T)>,
    places: HashTable<u32>,
}

impl<T> KeyIndex<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), places: HashTable::with_capacity(capacity) }
    }

    #[inline(always)]
    pub fn find(&self, key: &Key) -> Option<usize> {
        self.places.find(key.0, |&i| self.entries[i as usize].0 == *key).map(|&i| i as usize)
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, value: T) {
        self.places
            .insert_unique(key.0, self.entries.len() as u32, |&i| self.entries[i as usize].0.0);
        self.entries.push((key, value));
    }
}

#[derive(Default)]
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
        Self { generations: Default::default(), capacity: capacity.min(u32::MAX as usize) }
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
            keys.entries.clear();
            keys.places.clear();
            logits.clear();
        }
        let young = &mut self.generations[0];
        young
            .keys
            .push(key, (young.logits.len(), evaluation.logits.len() as u16, evaluation.value));
        young.logits.extend(evaluation.logits);
    }
}
