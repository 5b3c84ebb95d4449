//! The search tree: growing it, and backing up values and proofs. It chooses nothing.
//!
//! Thousands of trees outgrow the caches, so a tree is small: it holds no positions, and an action
//! has a node only once it has been tried.

use std::cmp::Reverse;

use super::priors::{Choice, Options};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, Evaluator, Logits};
use crate::rules::{Action, ActionSet, GameState, Line, Position};
use crate::simd::{prefetch_all, prefetch_span};
use crate::tactics::Effort;

/// The root, which is no node's child, sibling or twin.
const NONE: u32 = 0;

/// An action, as the side that may choose it sees it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub action: Action,
    /// Its place among its node's [choices](Tree::choices).
    pub rank: usize,
    /// The exact value, or 0 while that is unknown.
    pub proof: i8,
    pub prior: f32,
    pub visits: u32,
    /// The child's mean value.
    pub q: f32,
    child: u32,
}

impl Edge {
    pub fn is_lost(&self) -> bool {
        self.proof < 0
    }
}

/// A position, and the edge that leads to it.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Node {
    action: Action,
    edge_proof: i8,
    prior: f32,
    visits: u32,
    q: f32,
    parent: u32,
    /// Its latest child, and its parent's child before it.
    child: u32,
    sibling: u32,
    options: Options,
    /// Of its own evaluation and the visits to its edges, those proven to lose left out.
    sum: f64,
    weight: u32,
    /// This and the proof are for the side to move here.
    pub evaluated: f32,
    pub proof: i8,
    is_evaluated: bool,
    begins_ply: bool,
    is_repeated: bool,
}

impl Node {
    #[inline(always)]
    pub fn mean(&self) -> f32 {
        match self.proof {
            0 => (self.sum / f64::from(self.weight)) as f32,
            proof => proof.into(),
        }
    }

    /// What it adds to its parent's sum and weight. Nobody would choose a lost edge, so that
    /// says nothing about the parent.
    #[inline(always)]
    fn share(&self) -> (f64, u32) {
        let visits = if self.edge_proof < 0 { 0 } else { self.visits };
        (f64::from(visits) * f64::from(self.q), visits)
    }
}

/// What one simulation ran into.
pub enum Leaf {
    /// It waits for [`Tree::expand`] or [`Tree::set_value`].
    Unknown,
    Recalled,
    Proven,
}

#[derive(Default)]
struct Growth {
    nodes: Vec<Node>,
    choices: Vec<Choice>,
}

impl Growth {
    #[inline(always)]
    fn children(&self, index: usize) -> impl Iterator<Item = (u32, &Node)> {
        let mut next = self.nodes[index].child;
        std::iter::from_fn(move || {
            let (id, node) = (next, &self.nodes[next as usize]);
            next = node.sibling;
            (id != NONE).then_some((id, node))
        })
    }

    #[inline(always)]
    fn child(&self, index: usize, action: Action) -> u32 {
        self.children(index).find(|child| child.1.action == action).map_or(NONE, |child| child.0)
    }
}

pub struct Tree {
    now: Growth,
    /// The newest node's position and legal actions.
    leaf: (Position, ActionSet),
    /// The turns between the root and the node that the latest simulation reached.
    line: Line,
    /// The tree of the step before, whose evaluations need not be made again.
    before: Growth,
    /// For each node, the same in that tree. It is empty if the root has none.
    twins: Vec<u32>,
    /// The node that the game has come to since the search began, while there is one.
    reached: Option<usize>,
}

impl Default for Tree {
    fn default() -> Self {
        let (now, before, line) = Default::default();
        let leaf = (Position::empty(), ActionSet::EMPTY);
        Self { now, leaf, line, before, twins: Vec::new(), reached: None }
    }
}

impl Tree {
    /// Leaves only a root, which waits for [`Self::expand`].
    pub fn restart(&mut self, state: &GameState) {
        self.twins.clear();
        if let Some(twin) = self.reached.replace(0).filter(|&node| node > 0) {
            std::mem::swap(&mut self.now, &mut self.before);
            self.twins.push(twin as u32);
        }
        self.now.nodes.clear();
        self.now.choices.clear();
        self.now.nodes.push(Node::default());
        self.line.follow(state.history());
        self.leaf = (*state.position(), *state.legal());
    }

    /// Notes an action of the game, or with `None` that another game begins.
    pub fn follow(&mut self, action: Option<Action>) {
        let child = |(node, action)| self.now.child(node, action) as usize;
        self.reached = self.reached.zip(action).map(child).filter(|&child| child > 0);
    }

