//! The nodes that follow from one game's present position.
//!
//! Two ways to a position share a node only if they began every turn from the same boards. Orders
//! of steps, which are nearly all of Arimaa's transpositions, do. So a node has one history, its
//! legal actions and proofs are exact about repetition, and the graph has no circles.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::node::{Edge, NO_NODE, NodeId, Place, Verdict};
use super::proof::Proof;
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
    /// Unless it is empty, the root's turn is these actions, whatever the values say.
    pub chosen_turn: Vec<Action>,
}

#[inline(always)]
fn turn_state(position: &Position) -> (Pieces, u64, u64) {
    let flags = position.used() as u64 | u64::from(position.is_pushing()) << 4;
    (*position.pieces(), position.followers() | position.to_fill(), position.to_fill() ^ flags)
}

/// An action, and the position that it leads to.
pub struct Arrival<'a> {
    start: &'a Position,
    pub position: &'a Position,
    turn: Turn,
    pub place: Place,
}

impl<'a> Arrival<'a> {
    /// `start` lies in `turn`.
    #[inline(always)]
    pub fn new(turn: Turn, start: &'a Position, action: Action, position: &'a Position) -> Self {
        let hash = FixedState::default().hash_one((turn.hash, turn_state(position))) as u32;
        let path = action.step().map_or(start.path(), |step| start.path().then(step));
        let place = Place { turn: turn.id, path, ends_turn: position.used() == 0, hash };
        Self { start, position, turn, place }
    }

    /// The turn that it lies in, given its node.
    #[inline(always)]
    pub fn turn(&self, id: NodeId) -> Turn {
        if self.place.ends_turn { Turn { id, hash: self.place.hash } } else { self.turn }
    }

    #[inline(always)]
    pub fn is_at(&self, other: Place) -> bool {
        let (start, steps, next) = (*self.start.start(), other.path.steps(), self.position);
        !self.start.in_setup()
            && (other.turn, other.ends_turn) == (self.turn.id, self.place.ends_turn)
            && if other.ends_turn {
                steps.fold(start, |pieces, step| pieces.after(step)).turned() == *next.pieces()
            } else {
                let other = Position::mid_turn(start, self.start.side(), steps);
                (turn_state(&other), other.used()) == (turn_state(next), next.used())
            }
    }
}

impl Graph {
    pub fn new(board: &Board, excluded: Vec<Pieces>) -> Self {
        let (mut store, turn) = (Store::default(), Turn { id: NO_NODE, hash: 0 });
        store.reserve(BLOCK as usize);
        let place = Place { turn: NO_NODE, ..Place::default() };
        let root = store.find_or_add(place, |_| false, &mut (0..0)).unwrap_or(0);
        let mut graph =
            Self { board: board.clone(), store, root, turn, excluded, chosen_turn: Vec::new() };
        graph.keep(0);
        graph
    }

    #[inline(always)]
    pub fn find(&self, arrival: &Arrival) -> Option<NodeId> {
        self.store
            .find(
                arrival.place.hash,
                #[inline(always)]
                |other| arrival.is_at(other),
            )
            .ok()
    }

    /// The same, or else a new node if there is room.
    #[inline(always)]
    pub fn node_of(&self, arrival: &Arrival, free: &mut Range<NodeId>) -> Option<NodeId> {
        self.store.find_or_add(
            arrival.place,
            #[inline(always)]
            |other| arrival.is_at(other),
            free,
        )
    }

    /// The best edge at each node from the root on.
    pub fn best_line(&self) -> impl Iterator<Item = Edge> {
        let (mut id, mut chosen) = (self.root, self.chosen_turn.iter());
        std::iter::from_fn(move || {
            let node = (id != NO_NODE).then(|| self.store.node(id))?;
            let edge = *match chosen.next() {
                Some(&action) => node.edges.iter().find(|e| e.action() == action && e.is_judged),
                None => node.best(),
            }?;
            id = edge.child;
            Some(edge)
        })
    }

    /// As much of the best line as lies in the root's turn.
    pub fn best_turn(&self) -> Vec<Edge> {
        let mut turn = Vec::new();
        for edge in self.best_line() {
            turn.push(edge);
            if edge.ends_turn {
                break;
            }
        }
        turn
    }

    /// A node may have been proven by way of another order of steps. This tells the edges of the
    /// best turn, until it no longer leads through a proof that it does not know.
    pub fn share_proofs(&self) {
        while self.share_a_proof().is_some() {}
    }

    fn share_a_proof(&self) -> Option<()> {
        let turn = self.best_turn();
        let is_behind = |edge: &Edge| {
            edge.child != NO_NODE && {
                let proof = self.store.node(edge.child).proof;
                proof.is_known() && edge.proof != edge.seen(proof)
            }
        };
        for depth in (0..=turn.iter().rposition(is_behind)?).rev() {
            let verdict = self.store.node(turn[depth].child).verdict();
            self.tell(&turn[..=depth], verdict)?;
        }
        Some(())
    }

    /// Gives news to the last edge of a way from the root.
    fn tell(&self, way: &[Edge], verdict: Verdict) -> Option<()> {
        let (last, before) = way.split_last()?;
        let mut node = self.store.node(before.last().map_or(self.root, |edge| edge.child));
        let index = node.edges.iter().position(|edge| edge.action() == last.action())?;
        node.update(index, verdict);
        Some(())
    }

    /// Takes a solver's proof for the other side after the best turn, which must be whole.
    pub fn prove_after_best_turn(&self, proof: Proof) {
        let turn = self.best_turn();
        if let Some(last) = turn.last().filter(|last| last.child != NO_NODE) {
            let mut node = self.store.node(last.child);
            node.forget();
            node.set_proof(proof);
        }
        self.tell(&turn, proof.into());
        for depth in (0..turn.len().saturating_sub(1)).rev() {
            let verdict = self.store.node(turn[depth].child).verdict();
            self.tell(&turn[..=depth], verdict);
        }
    }

    /// Moves the root on to a later moment of the same game. Tells whether `board` is one.
    pub fn follow(&mut self, board: &Board) -> bool {
        let is_same_game = (board.first_position(), board.past())
            == (self.board.first_position(), self.board.past());
        let later = board.actions().strip_prefix(self.board.actions());
        let Some(actions) = later.filter(|_| is_same_game) else { return false };
        self.chosen_turn.clear();
        if actions.is_empty() {
            return true;
        }
        self.store.reserve(actions.len() + BLOCK as usize);
        let (mut position, mut free) = (*self.board.position(), 0..0);
        for &action in actions {
            let next = position.after(action);
            let arrival = Arrival::new(self.turn, &position, action, &next);
            let Some(id) = self.node_of(&arrival, &mut free) else { return false };
            (self.root, self.turn, position) = (id, arrival.turn(id), next);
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
