//! Selection: which edge a simulation takes, and which one is played in the end.
//!
//! The selection formula is AlphaZero's PUCT (Silver et al., 2018). As in KataGo, first play urgency
//! (FPU) falls with the visited priors. For a node with value `V`, own evaluation `E`, standard
//! deviation `S` and `N` visits, and an edge with value `Q`, prior `P`, `n` visits, `f` of them in
//! flight, and a child whose standard deviation is `s`:
//!
//! ```text
//! damping = 1 - decisive_damping * V^2
//! lead    = clamp((V - the root's value for the same side) / lead_width, -1, 1)
//! c       = (cpuct * damping + cpuct_stdev_scale * S) * N^cpuct_visit_exponent
//!             * (1 + steps used)^-cpuct_step_exponent
//!             * (the network's expected error of E / 0.07)^cpuct_error_exponent
//!             * 2^(-cpuct_lead_halvings * lead)
//! score   = Q + child_stdev_bonus * s + (c * P - virtual_loss * f) / (n + 1)
//!
//! fpu     = V + fpu_eval_weight * (E - V) + fpu_prior_scale * log2(P / 0.1)
//!             - (fpu_reduction + fpu_visited_reduction * sqrt(sum of visited P)) * damping
//! score   = fpu + c * P                                  for an action without an edge
//! ```
//!
//! The `lead` does what the bounds do in alpha-beta search. A side that already does better here than
//! in the best line has refuted the way here, and needs no better move. One that does worse has to
//! try widely before the way here can be trusted.
//!
//! All unvisited actions share one FPU, so only the one with the highest prior is ever scored.
//! An edge with no finished visit is skipped, and one that is proven to lose comes last.

use super::fast_math::{exp2, log2};
use super::node::{Edge, Node};
use crate::rules::{Action, Position};
use crate::search::params::SearchParams;

/// An edge that is proven to lose is selected only if nothing else can be.
const LOST_SCORE: f32 = -1e9;

/// The prior at which `fpu_prior_scale` changes nothing.
const TYPICAL_PRIOR: f32 = 0.1;
/// The expected error at which `cpuct_error_exponent` changes nothing, and the least that counts.
const TYPICAL_ERROR: f32 = 0.07;
const MIN_ERROR: f32 = 0.007;

/// A new node's [`Node::log_exploration`]. Only a native network tells its `value_error`.
#[inline(always)]
pub fn log_exploration(
    position: &Position,
    value_error: Option<f32>,
    params: &SearchParams,
) -> f32 {
    let error = value_error.map_or(0.0, |error| log2(error.max(MIN_ERROR) / TYPICAL_ERROR));
    let step = log2((1 + position.used().min(3)) as f32);
    params.cpuct_error_exponent * error - params.cpuct_step_exponent * step
}

impl Edge {
    /// The lower confidence bound of its value: `Q - lcb_scale / sqrt(n)`.
    pub fn lcb(&self, params: &SearchParams) -> f32 {
        self.value - params.lcb_scale / (self.visits as f32).sqrt()
    }
}

impl Node {
    /// The index of the edge to visit, which may be new. There is none if all wait for evaluations.
    /// `root_value` is for this node's side.
    #[inline(always)]
    pub fn select(&mut self, root_value: f32, params: &SearchParams) -> Option<usize> {
        let damping = 1.0 - params.decisive_damping * self.value * self.value;
        let lead = ((self.value - root_value) / params.lead_width).clamp(-1.0, 1.0);
        let growth = params.cpuct_visit_exponent * log2(self.visits.max(1) as f32);
        let exploration = (params.cpuct * damping + params.cpuct_stdev_scale * self.stdev)
            * exp2(growth + self.log_exploration - params.cpuct_lead_halvings * lead);

        let (mut best, mut best_score, mut visited_prior) = (None, f32::NEG_INFINITY, 0.0);
        for (index, edge) in self.edges.iter().enumerate() {
            let prior = self.priors.probability(edge.prior);
            visited_prior += prior;
            let bonus = exploration * prior - params.virtual_loss * edge.in_flight as f32;
            let score = edge.value
                + params.child_stdev_bonus * edge.child_stdev()
                + bonus / (edge.visits as f32 + 1.0);
            let score = if edge.proof.is_lost() { LOST_SCORE } else { score };
            if score > best_score && edge.has_finished_visit() {
                (best, best_score) = (Some(index), score);
            }
        }

        let Some(unvisited) = self.priors.best_unvisited() else { return best };
        let prior = self.priors.probability(unvisited);
        let fpu = self.value
            + params.fpu_eval_weight * (self.evaluation_or_value() - self.value)
            + params.fpu_prior_scale * log2(prior * (1.0 / TYPICAL_PRIOR))
            - (params.fpu_reduction + params.fpu_visited_reduction * visited_prior.sqrt())
                * damping;
        if fpu + exploration * prior > best_score {
            self.priors.take_best_unvisited();
            // This Q is a placeholder, which the first backup replaces.
            return Some(self.add_edge(unvisited, self.value - params.fpu_reduction));
        }
        best
    }

    /// The index of a given legal action's edge, which may be new.
    pub fn select_action(&mut self, action: Action, params: &SearchParams) -> usize {
        self.edge_index(action).unwrap_or_else(|| {
            let prior = self.priors.take_unvisited(action);
            self.add_edge(prior, self.value - params.fpu_reduction)
        })
    }

    /// The edge to play: the best proof, and then the highest [LCB](Edge::lcb).
    /// There is none while all edges lose and other actions remain.
    pub fn best_edge(&self, params: &SearchParams) -> Option<&Edge> {
        let rank = |edge: &Edge| (edge.proof, edge.lcb(params));
        let visited = self.edges.iter().filter(|edge| edge.has_finished_visit());
        let best = visited.reduce(|a, b| if rank(b) > rank(a) { b } else { a })?;
        (!best.proof.is_lost() || self.priors.best_unvisited().is_none()).then_some(best)
    }
}
