//! Gumbel AlphaZero (Danihelka et al., 2022, "Policy improvement by planning with Gumbel"), with the
//! constants and the normalisation that mctx has as defaults. An action has value `Q`, prior `P`
//! and `n` visits, and `N` is the sum of `n` over its node's actions.
//!
//! ```text
//! completed Q(a)  = Q(a) if a was visited, else the mixed value
//! mixed value     = (evaluation + N * sum(P * Q) / sum(P)) / (N + 1)       over the visited actions
//! sigma(q)        = (C_VISIT + max visits) * C_SCALE * q, with q rescaled to the node's range
//! improved policy = softmax(logit + sigma(completed Q))                    the policy target
//!
//! selection at the root: sequential halving by gumbel + logit + sigma(completed Q)
//! selection below it:    argmax of improved policy(a) - n(a) / (1 + N)
//! ```

use arrayvec::ArrayVec;

use super::store::{Edge, Tree};
use crate::rules::NUM_ACTIONS;

const C_VISIT: f32 = 50.0;
const C_SCALE: f32 = 0.1;
/// A narrower range of Q-values is rounding error, which must not be magnified into a preference.
const MIN_Q_RANGE: f32 = 1e-4;

/// What `sigma(completed Q)` needs to know of a node. Edges that are proven to lose count in none of it.
struct CompletedQ {
    mixed_value: f32,
    max_q: f32,
    scale: f32,
    visits: u32,
    /// The sum of the priors of the unvisited actions.
    unvisited_prior: f32,
}

impl CompletedQ {
    #[inline(always)]
    fn new(tree: &Tree, index: usize) -> Self {
        let (mut visits, mut max_visits) = (0, 0);
        let (mut visited_prior, mut weighted_q, mut unvisited_prior) = (0.0, 0.0, 1.0);
        let (mut min_q, mut max_q) = (f32::INFINITY, f32::NEG_INFINITY);
        for edge in tree.edges(index) {
            unvisited_prior -= edge.prior;
            if edge.proof.is_lost() {
                continue;
            }
            visits += edge.visits;
            max_visits = max_visits.max(edge.visits);
            visited_prior += edge.prior;
            weighted_q += edge.prior * edge.q;
            (min_q, max_q) = (min_q.min(edge.q), max_q.max(edge.q));
        }
        let mean_q = if visits > 0 { weighted_q / visited_prior } else { 0.0 };
        let mixed_value =
            (tree.node(index).evaluation + visits as f32 * mean_q) / (visits + 1) as f32;
        // The range always includes the mixed value, as in mctx, where illegal actions have it.
        let (min_q, max_q) = (min_q.min(mixed_value), max_q.max(mixed_value));
        let scale = (C_VISIT + max_visits as f32) * C_SCALE / (max_q - min_q).max(MIN_Q_RANGE);
        let unvisited_prior =
            tree.next_unvisited(index).map_or(0.0, |next| next.prior.max(unvisited_prior));
        Self { mixed_value, max_q, scale, visits, unvisited_prior }
    }

    /// Shifted so that the best edge has zero, which changes no softmax and cannot overflow.
    #[inline(always)]
    fn sigma(&self, edge: &Edge) -> f32 {
        let q = if edge.visits > 0 { edge.q } else { self.mixed_value };
        (q - self.max_q).min(0.0) * self.scale
    }
}

/// Sequential halving: for each simulation, the visits that its root edge must have had before it.
pub fn halving_schedule(considered: usize, simulations: usize, out: &mut Vec<u32>) {
    let mut considered = considered.max(2);
    let phases = considered.next_power_of_two().ilog2() as usize;
    let mut visits = 0;
    out.clear();
    while out.len() < simulations {
        for _ in 0..(simulations / (phases * considered)).max(1) {
            out.extend(std::iter::repeat_n(visits, considered));
            visits += 1;
        }
        considered = (considered / 2).max(2);
    }
}

/// The best root edge among those with `visits` visits. When proofs have ruled those out, the
/// nearest count stands in. The root's actions must be in falling order of logit plus noise.
#[inline(always)]
pub fn select_root(tree: &Tree, noise: &[f32], visits: u32) -> Edge {
    if let (0, Some(next)) = (visits, tree.next_unvisited(0)) {
        return next;
    }
    let (completed, logits) = (CompletedQ::new(tree, 0), tree.root_logits());
    tree.best(
        0,
        #[inline(always)]
        |edge| {
            let score = noise[edge.rank] + logits[edge.rank].logit() + completed.sigma(edge);
            (!edge.visits.abs_diff(visits), score)
        },
    )
}

/// The edge whose share of the visits lags furthest behind the improved policy. Both are scaled by
/// the softmax's denominator, which saves the divisions.
#[inline(always)]
pub fn select(tree: &Tree, index: usize) -> Edge {
    if let Some(first) = tree.next_unvisited(index).filter(|next| next.rank == 0) {
        return first;
    }
    let completed = CompletedQ::new(tree, index);
    let unvisited_factor = ((completed.mixed_value - completed.max_q) * completed.scale).exp();
    let mut weights = ArrayVec::<f32, NUM_ACTIONS>::new();
    for edge in tree.edges(index) {
        weights.push(if edge.proof.is_lost() {
            0.0
        } else {
            edge.prior * completed.sigma(&edge).exp()
        });
    }
    let total = weights.iter().sum::<f32>() + completed.unvisited_prior * unvisited_factor;
    let per_visit = total / (completed.visits + 1) as f32;
    tree.best(
        index,
        #[inline(always)]
        |edge| match edge.visits {
            0 => edge.prior * unvisited_factor,
            visits => weights[weights.len() - 1 - edge.rank] - visits as f32 * per_visit,
        },
    )
}

/// The logits of the improved policy, for [`Tree::root_edges`].
pub fn improved_logits(tree: &Tree, edges: &[Edge]) -> Vec<f32> {
    let completed = CompletedQ::new(tree, 0);
    edges
        .iter()
        .zip(tree.root_logits())
        .map(|(edge, packed)| packed.logit() + completed.sigma(edge))
        .collect()
}
