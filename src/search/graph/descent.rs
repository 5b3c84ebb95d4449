//! One thread's simulations: select, expand or evaluate a leaf, and back up.
//!
//! Two things differ from the textbook, both for speed.
//! - A descent carries a budget of visits. An edge with many visits is given several more at once,
//!   as one more would hardly change the selection. That spares most of the way down from the root,
//!   which is also where threads would meet.
//! - In a [lazy](Descent::is_lazy) descent, a position's first visit takes only its value. It gets a
//!   node and a policy with its second.

use std::ops::Range;

use super::dag::{Graph, Transition, TurnStart};
use super::defence::{self, Verdict};
use super::node::{Edge, NO_NODE, Node, NodeId, NodeValue, Stage};
use super::select::log_exploration;
use super::utility::utility;
use crate::dispatch;
use crate::encode::BadLogits;
use crate::eval::{Evaluation, Logits, NativeEvaluator};
use crate::rules::{Action, ActionSet, Line, Pieces, Position};
use crate::search::coroutine::{Prefetch, Progress};
use crate::search::priors::MaskBuffer;
use crate::search::proof::{Proof, legal_or_proof};
use crate::simd::prefetch_all;
use crate::tactics::{Budget, Defender, Effort};

/// Deeper visits are cut off, which bounds the stack.
const MAX_DEPTH: usize = 200;
/// What a backup spends of [`Descent::deadline`], so that the clock is read at every 64th.
const BACKUP_WORK: u64 = 64;

/// What one thread keeps between its descents.
#[derive(Default)]
#[repr(align(128))] // Threads that have one each share no cache line.
pub struct Worker {
    /// The turns from the root to the current node, for repetition.
    line: Line,
    defender: Defender,
    /// The ids that it has claimed for new nodes.
    pub free_ids: Range<NodeId>,
    /// Since they were last collected: the positions evaluated, and the growth of the nodes' heap.
    pub nodes: u64,
    pub heap_bytes: usize,
    /// The positions that wait for the caller, and for each its node, its legal actions, and where in
    /// `paths` the actions are that lead to it from the root.
    pub leaves: Vec<Position>,
    leaf_nodes: Vec<(NodeId, ActionSet, Range<usize>)>,
    paths: Vec<Action>,
    /// The edges that lead to those leaves, each after the edges below it.
    edges_in_flight: Vec<(NodeId, usize)>,
    failure: Option<BadLogits>,
}

impl Worker {
    /// What a search has to do after this worker's descents, unless its evaluator has failed.
    pub fn progress(&mut self) -> Result<Progress, BadLogits> {
        let progress = if self.leaves.is_empty() { Progress::Running } else { Progress::Waiting };
        self.failure.take().map_or(Ok(progress), Err)
    }

    /// Asks for the nodes that supplying and backing up the leaves will touch.
    #[inline(always)]
    pub fn prefetch(&self, graph: &Graph, stage: Prefetch) {
        if stage == Prefetch::Lists {
            prefetch_all(&self.leaves);
            prefetch_all(&self.leaf_nodes);
            prefetch_all(&self.edges_in_flight);
            graph.store.prefetch_lists();
        } else if stage == Prefetch::Nodes {
            self.leaf_nodes.iter().for_each(|&(id, ..)| graph.store.prefetch(id));
            self.edges_in_flight.iter().for_each(|&(id, _)| graph.store.prefetch(id));
        }
    }

    pub fn path_to(&self, leaf: usize) -> &[Action] {
        &self.paths[self.leaf_nodes[leaf].2.clone()]
    }

    #[inline(always)]
    fn add_leaf(&mut self, at: &Cursor, legal: ActionSet) {
        let first = self.paths.len();
        let upward = std::iter::successors(at.parent, |(parent, _)| parent.parent);
        self.paths.extend(upward.map(|(_, action)| action));
        self.paths[first..].reverse();
        self.leaves.push(*at.position);
        self.leaf_nodes.push((at.id, legal, first..self.paths.len()));
    }

    /// Expands one of the leaves with the caller's evaluation.
    pub fn supply(
        &mut self,
        graph: &Graph,
        leaf: usize,
        evaluation: Evaluation,
    ) -> Result<(), BadLogits> {
        let (id, legal, _) = &self.leaf_nodes[leaf];
        let (mut node, mut buffer) = (graph.store.node(*id), MaskBuffer::new());
        let policy = buffer.mask(&self.leaves[leaf], legal, evaluation.logits)?;
        node.set_evaluation(evaluation.value);
        node.log_exploration = log_exploration(&self.leaves[leaf], None, &graph.params);
        node.priors.set(&policy, graph.params.policy_temperature);
        self.heap_bytes += node.heap_bytes();
        Ok(())
    }

