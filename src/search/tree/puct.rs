//! AlphaZero's selection rule and root noise.

use super::nodes::{Edge, Tree};
use super::priors::Choice;
use crate::eval::softmax;
use crate::runtime::random::{Rng, log_gamma};

/// An unvisited edge is taken to be worth its node's mean.
#[inline(always)]
pub fn select(tree: &Tree, index: usize, exploration: f32) -> Edge {
    let mean = tree.node(index).mean();
    let visits: u32 = tree.edges(index).map(|edge| edge.visits).sum();
    let scale = exploration * ((visits + 1) as f32).sqrt();
    tree.best(
        index,
        #[inline(always)]
        |edge| {
            (if edge.visits > 0 { edge.q } else { mean })
                + scale * edge.prior / (edge.visits + 1) as f32
        },
    )
}

/// Replaces `fraction` of the priors with a draw from a symmetric Dirichlet distribution.
pub fn add_noise(choices: &mut [Choice], alpha: f32, fraction: f32, rng: &mut Rng) {
    let mut noise: Vec<f32> = choices.iter().map(|_| log_gamma(alpha, rng)).collect();
    let mut priors: Vec<f32> = choices.iter().map(|choice| choice.logit()).collect();
    softmax(&mut noise);
    softmax(&mut priors);
    for ((choice, prior), share) in choices.iter_mut().zip(priors).zip(noise) {
        let mixed = prior + fraction * (share - prior);
        *choice = Choice::new(choice.action().index() as u16, mixed.ln().min(0.0));
    }
}
