//! Selection: which edge a simulation takes, and which one is played in the end.
//!
//! The selection formula is AlphaZero's PUCT (Silver et al., 2018). As in KataGo, exploration grows
//! with the spread of a node's values, and first play urgency (FPU) falls with the visited priors.
//! For a node with value `V`, own evaluation `E`, standard deviation `S` and `N` visits, and an edge
//! with value `Q`, prior `P`, `n` visits and `f` of them in flight:
//!
//! ```text
//! damping = 1 - decisive_damping * V^2
//! c       = (cpuct * damping + cpuct_stdev_scale * S) * N^cpuct_visit_exponent
//! score   = Q + (c * P - virtual_loss * f) / (n + 1)
//!
//! fpu     = V + fpu_eval_weight * (E - V)
//!             - (fpu_reduction + fpu_visited_reduction * sqrt(sum of visited P)) * damping
//! score   = fpu + c * P                                  for an action without an edge
//! ```
//!
//! All unvisited actions share one FPU, so only the one with the highest prior is ever scored.
//! An edge with no finished visit is skipped, and one that is proven to lose comes last.

use super::node::{Edge, Node};
use crate::rules::Action;
use crate::search::params::SearchParams;

/// An edge that is proven to lose is selected only if nothing else can be.
const LOST_SCORE: f32 = -1e9;

/// `base.powf(exponent)`, piecewise linear and within about 6% (Schraudolph, 1999). It is the same on
/// every platform.
#[inline(always)]
fn fast_pow(base: f32, exponent: f32) -> f32 {
    let one = 1f32.to_bits() as f32;
    f32::from_bits((one + exponent * (base.to_bits() as f32 - one)) as u32)
}

impl Edge {
    /// The lower confidence bound of its value: `Q - lcb_scale / sqrt(n)`.
    pub fn lcb(&self, params: &SearchParams) -> f32 {
        self.value - params.lcb_scale / (self.visits as f32).sqrt()
    }
}

impl Node {
    /// The index of the edge to visit, which may be new. There is none if all wait for evaluations.
    #[inline(always)]
    pub fn select(&mut self, params: &SearchParams) -> Option<usize> {
        let damping = 1.0 - params.decisive_damping * self.value * self.value;
        let exploration = (params.cpuct * damping + params.cpuct_stdev_scale * self.stdev)
            * fast_pow(self.visits.max(1) as f32, params.cpuct_visit_exponent);

        let (mut best, mut best_score, mut visited_prior) = (None, f32::NEG_INFINITY, 0.0);
        for (index, edge) in self.edges.iter().enumerate() {
            let prior = self.priors.probability(edge.prior);
            visited_prior += prior;
            let bonus = exploration * prior - params.virtual_loss * edge.in_flight as f32;
            let score = edge.value + bonus / (edge.visits as f32 + 1.0);
            let score = if edge.proof.is_lost() { LOST_SCORE } else { score };
            if score > best_score && edge.has_finished_visit() {
                (best, best_score) = (Some(index), score);
            }
        }

        let Some(unvisited) = self.priors.best_unvisited() else { return best };
        let fpu = self.value + params.fpu_eval_weight * (self.evaluation_or_value() - self.value)
            - (params.fpu_reduction + params.fpu_visited_reduction * visited_prior.sqrt())
                * damping;
        if fpu + exploration * self.priors.probability(unvisited) > best_score {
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
