//! One thread's visits to the graph.
//!
//! A visit carries a budget. An edge with many visits is given several more at once, as one more
//! would hardly change the choice. That spares most of the way down, where threads would also meet.

use std::borrow::Cow;
use std::ops::Range;

use super::graph::{Graph, Turn};
use super::node::{Node, NodeId, Stage, Verdict};
use super::proof::Proof;
use crate::dispatch;
use crate::encode::BadLogits;
use crate::rules::{Action, ActionSet, Line, Pieces, Position};
use crate::search::{Evaluate, Logits};
use crate::tactics::Effort;

/// At one time, an edge gets one more visit for every so many that it has.
const GROWTH: u32 = 16;
/// Deeper visits are cut off, which bounds the stack.
const DEEPEST: usize = 200;

#[derive(Default)]
pub struct Worker {
    line: Line,
    pub free: Range<NodeId>,
    /// Since they were last taken: positions judged, and growth of the store's heap.
    pub nodes: u64,
    pub heap_bytes: usize,
    /// The positions that wait for the caller, with their nodes and legal actions.
    pub batch: Vec<Position>,
    pub waiting: Vec<(NodeId, ActionSet)>,
    /// The edges that lead to them, each after those below it.
    pub trail: Vec<(NodeId, usize)>,
    pub failure: Option<BadLogits>,
}

#[derive(Clone, Copy)]
struct At<'a> {
    id: NodeId,
    position: &'a Position,
    turn: Turn,
    depth: usize,
    /// As [`Graph::excluded`] in the root's turn, and later none.
    excluded: &'a [Pieces],
    /// The actions that have to be taken from here.
    focus: &'a [Action],
}

struct Visited {
    verdict: Verdict,
    visits: u32,
    in_flight: u32,
}

pub struct Descent<'a> {
    pub graph: &'a Graph,
    /// Without one, leaves wait for the caller.
    pub native: Option<&'a dyn Evaluate>,
    pub worker: &'a mut Worker,
}

impl Descent<'_> {
    /// Makes up to `budget` visits that begin with the `focus`, and tells how many.
    pub fn visit_root(&mut self, focus: &[Action], budget: u32) -> u32 {
        let Graph { board, root, turn, excluded, .. } = self.graph;
        self.worker.line.follow(board.referee().history());
        let at =
            At { id: *root, position: board.position(), turn: *turn, depth: 0, excluded, focus };
        self.visit(at, u32::MAX, budget).visits
    }

    /// `known` is how many of the node's visits the edge to it has counted.
    fn visit(&mut self, at: At, known: u32, budget: u32) -> Visited {
        dispatch!(|_| self.visit_inline(at, known, budget))
    }

    #[inline(always)]
    fn visit_inline(&mut self, at: At, known: u32, budget: u32) -> Visited {
        let graph = self.graph;
        let (mut node, mut visits, mut in_flight) = (graph.store.node(at.id), 0, 0);
        if node.stage == Stage::New {
            self.judge(&mut node, at);
            visits = node.visits;
        } else if at.focus.is_empty() {
            // Another order of steps has been here more often, and its visits serve this one too.
            visits = node.visits.saturating_sub(known).min(budget);
        }
        if node.stage == Stage::Waiting {
            return Visited { verdict: node.verdict(), visits: 1, in_flight: 1 };
        } else if at.focus.is_empty() && node.proof.is_known() || at.depth == DEEPEST {
            return Visited { verdict: node.verdict(), visits: 1, in_flight: 0 };
        }
        while visits < budget {
            let before = node.heap_bytes();
            let chosen = match at.focus.first() {
                Some(&action) => node.edges.iter().position(|edge| edge.action == action),
                None => node.select(),
            };
            self.worker.heap_bytes += node.heap_bytes() - before;
            let Some(index) = chosen else { break };
            let edge = &mut node.edges[index];
            let (action, child, counted) = (edge.action, edge.child, edge.visits);
            let most = if at.focus.is_empty() { 1 + counted / GROWTH } else { budget };
            let share = most.min(budget - visits);
            (edge.visits, edge.in_flight) = (counted + share, edge.in_flight + share);
            drop(node);

            let mut next = at.position.after(action);
            if next.begins_turn() {
                self.worker.line.push(graph.board.referee().history(), &mut next);
            }
            let found =
                graph.child(at.turn, (at.position, action, &next), child, &mut self.worker.free);
            let below = found.map(|(id, turn)| {
                let excluded = if next.used() == 0 { &[] } else { at.excluded };
                let (depth, focus) = (at.depth + 1, at.focus.get(1..).unwrap_or_default());
                let at = At { id, position: &next, turn, depth, excluded, focus };
                (id, self.visit(at, counted, share))
            });
            if next.begins_turn() {
                self.worker.line.pop();
            }

            node = graph.store.node(at.id);
            let edge = &mut node.edges[index];
            let Some((id, below)) = below.filter(|(_, below)| below.visits > 0) else {
                // It counts as one visit, or the edge would look for ever as if it were in flight.
                (edge.visits, edge.in_flight) = (edge.visits - share + 1, edge.in_flight - share);
                break;
            };
            (edge.child, edge.ends_turn) = (id, next.used() == 0);
            edge.visits -= share - below.visits;
            edge.in_flight -= share - below.in_flight;
            node.update(index, below.verdict);
            if below.in_flight > 0 {
                self.worker.trail.push((at.id, index));
            }
            (visits, in_flight) = (visits + below.visits, in_flight + below.in_flight);
            // A proof changes which line is the best, so the focus must be chosen again.
            if node.proof.is_known() || !at.focus.is_empty() && below.verdict.proof.is_known() {
                break;
            }
        }
        Visited { verdict: node.verdict(), visits, in_flight }
    }

    #[inline(always)]
    fn judge(&mut self, node: &mut Node, at: At) {
        let position = at.position;
        let banned = self.worker.line.banned_for(position.side());
        let banned: Cow<_> = if at.excluded.is_empty() {
            banned.into()
        } else {
            [banned, at.excluded].concat().into()
        };
        let (legal, outcome) = position.judge(&banned);
        if let Some(outcome) = outcome {
            let has_won = outcome.winner == position.side();
            node.set_proof(if has_won { Proof::won(0) } else { Proof::lost(0) });
        } else if at.depth > 0
            && position.begins_turn()
            && position.can_win(&self.worker.line, Effort::Quick)
        {
            // A turn that begins without a win never gains one, so later steps need no solver.
            node.set_proof(Proof::won(1));
        } else if let (1, Some(only)) = (legal.len(), legal.iter().next()) {
            node.set_only(only);
            self.worker.heap_bytes += node.heap_bytes();
            return;
        } else if let Some(native) = self.native {
            let mut logits = Logits::new();
            let set = node.set_evaluation(position, &legal, native.evaluate(position, &mut logits));
            self.worker.failure = self.worker.failure.or(set.err());
            self.worker.heap_bytes += node.heap_bytes();
        } else {
            node.stage = Stage::Waiting;
            self.worker.batch.push(*position);
            self.worker.waiting.push((at.id, legal));
        }
        self.worker.nodes += 1;
    }
}
