//! A copy of the graph's statistics, for people to look into. Later searches cannot change it.
//!
//! Values have [`value_of`] applied, so they are on the scale of a [`Report`]'s.

use std::ops::Range;

use super::dag::Graph;
use super::node::{Edge, NO_NODE, Node, NodeId, Stage};
use super::report::Report;
use super::utility::value_of;
use crate::rules::{Action, NUM_ACTIONS, Position};
use crate::search::proof::Proof;

/// What the search knows of a position for its mover, or of an action for the side that takes it.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub visits: u32,
    /// NaN if it has none.
    pub value: f32,
    pub proof: Proof,
}

#[derive(Clone, Debug)]
pub struct SnapshotNode {
    /// The node at which the turn of the action that leads here began, or the root in the root's
    /// turn. With `key`, the [`Position::key`], it identifies the node among transpositions.
    pub turn_start: NodeId,
    pub key: u64,
    pub tally: Tally,
    /// Its part of [`Snapshot::edges`]. The edge that the search would play is the first.
    pub edges: Range<usize>,
    /// Its part of [`Snapshot::priors`], which is empty if it was never expanded.
    pub priors: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct SnapshotEdge {
    pub action: Action,
    pub tally: Tally,
    /// `NodeId::MAX` if it has none.
    pub child: NodeId,
}

/// The first node is the root.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub nodes: Vec<SnapshotNode>,
    pub edges: Vec<SnapshotEdge>,
    pub priors: Vec<(Action, f32)>,
}

impl Tally {
    const UNVISITED: Self = Self { visits: 0, value: f32::NAN, proof: Proof::UNKNOWN };

    fn of_edge(edge: &Edge, shrinkage: f32) -> Self {
        let value = if edge.has_value { value_of(edge.value, shrinkage) } else { f32::NAN };
        Self { visits: edge.visits, value, proof: edge.proof }
    }

    fn of_node(node: &Node, shrinkage: f32) -> Self {
        let is_evaluated = node.stage == Stage::Expanded && !node.evaluation.is_nan();
        let has_value =
            is_evaluated || node.proof.is_known() || node.edges.iter().any(|edge| edge.has_value);
        let visits = node.edges.iter().map(|edge| edge.visits);
        Self {
            visits: visits.fold(u32::from(is_evaluated), u32::saturating_add),
            value: if has_value { value_of(node.value, shrinkage) } else { f32::NAN },
            proof: node.proof,
        }
    }

    /// Takes on a proof, unless it has one of a nearer end.
    fn prove(&mut self, proof: Proof) {
        let distance = |proof: Proof| proof.win_in().map_or(i32::MAX, i32::abs);
        if distance(proof) < distance(self.proof) {
            (self.proof, self.value) = (proof, proof.value());
        }
    }
}

impl Snapshot {
    /// Copies the nodes that can be reached from the root. No visit may be in flight.
    pub(super) fn of(graph: &Graph) -> Self {
        let (mut snapshot, root) = (Self::default(), *graph.state.position());
        // The copy of each of the graph's nodes, by its id there.
        let mut copies = vec![NO_NODE; graph.store.len()];
        let mut pending = vec![(graph.root, snapshot.add_node(NO_NODE, &root), root)];
        while let Some((id, copy, position)) = pending.pop() {
            let (node, turn_start) = (graph.store.node(id), snapshot.turn_of(copy, &position));
            let (first_edge, first_prior) = (snapshot.edges.len(), snapshot.priors.len());
            for edge in &node.edges {
                let mut child = NO_NODE;
                if let Some(known) = copies.get_mut(edge.child as usize) {
                    if *known == NO_NODE {
                        let next = position.after(edge.action());
                        *known = snapshot.add_node(turn_start, &next);
                        pending.push((edge.child, *known, next));
                    }
                    child = *known;
                }
                let tally = Tally::of_edge(edge, graph.shrinkage);
                snapshot.edges.push(SnapshotEdge { action: edge.action(), tally, child });
            }
            let best = node.best_edge(&graph.params);
            if let Some(index) = best.and_then(|best| node.edge_index(best.action())) {
                snapshot.edges.swap(first_edge, first_edge + index);
            }
            let mut is_listed = [false; NUM_ACTIONS];
            for prior in node.priors.all(node.edges.iter().map(|edge| edge.prior)) {
                if !std::mem::replace(&mut is_listed[prior.action().index()], true) {
                    snapshot.priors.push((prior.action(), node.priors.probability(prior)));
                }
            }
            let copy = &mut snapshot.nodes[copy as usize];
            copy.tally = Tally::of_node(&node, graph.shrinkage);
            copy.edges = first_edge..snapshot.edges.len();
            copy.priors = first_prior..snapshot.priors.len();
        }
        snapshot
    }

    /// Puts the reported turn's edges first, with its proof. The graph may have neither, if they
    /// come from a solver, or from the search for a shorter proof.
    pub(super) fn adopt(&mut self, root: &Position, report: &Report) {
        let (mut id, mut position) = (0, *root);
        for &action in &report.turn {
            position = position.after(action);
            self.nodes[id as usize].tally.prove(report.proof);
            let edge = self.put_first(id, action);
            id = match self.edges[edge].child {
                NO_NODE => self.find_or_add_in_root_turn(&position),
                child => child,
            };
            self.edges[edge].child = id;
            self.edges[edge].tally.prove(report.proof);
        }
        self.nodes[id as usize].tally.prove(report.proof.after_turn());
    }

    /// Makes this action's edge the first of a node's, adding it if need be. Gives its index.
    fn put_first(&mut self, id: NodeId, action: Action) -> usize {
        let edges = &mut self.nodes[id as usize].edges;
        if let Some(index) = edges.clone().find(|&index| self.edges[index].action == action) {
            self.edges.swap(edges.start, index);
        } else {
            let first = self.edges.len();
            self.edges.push(SnapshotEdge { action, tally: Tally::UNVISITED, child: NO_NODE });
            self.edges.extend_from_within(edges.clone());
            *edges = first..self.edges.len();
        }
        edges.start
    }

    fn find_or_add_in_root_turn(&mut self, position: &Position) -> NodeId {
        let identity = (0, position.key());
        let found = self.nodes.iter().position(|node| (node.turn_start, node.key) == identity);
        found.map_or_else(|| self.add_node(0, position), |id| id as NodeId)
    }

    fn add_node(&mut self, turn_start: NodeId, position: &Position) -> NodeId {
        let (key, tally) = (position.key(), Tally::UNVISITED);
        self.nodes.push(SnapshotNode { turn_start, key, tally, edges: 0..0, priors: 0..0 });
        self.nodes.len() as NodeId - 1
    }

    /// The `turn_start` of the children of a node with this position.
    fn turn_of(&self, id: NodeId, position: &Position) -> NodeId {
        if id == 0 || position.used() == 0 { id } else { self.nodes[id as usize].turn_start }
    }
}
