//! The graph's nodes and edges.

use smallvec::SmallVec;

use super::priors::{self, ChildPriors, PackedPrior};
use crate::rules::{Action, Path};
use crate::search::proof::Proof;

pub type NodeId = u32;
pub const NO_NODE: NodeId = NodeId::MAX;

/// An action that has been selected at least once.
#[derive(Clone, Copy)]
pub struct Edge {
    pub prior: PackedPrior,
    pub ends_turn: bool,
    /// Whether any visit has been backed up into it.
    pub has_value: bool,
    /// Its child's [`Node::stdev`] in 255ths, which fits into what would be padding.
    child_stdev: u8,
    /// This and `value`, the edge's Q, are for the side that chooses the edge.
    pub proof: Proof,
    pub value: f32,
    pub visits: u32,
    /// Those of the visits that have not been backed up yet. Each counts as a virtual loss.
    pub in_flight: u32,
    /// The child is [`NO_NODE`] after a lazy visit, or once its node has been dropped.
    pub child: NodeId,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    New,
    /// For the caller's evaluation.
    Waiting,
    Expanded,
}

/// Identifies a position without storing it: the node that began its turn, and one way from there.
#[derive(Clone, Copy, Default)]
pub struct NodeKey {
    pub turn_start: NodeId,
    pub path: Path,
    pub ends_turn: bool,
    pub hash: u32,
}

#[derive(Default)]
pub struct Node {
    pub key: NodeKey,
    pub stage: Stage,
    pub has_run_defence_solver: bool,
    /// This and the values are for the side to move.
    pub proof: Proof,
    /// The searched value: see `backup.rs`.
    pub value: f32,
    /// The evaluator's value, less the share of refuted edges. It is NaN for a node with one legal
    /// action, which is never evaluated.
    pub evaluation: f32,
    /// The standard deviation of the values that `value` is the weighted mean of.
    pub stdev: f32,
    /// The binary logarithm of the factor on exploration that its position calls for: see `select.rs`.
    pub log_exploration: f32,
    pub visits: u32,
    pub edges: SmallVec<[Edge; 4]>,
    pub priors: ChildPriors,
}

/// What is backed up from a position into the edge that leads to it.
#[derive(Clone, Copy)]
pub struct NodeValue {
    pub value: f32,
    pub stdev: f32,
    pub proof: Proof,
}

impl From<Proof> for NodeValue {
    #[inline(always)]
    fn from(proof: Proof) -> Self {
        Self { value: proof.value(), stdev: 0.0, proof }
    }
}

impl Edge {
    #[inline(always)]
    pub fn action(&self) -> Action {
        self.prior.action()
    }

    /// Its value for the side to move after it.
    #[inline(always)]
    pub fn child_value(&self) -> f32 {
        if self.ends_turn { -self.value } else { self.value }
    }

    #[inline(always)]
    pub fn child_stdev(&self) -> f32 {
        f32::from(self.child_stdev) * (1.0 / 255.0)
    }

    #[inline(always)]
    pub fn set_child_stdev(&mut self, stdev: f32) {
        self.child_stdev = (stdev * 255.0 + 0.5) as u8;
    }

    #[inline(always)]
    pub fn has_finished_visit(&self) -> bool {
        self.in_flight < self.visits
    }
}

impl Node {
    #[inline(always)]
    pub fn node_value(&self) -> NodeValue {
        NodeValue { value: self.value, stdev: self.stdev, proof: self.proof }
    }

    /// Its own evaluation, or for a node that has none its searched value.
    #[inline(always)]
    pub fn evaluation_or_value(&self) -> f32 {
        if self.evaluation.is_nan() { self.value } else { self.evaluation }
    }

    /// Whether it has one legal action, and all its visits are in flight. It has no value yet.
    #[inline(always)]
    pub fn is_forced_and_in_flight(&self) -> bool {
        self.evaluation.is_nan()
            && self.edges.first().is_some_and(|only| only.in_flight > 0 && !only.has_value)
    }

    /// The memory that its edges and priors take outside the node itself.
    #[inline(always)]
    pub fn heap_bytes(&self) -> usize {
        priors::heap_bytes(&self.edges) + self.priors.heap_bytes()
    }

    /// Records its first visit.
    #[inline(always)]
    pub fn set_evaluation(&mut self, value: f32) {
        self.stage = Stage::Expanded;
        (self.value, self.evaluation) = (value, value);
        self.visits = 1;
    }

    #[inline(always)]
    pub fn set_proof(&mut self, proof: Proof) {
        self.set_evaluation(proof.value());
        self.proof = proof;
    }

    /// Expands a node that has one legal action. It is worth whatever follows that action.
    pub fn set_forced(&mut self, action: Action) {
        self.stage = Stage::Expanded;
        self.evaluation = f32::NAN;
        self.priors = ChildPriors::forced(action);
    }

    /// Makes it as it was before its first visit.
    pub fn reset(&mut self) {
        *self = Self { key: self.key, ..Self::default() };
    }

    /// Resets a root that a solver proved without a line, as that may lack the budget to do so again.
    pub fn forget_proof_without_line(&mut self) {
        if self.proof.is_known() && self.edges.is_empty() {
            self.reset();
        }
    }

    /// Gives the new edge's index. `value` stands until a visit is backed up.
    #[inline(always)]
    pub fn add_edge(&mut self, prior: PackedPrior, value: f32) -> usize {
        self.edges.push(Edge {
            prior,
            ends_turn: false,
            has_value: false,
            child_stdev: 0,
            proof: Proof::UNKNOWN,
            value,
            visits: 0,
            in_flight: 0,
            child: NO_NODE,
        });
        self.edges.len() - 1
    }

    pub fn edge_index(&self, action: Action) -> Option<usize> {
        self.edges.iter().position(|edge| edge.action() == action)
    }
}
