//! The positions that turns have begun with, for the rule against a third repetition.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Color, Pieces, Position};
use crate::simd::{prefetch, prefetch_span};

/// A set of boards. They are stored in the order added, and the hash table holds only their
/// indices, so that a long game touches little more of the cache than a short one.
///
/// A Bloom filter shows most boards to be new without a look-up. The table is brought up to date
/// only when the filter reports a possible match, and usually a capture clears the set first.
#[derive(Clone, Debug, Default)]
struct BoardSet {
    filter: Bloom,
    boards: Vec<Pieces>,
    /// The indices of the first `table.len()` boards. Few boards come after those, because nearly
    /// each of them set a new bit of the filter.
    table: HashTable<u32>,
}

#[inline(always)]
fn hash(board: &Pieces) -> u64 {
    FixedState::default().hash_one(board)
}

/// A Bloom filter of boards, with two bits for each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bloom([u64; 4]);

/// A board's two bits in the filter, each as a word's index and a mask.
type BloomBits = [(usize, u64); 2];

impl Bloom {
    #[inline(always)]
    fn bits(hash: u64) -> BloomBits {
        [hash >> 32, hash >> 40].map(|byte| (byte as usize >> 6 & 3, 1 << (byte & 63)))
    }

    #[inline(always)]
    pub fn bits_of(board: &Pieces) -> BloomBits {
        Self::bits(hash(board))
    }

    #[inline(always)]
    pub fn may_contain(&self, [a, b]: BloomBits) -> bool {
        (self.0[a.0] & a.1 != 0) & (self.0[b.0] & b.1 != 0)
    }

    #[inline(always)]
    pub fn insert(&mut self, bits: BloomBits) {
        bits.into_iter().for_each(|(word, bit)| self.0[word] |= bit);
    }
}

impl BoardSet {
    #[inline(always)]
    fn contains(&self, board: &Pieces) -> bool {
        let hash = hash(board);
        self.filter.may_contain(Bloom::bits(hash))
            && (self.is_in_table(board, hash) || self.boards[self.table.len()..].contains(board))
    }

    #[inline(always)]
    fn is_in_table(&self, board: &Pieces, hash: u64) -> bool {
        self.table.find(hash, |&index| self.boards[index as usize] == *board).is_some()
    }

    /// Adds the board, and returns whether it was there already.
    #[inline(always)]
    fn insert(&mut self, board: &Pieces) -> bool {
        let hash = hash(board);
        let filter_bits = Bloom::bits(hash);
        if self.filter.may_contain(filter_bits) && self.look_up(board, hash) {
            return true;
        }
        self.filter.insert(filter_bits);
        self.boards.push(*board);
        false
    }

    /// As [`Self::contains`], after bringing the table up to date.
    fn look_up(&mut self, board: &Pieces, its_hash: u64) -> bool {
        let hash_at = |&index: &u32| hash(&self.boards[index as usize]);
        for index in self.table.len() as u32..self.boards.len() as u32 {
            self.table.insert_unique(hash_at(&index), index, hash_at);
        }
        self.is_in_table(board, its_hash)
    }

    fn remove_latest(&mut self) {
        let Some(board) = self.boards.pop() else { return };
        if let Ok(entry) = self.table.find_entry(hash(&board), |&i| i as usize == self.boards.len())
        {
            entry.remove();
        }
    }

    fn clear(&mut self) {
        self.filter = Bloom::default();
        self.boards.clear();
        self.table.clear();
    }
}

/// For each side, in its frame, the boards on which it may not end a turn, because the other side
/// has been to move on them twice.
#[derive(Clone, Debug, Default)]
pub(super) struct Bans([Vec<Pieces>; 2]);

impl Bans {
    #[inline(always)]
    pub fn of(&self, side: Color) -> &[Pieces] {
        &self.0[side as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// Bans the board that a turn began with, if the turn is marked as repeated.
    #[inline(always)]
    pub fn push(&mut self, turn: &Position) {
        if turn.is_repeated() {
            self.0[!turn.side() as usize].push(turn.start().turned());
        }
    }

    #[inline(always)]
    fn pop(&mut self, side: Color, repeated: bool) {
        if repeated {
            self.0[!side as usize].pop();
        }
    }

    fn copy_from(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.clone_from(theirs));
    }
}

/// The positions on which turns have begun since the last capture. Whole boards are stored, so no
/// hash collision can ban a legal move.
#[derive(Clone, Debug, Default)]
#[repr(C)] // Every step reads the first field.
pub struct History {
    /// The boards in `twice` that the mover might reach in this turn.
    banned: Vec<Pieces>,
    /// For each side, the boards on which it was to move.
    seen: [BoardSet; 2],
    twice: Bans,
    /// How many pieces stand on every board stored. A capture makes older boards unreachable.
    pieces: u32,
}

impl History {
    /// The boards on which the mover may not end this turn, in the mover's frame.
    #[inline(always)]
    pub fn banned(&self) -> &[Pieces] {
        &self.banned
    }

    /// The boards on which `side` may end no later turn, in its frame.
    pub fn banned_for(&self, side: Color) -> &[Pieces] {
        self.twice.of(side)
    }

