//! The search tree: growing it, and backing up values and proofs. It chooses nothing.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Evaluation;
use crate::encode::BadLogits;
use crate::rules::{Action, ActionSet, History, Line, Position, Referee};
use crate::runtime::cpu::{prefetch_all, prefetch_span};
use crate::tactics::Effort;

/// Finite logits count as at most this far below the best, so that no prior underflows.
const LOWEST_LOGIT: f32 = -80.0;

const NO_TWIN: u32 = u32::MAX;
const USUAL_EDGES: usize = 24;

#[derive(Clone, Copy)]
pub struct Edge {
    pub action: Action,
    /// The exact value for the side that chooses this edge, or 0 while that is unknown.
    pub proof: i8,
    /// Less the largest of its node's.
    pub logit: f32,
    pub prior: f32,
    pub visits: u32,
    /// The child's mean value, for the side that chooses this edge.
    pub q: f32,
    /// 0, the root, until the child exists.
    child: u32,
}

impl Edge {
    pub fn is_lost(&self) -> bool {
        self.proof < 0
    }

    /// What it adds to its node's sum and weight. Nobody would choose a lost edge, so that
    /// says nothing about the node.
    #[inline(always)]
    fn share(&self) -> (f64, u32) {
        let visits = if self.is_lost() { 0 } else { self.visits };
        (f64::from(visits) * f64::from(self.q), visits)
    }
}

pub struct Node {
    pub position: Position,
    pub legal: ActionSet,
    edges: Range<u32>,
    /// The parent, and its edge that leads here.
    parent: (u32, u32),
    /// The same node in the tree of the step before, or [`NO_TWIN`].
    twin: u32,
    /// Of its own evaluation and the visits to its edges, those proven to lose left out.
    sum: f64,
    weight: u32,
    /// This and the next two are for the side to move here.
    pub mean: f32,
    pub evaluated: f32,
    pub proof: i8,
}

/// What one simulation ran into.
pub enum Leaf {
    /// The node with this index waits for [`Tree::expand`].
    Unknown(usize),
    Proven,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// The turns between the root and the node that the latest simulation reached.
    line: Line,
    /// The first nodes that it passed, with their edges.
    way: ArrayVec<(u32, Range<u32>), 4>,
    /// The tree of the step before, whose evaluations need not be made again.
    old_nodes: Vec<Node>,
    old_edges: Vec<Edge>,
    /// The node that the game has come to since the search began, while there is one.
    reached: Option<usize>,
}

impl Tree {
    /// Leaves only a root, which waits for [`Self::expand`].
    pub fn restart(&mut self, referee: &Referee) {
        let twin = self.reached.replace(0).filter(|&node| node > 0);
        if twin.is_some() {
            std::mem::swap(&mut self.nodes, &mut self.old_nodes);
            std::mem::swap(&mut self.edges, &mut self.old_edges);
        }
        self.nodes.clear();
        self.edges.clear();
        self.way.clear();
        self.line.follow(referee.history());
        self.add(*referee.position(), *referee.legal(), (0, 0), 0);
        self.nodes[0].twin = twin.map_or(NO_TWIN, |node| node as u32);
    }

    /// Notes an action of the game, or with `None` that another game begins.
    pub fn follow(&mut self, action: Option<Action>) {
        let edge = |node| self.edges(node).iter().find(|edge| Some(edge.action) == action);
        self.reached =
            self.reached.and_then(edge).map(|edge| edge.child as usize).filter(|&child| child > 0);
    }

    /// With thousands of trees, most of a simulation is waiting for these: the latest way from the
    /// root, which the next one often shares, and the room for what it adds.
    #[inline(always)]
    pub fn prefetch(&self, waiting: usize) {
        for (node, edges) in &self.way {
            prefetch_span(self.nodes.as_ptr().wrapping_add(*node as usize), 1);
            prefetch_all(&self.edges[edges.start as usize..edges.end as usize]);
        }
        prefetch_span(self.nodes.as_ptr().wrapping_add(waiting), 2);
        prefetch_span(self.edges.as_ptr_range().end, USUAL_EDGES);
    }

