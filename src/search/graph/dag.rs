//! The directed acyclic graph below one game's present position: transpositions, and the best line.
//!
//! Two ways to a position share a node only if they began every turn from the same boards. Orders
//! of steps, which are nearly all of Arimaa's transpositions, do. So a node has one history, its
//! legal actions and proofs are exact about repetition, and the graph has no cycles.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::corrections::Corrections;
use super::node::{Edge, NO_NODE, NodeId, NodeKey, NodeValue};
use super::store::{BLOCK, Store};
use crate::rules::{Action, GameState, Pieces, Position};
use crate::search::params::SearchParams;
use crate::search::proof::Proof;

/// The node at which a turn began, unless it has been dropped, and that node's hash.
#[derive(Clone, Copy)]
pub struct TurnStart {
    id: NodeId,
    hash: u32,
}

pub struct Graph {
    /// The game at the root.
    pub state: GameState,
    pub params: SearchParams,
    pub store: Store,
    pub root: NodeId,
    pub turn_start: TurnStart,
    /// Boards on which the root's turn may not end, besides those that the rules forbid.
    pub excluded: Vec<Pieces>,
    /// Unless it is empty, the root's turn is these actions, whatever the values say.
    pub fallback_turn: Vec<Action>,
    /// In a search for a shorter proof, the ply at which its winner must have a win in one, or else
    /// counts as lost. Only the winner's proofs are then true ones.
    pub horizon: Option<usize>,
    /// The [shrinkage](super::utility::shrinkage) of the last search that evaluated any of its nodes.
    pub shrinkage: f32,
    /// Only a large search with a native evaluator makes them.
    pub corrections: Option<Corrections>,
}

/// What tells two positions within one turn apart: the board, the steps used, and any push or pull.
#[inline(always)]
fn within_turn_identity(position: &Position) -> (Pieces, u64, u64) {
    let flags = position.used() as u64 | u64::from(position.is_pushing()) << 4;
    (*position.pieces(), position.followers() | position.to_fill(), position.to_fill() ^ flags)
}

/// An action from one position to the next, with the key of the node that it leads to.
pub struct Transition<'a> {
    from: &'a Position,
    to: &'a Position,
    turn_start: TurnStart,
    pub key: NodeKey,
}

impl<'a> Transition<'a> {
    /// `from` lies in the turn that began at `turn_start`.
    #[inline(always)]
    pub fn new(
        turn_start: TurnStart,
        from: &'a Position,
        action: Action,
        to: &'a Position,
    ) -> Self {
        let hash =
            FixedState::default().hash_one((turn_start.hash, within_turn_identity(to))) as u32;
        let path = action.step().map_or(from.path(), |step| from.path().then(step));
        let key = NodeKey { turn_start: turn_start.id, path, ends_turn: to.used() == 0, hash };
        Self { from, to, turn_start, key }
    }

    /// The start of the turn that the new position lies in, given that position's node.
    #[inline(always)]
    pub fn turn_start(&self, id: NodeId) -> TurnStart {
        if self.key.ends_turn { TurnStart { id, hash: self.key.hash } } else { self.turn_start }
    }

    /// Whether a node with this key is a transposition of the new position. Its path is replayed, so
    /// no collision of hashes can join two positions.
    #[inline(always)]
    fn transposes_to(&self, other: NodeKey) -> bool {
        let (board, steps) = (*self.from.start(), other.path.steps());
        !self.from.in_setup()
            && (other.turn_start, other.ends_turn) == (self.turn_start.id, self.key.ends_turn)
            && if other.ends_turn {
                steps.fold(board, |pieces, step| pieces.after(step)).turned() == *self.to.pieces()
            } else {
                let other = Position::mid_turn(board, self.from.side(), steps);
                (within_turn_identity(&other), other.used())
                    == (within_turn_identity(self.to), self.to.used())
            }
    }
}

impl Graph {
    pub fn new(state: &GameState, excluded: Vec<Pieces>, params: SearchParams) -> Self {
        let mut store = Store::default();
        store.reserve(BLOCK as usize);
        let key = NodeKey { turn_start: NO_NODE, ..NodeKey::default() };
        let root = store.find_or_add(key, |_| false, &mut (0..0)).unwrap_or(0);
        let turn_start = TurnStart { id: NO_NODE, hash: 0 };
        let mut graph = Self {
            state: state.clone(),
            params,
            store,
            root,
            turn_start,
            excluded,
            fallback_turn: Vec::new(),
            horizon: None,
            shrinkage: 0.0,
            corrections: None,
        };
        graph.prune(0);
        graph
    }

