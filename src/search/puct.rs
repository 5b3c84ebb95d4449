//! AlphaZero's selection rule and root noise.

use super::evaluator::softmax;
use super::tree::{Edge, Tree, best_edge};
use crate::runtime::random::{Rng, log_gamma};

/// An unvisited edge is taken to be worth its node's mean.
#[inline(always)]
pub fn select(tree: &Tree, index: usize, exploration: f32) -> usize {
    let (edges, mean) = (tree.edges(index), tree.node(index).mean);
    let visits: u32 = edges.iter().map(|edge| edge.visits).sum();
    let scale = exploration * ((visits + 1) as f32).sqrt();
    best_edge(edges, |_, edge| {
        (if edge.visits > 0 { edge.q } else { mean })
            + scale * edge.prior / (edge.visits + 1) as f32
    })
}

/// Replaces `fraction` of the priors with a draw from a symmetric Dirichlet distribution.
pub fn add_noise(edges: &mut [Edge], alpha: f32, fraction: f32, rng: &mut Rng) {
    let mut noise: Vec<f32> = edges.iter().map(|_| log_gamma(alpha, rng)).collect();
    softmax(&mut noise);
    for (edge, share) in edges.iter_mut().zip(noise) {
        edge.prior += fraction * (share - edge.prior);
    }
}
