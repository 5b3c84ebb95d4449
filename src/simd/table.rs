//! A hash table of indices in which a look-up reads one cache line, which can be prefetched.

use fearless_simd::prelude::*;
use fearless_simd::u32x8;

use super::{Isa, PORTABLE, prefetch};

const SLOTS: usize = 8;

/// One vector of slots, which fill from the first. Comparing them all at once spares the
/// mispredicted branches of probing.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Bucket([u32; SLOTS]);

/// Maps hashes to indices, and leaves it to its user to tell equal hashes from equal keys. It
/// must be [reset](Self::reset) before its first use.
#[derive(Default)]
pub struct Table {
    /// A slot is zero if empty. Otherwise it has an index plus one in the bits of `index_mask`, and
    /// a hash's bits in the others.
    buckets: Vec<Bucket>,
    index_mask: u32,
}

/// The free slot in which a hash belongs.
pub struct Vacancy(usize, usize);

impl Table {
    /// Empties it, with room for the indices below `count`.
    pub fn reset(&mut self, count: usize) {
        let slots = (2 * count + SLOTS).next_power_of_two();
        self.buckets.clear();
        self.buckets.resize(slots / SLOTS, Bucket([0; SLOTS]));
        self.index_mask = (slots / 2 - 1) as u32;
    }

    /// The indices that it has room for.
    pub fn capacity(&self) -> usize {
        self.index_mask as usize
    }

    #[inline(always)]
    fn first_bucket(&self, hash: u32) -> usize {
        hash as usize & (self.buckets.len() - 1)
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u32) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.first_bucket(hash)));
    }

    /// The index with this hash that `is_same` accepts.
    #[inline(always)]
    pub fn find(
        &self,
        hash: u32,
        is_same: impl Fn(usize) -> bool,
        isa: impl Isa,
    ) -> Result<usize, Vacancy> {
        let mut bucket = self.first_bucket(hash);
        loop {
            let slots = &self.buckets[bucket].0;
            let vector = u32x8::load_array_ref(isa, slots);
            let empty = vector.simd_eq(0).to_bitmask();
            let mut similar = ((vector ^ hash) & !self.index_mask).simd_eq(0).to_bitmask() & !empty;
            while similar != 0 {
                let index =
                    (slots[similar.trailing_zeros() as usize % SLOTS] & self.index_mask) - 1;
                if is_same(index as usize) {
                    return Ok(index as usize);
                }
                similar &= similar - 1;
            }
            if empty != 0 {
                return Err(Vacancy(bucket, empty.trailing_zeros() as usize));
            }
            bucket = (bucket + 1) & (self.buckets.len() - 1);
        }
    }

    /// Adds an index without looking for its key.
    #[inline(always)]
    pub fn add(&mut self, hash: u32, index: usize) {
        if let Err(vacancy) = self.find(hash, |_| false, PORTABLE) {
            self.insert(vacancy, hash, index);
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, Vacancy(bucket, slot): Vacancy, hash: u32, index: usize) {
        self.buckets[bucket].0[slot % SLOTS] = hash & !self.index_mask | (index as u32 + 1);
    }
}
