//! The node store and the transposition table. Threads share both, with a lock on each node.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use spin::mutex::SpinMutexGuard;

use super::node::{NO_NODE, Node, NodeId, NodeKey};
use crate::simd::{prefetch, prefetch_span};

/// How many nodes a thread claims at a time.
pub const BLOCK: u32 = 32;

/// The blocks that compacting leaves in place, as a small search would soon need them again.
const KEPT_BLOCKS: usize = 4;

/// A lock is held briefly and rarely wanted by two, and this kind is released by a plain store.
type Mutex<T> = spin::mutex::SpinMutex<T, spin::Yield>;

#[derive(Default)]
#[repr(align(64))]
struct Block([Mutex<Node>; BLOCK as usize]);

#[derive(Default)]
pub struct Store {
    /// Each block is an allocation of its own, so that growing the store moves no node.
    blocks: Vec<Box<Block>>,
    /// How many ids the threads have claimed.
    claimed: AtomicU32,
    /// The transposition table, with open addressing. A slot is zero if empty, or else a hash (high
    /// 32 bits) and a node's id plus one (low 32 bits).
    table: Vec<AtomicU64>,
    /// The sum of the nodes' [`Node::heap_bytes`].
    pub heap_bytes: usize,
}

impl Store {
    /// Locks a node. No thread holds two at once, so none can deadlock.
    #[inline(always)]
    pub fn node(&self, id: NodeId) -> SpinMutexGuard<'_, Node> {
        self.cell(id).lock()
    }

    #[inline(always)]
    fn cell(&self, id: NodeId) -> &Mutex<Node> {
        &self.blocks[(id / BLOCK) as usize].0[(id % BLOCK) as usize]
    }

    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        self.blocks[(id / BLOCK) as usize].0[(id % BLOCK) as usize].get_mut()
    }

    /// Every id is below this.
    pub(super) fn len(&self) -> usize {
        self.blocks.len() * BLOCK as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, id: NodeId) {
        prefetch_span(self.cell(id), 1);
    }

    #[inline(always)]
    pub fn prefetch_slot(&self, hash: u32) {
        prefetch(&self.table[hash as usize & (self.table.len() - 1)]);
    }

    /// Asks for the list of blocks and the whole transposition table, if the store is small.
    #[inline(always)]
    pub fn prefetch_lists(&self) {
        if self.blocks.len() <= 2 * KEPT_BLOCKS {
            prefetch_span(self.blocks.as_ptr(), self.blocks.len());
            prefetch_span(self.table.as_ptr(), self.table.len());
        }
    }

    fn claimed(&self) -> usize {
        (self.claimed.load(Ordering::Relaxed) as usize).min(self.len())
    }

    /// Its memory once it has room for `more` nodes.
    pub fn bytes(&self, more: usize) -> usize {
        let nodes = self.len_with(more);
        nodes * size_of::<Mutex<Node>>() + 8 * Self::slots(nodes) + self.heap_bytes
    }

    fn len_with(&self, more: usize) -> usize {
        self.len().max(self.claimed() + more).next_multiple_of(BLOCK as usize)
    }

    fn slots(nodes: usize) -> usize {
        (nodes + nodes / 2 + 1).next_power_of_two()
    }

    pub fn reserve(&mut self, more: usize) {
        *self.claimed.get_mut() = self.claimed() as u32;
        let nodes = self.len_with(more);
        self.blocks.resize_with(nodes / BLOCK as usize, Box::default);
        if self.table.len() < Self::slots(nodes) {
            let old = std::mem::take(&mut self.table);
            self.fill_table(old.into_iter().map(AtomicU64::into_inner).filter(|&entry| entry != 0));
        }
    }

    fn fill_table(&mut self, entries: impl Iterator<Item = u64>) {
        self.table.clear();
        self.table.resize_with(Self::slots(self.len()), AtomicU64::default);
        let mask = self.table.len() - 1;
        for entry in entries {
            let mut slot = (entry >> 32) as usize & mask;
            while *self.table[slot].get_mut() != 0 {
                slot = (slot + 1) & mask;
            }
            *self.table[slot].get_mut() = entry;
        }
    }

    #[inline(always)]
    fn entry(hash: u32, id: NodeId) -> u64 {
        u64::from(hash) << 32 | u64::from(id + 1)
    }

    /// The node whose key `is_same`, or else the slot at which the search for it ended.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_same: impl Fn(NodeKey) -> bool) -> Result<NodeId, &AtomicU64> {
        let mask = self.table.len() - 1;
        let mut slot = hash as usize & mask;
        loop {
            let entry = self.table[slot].load(Ordering::Acquire);
            if entry == 0 {
                return Err(&self.table[slot]);
            } else if (entry >> 32) as u32 == hash && is_same(self.node(entry as u32 - 1).key) {
                return Ok(entry as u32 - 1);
            }
            slot = (slot + 1) & mask;
        }
    }

    /// The node whose key `is_same`, or else a new one, from the thread's `free_ids` ids. There is
    /// none if the room that was reserved has run out.
    #[inline(always)]
    pub fn find_or_add(
        &self,
        key: NodeKey,
        is_same: impl Fn(NodeKey) -> bool,
        free_ids: &mut Range<NodeId>,
    ) -> Option<NodeId> {
        loop {
            let slot = match self.find(key.hash, &is_same) {
                Ok(id) => return Some(id),
                Err(slot) => slot,
            };
            if Range::is_empty(free_ids) {
                let first = self.claimed.fetch_add(BLOCK, Ordering::Relaxed);
                *free_ids = first..(first + BLOCK).min(self.len() as u32).max(first);
            }
            let id = free_ids.clone().next()?;
            self.node(id).key = key;
            let entry = Self::entry(key.hash, id);
            if slot.compare_exchange(0, entry, Ordering::AcqRel, Ordering::Acquire).is_ok() {
                return free_ids.next();
            }
        }
    }

    /// The `min_visits`, a power of two, at which [`Self::compact`] frees about half of the memory.
    pub fn median_visits(&mut self) -> u32 {
        let mut bytes = [0; 33];
        for id in 0..self.claimed() as NodeId {
            let node = self.node_mut(id);
            let digits = (u32::BITS - node.visits.leading_zeros()) as usize;
            bytes[digits] += size_of::<Mutex<Node>>() + node.heap_bytes();
        }
        let (total, mut dropped) = (bytes.iter().sum::<usize>(), 0);
        let digits = bytes.iter().position(|bytes| {
            dropped += bytes;
            2 * dropped >= total
        });
        1 << digits.unwrap_or(31).min(31)
    }

    /// Keeps only the nodes that can be reached from `root` through others with `min_visits`,
    /// and gives the root's new id. Edges keep what they know of the nodes that go.
    pub fn compact(&mut self, root: NodeId, min_visits: u32) -> NodeId {
        let (mut ids, mut found) = (vec![NO_NODE; self.len()], vec![root]);
        while let Some(id) = found.pop() {
            let node = self.node_mut(id);
            if ids[id as usize] == NO_NODE && (node.visits >= min_visits || id == root) {
                ids[id as usize] = 0;
                found.extend(node.edges.iter().map(|edge| edge.child).filter(|&id| id != NO_NODE));
            }
        }
        let mut kept = 0;
        for (old, new) in (0..).zip(&mut ids).filter(|(_, id)| **id != NO_NODE) {
            if kept < old {
                *self.node_mut(kept) = std::mem::take(self.node_mut(old));
            }
            (*new, kept) = (kept, kept + 1);
        }
        self.blocks.truncate(KEPT_BLOCKS.max(kept.div_ceil(BLOCK) as usize));
        (kept..self.claimed() as NodeId).for_each(|id| *self.node_mut(id) = Node::default());
        (*self.claimed.get_mut(), self.heap_bytes) = (kept, 0);
        let renamed = |id: NodeId| ids.get(id as usize).copied().unwrap_or(NO_NODE);
        let mut entries = Vec::with_capacity(kept as usize);
        for id in 0..kept {
            let node = self.node_mut(id);
            node.key.turn_start = renamed(node.key.turn_start);
            node.edges.iter_mut().for_each(|edge| edge.child = renamed(edge.child));
            entries.push(Self::entry(node.key.hash, id));
            self.heap_bytes += node.heap_bytes();
        }
        self.table = Vec::new();
        self.fill_table(entries.into_iter());
        renamed(root)
    }
}