    /// Backs the leaves up and removes their virtual losses, once all have been supplied.
    pub fn backup_leaves(&mut self, graph: &Graph) {
        self.leaves.clear();
        self.leaf_nodes.clear();
        self.paths.clear();
        for (id, index) in self.edges_in_flight.drain(..) {
            let child = graph.store.node(id).edges[index].child;
            let child_value = graph.store.node(child).node_value();
            let mut node = graph.store.node(id);
            node.edges[index].in_flight = 0;
            node.backup(index, child_value, &graph.params);
        }
    }
}

/// Where a descent is.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    id: NodeId,
    /// On the way to a leaf it is not [complete](Position::complete).
    position: &'a Position,
    /// Where it was before, and the action that it took there.
    parent: Option<(&'a Cursor<'a>, Action)>,
    turn_start: TurnStart,
    depth: usize,
    /// The turns that have ended since the root.
    ply: usize,
    /// [`Graph::excluded`] within the root's turn, and empty after it.
    excluded: &'a [Pieces],
    /// The actions that have to be taken from here, before selection is free again.
    committed: &'a [Action],
}

/// What a descent brings back from a node.
struct Visited {
    value: NodeValue,
    visits: u32,
    /// Those of the visits whose leaves wait for the caller.
    in_flight: u32,
}

impl Visited {
    #[inline(always)]
    fn once(value: NodeValue) -> Self {
        Self { value, visits: 1, in_flight: 0 }
    }
}

pub struct Descent<'a, 'm> {
    graph: &'a Graph,
    /// Without one, leaves wait for the caller.
    evaluator: Option<&'a mut NativeEvaluator<'m>>,
    pub worker: &'a mut Worker,
    /// It needs a native evaluator, and saves time only where most leaves get no second visit. In a
    /// free search, four in five do.
    pub is_lazy: bool,
    /// Ends a descent early. Where a side is nearly immobilized, one leaf can take a millisecond.
    pub deadline: Budget,
    /// The root's value when the descent last left it.
    root_value: f32,
    logits: Logits,
    mask_buffer: MaskBuffer,
}

impl<'a, 'm> Descent<'a, 'm> {
    pub fn new(
        graph: &'a Graph,
        evaluator: Option<&'a mut NativeEvaluator<'m>>,
        worker: &'a mut Worker,
    ) -> Self {
        Self {
            graph,
            evaluator,
            worker,
            is_lazy: false,
            deadline: Budget::default(),
            root_value: 0.0,
            logits: Logits::new(),
            mask_buffer: MaskBuffer::new(),
        }
    }

    /// Makes up to `budget` visits that begin with the `committed` actions. Tells whether it made
    /// them all; a proof, the deadline, or leaves that wait for the caller, can stop it early.
    pub fn visit_root(&mut self, committed: &[Action], budget: u32) -> bool {
        let Graph { state, root, turn_start, excluded, .. } = self.graph;
        self.worker.line.follow(state.history());
        let position = state.position();
        let root = Cursor {
            id: *root,
            position,
            parent: None,
            turn_start: *turn_start,
            depth: 0,
            ply: 0,
            excluded,
            committed,
        };
        self.visit(&root, None, budget).visits >= budget
    }

    /// `via` is a copy of the edge that led here, from before this visit was added to it.
    fn visit(&mut self, at: &Cursor, via: Option<&Edge>, budget: u32) -> Visited {
        dispatch!(|| self.visit_inline(at, via, budget))
    }

