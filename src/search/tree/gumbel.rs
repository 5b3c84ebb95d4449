//! Gumbel AlphaZero's selection (Danihelka et al., 2022), as mctx has it by default. The improved
//! policy and `sigma` are in `completed_q.rs`. An action has `n` visits, of its node's `N`.
//!
//! ```text
//! selection at the root: sequential halving by gumbel + logit + sigma(completed Q)
//! selection below it:    argmax of improved policy(a) - n(a) / (1 + N)
//! ```

use arrayvec::ArrayVec;

use super::store::{Edge, Tree};
use crate::rules::NUM_ACTIONS;
use crate::search::completed_q::{CompletedQ, Visited};

#[inline(always)]
fn completed_q(tree: &Tree, index: usize) -> CompletedQ {
    let visited = (tree.edges(index).filter(|edge| !edge.proof.is_lost()))
        .map(|Edge { prior, visits, q, .. }| Visited { prior, visits, q });
    CompletedQ::new(tree.node(index).evaluation, visited)
}

#[inline(always)]
fn sigma(completed: &CompletedQ, edge: &Edge) -> f32 {
    completed.sigma((edge.visits > 0).then_some(edge.q))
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
    let (completed, logits) = (completed_q(tree, 0), tree.root_logits());
    tree.best(
        0,
        #[inline(always)]
        |edge| {
            let score = noise[edge.rank] + logits[edge.rank].logit() + sigma(&completed, edge);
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
    let completed = completed_q(tree, index);
    let unvisited_factor = completed.sigma(None).exp();
    let mut weights = ArrayVec::<f32, NUM_ACTIONS>::new();
    let mut unvisited_prior = 1.0;
    for edge in tree.edges(index) {
        unvisited_prior -= edge.prior;
        weights.push(if edge.proof.is_lost() {
            0.0
        } else {
            edge.prior * sigma(&completed, &edge).exp()
        });
    }
    let unvisited_prior =
        tree.next_unvisited(index).map_or(0.0, |next| next.prior.max(unvisited_prior));
    let total = weights.iter().sum::<f32>() + unvisited_prior * unvisited_factor;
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
    let completed = completed_q(tree, 0);
    edges
        .iter()
        .zip(tree.root_logits())
        .map(|(edge, packed)| packed.logit() + sigma(&completed, edge))
        .collect()
}