    /// The turns up to the root, until the first simulation.
    pub fn line(&self) -> &Line {
        &self.line
    }

    #[inline(always)]
    fn twin_edges(&self, twin: u32) -> Range<usize> {
        let edges = self.old_nodes.get(twin as usize).map_or(0..0, |twin| twin.edges.clone());
        edges.start as usize..edges.end as usize
    }

    /// Expands a waiting node as its twin was, if that had been evaluated.
    #[inline(always)]
    pub fn recall(&mut self, index: usize) -> bool {
        let (twin, first) = (self.nodes[index].twin, self.edges.len());
        let known = self.twin_edges(twin);
        if known.is_empty() {
            return false;
        }
        let fresh = |edge: &Edge| Edge { proof: 0, visits: 0, q: 0.0, child: 0, ..*edge };
        self.edges.extend(self.old_edges[known].iter().map(fresh));
        self.finish_expanding(index, first, self.old_nodes[twin as usize].evaluated);
        true
    }

    #[inline(always)]
    fn finish_expanding(&mut self, index: usize, first_edge: usize, value: f32) {
        let node = &mut self.nodes[index];
        node.edges = first_edge as u32..self.edges.len() as u32;
        (node.evaluated, node.sum, node.weight) = (value, value.into(), 1);
        self.back_up(index);
    }

    #[inline(always)]
    pub fn node(&self, index: usize) -> &Node {
        &self.nodes[index]
    }

    #[inline(always)]
    pub fn edges(&self, index: usize) -> &[Edge] {
        let Range { start, end } = self.nodes[index].edges;
        &self.edges[start as usize..end as usize]
    }

    pub fn root_edges_mut(&mut self) -> &mut [Edge] {
        &mut self.edges[..self.nodes[0].edges.end as usize]
    }

    #[inline(always)]
    fn add(
        &mut self,
        position: Position,
        legal: ActionSet,
        parent: (u32, u32),
        proof: i8,
    ) -> usize {
        let value = proof.into();
        self.nodes.push(Node {
            position,
            legal,
            edges: 0..0,
            parent,
            twin: NO_TWIN,
            sum: 0.0,
            weight: 0,
            mean: value,
            evaluated: value,
            proof,
        });
        self.nodes.len() - 1
    }

    #[inline(always)]
    fn add_edge(&mut self, action: Action, logit: f32) {
        self.edges.push(Edge { action, proof: 0, logit, prior: 1.0, visits: 0, q: 0.0, child: 0 });
    }

    /// Gives a waiting node its edges, without those whose logit is -inf, and backs its value up.
    #[inline(always)]
    pub fn expand(&mut self, index: usize, evaluation: Evaluation) -> Result<(), BadLogits> {
        let (possible, legal) =
            (self.nodes[index].position.possible_actions(), self.nodes[index].legal);
        let (first, mut top) = (self.edges.len(), f32::NEG_INFINITY);
        for (action, &logit) in possible.iter().zip(evaluation.logits) {
            if legal.contains(action) && logit > f32::NEG_INFINITY {
                self.add_edge(action, logit);
                top = if logit > top { logit } else { top };
            }
        }
        if self.edges.len() == first {
            return Err(BadLogits::AllExcluded);
        }
        let mut total = 0.0;
        for edge in &mut self.edges[first..] {
            edge.logit = (edge.logit - top).max(LOWEST_LOGIT);
            edge.prior = edge.logit.exp();
            total += edge.prior;
        }
        self.edges[first..].iter_mut().for_each(|edge| edge.prior /= total);
        self.finish_expanding(index, first, evaluation.value);
        Ok(())
    }

