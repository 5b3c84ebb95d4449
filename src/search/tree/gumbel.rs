//! Gumbel AlphaZero (Danihelka et al., 2022), with the constants that mctx has as defaults.

use arrayvec::ArrayVec;

use super::nodes::{Edge, Tree};
use crate::rules::NUM_ACTIONS;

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
    /// The sum of the priors of the edges that have not been tried.
    untried: f32,
}

impl Completed {
    #[inline(always)]
    fn new(tree: &Tree, index: usize) -> Self {
        let (mut visits, mut most, mut mass, mut weighted) = (0, 0, 0.0, 0.0);
        let (mut lowest, mut highest) = (f32::INFINITY, f32::NEG_INFINITY);
        let mut untried = 1.0;
        for edge in tree.edges(index) {
            untried -= edge.prior;
            if edge.is_lost() {
                continue;
            }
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
        let scale = (VISIT_OFFSET + most as f32) * VALUE_SCALE / range;
        let untried = tree.untried(index).map_or(0.0, |next| next.prior.max(untried));
        Self { mixed, highest, scale, visits, untried }
    }

    /// At most zero.
    #[inline(always)]
    fn bonus(&self, edge: &Edge) -> f32 {
        (if edge.visits > 0 { edge.q } else { self.mixed } - self.highest).min(0.0) * self.scale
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
/// nearest count stands in. The root's choices must be in falling order of logit plus noise.
#[inline(always)]
pub fn select_root(tree: &Tree, noise: &[f32], visits: u32) -> Edge {
    if let (0, Some(next)) = (visits, tree.untried(0)) {
        return next;
    }
    let (completed, choices) = (Completed::new(tree, 0), tree.choices());
    tree.best(
        0,
        #[inline(always)]
        |edge| {
            let score = noise[edge.rank] + choices[edge.rank].logit() + completed.bonus(edge);
            (!edge.visits.abs_diff(visits), score)
        },
    )
}

/// The edge whose share of the visits lags furthest behind the improved policy.
#[inline(always)]
pub fn select(tree: &Tree, index: usize) -> Edge {
    if let Some(first) = tree.untried(index).filter(|next| next.rank == 0) {
        return first;
    }
    let completed = Completed::new(tree, index);
    let unvisited = ((completed.mixed - completed.highest) * completed.scale).exp();
    let mut weights = ArrayVec::<f32, NUM_ACTIONS>::new();
    for edge in tree.edges(index) {
        weights.push(if edge.is_lost() { 0.0 } else { edge.prior * completed.bonus(&edge).exp() });
    }
    let total = weights.iter().sum::<f32>() + completed.untried * unvisited;
    let per_visit = total / (completed.visits + 1) as f32;
    tree.best(
        index,
        #[inline(always)]
        |edge| match edge.visits {
            0 => edge.prior * unvisited,
            visits => weights[weights.len() - 1 - edge.rank] - visits as f32 * per_visit,
        },
    )
}

/// The logits of the improved policy, for [`Tree::root_edges`].
pub fn improved_logits(tree: &Tree, edges: &[Edge]) -> Vec<f32> {
    let completed = Completed::new(tree, 0);
    edges
        .iter()
        .zip(tree.choices())
        .map(|(edge, choice)| choice.logit() + completed.bonus(edge))
        .collect()
}
