//! The search tree: expanding it, and the backup of values and proofs. Selection is passed in.
//!
//! Thousands of trees outgrow the caches, so a tree is small: it holds no positions, and an action
//! has a node only once it has been visited.

use std::cmp::Reverse;

use super::priors::{ChildPriors, PackedLogit};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, Logits, NativeEvaluator};
use crate::rules::{Action, ActionSet, GameState, Line, Position};
use crate::search::priors::MaskBuffer;
use crate::search::proof::{Proof, legal_or_proof};
use crate::simd::{prefetch_all, prefetch_span};
use crate::tactics::Effort;

/// No node. It is the root's index, as the root is no node's child or sibling.
const NONE: u32 = 0;

/// An action, as the side that may choose it sees it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub action: Action,
    /// Its place in the order in which its node's actions are visited.
    pub rank: usize,
    pub proof: Proof,
    pub prior: f32,
    pub visits: u32,
    /// The child's mean value.
    pub q: f32,
    child: u32,
}

impl Edge {
    #[inline(always)]
    fn unvisited(action: Action, rank: usize, prior: f32) -> Self {
        Self { action, rank, proof: Proof::UNKNOWN, prior, visits: 0, q: 0.0, child: NONE }
    }
}

/// A position and the edge that leads to it, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Node {
    // The edge, for the side that chooses it.
    action: Action,
    edge_proof: Proof,
    prior: f32,
    visits: u32,
    q: f32,
    ends_turn: bool,

    parent: u32,
    /// The children are a linked list, the latest first.
    first_child: u32,
    next_sibling: u32,
    priors: ChildPriors,

    // The position, for the side to move.
    /// Of its own evaluation and of its edges' visits, without those proven to lose.
    value_sum: f64,
    value_count: u32,
    pub evaluation: f32,
    pub proof: Proof,
    is_evaluated: bool,
    is_repeated: bool,
}

const _: () = assert!(size_of::<Node>() == 64);

impl Node {
    #[inline(always)]
    pub fn mean_value(&self) -> f32 {
        if self.proof.is_known() {
            self.proof.value()
        } else {
            (self.value_sum / f64::from(self.value_count)) as f32
        }
    }

    /// What it adds to its parent's sum and count. Nobody would choose a lost edge, so that says
    /// nothing about the parent.
    #[inline(always)]
    fn contribution(&self) -> (f64, u32) {
        let visits = if self.edge_proof.is_lost() { 0 } else { self.visits };
        (f64::from(visits) * f64::from(self.q), visits)
    }
}

/// How a simulation ended.
pub enum Leaf {
    /// It waits for [`Tree::expand`] or [`Tree::set_value`].
    New,
    /// The tree of the step before had its evaluation.
    Reused,
    Proven,
}

#[derive(Default)]
struct Arena {
    nodes: Vec<Node>,
    /// The pool of all nodes' [`ChildPriors`].
    logits: Vec<PackedLogit>,
}

impl Arena {
    #[inline(always)]
    fn children(&self, index: usize) -> impl Iterator<Item = (u32, &Node)> {
        let mut next = self.nodes[index].first_child;
        std::iter::from_fn(move || {
            let (id, node) = (next, &self.nodes[next as usize]);
            next = node.next_sibling;
            (id != NONE).then_some((id, node))
        })
    }

    #[inline(always)]
    fn child(&self, index: usize, action: Action) -> u32 {
        self.children(index).find(|child| child.1.action == action).map_or(NONE, |child| child.0)
    }
}

/// Tree reuse takes over only the evaluations of the search before, and not its visits, so a search
/// gives the same result with or without it.
pub struct Tree {
    arena: Arena,
    /// The newest node's position and legal actions.
    leaf: (Position, ActionSet),
    /// The turns between the root and the node that the latest simulation reached.
    line: Line,
    /// The tree of the search before.
    previous: Arena,
    /// For each node, the same position's node in that tree. It is empty if the root has none.
    previous_ids: Vec<u32>,
    /// The node that the game has come to since the search began, while there is one.
    reached: Option<usize>,
}

