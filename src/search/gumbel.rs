//! Gumbel AlphaZero (Danihelka et al., 2022), with the constants that mctx has as defaults.

use super::tree::{Edge, Tree, best_edge};

const VISIT_OFFSET: f32 = 50.0;
const VALUE_SCALE: f32 = 0.1;

/// A node's completed Q-values, scaled so that they can be added to logits.
struct Completed {
    /// What an unvisited edge is taken to be worth.
    mixed: f32,
    highest: f32,
    scale: f32,
    /// Edges that are proven to lose count in none of these.
    visits: u32,
}

impl Completed {
    #[inline(always)]
    fn new(tree: &Tree, index: usize) -> Self {
        let (mut visits, mut most, mut mass, mut weighted) = (0, 0, 0.0, 0.0);
        let (mut lowest, mut highest) = (f32::INFINITY, f32::NEG_INFINITY);
        for edge in tree.edges(index).iter().filter(|edge| edge.visits > 0 && !edge.is_lost()) {
            (visits, most) = (visits + edge.visits, most.max(edge.visits));
            (mass, weighted) = (mass + edge.prior, weighted + edge.prior * edge.q);
            (lowest, highest) = (lowest.min(edge.q), highest.max(edge.q));
        }
        let mean = if visits > 0 { weighted / mass } else { 0.0 };
        let mixed = (tree.node(index).evaluated + visits as f32 * mean) / (visits + 1) as f32;
        // The range always includes the mixed value, as in mctx, where illegal actions have it.
        let (lowest, highest) = (lowest.min(mixed), highest.max(mixed));
        // A narrower range is rounding error, which must not be magnified into a preference.
        let range = (highest - lowest).max(1e-4);
        Self { mixed, highest, scale: (VISIT_OFFSET + most as f32) * VALUE_SCALE / range, visits }
    }

    /// At most zero.
    #[inline(always)]
    fn bonus(&self, edge: &Edge) -> f32 {
        (if edge.visits > 0 { edge.q } else { self.mixed } - self.highest).min(0.0) * self.scale
    }

    /// Each edge's weight in the improved policy. Unvisited edges share one exponential.
    #[inline(always)]
    fn weights(&self) -> impl Fn(&Edge) -> f32 {
        let unvisited = ((self.mixed - self.highest) * self.scale).exp();
        move |edge| match edge.visits {
            0 => edge.prior * unvisited,
            _ if edge.is_lost() => 0.0,
            _ => edge.prior * self.bonus(edge).exp(),
        }
    }
}

/// Sequential halving: how many visits the edge chosen by each simulation has had before it.
pub fn schedule(considered: usize, simulations: usize, out: &mut Vec<u32>) {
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
/// nearest count stands in.
#[inline(always)]
pub fn select_root(tree: &Tree, noise: &[f32], visits: u32) -> usize {
    let completed = Completed::new(tree, 0);
    best_edge(tree.edges(0), |i, edge| {
        (!edge.visits.abs_diff(visits), noise[i] + edge.logit + completed.bonus(edge))
    })
}

/// The edge whose share of the visits lags furthest behind the improved policy.
#[inline(always)]
pub fn select(tree: &Tree, index: usize) -> usize {
    let (edges, completed) = (tree.edges(index), Completed::new(tree, index));
    let weight = completed.weights();
    let per_visit = edges.iter().map(&weight).sum::<f32>() / (completed.visits + 1) as f32;
    best_edge(edges, |_, edge| weight(edge) - edge.visits as f32 * per_visit)
}

/// The logits of the improved policy at the root.
pub fn improved_logits(tree: &Tree) -> impl Iterator<Item = f32> {
    let completed = Completed::new(tree, 0);
    tree.edges(0).iter().map(move |edge| edge.logit + completed.bonus(edge))
}