    #[inline(always)]
    fn visit_inline(&mut self, at: &Cursor, via: Option<&Edge>, budget: u32) -> Visited {
        let Graph { store, params, .. } = self.graph;
        let mut node = store.node(at.id);
        let (mut visits, mut in_flight) = (0, 0);
        if node.stage == Stage::New {
            let mut position = *at.position;
            position.complete();
            visits = self.expand(&mut node, &Cursor { position: &position, ..*at }, via);
        } else if let (Some(via), []) = (via, at.committed) {
            // A transposition has been here more often, and its visits serve this edge too.
            visits = node.visits.saturating_sub(via.visits).min(budget);
        }
        // The root's own turn is left to the root solver, whose proofs come with a line to play.
        if node.is_due_defence_solver(at.position, params)
            && at.committed.is_empty()
            && at.depth >= self.graph.state.position().steps_left()
        {
            node.has_run_defence_solver = true;
            drop(node);
            visits += self.solve_defence(at);
            node = store.node(at.id);
        }
        if node.stage == Stage::Waiting
            || self.evaluator.is_none() && node.is_forced_and_in_flight()
        {
            return Visited { value: node.node_value(), visits: 1, in_flight: 1 };
        } else if at.committed.is_empty() && node.proof.is_known() || at.depth == MAX_DEPTH {
            return Visited::once(node.node_value());
        }
        while visits < budget {
            if at.depth == 0 {
                self.root_value = node.value;
            }
            let root_value =
                if at.ply.is_multiple_of(2) { self.root_value } else { -self.root_value };
            let heap_before = node.heap_bytes();
            let selected = match at.committed.first() {
                Some(&action) => Some(node.select_action(action, params)),
                None => node.select(root_value, params),
            };
            self.worker.heap_bytes += node.heap_bytes() - heap_before;
            let Some(index) = selected else { break };

            let edge = &mut node.edges[index];
            let before = *edge;
            let share = match at.committed {
                [] => (1 + (before.visits as f32 / params.visits_per_extra_visit) as u32)
                    .min(budget - visits),
                _ => budget - visits,
            };
            edge.visits += share;
            edge.in_flight += share;
            // The lock is not held during the descent, so no thread ever holds two.
            drop(node);
            let (child, ends_turn, below) = self.visit_child(at, &before, share);
            node = store.node(at.id);

            let edge = &mut node.edges[index];
            edge.visits -= share;
            edge.in_flight -= share;
            let Some(below) = below.filter(|below| below.visits > 0) else {
                // Memory is full, or all below waits. This counts as one visit with the Q that the
                // edge has, or a new edge would look for ever as if it were in flight.
                edge.visits += 1;
                break;
            };
            // `NO_NODE` is the greatest id, so a child that another thread has made is kept.
            edge.child = edge.child.min(child);
            edge.ends_turn = ends_turn;
            edge.visits += below.visits;
            edge.in_flight += below.in_flight;
            let visits_before = node.visits;
            node.backup(index, below.value, params);
            if let Some(corrections) = &self.graph.corrections {
                corrections.learn(at.position, &node, visits_before, params);
            }
            if below.in_flight > 0 {
                self.worker.edges_in_flight.push((at.id, index));
            }
            visits += below.visits;
            in_flight += below.in_flight;
            // A proof changes the best line, so the committed actions must be chosen again. A proof
            // further down shows as visits that were not made.
            let found_proof = below.value.proof.is_known() || below.visits < share;
            let is_late = !self.deadline.spend(BACKUP_WORK);
            if is_late || node.proof.is_known() || !at.committed.is_empty() && found_proof {
                break;
            }
        }
        Visited { value: node.node_value(), visits, in_flight }
    }

    /// Proves a node lost, or visits the defence that the solver finds. Returns those visits.
    #[cold]
    fn solve_defence(&mut self, at: &Cursor) -> u32 {
        let (Graph { state, store, .. }, Worker { defender, line, .. }) =
            (self.graph, &mut *self.worker);
        let visits = store.node(at.id).visits;
        match defence::solve(defender, state.history(), line, *at.position, visits) {
            Verdict::Lost => {
                let mut node = store.node(at.id);
                (node.proof, node.value) = (Proof::LOSS_IN_ONE, -1.0);
                0
            }
            Verdict::Defence(actions) if self.evaluator.is_some() => {
                self.visit(&Cursor { committed: &actions, ..*at }, None, actions.len() as u32)
                    .visits
            }
            Verdict::Defence(_) | Verdict::NoThreat => 0,
        }
    }