    /// Asks for what the next simulation is likely to touch, and the room for what it adds.
    #[inline(always)]
    pub fn prefetch(&self, is_within_root: bool) {
        let Growth { nodes, choices } = &self.now;
        prefetch_all(&nodes[..nodes.len().min(if is_within_root { 1 } else { 32 })]);
        prefetch_span(nodes.as_ptr_range().end.wrapping_sub(1), 2);
        prefetch_all(&choices[..choices.len().min(24)]);
        prefetch_span(choices.as_ptr_range().end, 24);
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

    #[inline(always)]
    fn twin(&self, index: usize) -> Option<&Node> {
        let twin = self.twins.get(index).filter(|&&twin| twin != NONE)?;
        Some(&self.before.nodes[*twin as usize]).filter(|twin| twin.is_evaluated)
    }

    /// Evaluates the leaf as its twin was, if that had been. The root needs its policy too.
    #[inline(always)]
    pub fn recall(&mut self) -> bool {
        let index = self.now.nodes.len() - 1;
        let Some(&twin) = self.twin(index).filter(|twin| index > 0 || twin.options.are_known())
        else {
            return false;
        };
        self.now.nodes[index].options =
            twin.options.copy(&self.before.choices, &mut self.now.choices);
        self.set_value(twin.evaluated);
        true
    }

    /// Gives the leaf its actions, without those whose logit is -inf, and backs its value up.
    #[inline(always)]
    pub fn expand(&mut self, evaluation: Evaluation) -> Result<(), BadLogits> {
        let ((position, legal), index) = (&self.leaf, self.now.nodes.len() - 1);
        self.now.nodes[index].options =
            Options::new(position, legal, evaluation.logits, &mut self.now.choices)?;
        self.set_value(evaluation.value);
        Ok(())
    }

    /// Backs the leaf's value up. Its policy is asked for if a later simulation needs it.
    #[inline(always)]
    pub fn set_value(&mut self, value: f32) {
        let index = self.now.nodes.len() - 1;
        let node = &mut self.now.nodes[index];
        (node.is_evaluated, node.evaluated, node.sum, node.weight) = (true, value, value.into(), 1);
        self.back_up(index);
    }

    #[inline(always)]
    pub fn node(&self, index: usize) -> &Node {
        &self.now.nodes[index]
    }

    /// The root's actions, in the order in which they are tried.
    #[inline(always)]
    pub fn choices(&self) -> &[Choice] {
        &self.now.choices[..self.now.nodes[0].options.len()]
    }

    /// Lets `arrange` change the logits and the order of the root's actions, before any is tried.
    pub fn arrange_root(&mut self, arrange: impl FnOnce(&mut [Choice])) {
        self.now.nodes[0].options.arrange(&mut self.now.choices, arrange);
    }

    /// Those that have been tried, the latest first.
    #[inline(always)]
    pub fn edges(&self, index: usize) -> impl Iterator<Item = Edge> {
        let mut rank = self.now.nodes[index].options.tried();
        self.now.children(index).map(move |(child, node)| {
            let Node { action, edge_proof: proof, prior, visits, q, .. } = *node;
            rank -= 1;
            Edge { action, rank, proof, prior, visits, q, child }
        })
    }

    /// The next to be tried.
    #[inline(always)]
    pub fn untried(&self, index: usize) -> Option<Edge> {
        let options = &self.now.nodes[index].options;
        let (action, prior) = options.next(&self.now.choices)?;
        Some(Edge {
            action,
            rank: options.tried(),
            proof: 0,
            prior,
            visits: 0,
            q: 0.0,
            child: NONE,
        })
    }

    /// An edge for each of the root's [choices](Self::choices), with no priors for the untried.
    pub fn root_edges(&self) -> Vec<Edge> {
        let blank = |(rank, choice): (usize, &Choice)| Edge {
            action: choice.action(),
            rank,
            proof: 0,
            prior: 0.0,
            visits: 0,
            q: 0.0,
            child: NONE,
        };
        let mut edges: Vec<_> = self.choices().iter().enumerate().map(blank).collect();
        self.edges(0).for_each(|edge| edges[edge.rank] = edge);
        edges
    }

    /// Of the tried edges and the next untried one, the [best](best_edge).
    #[inline(always)]
    pub fn best<K: PartialOrd>(&self, index: usize, key: impl FnMut(&Edge) -> K) -> Edge {
        best_edge(self.untried(index).into_iter().chain(self.edges(index)), key)
    }

    /// Runs one simulation as far as it can go. `select` picks among a node's edges. There must be
    /// a `judge` if any node has only a value.
    #[inline(always)]
    pub fn simulate(
        &mut self,
        state: &GameState,
        mut judge: Option<&mut (dyn Evaluator + '_)>,
        mut select: impl FnMut(&Self, usize) -> Edge,
    ) -> Result<Leaf, BadLogits> {
        while self.line.pop() {}
        let (mut index, mut position) = (0, *state.position());
        loop {
            let Growth { nodes, choices } = &mut self.now;
            let node = &mut nodes[index];
            if node.proof != 0 {
                self.back_up(index);
                return Ok(Leaf::Proven);
            } else if let (false, Some(judge)) = (node.options.are_known(), &mut judge) {
                let mut logits = Logits::new();
                judge.policy(&position, &mut logits);
                let legal = position.legal_actions(self.line.banned_for(position.side()));
                node.options = Options::new(&position, &legal, &logits, choices)?;
            }
            node.options.prepare(choices, index == 0);
            let edge = select(self, index);
            position.apply(edge.action);
            if edge.child != NONE {
                index = edge.child as usize;
                if position.begins_turn() {
                    position.set_repeated(self.now.nodes[index].is_repeated);
                    self.line.push_marked(&position);
                }
                continue;
            }
            let legal;
            (index, legal) = self.grow(index, edge, &mut position, state);
            match (legal.len(), legal.iter().next()) {
                _ if self.now.nodes[index].proof != 0 => {}
                // A node with one legal action is worth what follows it, so it is never evaluated.
                (1, Some(only)) => {
                    self.now.nodes[index].options = Options::only(only, &mut self.now.choices)
                }
                _ => {
                    self.leaf = (position, legal);
                    return Ok(if self.recall() { Leaf::Recalled } else { Leaf::Unknown });
                }
            }
        }
    }

    /// Adds the node of an untried edge, and gives it with its legal actions.
    #[inline(always)]
    fn grow(
        &mut self,
        parent: usize,
        edge: Edge,
        position: &mut Position,
        state: &GameState,
    ) -> (usize, ActionSet) {
        let (index, begins_turn) = (self.now.nodes.len(), position.begins_turn());
        if begins_turn {
            self.line.push(state.history(), position);
        }
        if let Some(&twin) = self.twins.get(parent) {
            self.twins.push(if twin == NONE {
                NONE
            } else {
                self.before.child(twin as usize, edge.action)
            });
        }
        let (legal, outcome) = position.judge(self.line.banned_for(position.side()));
        // A turn that begins without a win never gains one, so later steps need no solver.
        let proof = match outcome {
            Some(outcome) => outcome.value_for(position.side()) as i8,
            None if !begins_turn || self.twin(index).is_some() => 0,
            None => position.can_win(&self.line, Effort::Never).into(),
        };
        let above = &mut self.now.nodes[parent];
        above.options.advance();
        let sibling = std::mem::replace(&mut above.child, index as u32);
        self.now.nodes.push(Node {
            action: edge.action,
            prior: edge.prior,
            parent: parent as u32,
            sibling,
            proof,
            begins_ply: position.used() == 0,
            is_repeated: position.is_repeated(),
            ..Node::default()
        });
        (index, legal)
    }

    /// Counts a visit on the way from this node to the root, and renews the values there.
    #[inline(always)]
    fn back_up(&mut self, mut index: usize) {
        while index > 0 {
            let node = &mut self.now.nodes[index];
            let (sign, before) = (if node.begins_ply { -1 } else { 1 }, node.share());
            (node.q, node.edge_proof) = (node.mean() * f32::from(sign), node.proof * sign);
            node.visits += 1;
            let (after, proof) = (node.share(), node.edge_proof);
            index = node.parent as usize;
            let is_lost = proof < 0
                && self.now.nodes[index].options.are_exhausted()
                && self.edges(index).all(|edge| edge.is_lost());
            let node = &mut self.now.nodes[index];
            node.sum += after.0 - before.0;
            node.weight = node.weight + after.1 - before.1;
            if proof > 0 || is_lost {
                node.proof = proof;
            }
        }
    }
}

/// The edge with the largest key, and the lowest action among equals. An edge that is proven to
/// lose is chosen only if all are. There must be one.
#[inline(always)]
pub fn best_edge<K: PartialOrd>(
    edges: impl Iterator<Item = Edge>,
    mut key: impl FnMut(&Edge) -> K,
) -> Edge {
    let mut best = None;
    for edge in edges {
        let rank = (edge.proof, key(&edge), Reverse(edge.action));
        if best.as_ref().is_none_or(|(other, _)| rank > *other) {
            best = Some((rank, edge));
        }
    }
    best.expect("a node has an action").1
}

const _: () = assert!(size_of::<Node>() == 64);
