//! AlphaZero's selection formula, PUCT, and its Dirichlet noise (Silver et al., 2018).
//!
//! ```text
//! score = Q + cpuct * P * sqrt(N + 1) / (n + 1)
//! ```
//!
//! An edge has value `Q`, prior `P` and `n` visits, and `N` is the sum of `n` over its node's edges.
//! The first play urgency (FPU), which is the `Q` of an unvisited edge, is its node's mean value.

use super::priors::PackedLogit;
use super::store::{Edge, Tree};
use crate::eval::softmax;
use crate::runtime::random::{Rng, log_gamma};

#[inline(always)]
pub fn select(tree: &Tree, index: usize, cpuct: f32) -> Edge {
    let fpu = tree.node(index).mean_value();
    let visits: u32 = tree.edges(index).map(|edge| edge.visits).sum();
    let exploration = cpuct * ((visits + 1) as f32).sqrt();
    tree.best(
        index,
        #[inline(always)]
        |edge| {
            (if edge.visits > 0 { edge.q } else { fpu })
                + exploration * edge.prior / (edge.visits + 1) as f32
        },
    )
}

/// Replaces `fraction` of the priors with a draw from a symmetric Dirichlet distribution.
pub fn add_dirichlet_noise(logits: &mut [PackedLogit], alpha: f32, fraction: f32, rng: &mut Rng) {
    let mut noise: Vec<f32> = logits.iter().map(|_| log_gamma(alpha, rng)).collect();
    let mut priors: Vec<f32> = logits.iter().map(|packed| packed.logit()).collect();
    softmax(&mut noise);
    softmax(&mut priors);
    for ((packed, prior), noise) in logits.iter_mut().zip(priors).zip(noise) {
        let mixed = prior + fraction * (noise - prior);
        *packed = PackedLogit::new(packed.action().index() as u16, mixed.ln().min(0.0));
    }
}