impl Default for Tree {
    fn default() -> Self {
        let (arena, previous, line) = Default::default();
        let leaf = (Position::empty(), ActionSet::EMPTY);
        Self { arena, leaf, line, previous, previous_ids: Vec::new(), reached: None }
    }
}

impl Tree {
    /// Leaves only a root, which waits for [`Self::expand`].
    pub fn restart(&mut self, state: &GameState) {
        self.previous_ids.clear();
        if let Some(reached) = self.reached.replace(0).filter(|&node| node > 0) {
            std::mem::swap(&mut self.arena, &mut self.previous);
            self.previous_ids.push(reached as u32);
        }
        self.arena.nodes.clear();
        self.arena.logits.clear();
        self.arena.nodes.push(Node::default());
        self.line.follow(state.history());
        self.leaf = (*state.position(), *state.legal());
    }

    /// Notes an action of the game, or with `None` that nothing is to be reused.
    pub fn follow(&mut self, action: Option<Action>) {
        let child = |(node, action)| self.arena.child(node, action) as usize;
        self.reached = self.reached.zip(action).map(child).filter(|&child| child > 0);
    }

    /// Asks for what the next simulation is likely to touch, and the room for what it adds.
    #[inline(always)]
    pub fn prefetch(&self, stays_at_root: bool) {
        let Arena { nodes, logits } = &self.arena;
        prefetch_all(&nodes[..nodes.len().min(if stays_at_root { 1 } else { 32 })]);
        prefetch_span(nodes.as_ptr_range().end.wrapping_sub(1), 2);
        prefetch_all(&logits[..logits.len().min(24)]);
        prefetch_span(logits.as_ptr_range().end, 24);
        self.line.prefetch();
    }

    /// The turns up to the root, until the first simulation.
    pub fn line(&self) -> &Line {
        &self.line
    }

    /// The position that waits for its evaluation.
    pub fn leaf(&self) -> &Position {
        &self.leaf.0
    }

    /// The actions from the root to that position.
    pub fn path_to_leaf(&self) -> Vec<Action> {
        let nodes = &self.arena.nodes;
        let upward =
            std::iter::successors(Some(nodes.len() - 1), |&i| Some(nodes[i].parent as usize));
        let mut path: Vec<_> = upward.take_while(|&i| i > 0).map(|i| nodes[i].action).collect();
        path.reverse();
        path
    }

    /// This node's position in the tree before, if it was evaluated there.
    #[inline(always)]
    fn previous_node(&self, index: usize) -> Option<&Node> {
        let id = self.previous_ids.get(index).filter(|&&id| id != NONE)?;
        Some(&self.previous.nodes[*id as usize]).filter(|node| node.is_evaluated)
    }

    /// Gives the leaf its evaluation from the tree before, and tells whether that had one. For the
    /// root it must have the policy too.
    #[inline(always)]
    pub fn reuse_evaluation(&mut self) -> bool {
        let index = self.arena.nodes.len() - 1;
        let Some(&old) =
            self.previous_node(index).filter(|old| index > 0 || old.priors.are_known())
        else {
            return false;
        };
        self.arena.nodes[index].priors =
            old.priors.copy(&self.previous.logits, &mut self.arena.logits);
        self.set_value(old.evaluation);
        true
    }

    /// Gives the leaf its priors, and backs its value up.
    #[inline(always)]
    pub fn expand(&mut self, evaluation: Evaluation) -> Result<(), BadLogits> {
        let ((position, legal), mut buffer) = (&self.leaf, MaskBuffer::new());
        let policy = buffer.mask(position, legal, evaluation.logits)?;
        let index = self.arena.nodes.len() - 1;
        self.arena.nodes[index].priors = ChildPriors::new(&policy, &mut self.arena.logits);
        self.set_value(evaluation.value);
        Ok(())
    }