    /// The memory that it would take with so many more nodes.
    pub fn bytes(&self, more_nodes: usize) -> usize {
        self.store.bytes(more_nodes) + self.corrections.as_ref().map_or(0, |_| Corrections::BYTES)
    }

    /// The node that a transition leads to, from the transposition table.
    #[inline(always)]
    pub fn find(&self, transition: &Transition) -> Option<NodeId> {
        self.store
            .find(
                transition.key.hash,
                #[inline(always)]
                |other| transition.transposes_to(other),
            )
            .ok()
    }

    /// The same, or else a new node if there is room.
    #[inline(always)]
    pub fn find_or_add(
        &self,
        transition: &Transition,
        free_ids: &mut Range<NodeId>,
    ) -> Option<NodeId> {
        self.store.find_or_add(
            transition.key,
            #[inline(always)]
            |other| transition.transposes_to(other),
            free_ids,
        )
    }

    /// The principal variation: the edge to play at each node from the root on.
    pub fn best_line(&self) -> impl Iterator<Item = Edge> {
        let (mut id, mut fallback) = (self.root, self.fallback_turn.iter());
        std::iter::from_fn(move || {
            let node = (id != NO_NODE).then(|| self.store.node(id))?;
            let edge = *match fallback.next() {
                Some(&action) => {
                    Some(&node.edges[node.edge_index(action)?]).filter(|edge| edge.has_value)
                }
                None => node.best_edge(&self.params),
            }?;
            id = edge.child;
            Some(edge)
        })
    }

    /// As much of the best line as lies in the root's turn. It may stop before the turn ends.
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

    /// A node may have been proven by way of a transposition. This backs such proofs up along the
    /// best turn, until that leads through no proof that its edges lack.
    pub fn backup_transposed_proofs(&self) {
        let lacks_proof = |edge: &Edge| {
            edge.child != NO_NODE && {
                let proof = self.store.node(edge.child).proof;
                proof.is_known() && edge.proof != proof.through_edge(edge.ends_turn)
            }
        };
        loop {
            let turn = self.best_turn();
            let Some(deepest) = turn.iter().rposition(lacks_proof) else { return };
            let child_value = self.store.node(turn[deepest].child).node_value();
            self.backup_path(&turn[..=deepest], child_value);
        }
    }

    /// Records a solver's proof for the opponent, in the position after a whole `turn` from the root.
    pub fn prove_after(&self, turn: &[Edge], proof: Proof) {
        if let Some(last) = turn.last().filter(|last| last.child != NO_NODE) {
            let mut node = self.store.node(last.child);
            node.reset();
            node.set_proof(proof);
        }
        self.backup_path(turn, proof.into());
    }

    /// Backs the value of the position at the end of a `path` from the root up through all its edges.
    fn backup_path(&self, path: &[Edge], mut value: NodeValue) {
        for (depth, edge) in path.iter().enumerate().rev() {
            let mut node =
                self.store.node(if depth == 0 { self.root } else { path[depth - 1].child });
            if let Some(index) = node.edge_index(edge.action()) {
                node.backup(index, value, &self.params);
            }
            value = node.node_value();
        }
    }

    /// Tree reuse: moves the root on by these legal actions, and drops the nodes that it leaves behind.
    pub fn advance_root(&mut self, actions: &[Action]) {
        self.fallback_turn.clear();
        if actions.is_empty() {
            return;
        }
        let mut free_ids = 0..0;
        actions.iter().for_each(|&action| self.move_root(action, &mut free_ids));
        self.prune(0);
    }

    /// Moves the root on by a legal action, and drops nothing.
    pub fn move_root(&mut self, action: Action, free_ids: &mut Range<NodeId>) {
        self.store.reserve(BLOCK as usize);
        let from = *self.state.position();
        self.state.act(action);
        let transition = Transition::new(self.turn_start, &from, action, self.state.position());
        self.root = self.find_or_add(&transition, free_ids).expect("room was reserved");
        self.turn_start = transition.turn_start(self.root);
    }

    /// Drops the nodes that cannot be reached from the root, or have fewer visits.
    pub fn prune(&mut self, min_visits: u32) {
        self.root = self.store.compact(self.root, min_visits);
        self.turn_start.id = if self.state.position().used() == 0 { self.root } else { NO_NODE };
    }

    pub fn root_proof(&self) -> Proof {
        self.store.node(self.root).proof
    }

    pub fn root_visits(&self) -> u32 {
        self.store.node(self.root).visits
    }
}