    /// Runs one simulation as far as it can go. `select` picks among a node's edges.
    #[inline(always)]
    pub fn simulate(
        &mut self,
        history: &History,
        mut select: impl FnMut(&Self, usize) -> usize,
    ) -> Leaf {
        while self.line.pop() {}
        self.way.clear();
        let mut index = 0;
        loop {
            let node = &self.nodes[index];
            let _ = self.way.try_push((index as u32, node.edges.clone()));
            if node.proof != 0 {
                self.back_up(index);
                return Leaf::Proven;
            }
            let chosen = match node.edges.len() {
                0 if node.legal.len() > 1 => return Leaf::Unknown(index),
                0 => self.pass_through(index),
                1 => node.edges.start as usize,
                _ => node.edges.start as usize + select(self, index),
            };
            match self.edges[chosen].child as usize {
                0 => self.edges[chosen].child = self.grow(index, chosen, history) as u32,
                child if self.nodes[child].position.begins_turn() => {
                    self.line.push_marked(&self.nodes[child].position);
                }
                _ => {}
            }
            index = self.edges[chosen].child as usize;
        }
    }

    /// A node with one legal action is worth what follows it, so it is never evaluated.
    fn pass_through(&mut self, index: usize) -> usize {
        let first = self.edges.len();
        self.nodes[index].legal.iter().for_each(|action| self.add_edge(action, 0.0));
        self.nodes[index].edges = first as u32..self.edges.len() as u32;
        first
    }

    #[inline(always)]
    fn grow(&mut self, parent: usize, edge: usize, history: &History) -> usize {
        let mut position = self.nodes[parent].position.after(self.edges[edge].action);
        let (side, begins_turn) = (position.side(), position.begins_turn());
        if begins_turn {
            self.line.push(history, &mut position);
        }
        let (legal, outcome) = position.judge(self.line.banned_for(side));
        let place = edge - self.nodes[parent].edges.start as usize;
        let old_edge = self.twin_edges(self.nodes[parent].twin).nth(place);
        let twin = old_edge.map(|edge| self.old_edges[edge].child).filter(|&child| child > 0);
        let twin = twin.unwrap_or(NO_TWIN);
        // A turn that begins without a win never gains one, so later steps need no solver.
        let proof = match outcome {
            Some(outcome) => outcome.value_for(side) as i8,
            None if !begins_turn || !self.twin_edges(twin).is_empty() => 0,
            None => position.can_win(&self.line, Effort::Never).into(),
        };
        let index = self.add(position, legal, (parent as u32, edge as u32), proof);
        self.nodes[index].twin = twin;
        index
    }

    /// Counts a visit on the way from this node to the root, and renews the values there.
    #[inline(always)]
    fn back_up(&mut self, mut index: usize) {
        loop {
            let node = &mut self.nodes[index];
            node.mean = match node.proof {
                0 => (node.sum / f64::from(node.weight)) as f32,
                proof => proof.into(),
            };
            if index == 0 {
                return;
            }
            let (mean, proof, side, (parent, edge)) =
                (node.mean, node.proof, node.position.side(), node.parent);
            index = parent as usize;
            let (node, edge) = (&mut self.nodes[index], &mut self.edges[edge as usize]);
            let (sign, before) = (if node.position.side() == side { 1 } else { -1 }, edge.share());
            (edge.q, edge.proof) = (mean * f32::from(sign), proof * sign);
            edge.visits += 1;
            let after = edge.share();
            node.sum += after.0 - before.0;
            node.weight = node.weight + after.1 - before.1;
            if edge.proof > 0 {
                self.nodes[index].proof = 1;
            } else if edge.proof < 0 {
                let lost = self.edges(index).iter().filter(|edge| edge.is_lost()).count();
                self.nodes[index].proof = -i8::from(lost == self.nodes[index].legal.len());
            }
        }
    }
}

/// The index of the edge with the largest key, the first among equals. An edge that is proven
/// to lose is chosen only if all are.
#[inline(always)]
pub fn best_edge<K: PartialOrd>(edges: &[Edge], mut key: impl FnMut(usize, &Edge) -> K) -> usize {
    let mut best = (0, (edges[0].proof, key(0, &edges[0])));
    for (index, edge) in edges.iter().enumerate().skip(1) {
        let rank = (edge.proof, key(index, edge));
        if rank > best.1 {
            best = (index, rank);
        }
    }
    best.0
}