    /// Backs the leaf's value up. Its policy is asked for if a later simulation needs it.
    #[inline(always)]
    pub fn set_value(&mut self, value: f32) {
        let index = self.arena.nodes.len() - 1;
        let node = &mut self.arena.nodes[index];
        node.is_evaluated = true;
        node.evaluation = value;
        (node.value_sum, node.value_count) = (value.into(), 1);
        self.backup(index);
    }

    #[inline(always)]
    pub fn node(&self, index: usize) -> &Node {
        &self.arena.nodes[index]
    }

    /// The root's actions, in the order in which they are visited.
    #[inline(always)]
    pub fn root_logits(&self) -> &[PackedLogit] {
        &self.arena.logits[..self.arena.nodes[0].priors.len()]
    }

    /// Lets `edit` change the logits and the order of the root's actions, before any is visited.
    pub fn edit_root_logits(&mut self, edit: impl FnOnce(&mut [PackedLogit])) {
        self.arena.nodes[0].priors.edit(&mut self.arena.logits, edit);
    }

    /// A node's visited edges, the latest first.
    #[inline(always)]
    pub fn edges(&self, index: usize) -> impl Iterator<Item = Edge> {
        let mut rank = self.arena.nodes[index].priors.visited();
        self.arena.children(index).map(move |(child, node)| {
            let Node { action, edge_proof: proof, prior, visits, q, .. } = *node;
            rank -= 1;
            Edge { action, rank, proof, prior, visits, q, child }
        })
    }

    /// The unvisited edge that comes next.
    #[inline(always)]
    pub fn next_unvisited(&self, index: usize) -> Option<Edge> {
        let priors = &self.arena.nodes[index].priors;
        let (action, prior) = priors.next_unvisited(&self.arena.logits)?;
        Some(Edge::unvisited(action, priors.visited(), prior))
    }

    /// An edge for each of the [root's actions](Self::root_logits). The unvisited have no priors.
    pub fn root_edges(&self) -> Vec<Edge> {
        let logits = self.root_logits().iter().enumerate();
        let mut edges: Vec<_> =
            logits.map(|(rank, logit)| Edge::unvisited(logit.action(), rank, 0.0)).collect();
        self.edges(0).for_each(|edge| edges[edge.rank] = edge);
        edges
    }

    /// Of the visited edges and the next unvisited one, the [best](best_edge).
    #[inline(always)]
    pub fn best<K: PartialOrd>(&self, index: usize, key: impl FnMut(&Edge) -> K) -> Edge {
        best_edge(self.next_unvisited(index).into_iter().chain(self.edges(index)), key)
    }

    /// Runs one simulation down to a leaf. `select` picks among a node's edges. There must be an
    /// `evaluator` if any node has only a value.
    #[inline(always)]
    pub fn simulate(
        &mut self,
        state: &GameState,
        mut evaluator: Option<&mut NativeEvaluator>,
        mut select: impl FnMut(&Self, usize) -> Edge,
    ) -> Result<Leaf, BadLogits> {
        while self.line.pop() {}
        let (mut index, mut position) = (0, *state.position());
        loop {
            let Arena { nodes, logits: pool } = &mut self.arena;
            let node = &mut nodes[index];
            if node.proof.is_known() {
                self.backup(index);
                return Ok(Leaf::Proven);
            } else if let (false, Some(evaluator)) = (node.priors.are_known(), &mut evaluator) {
                let (mut logits, mut buffer) = (Logits::new(), MaskBuffer::new());
                evaluator.policy(&position, &mut logits);
                let legal = position.legal_actions(self.line.banned_for(position.side()));
                node.priors = ChildPriors::new(&buffer.mask(&position, &legal, &logits)?, pool);
            }
            node.priors.prepare(pool, index == 0);
            let edge = select(self, index);
            position.apply(edge.action);
            if edge.child != NONE {
                index = edge.child as usize;
                if position.begins_turn() {
                    position.set_repeated(self.arena.nodes[index].is_repeated);
                    self.line.push_marked(&position);
                }
                continue;
            }
            let legal;
            (index, legal) = self.add_child(index, edge, &mut position, state);
            match (legal.len(), legal.iter().next()) {
                // It is proven, which the next pass of the loop backs up.
                (_, None) => {}
                // A node with one legal action is worth what follows it, so it is never evaluated.
                (1, Some(only)) => {
                    self.arena.nodes[index].priors =
                        ChildPriors::forced(only, &mut self.arena.logits)
                }
                _ => {
                    self.leaf = (position, legal);
                    return Ok(if self.reuse_evaluation() { Leaf::Reused } else { Leaf::New });
                }
            }
        }
    }

