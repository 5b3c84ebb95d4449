//! One thread's visits to the graph.
//!
//! A visit carries a budget. An edge with many visits is given several more at once, as one more
//! would hardly change the choice. That spares most of the way down, where threads would also meet.
//!
//! A position's first visit takes only its value. It gets a node and a policy with its second.

use std::ops::Range;

use super::dag::{Arrival, Graph, Turn};
use super::node::{Edge, NO_NODE, Node, NodeId, Stage, Verdict};
use super::proof::Proof;
use crate::dispatch;
use crate::encode::BadLogits;
use crate::eval::{Evaluator, Logits};
use crate::rules::{Action, ActionSet, Line, Pieces, Position};
use crate::tactics::Effort;

/// At one time, an edge gets one more visit for every so many that it has.
const GROWTH: u32 = 8;
/// Deeper visits are cut off, which bounds the stack.
const DEEPEST: usize = 200;

#[derive(Default)]
#[repr(align(128))] // Threads that have one each share no cache line.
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

impl Visited {
    #[inline(always)]
    fn once(verdict: Verdict) -> Self {
        Self { verdict, visits: 1, in_flight: 0 }
    }
}

pub struct Descent<'a> {
    graph: &'a Graph,
    /// Without one, leaves wait for the caller.
    judge: Option<Box<dyn Evaluator + 'a>>,
    pub worker: &'a mut Worker,
    logits: Logits,
}

impl<'a> Descent<'a> {
    pub fn new(
        graph: &'a Graph,
        judge: Option<Box<dyn Evaluator + 'a>>,
        worker: &'a mut Worker,
    ) -> Self {
        Self { graph, judge, worker, logits: Logits::new() }
    }

    /// Makes about `budget` visits that begin with the `focus`, and no more. Tells whether nothing
    /// stopped it early.
    pub fn visit_root(&mut self, focus: &[Action], budget: u32) -> bool {
        let Graph { board, root, turn, excluded, .. } = self.graph;
        self.worker.line.follow(board.state().history());
        let at =
            At { id: *root, position: board.position(), turn: *turn, depth: 0, excluded, focus };
        self.visit(&at, None, budget).visits >= budget
    }

    /// `way` is the edge that led here, as it was before.
    fn visit(&mut self, at: &At, way: Option<&Edge>, budget: u32) -> Visited {
        dispatch!(|_| self.visit_inline(at, way, budget))
    }

    #[inline(always)]
    fn visit_inline(&mut self, at: &At, way: Option<&Edge>, budget: u32) -> Visited {
        let graph = self.graph;
        let (mut node, mut visits, mut in_flight) = (graph.store.node(at.id), 0, 0);
        if node.stage == Stage::New {
            visits = self.open(&mut node, at, way);
        } else if let (Some(way), []) = (way, at.focus) {
            // Another order of steps has been here more often, and its visits serve this one too.
            visits = node.visits.saturating_sub(way.visits).min(budget);
        }
        if node.stage == Stage::Waiting {
            return Visited { verdict: node.verdict(), visits: 1, in_flight: 1 };
        } else if at.focus.is_empty() && node.proof.is_known() || at.depth == DEEPEST {
            return Visited::once(node.verdict());
        }
        loop {
            let before = node.heap_bytes();
            let chosen = match at.focus.first() {
                _ if visits >= budget => None,
                Some(&action) => Some(node.edge_for(action)),
                None => node.select(),
            };
            self.worker.heap_bytes += node.heap_bytes() - before;
            let Some(index) = chosen else { break };
            let edge = &mut node.edges[index];
            let way = *edge;
            let share = match at.focus {
                [] if way.visits == 0 => 1,
                [] => (1 + way.visits / GROWTH).min(budget - visits),
                _ => budget - visits,
            };
            (edge.visits, edge.in_flight) = (way.visits + share, way.in_flight + share);
            drop(node);

            let (id, ends_turn, below) = self.follow(at, &way, share);

            node = graph.store.node(at.id);
            let edge = &mut node.edges[index];
            let Some(below) = below.filter(|below| below.visits > 0) else {
                // It counts as one visit, or the edge would look for ever as if it were in flight.
                (edge.visits, edge.in_flight) = (edge.visits - share + 1, edge.in_flight - share);
                break;
            };
            (edge.child, edge.ends_turn) = (edge.child.min(id), ends_turn);
            edge.visits = edge.visits - share + below.visits;
            edge.in_flight = edge.in_flight - share + below.in_flight;
            node.update(index, below.verdict);
            if below.in_flight > 0 {
                self.worker.trail.push((at.id, index));
            }
            (visits, in_flight) = (visits + below.visits, in_flight + below.in_flight);
            // A proof changes which line is the best, so the focus must be chosen again. One
            // further down shows as visits that were not made.
            let is_settled = below.verdict.proof.is_known() || below.visits < share;
            if node.proof.is_known() || !at.focus.is_empty() && is_settled {
                break;
            }
        }
        Visited { verdict: node.verdict(), visits, in_flight }
    }