    /// Visits the position that an edge leads to. Gives its node if it has one, whether the edge
    /// ends the turn, and the result, which is `None` if there was no room for a node.
    #[inline(always)]
    fn visit_child(
        &mut self,
        at: &Cursor,
        edge: &Edge,
        budget: u32,
    ) -> (NodeId, bool, Option<Visited>) {
        let graph = self.graph;
        let has_node = edge.child != NO_NODE;
        if has_node {
            graph.store.prefetch(edge.child);
        }
        let mut position = at.position.passing_through(edge.action());
        if !has_node && self.is_lazy {
            position.complete();
        }
        if position.begins_turn() {
            self.worker.line.push(graph.state.history(), &mut position);
        }
        let ends_turn = position.used() == 0;
        let mut child = Cursor {
            id: edge.child,
            position: &position,
            parent: Some((at, edge.action())),
            turn_start: at.turn_start,
            depth: at.depth + 1,
            ply: at.ply + usize::from(ends_turn),
            excluded: if ends_turn { &[] } else { at.excluded },
            committed: at.committed.get(1..).unwrap_or_default(),
        };
        let mut visited = None;
        if !has_node || ends_turn {
            let transition = Transition::new(at.turn_start, at.position, edge.action(), &position);
            if !has_node && edge.visits == 0 && self.is_lazy {
                visited = self.evaluate_leaf(&mut child, &transition).map(Visited::once);
            }
            if visited.is_none() && child.id == NO_NODE {
                child.id =
                    graph.find_or_add(&transition, &mut self.worker.free_ids).unwrap_or(NO_NODE);
            }
            child.turn_start = transition.turn_start(child.id);
        }
        if child.id != NO_NODE {
            visited = Some(self.visit(&child, Some(edge), budget));
        }
        if position.begins_turn() {
            self.worker.line.pop();
        }
        (child.id, ends_turn, visited)
    }

    /// A position's first visit, which makes no node. It gives `None` for a position that needs a
    /// node, having one legal action, or that has one already, which `at` is then given.
    #[inline(always)]
    fn evaluate_leaf(&mut self, at: &mut Cursor, transition: &Transition) -> Option<NodeValue> {
        self.graph.store.prefetch_slot(transition.key.hash);
        let value = match self.legal_or_proof(at, true) {
            Err(proof) => proof.into(),
            Ok(legal) if legal.len() == 1 => return None,
            Ok(_) => {
                // There is only one way to take a turn's first step.
                if at.position.used() != 1
                    && let Some(id) = self.graph.find(transition)
                {
                    at.id = id;
                    return None;
                }
                let evaluator = self.evaluator.as_mut()?;
                let value = evaluator.value(at.position);
                NodeValue {
                    value: utility(value, evaluator, &self.graph.params),
                    stdev: 0.0,
                    proof: Proof::UNKNOWN,
                }
            }
        };
        self.worker.nodes += 1;
        Some(value)
    }

    #[inline(always)]
    fn legal_or_proof(&self, at: &Cursor, looks_for_win: bool) -> Result<ActionSet, Proof> {
        let (position, line) = (at.position, &self.worker.line);
        if !at.excluded.is_empty() {
            let forbidden = [line.banned_for(position.side()), at.excluded].concat();
            return Ok(position.legal_actions_avoiding(&forbidden));
        }
        let legal = legal_or_proof(position, line, looks_for_win.then_some(Effort::Quick))?;
        if self.graph.horizon == Some(at.ply) { Err(Proof::lost(0)) } else { Ok(legal) }
    }

    /// Gives a new node its priors, and its value unless the edge to it has that already. Returns
    /// the visits that this adds to the edge.
    #[inline(always)]
    fn expand(&mut self, node: &mut Node, at: &Cursor, via: Option<&Edge>) -> u32 {
        let known_value =
            via.filter(|via| via.has_value && !via.proof.is_known()).map(Edge::child_value);
        match (self.legal_or_proof(at, at.depth > 0 && known_value.is_none()), &mut self.evaluator)
        {
            (Err(proof), _) => node.set_proof(proof),
            (Ok(legal), _) if legal.len() == 1 => {
                legal.iter().for_each(|only| node.set_forced(only));
                return 0;
            }
            (Ok(legal), Some(evaluator)) => {
                node.set_evaluation(match known_value {
                    Some(value) => {
                        evaluator.policy(at.position, &mut self.logits);
                        value
                    }
                    None => {
                        let value = evaluator.evaluate(at.position, &mut self.logits).value;
                        utility(value, evaluator, &self.graph.params)
                    }
                });
                node.log_exploration =
                    log_exploration(at.position, evaluator.value_error(), &self.graph.params);
                if let Some(corrections) = &self.graph.corrections {
                    corrections.apply(at.position, &mut self.logits);
                }
                match self.mask_buffer.mask(at.position, &legal, &self.logits) {
                    Ok(policy) => node.priors.set(&policy, self.graph.params.policy_temperature),
                    Err(bad) => self.worker.failure = Some(bad),
                }
                self.worker.heap_bytes += node.heap_bytes();
                if known_value.is_some() {
                    return 0;
                }
            }
            (Ok(legal), None) => {
                node.stage = Stage::Waiting;
                self.worker.add_leaf(at, legal);
            }
        }
        self.worker.nodes += 1;
        node.visits
    }
}