    /// Adds the node of an unvisited edge. Gives its index and its legal actions, or none if proven.
    #[inline(always)]
    fn add_child(
        &mut self,
        parent: usize,
        edge: Edge,
        position: &mut Position,
        state: &GameState,
    ) -> (usize, ActionSet) {
        let index = self.arena.nodes.len();
        if position.begins_turn() {
            self.line.push(state.history(), position);
        }
        if let Some(&id) = self.previous_ids.get(parent) {
            self.previous_ids.push(if id == NONE {
                NONE
            } else {
                self.previous.child(id as usize, edge.action)
            });
        }
        // A position that the search before evaluated has no win in one.
        let solver = self.previous_node(index).is_none().then_some(Effort::SkipImmobilization);
        let status = legal_or_proof(position, &self.line, solver);
        let above = &mut self.arena.nodes[parent];
        above.priors.take_next_unvisited();
        let next_sibling = std::mem::replace(&mut above.first_child, index as u32);
        self.arena.nodes.push(Node {
            action: edge.action,
            prior: edge.prior,
            parent: parent as u32,
            next_sibling,
            proof: status.err().unwrap_or_default(),
            ends_turn: position.used() == 0,
            is_repeated: position.is_repeated(),
            ..Node::default()
        });
        (index, status.unwrap_or(ActionSet::EMPTY))
    }

    /// Backup: counts a visit on the way from this node to the root, and renews the means there.
    ///
    /// A node's value is the mean of its own evaluation and of `q` for each visit to its edges. The
    /// sign changes only across an edge that ends a turn.
    #[inline(always)]
    fn backup(&mut self, mut index: usize) {
        while index > 0 {
            let node = &mut self.arena.nodes[index];
            let before = node.contribution();
            node.q = if node.ends_turn { -node.mean_value() } else { node.mean_value() };
            node.edge_proof = node.proof.through_edge(node.ends_turn);
            node.visits += 1;
            let (after, is_proven) = (node.contribution(), node.edge_proof.is_known());
            index = node.parent as usize;
            if is_proven {
                let best = self.edges(index).map(|edge| edge.proof).max().unwrap_or_default();
                let parent = &mut self.arena.nodes[index];
                parent.proof = Proof::of_node(best, || parent.priors.are_all_visited());
            }
            let parent = &mut self.arena.nodes[index];
            parent.value_sum += after.0 - before.0;
            parent.value_count = parent.value_count + after.1 - before.1;
        }
    }
}

/// The edge with the largest key, and the lowest action among equals. A proven win comes before any
/// other, and a proven loss after. There must be an edge.
#[inline(always)]
pub fn best_edge<K: PartialOrd>(
    edges: impl Iterator<Item = Edge>,
    mut key: impl FnMut(&Edge) -> K,
) -> Edge {
    let mut best = None;
    for edge in edges {
        let rank = (edge.proof.sign(), key(&edge), Reverse(edge.action));
        if best.as_ref().is_none_or(|(other, _)| rank > *other) {
            best = Some((rank, edge));
        }
    }
    best.expect("a node has an action").1
}
