//! The positions that turns have begun with, for the rule against a third repetition.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::{HashTable, hash_table::Entry};

use super::{Color, Pieces, Position};

/// A set of boards. They lie in the order added, and the table holds only their indices, so that
/// a long game touches little more of the cache than a short one.
#[derive(Clone, Debug, Default)]
struct Seen {
    boards: Vec<Pieces>,
    table: HashTable<u32>,
}

#[inline(always)]
fn hash(board: &Pieces) -> u64 {
    FixedState::default().hash_one(board)
}

impl Seen {
    fn contains(&self, board: &Pieces) -> bool {
        self.table.find(hash(board), |&index| self.boards[index as usize] == *board).is_some()
    }

    /// Whether the board was there already.
    #[inline(always)]
    fn insert(&mut self, board: &Pieces) -> bool {
        let at = |&index: &u32| &self.boards[index as usize];
        let Entry::Vacant(slot) =
            self.table.entry(hash(board), |i| at(i) == board, |i| hash(at(i)))
        else {
            return true;
        };
        slot.insert(self.boards.len() as u32);
        self.boards.push(*board);
        false
    }

    fn remove_latest(&mut self) {
        let Some(board) = self.boards.pop() else { return };
        if let Ok(entry) = self.table.find_entry(hash(&board), |&i| i as usize == self.boards.len())
        {
            entry.remove();
        }
    }

    fn clear(&mut self) {
        self.boards.clear();
        self.table.clear();
    }
}

/// Whole boards are stored, so no hash collision can ban a legal move.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// For each side, the boards on which it was to move.
    seen: [Seen; 2],
    /// For each side, the boards on which the other has been to move twice.
    twice: [Vec<Pieces>; 2],
    /// Those of the mover's `twice` that this turn might reach.
    banned: Vec<Pieces>,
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
        &self.twice[side as usize]
    }

    pub fn has_seen(&self, position: &Position) -> bool {
        self.seen[position.side() as usize].contains(position.pieces())
    }

    pub fn clear(&mut self) {
        self.seen.iter_mut().for_each(Seen::clear);
        self.twice.iter_mut().for_each(Vec::clear);
        self.banned.clear();
    }

    /// Notes the start of a turn, and tells whether it had occurred before.
    #[inline(always)]
    pub fn record(&mut self, position: &Position) -> bool {
        let pieces = position.pieces().occupied().count_ones();
        if pieces != self.pieces {
            self.clear();
            self.pieces = pieces;
        }
        let side = position.side();
        let repeated = self.seen[side as usize].insert(position.pieces());
        if repeated {
            self.twice[!side as usize].push(position.pieces().turned());
        }
        self.focus(position);
        repeated
    }

    /// Takes back the latest [`Self::record`], of `undone`, whose turn followed `earlier` without
    /// a capture.
    pub fn retract(&mut self, undone: &Position, earlier: &Position) {
        if undone.is_repeated() {
            self.twice[!undone.side() as usize].pop();
        } else {
            self.seen[undone.side() as usize].remove_latest();
        }
        self.focus(earlier);
    }

    #[inline(always)]
    fn focus(&mut self, position: &Position) {
        self.banned.clear();
        for board in &self.twice[position.side() as usize] {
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
            self.twice[side].extend(&other.twice[side]);
        }
        self.banned.extend(&other.banned);
        self.pieces = other.pieces;
    }
}