    pub(super) fn bans(&self) -> &Bans {
        &self.twice
    }

    #[inline(always)]
    pub(super) fn has_seen(&self, position: &Position) -> bool {
        self.seen[position.side() as usize].contains(position.pieces())
    }

    /// Makes room for so many more turns.
    pub(super) fn reserve(&mut self, turns: usize) {
        self.seen.iter_mut().for_each(|set| set.boards.reserve(turns.div_ceil(2)));
    }

    pub fn clear(&mut self) {
        self.seen.iter_mut().for_each(BoardSet::clear);
        self.twice.0.iter_mut().for_each(Vec::clear);
        self.banned.clear();
    }

    /// Prefetches the memory that recording a turn of `side`'s will write to.
    #[inline(always)]
    pub(super) fn prefetch(&self, side: Color) {
        let next = self.seen[side as usize].boards.as_ptr_range().end;
        prefetch(next.wrapping_byte_add(size_of::<Pieces>() - 1));
    }

    /// Records the start of a turn, and marks `position` as repeated if it had occurred before.
    #[inline(always)]
    pub fn record(&mut self, position: &mut Position) {
        let pieces = position.pieces().occupied().count_ones();
        if pieces != self.pieces {
            self.clear();
            self.pieces = pieces;
        }
        position.set_repeated(self.seen[position.side() as usize].insert(position.pieces()));
        self.twice.push(position);
        self.update_banned(position);
    }

    /// Takes back the latest [`Self::record`], of `undone`, whose turn followed `earlier` without
    /// a capture.
    pub fn retract(&mut self, undone: &Position, earlier: &Position) {
        self.twice.pop(undone.side(), undone.is_repeated());
        if !undone.is_repeated() {
            self.seen[undone.side() as usize].remove_latest();
        }
        self.update_banned(earlier);
    }

    /// Sets `banned` for the turn that begins at `position`.
    #[inline(always)]
    fn update_banned(&mut self, position: &Position) {
        self.banned.clear();
        for board in &self.twice.0[position.side() as usize] {
            // Four steps without a capture change at most eight squares.
            if board.difference(position.pieces()).count_ones() <= 8 {
                self.banned.push(*board);
            }
        }
    }

    pub fn copy_from(&mut self, other: &Self) {
        // Unlike a derived `clone_from`, this keeps the memory that a restarted game will need.
        self.clear();
        for side in 0..2 {
            for board in &other.seen[side].boards {
                self.seen[side].insert(board);
            }
        }
        self.twice.copy_from(&other.twice);
        self.banned.extend(&other.banned);
        self.pieces = other.pieces;
    }
}

/// What is known of a game before its first position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Past {
    pub plies: u32,
    /// Whether that position had occurred before.
    pub is_repeated: bool,
    /// Boards on which its turn may not end, in the mover's frame.
    pub banned: Vec<Pieces>,
}

impl Past {
    /// A history that agrees with this past, as it stands just before `first` is recorded.
    pub fn history(&self, first: &Position) -> History {
        let mut history = History::default();
        for board in self.banned.iter().flat_map(|board| [board, board]) {
            history.record(&mut Position::new(board.turned(), !first.side()));
        }
        if self.is_repeated {
            history.record(&mut { *first });
        }
        history
    }

    pub fn mirrored(&self) -> Self {
        Self { banned: self.banned.iter().map(Pieces::mirrored).collect(), ..*self }
    }
}

/// The turns on a search's current path, as a stack on top of the game's [`History`]. The history
/// does not change, so threads can share it.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// Each turn's board and side, and whether it was repeated.
    starts: Vec<(Pieces, Color, bool)>,
    twice: Bans,
}

impl Line {
    pub fn after(history: &History) -> Self {
        Self { starts: Vec::new(), twice: history.twice.clone() }
    }

    /// Empties the line and makes it follow `history`.
    pub fn follow(&mut self, history: &History) {
        self.starts.clear();
        self.twice.copy_from(&history.twice);
    }

    /// Pushes the start of a turn, and marks it as repeated if it is in the line or the history.
    #[inline(always)]
    pub fn push(&mut self, history: &History, start: &mut Position) {
        let (pieces, side) = (*start.pieces(), start.side());
        let in_line = self.starts.iter().any(|earlier| earlier.1 == side && earlier.0 == pieces);
        start.set_repeated(in_line || history.has_seen(start));
        self.push_marked(start);
    }

    /// Pushes a start that is marked already, by a [`Self::push`] after the same turns.
    #[inline(always)]
    pub fn push_marked(&mut self, start: &Position) {
        self.starts.push((*start.pieces(), start.side(), start.is_repeated()));
        self.twice.push(start);
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch_span(self.starts.as_ptr(), 1);
    }

    /// Takes back the latest turn's start, and tells whether there was one.
    #[inline(always)]
    pub fn pop(&mut self) -> bool {
        self.starts.pop().map(|(_, side, repeated)| self.twice.pop(side, repeated)).is_some()
    }

    /// The boards on which `side` may end no turn after this line, in its frame.
    #[inline(always)]
    pub fn banned_for(&self, side: Color) -> &[Pieces] {
        self.twice.of(side)
    }
}
