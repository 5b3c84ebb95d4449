//! What is known of one position, and which of its actions to look at next.

use super::proof::Proof;
use crate::encode::BadLogits;
use crate::rules::{Action, ActionSet, Path, Position};
use crate::search::{Evaluation, Logits};

const EXPLORATION: f32 = 0.4;
/// Of the policy, which a search should doubt a little.
const TEMPERATURE: f32 = 1.3;
/// How far below its node's value an untried action is taken to be.
const UNTRIED_DISCOUNT: f32 = 0.1;
const VIRTUAL_LOSS: f32 = 0.3;
/// When an edge is chosen to be played, how far below its value one with a single visit ranks.
const DOUBT: f32 = 0.3;

pub type NodeId = u32;
pub const NO_NODE: NodeId = NodeId::MAX;

/// An action that has been tried.
#[derive(Clone, Copy)]
pub struct Edge {
    pub action: Action,
    pub ends_turn: bool,
    /// This and `value` are for the side that chooses the edge.
    pub proof: Proof,
    pub value: f32,
    prior: f32,
    pub visits: u32,
    /// Those of the visits that have not come back yet.
    pub in_flight: u32,
    pub child: NodeId,
}

/// An action that has not, in the low nine bits of its prior, so that the likeliest is greatest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Untried(u32);

impl Untried {
    #[inline(always)]
    fn new(action: Action, prior: f32) -> Self {
        Self(prior.to_bits() & !511 | action.index() as u32)
    }

    #[inline(always)]
    fn prior(self) -> f32 {
        f32::from_bits(self.0 & !511)
    }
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
    /// NaN if it has a single action, and so is worth what follows.
    evaluated: f32,
    pub visits: u32,
    pub edges: Vec<Edge>,
    untried: Vec<Untried>,
    likeliest: Untried,
    /// Whether the evaluator ruled some actions out, so that no loss can be proven.
    is_partial: bool,
}

/// What an edge needs to know of its child.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub value: f32,
    pub proof: Proof,
}

impl Edge {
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
        let block = |bytes: usize| if bytes == 0 { 0 } else { bytes + 16 };
        block(self.edges.capacity() * size_of::<Edge>())
            + block(self.untried.capacity() * size_of::<Untried>())
    }

    #[inline(always)]
    fn set_value(&mut self, value: f32) {
        (self.stage, self.value, self.evaluated, self.visits) = (Stage::Judged, value, value, 1);
    }

    #[inline(always)]
    pub fn set_proof(&mut self, proof: Proof) {
        self.set_value(proof.value());
        self.proof = proof;
    }

    pub fn set_only(&mut self, action: Action) {
        self.likeliest = Untried::new(action, 1.0);
        (self.stage, self.evaluated, self.untried) =
            (Stage::Judged, f32::NAN, vec![self.likeliest]);
    }

    #[inline(always)]
    pub fn set_evaluation(
        &mut self,
        position: &Position,
        legal: &ActionSet,
        evaluation: Evaluation,
    ) -> Result<(), BadLogits> {
        self.set_value(evaluation.value);
        let (mut kept, mut top) = (Logits::new(), f32::NEG_INFINITY);
        self.untried.reserve_exact(legal.len());
        for (action, &logit) in position.possible_actions().iter().zip(evaluation.logits) {
            if legal.contains(action) && logit > f32::NEG_INFINITY {
                self.untried.push(Untried::new(action, 0.0));
                kept.push(logit);
                top = if logit > top { logit } else { top };
            }
        }
        let mut total = 0.0;
        for weight in &mut kept {
            *weight = ((*weight - top) / TEMPERATURE).max(-30.0).exp();
            total += *weight;
        }
        for (untried, weight) in self.untried.iter_mut().zip(&kept) {
            untried.0 |= (weight / total).to_bits() & !511;
        }
        self.likeliest = self.untried.iter().copied().max().ok_or(BadLogits::AllExcluded)?;
        self.is_partial = kept.len() < legal.len();
        Ok(())
    }

    /// The index of the edge to visit, which may be new. There is none if all are being evaluated.
    #[inline(always)]
    pub fn select(&mut self) -> Option<usize> {
        let scale = EXPLORATION * (self.visits.max(1) as f32).sqrt();
        let (mut best, mut best_score) = (None, f32::NEG_INFINITY);
        for (index, edge) in self.edges.iter().enumerate() {
            // Visits in flight count as bad news, so that the next ones go elsewhere.
            let bonus = scale * edge.prior - VIRTUAL_LOSS * edge.in_flight as f32;
            let score = edge.value + bonus / (edge.visits + 1) as f32;
            let score = if edge.proof.is_lost() { -1e9 } else { score };
            if score > best_score && edge.in_flight < edge.visits {
                (best, best_score) = (Some(index), score);
            }
        }
        let guess = self.value - UNTRIED_DISCOUNT;
        if self.untried.is_empty() || guess + scale * self.likeliest.prior() <= best_score {
            return best;
        }
        let tried = self.likeliest;
        self.untried.retain(|&other| other != tried);
        self.likeliest = self.untried.iter().copied().max().unwrap_or_default();
        self.edges.push(Edge {
            action: Action::new(tried.0 & 511).unwrap_or_default(),
            ends_turn: false,
            proof: Proof::UNKNOWN,
            value: guess,
            prior: tried.prior(),
            visits: 0,
            in_flight: 0,
            child: NO_NODE,
        });
        Some(self.edges.len() - 1)
    }

    /// Takes an edge's news, and works the node's own value and proof out afresh. Edges that are
    /// proven to lose do not count, as nobody would choose them.
    #[inline(always)]
    pub fn update(&mut self, index: usize, child: Verdict) {
        let edge = &mut self.edges[index];
        if edge.in_flight < edge.visits && (child.proof.is_known() || !edge.proof.is_known()) {
            (edge.value, edge.proof) = match edge.ends_turn {
                true => (-child.value, child.proof.earlier()),
                false => (child.value, child.proof),
            };
        }
        let own = !self.evaluated.is_nan();
        let (mut sum, mut weight) = if own { (self.evaluated, 1.0) } else { (0.0, 0.0) };
        let (mut visits, mut best) = (u32::from(own), Proof::lost(0));
        for edge in &self.edges {
            let settled = if edge.proof.is_lost() { 0 } else { edge.visits - edge.in_flight };
            let share = settled as f32;
            (sum, weight) = (sum + share * edge.value, weight + share);
            (visits, best) = (visits.saturating_add(edge.visits), best.max(edge.proof));
        }
        self.visits = visits;
        if best.is_won() || best.is_lost() && self.untried.is_empty() && !self.is_partial {
            (self.proof, self.value) = (best, best.value());
        } else if weight > 0.0 {
            self.value = sum / weight;
        }
    }

    /// The edge to play. There is none while all that have been tried lose and others remain.
    pub fn best(&self) -> Option<&Edge> {
        let settled = self.edges.iter().filter(|edge| edge.in_flight < edge.visits);
        let best = settled.reduce(|a, b| if b.rank() > a.rank() { b } else { a })?;
        (!best.proof.is_lost() || self.untried.is_empty()).then_some(best)
    }
}
