//! Backup: how a child's value and proof reach its edge, and the node above that.
//!
//! A node's value is recomputed from its edges, as in KataGo's `docs/GraphSearch.md`, because a
//! child may have changed by way of another parent. It is a weighted mean that leans to the best and
//! the most visited edges, and so lies between the mean of MCTS and minimax. For the node's own
//! evaluation `E`, and edges with value `Q` and `n` finished visits:
//!
//! ```text
//! weight(E)    = backup_eval_weight                     * exp(backup_sharpness * E)
//! weight(edge) = n * (1 + backup_visit_bias * sqrt(n))  * exp(backup_sharpness * Q)
//! ```
//!
//! An edge that is proven to lose has no weight, as nobody would choose it.

use super::fast_math::exp2;
use super::node::{Edge, Node, NodeValue};
use crate::search::params::SearchParams;
use crate::search::proof::Proof;

impl Node {
    /// Backs a child's value up into the edge with this index, and recomputes the node.
    #[inline(always)]
    pub fn backup(&mut self, index: usize, child: NodeValue, params: &SearchParams) {
        let edge = &mut self.edges[index];
        // A proof is never replaced by an estimate, as from a child that was dropped and made anew.
        if edge.has_finished_visit() && (child.proof.is_known() || !edge.proof.is_known()) {
            let was_lost = edge.proof.is_lost();
            edge.has_value = true;
            edge.set_child_stdev(child.stdev);
            edge.value = if edge.ends_turn { -child.value } else { child.value };
            edge.proof = child.proof.through_edge(edge.ends_turn);
            if edge.proof.is_lost() && !was_lost {
                self.discount_evaluation(index);
            }
        }
        self.recompute(params);
    }

    #[inline(always)]
    fn recompute(&mut self, params: &SearchParams) {
        let sharpness = params.backup_sharpness * std::f32::consts::LOG2_E;
        let (mut total, mut sum, mut squares) = (0.0, 0.0, 0.0);
        let mut add = |visit_weight: f32, value: f32| {
            let weight = visit_weight * exp2(value * sharpness);
            total += weight;
            sum += weight * value;
            squares += weight * value * value;
        };
        let is_evaluated = !self.evaluation.is_nan();
        if is_evaluated {
            add(params.backup_eval_weight, self.evaluation);
        }
        let (mut visits, mut best_proof) = (u32::from(is_evaluated), Proof::lost(0));
        for edge in &self.edges {
            let n = if edge.proof.is_lost() { 0 } else { edge.visits - edge.in_flight } as f32;
            add(n * (1.0 + params.backup_visit_bias * n.sqrt()), edge.value);
            visits = visits.saturating_add(edge.visits);
            best_proof = best_proof.max(edge.proof);
        }
        self.visits = visits;
        let proof = Proof::of_node(best_proof, || self.priors.are_all_visited());
        if proof.is_known() {
            (self.proof, self.value) = (proof, proof.value());
        } else if total > 0.0 && !self.proof.is_known() {
            self.value = sum / total;
            self.stdev = (squares / total - self.value * self.value).max(0.0).sqrt();
        }
    }

    /// Lowers the node's evaluation when an edge is proven to lose, by that edge's share of the
    /// priors that were left: `E + 1` is scaled by `left / (left + P)`. Otherwise a node would look
    /// as good as ever until the last of its actions had lost.
    #[cold]
    fn discount_evaluation(&mut self, lost_edge: usize) {
        let prior = |edge: &Edge| self.priors.probability(edge.prior);
        let lost: f32 = self.edges.iter().filter(|edge| edge.proof.is_lost()).map(prior).sum();
        let left = (1.0 - lost).max(1e-3);
        self.evaluation =
            (self.evaluation + 1.0) * left / (left + prior(&self.edges[lost_edge])) - 1.0;
    }
}
