//! What is known of one position, and which of its actions to look at next.

use smallvec::SmallVec;

use super::priors::{self, Choice, Priors};
use super::proof::Proof;
use crate::rules::{Action, Path};

/// How much an action's prior draws visits: at a level node, and more for each unit of its `spread`.
const EXPLORATION: f32 = 0.33;
const SPREAD_EXPLORATION: f32 = 0.74;
/// The power of a node's visits with which that grows.
const EXPLORATION_POWER: f32 = 0.57;
/// How far below its node's value an untried action is taken to be: at first, and more with the
/// root of the priors that have been tried.
const UNTRIED_DISCOUNT: f32 = 0.125;
const TRIED_DISCOUNT: f32 = 0.07;
/// The share of that value which is the node's own evaluation, as its edges say little of the rest.
const UNTRIED_OWN_SHARE: f32 = 0.7;
/// A node's value is a mean that leans to its best and most visited edges, by this much.
const SHARPNESS: f32 = 2.8;
const VISITS_LEAN: f32 = 0.2;
/// The visits that a node's own evaluation counts as.
const OWN_WEIGHT: f32 = 0.4;
const VIRTUAL_LOSS: f32 = 0.3;
/// When an edge is chosen to be played, how far below its value one with a single visit ranks.
const DOUBT: f32 = 0.35;

pub type NodeId = u32;
pub const NO_NODE: NodeId = NodeId::MAX;

/// An action that has been tried.
#[derive(Clone, Copy)]
pub struct Edge {
    choice: Choice,
    pub ends_turn: bool,
    /// Whether any visit has brought news.
    pub is_judged: bool,
    /// This and `value` are for the side that chooses the edge.
    pub proof: Proof,
    pub value: f32,
    pub visits: u32,
    /// Those of the visits that have not come back yet.
    pub in_flight: u32,
    /// Most positions are judged once and never entered, and so get no node.
    pub child: NodeId,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    New,
    /// For the caller's evaluation.
    Waiting,
    Judged,
}

/// Where a position lies: the node that began its turn, and one way from there.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub turn: NodeId,
    pub path: Path,
    pub ends_turn: bool,
    pub hash: u32,
}

#[derive(Default)]
pub struct Node {
    pub place: Place,
    pub stage: Stage,
    /// This and the values are for the side to move.
    pub proof: Proof,
    pub value: f32,
    /// Less the share of refuted edges. NaN if it has a single action, and so is worth what follows.
    evaluated: f32,
    /// The standard deviation of what `value` is the mean of.
    spread: f32,
    pub visits: u32,
    pub edges: SmallVec<[Edge; 4]>,
    pub priors: Priors,
}

/// What an edge needs to know of its child.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub value: f32,
    pub proof: Proof,
}

impl From<Proof> for Verdict {
    #[inline(always)]
    fn from(proof: Proof) -> Self {
        Self { value: proof.value(), proof }
    }
}

/// About `exp(SHARPNESS * value)`, from the bits of a float.
#[inline(always)]
fn favour(value: f32) -> f32 {
    let exponent = 127.0 + value * (SHARPNESS * std::f32::consts::LOG2_E);
    f32::from_bits((exponent * (1 << 23) as f32) as u32)
}

/// About `base.powf(exponent)`, in the same way. It is the same on every platform.
#[inline(always)]
fn power(base: f32, exponent: f32) -> f32 {
    let one = 1f32.to_bits() as f32;
    f32::from_bits((one + exponent * (base.to_bits() as f32 - one)) as u32)
}

impl Edge {
    #[inline(always)]
    pub fn action(&self) -> Action {
        self.choice.action()
    }

    /// For the side to move after it.
    #[inline(always)]
    pub fn value_beyond(&self) -> f32 {
        if self.ends_turn { -self.value } else { self.value }
    }

    /// A proof of what it leads to, for the side that chooses it.
    #[inline(always)]
    pub fn seen(&self, proof: Proof) -> Proof {
        if self.ends_turn { proof.earlier() } else { proof }
    }

    /// A value that few visits support counts for less.
    fn rank(&self) -> (Proof, f32) {
        (self.proof, self.value - DOUBT / (self.visits as f32).sqrt())
    }
}

impl Node {
    #[inline(always)]
    pub fn verdict(&self) -> Verdict {
        Verdict { value: self.value, proof: self.proof }
    }

    /// The bytes that it holds elsewhere, with the allocator's own.
    #[inline(always)]
    pub fn heap_bytes(&self) -> usize {
        priors::heap_bytes(&self.edges) + self.priors.heap_bytes()
    }

    #[inline(always)]
    pub fn set_value(&mut self, value: f32) {
        (self.stage, self.value, self.evaluated, self.visits) = (Stage::Judged, value, value, 1);
    }

    #[inline(always)]
    pub fn set_proof(&mut self, proof: Proof) {
        self.set_value(proof.value());
        self.proof = proof;
    }

    /// Makes it as it was before its first visit.
    pub fn forget(&mut self) {
        *self = Self { place: self.place, ..Self::default() };
    }

    pub fn set_only(&mut self, action: Action) {
        (self.stage, self.evaluated, self.priors) = (Stage::Judged, f32::NAN, Priors::only(action));
    }

