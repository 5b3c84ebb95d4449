//! The nodes that follow from one game's present position.
//!
//! Two ways to a position share a node only if they began every turn from the same boards. Orders
//! of steps, which are nearly all of Arimaa's transpositions, do. So a node has one history, its
//! legal actions and proofs are exact about repetition, and the graph has no circles.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::node::{NO_NODE, NodeId, Place};
use super::store::{BLOCK, Store};
use crate::rules::{Action, Board, Pieces, Position};

/// The node that began a turn, unless it has been dropped, and its hash.
#[derive(Clone, Copy)]
pub struct Turn {
    id: NodeId,
    hash: u32,
}

pub struct Graph {
    pub board: Board,
    pub store: Store,
    pub root: NodeId,
    pub turn: Turn,
    /// Boards on which the root's turn may not end, besides those that the rules forbid.
    pub excluded: Vec<Pieces>,
}

#[inline(always)]
fn turn_state(position: &Position) -> (Pieces, u64, u64) {
    let flags = position.used() as u64 | u64::from(position.is_pushing()) << 4;
    (*position.pieces(), position.followers() | position.to_fill(), position.to_fill() ^ flags)
}

impl Graph {
    pub fn new(board: &Board, excluded: Vec<Pieces>) -> Self {
        let (mut store, turn) = (Store::default(), Turn { id: NO_NODE, hash: 0 });
        store.reserve(BLOCK as usize);
        let place = Place { turn: NO_NODE, ..Place::default() };
        let root = store.find_or_add(place, |_| false, &mut (0..0)).unwrap_or(0);
        let mut graph = Self { board: board.clone(), store, root, turn, excluded };
        graph.keep(0);
        graph
    }

    /// The node of `next`, which is `position` after the action, and the turn that it lies in.
    /// `known` is that node if the edge has it already.
    #[inline(always)]
    pub fn child(
        &self,
        turn: Turn,
        (position, action, next): (&Position, Action, &Position),
        known: NodeId,
        free: &mut Range<NodeId>,
    ) -> Option<(NodeId, Turn)> {
        let ends_turn = next.used() == 0;
        let hash = || FixedState::default().hash_one((turn.hash, turn_state(next))) as u32;
        let id = if known != NO_NODE {
            known
        } else {
            let path = action.step().map_or(position.path(), |step| position.path().then(step));
            let is_same = |other: Place| {
                let (start, steps) = (*position.start(), other.path.steps());
                !position.in_setup()
                    && (other.turn, other.ends_turn) == (turn.id, ends_turn)
                    && if ends_turn {
                        steps.fold(start, |pieces, step| pieces.after(step)).turned()
                            == *next.pieces()
                    } else {
                        let other = Position::mid_turn(start, position.side(), steps);
                        (turn_state(&other), other.used()) == (turn_state(next), next.used())
                    }
            };
            let place = Place { turn: turn.id, path, ends_turn, hash: hash() };
            self.store.find_or_add(place, is_same, free)?
        };
        Some((id, if ends_turn { Turn { id, hash: hash() } } else { turn }))
    }

    /// Moves the root on to a later moment of the same game. Tells whether `board` is one.
    pub fn follow(&mut self, board: &Board) -> bool {
        let is_same_game = (board.first_position(), board.past())
            == (self.board.first_position(), self.board.past());
        let later = board.actions().strip_prefix(self.board.actions());
        let Some(actions) = later.filter(|_| is_same_game) else { return false };
        if actions.is_empty() {
            return true;
        }
        self.store.reserve(actions.len() + BLOCK as usize);
        let (mut position, mut free) = (*self.board.position(), 0..0);
        for &action in actions {
            let next = position.after(action);
            let found = self.child(self.turn, (&position, action, &next), NO_NODE, &mut free);
            let Some(found) = found else { return false };
            ((self.root, self.turn), position) = (found, next);
        }
        self.board = board.clone();
        self.keep(0);
        true
    }

    /// Drops the nodes that cannot be reached, or have fewer visits.
    pub fn keep(&mut self, least_visits: u32) {
        self.root = self.store.keep(self.root, least_visits);
        self.turn.id = if self.board.position().used() == 0 { self.root } else { NO_NODE };
    }
}