    /// Visits what an edge leads to. Gives its node, whether the turn has ended, and the result,
    /// unless there was no room for a node.
    #[inline(always)]
    fn follow(&mut self, at: &At, way: &Edge, share: u32) -> (NodeId, bool, Option<Visited>) {
        let graph = self.graph;
        if way.child != NO_NODE {
            graph.store.prefetch(way.child);
        }
        let mut position = at.position.after(way.action());
        if position.begins_turn() {
            self.worker.line.push(graph.board.state().history(), &mut position);
        }
        let arrival = Arrival::new(at.turn, at.position, way.action(), &position);
        let excluded = if position.used() == 0 { &[] } else { at.excluded };
        let (depth, focus) = (at.depth + 1, at.focus.get(1..).unwrap_or_default());
        let mut next =
            At { id: way.child, position: &position, turn: at.turn, depth, excluded, focus };
        let mut visited = None;
        if way.visits == 0 && self.judge.is_some() {
            visited = self.glance(&mut next, &arrival).map(Visited::once);
        }
        if visited.is_none() && next.id == NO_NODE {
            next.id = graph.node_of(&arrival, &mut self.worker.free).unwrap_or(NO_NODE);
        }
        if next.id != NO_NODE {
            next.turn = arrival.turn(next.id);
            visited = Some(self.visit(&next, Some(way), share));
        }
        if position.begins_turn() {
            self.worker.line.pop();
        }
        (next.id, position.used() == 0, visited)
    }

    /// Judges a position without making a node, unless it needs one or `at` can be given one.
    #[inline(always)]
    fn glance(&mut self, at: &mut At, arrival: &Arrival) -> Option<Verdict> {
        self.graph.store.prefetch_slot(arrival.place.hash);
        let verdict = match self.legal_or_proof(at, true) {
            Err(proof) => proof.into(),
            Ok(legal) if legal.len() == 1 => return None,
            Ok(_) => {
                if let Some(id) = self.graph.find(arrival) {
                    at.id = id;
                    return None;
                }
                Verdict { value: self.judge.as_mut()?.value(at.position), proof: Proof::UNKNOWN }
            }
        };
        self.worker.nodes += 1;
        Some(verdict)
    }

    #[inline(always)]
    fn legal_or_proof(&self, at: &At, looks_for_win: bool) -> Result<ActionSet, Proof> {
        let (position, line) = (at.position, &self.worker.line);
        let banned = line.banned_for(position.side());
        if !at.excluded.is_empty() {
            return Ok(position.legal_actions_avoiding(&[banned, at.excluded].concat()));
        }
        match position.judge(banned) {
            (_, Some(outcome)) if outcome.winner == position.side() => Err(Proof::won(0)),
            (_, Some(_)) => Err(Proof::lost(0)),
            // A turn that begins without a win never gains one, so later steps need no solver.
            _ if looks_for_win
                && position.begins_turn()
                && position.can_win(line, Effort::Quick) =>
            {
                Err(Proof::won(1))
            }
            (legal, None) => Ok(legal),
        }
    }

    /// Fills a new node in, and gives the visits that this adds to the way there.
    #[inline(always)]
    fn open(&mut self, node: &mut Node, at: &At, way: Option<&Edge>) -> u32 {
        let judged = way.filter(|way| way.is_judged && !way.proof.is_known());
        match (self.legal_or_proof(at, at.depth > 0 && judged.is_none()), &mut self.judge) {
            (Err(proof), _) => node.set_proof(proof),
            (Ok(legal), _) if legal.len() == 1 => {
                legal.iter().for_each(|only| node.set_only(only));
                return 0;
            }
            (Ok(legal), Some(judge)) => {
                node.set_value(match judged {
                    Some(way) => {
                        judge.policy(at.position, &mut self.logits);
                        way.value_beyond()
                    }
                    None => judge.evaluate(at.position, &mut self.logits).value,
                });
                let set = node.priors.set(at.position, &legal, &mut self.logits);
                self.worker.failure = self.worker.failure.or(set.err());
                self.worker.heap_bytes += node.heap_bytes();
                if judged.is_some() {
                    return 0;
                }
            }
            (Ok(legal), None) => {
                node.stage = Stage::Waiting;
                self.worker.batch.push(*at.position);
                self.worker.waiting.push((at.id, legal));
            }
        }
        self.worker.nodes += 1;
        node.visits
    }
}