    /// The index of the edge to visit, which may be new. There is none if all are being evaluated.
    #[inline(always)]
    pub fn select(&mut self) -> Option<usize> {
        // Values lie closer together as they near a win or a loss.
        let room = 1.0 - 0.5 * self.value * self.value;
        let scale = (EXPLORATION * room + SPREAD_EXPLORATION * self.spread)
            * power(self.visits.max(1) as f32, EXPLORATION_POWER);
        let (mut best, mut best_score, mut tried) = (None, f32::NEG_INFINITY, 0.0);
        for (index, edge) in self.edges.iter().enumerate() {
            let prior = self.priors.of(edge.choice);
            tried += prior;
            // Visits in flight count as bad news, so that the next ones go elsewhere.
            let bonus = scale * prior - VIRTUAL_LOSS * edge.in_flight as f32;
            let score = edge.value + bonus / (edge.visits as f32 + 1.0);
            let score = if edge.proof.is_lost() { -1e9 } else { score };
            if score > best_score && edge.in_flight < edge.visits {
                (best, best_score) = (Some(index), score);
            }
        }
        let own = if self.evaluated.is_nan() { self.value } else { self.evaluated };
        let guess = self.value + UNTRIED_OWN_SHARE * (own - self.value)
            - (UNTRIED_DISCOUNT + TRIED_DISCOUNT * tried.sqrt()) * room;
        let is_better = |choice: Choice| guess + scale * self.priors.of(choice) > best_score;
        if self.priors.untried().is_some_and(is_better) { self.widen() } else { best }
    }

    /// Gives the likeliest untried action an edge.
    #[inline(always)]
    fn widen(&mut self) -> Option<usize> {
        let choice = self.priors.untried()?;
        self.priors.advance();
        Some(self.add_edge(choice))
    }

    /// The index of a legal action's edge, which may be new.
    pub fn edge_for(&mut self, action: Action) -> usize {
        let index = self.edges.iter().position(|edge| edge.action() == action);
        index.unwrap_or_else(|| {
            let choice = self.priors.take(action);
            self.add_edge(choice)
        })
    }

    #[inline(always)]
    fn add_edge(&mut self, choice: Choice) -> usize {
        self.edges.push(Edge {
            choice,
            ends_turn: false,
            is_judged: false,
            proof: Proof::UNKNOWN,
            value: self.value - UNTRIED_DISCOUNT,
            visits: 0,
            in_flight: 0,
            child: NO_NODE,
        });
        self.edges.len() - 1
    }

    /// Takes an edge's news, and works the node's own value and proof out afresh. Edges that are
    /// proven to lose do not count, as nobody would choose them.
    #[inline(always)]
    pub fn update(&mut self, index: usize, child: Verdict) {
        let edge = &mut self.edges[index];
        if edge.in_flight < edge.visits && (child.proof.is_known() || !edge.proof.is_known()) {
            let was_lost = edge.proof.is_lost();
            edge.is_judged = true;
            edge.value = if edge.ends_turn { -child.value } else { child.value };
            edge.proof = edge.seen(child.proof);
            if edge.proof.is_lost() && !was_lost {
                self.refute(index);
            }
        }
        let own = !self.evaluated.is_nan();
        let (mut weight, mut sum, mut squares) = (0.0, 0.0, 0.0);
        let mut add = |visits: f32, value: f32| {
            let share = visits * favour(value);
            (weight, sum) = (weight + share, sum + share * value);
            squares += share * value * value;
        };
        if own {
            add(OWN_WEIGHT, self.evaluated);
        }
        let (mut visits, mut best) = (u32::from(own), Proof::lost(0));
        for edge in &self.edges {
            let settled = if edge.proof.is_lost() { 0 } else { edge.visits - edge.in_flight };
            add(settled as f32 * (1.0 + VISITS_LEAN * (settled as f32).sqrt()), edge.value);
            (visits, best) = (visits.saturating_add(edge.visits), best.max(edge.proof));
        }
        self.visits = visits;
        if best.is_won()
            || best.is_lost() && self.priors.untried().is_none() && !self.priors.is_partial
        {
            (self.proof, self.value) = (best, best.value());
        } else if weight > 0.0 {
            self.value = sum / weight;
            self.spread = (squares / weight - self.value * self.value).max(0.0).sqrt();
        }
    }

    /// The evaluation counted on this edge as much as the policy did, so that share of it goes.
    /// Otherwise a node would look as good as ever until the last of its actions had lost.
    #[cold]
    fn refute(&mut self, index: usize) {
        let prior = |edge: &Edge| self.priors.of(edge.choice);
        let lost: f32 = self.edges.iter().filter(|edge| edge.proof.is_lost()).map(prior).sum();
        let left = (1.0 - lost).max(1e-3);
        self.evaluated = (self.evaluated + 1.0) * left / (left + prior(&self.edges[index])) - 1.0;
    }

    /// The edge to play. There is none while all that have been tried lose and others remain.
    pub fn best(&self) -> Option<&Edge> {
        let settled = self.edges.iter().filter(|edge| edge.in_flight < edge.visits);
        let best = settled.reduce(|a, b| if b.rank() > a.rank() { b } else { a })?;
        (!best.proof.is_lost() || self.priors.untried().is_none()).then_some(best)
    }
}
