//! A network's recent answers, by observation.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::Evaluation;
use crate::encode::ObservationKey;
use crate::rules::Position;

/// An observation with its hash, which a search's own thread works out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(u64, ObservationKey);

impl Key {
    #[inline(always)]
    pub fn new(position: &Position) -> Self {
        let observation = ObservationKey::new(position);
        Self(FixedState::default().hash_one(observation), observation)
    }
}

/// A value for each key, in the order that they came. The table is small, and all else is written in
/// sequence.
#[derive(Default)]
pub struct Keys<T = ()> {
    pub list: Vec<(Key, T)>,
    places: HashTable<u32>,
}

impl<T> Keys<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { list: Vec::with_capacity(capacity), places: HashTable::with_capacity(capacity) }
    }

    #[inline(always)]
    pub fn find(&self, key: &Key) -> Option<usize> {
        self.places.find(key.0, |&i| self.list[i as usize].0 == *key).map(|&i| i as usize)
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, value: T) {
        self.places.insert_unique(key.0, self.list.len() as u32, |&i| self.list[i as usize].0.0);
        self.list.push((key, value));
    }
}

#[derive(Default)]
struct Generation {
    /// With where each answer's logits start, how many there are, and its value.
    keys: Keys<(usize, u16, f32)>,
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
            let (start, count, value) = generation.keys.list[generation.keys.find(key)?].1;
            Some(Evaluation { logits: &generation.logits[start..][..count.into()], value })
        })
    }

    #[inline]
    pub fn insert(&mut self, key: Key, evaluation: Evaluation) {
        if self.capacity < 2 {
            return;
        } else if self.generations[0].keys.list.len() >= self.capacity / 2 {
            self.generations.swap(0, 1);
            let Generation { keys, logits } = &mut self.generations[0];
            keys.list.clear();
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
