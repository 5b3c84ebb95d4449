//! Completed Q-values (Danihelka et al., 2022, "Policy improvement by planning with Gumbel"), with the
//! constants and the normalisation that mctx has as defaults. Both searches make their policy
//! targets from them. An action has value `Q`, prior `P` and `n` visits, and `N` is the sum of `n`
//! over its node's actions.
//!
//! ```text
//! completed Q(a)  = Q(a) if a was visited, else the mixed value
//! mixed value     = (evaluation + N * sum(P * Q) / sum(P)) / (N + 1)       over the visited actions
//! sigma(q)        = (C_VISIT + max visits) * C_SCALE * q, with q rescaled to the node's range
//! improved policy = softmax(logit + sigma(completed Q))                    the policy target
//! ```

const C_VISIT: f32 = 50.0;
const C_SCALE: f32 = 0.1;
/// A narrower range of Q-values is rounding error, which must not be magnified into a preference.
const MIN_Q_RANGE: f32 = 1e-4;

/// An action that has been visited, and is not proven to lose.
pub struct Visited {
    pub prior: f32,
    pub visits: u32,
    pub q: f32,
}

/// What `sigma(completed Q)` needs to know of a node.
pub struct CompletedQ {
    mixed_value: f32,
    max_q: f32,
    scale: f32,
    /// `N`.
    pub visits: u32,
}

impl CompletedQ {
    #[inline(always)]
    pub fn new(evaluation: f32, actions: impl Iterator<Item = Visited>) -> Self {
        let (mut visits, mut max_visits) = (0, 0);
        let (mut visited_prior, mut weighted_q) = (0.0, 0.0);
        let (mut min_q, mut max_q) = (f32::INFINITY, f32::NEG_INFINITY);
        for action in actions {
            visits += action.visits;
            max_visits = max_visits.max(action.visits);
            visited_prior += action.prior;
            weighted_q += action.prior * action.q;
            (min_q, max_q) = (min_q.min(action.q), max_q.max(action.q));
        }
        let mean_q = if visits > 0 { weighted_q / visited_prior } else { 0.0 };
        let mixed_value = (evaluation + visits as f32 * mean_q) / (visits + 1) as f32;
        // The range always includes the mixed value, as in mctx, where illegal actions have it.
        let (min_q, max_q) = (min_q.min(mixed_value), max_q.max(mixed_value));
        let scale = (C_VISIT + max_visits as f32) * C_SCALE / (max_q - min_q).max(MIN_Q_RANGE);
        Self { mixed_value, max_q, scale, visits }
    }

    /// For an action with this Q, or with `None` for an unvisited one. It is shifted so that the
    /// best action has zero, which changes no softmax and cannot overflow.
    #[inline(always)]
    pub fn sigma(&self, q: Option<f32>) -> f32 {
        (q.unwrap_or(self.mixed_value) - self.max_q).min(0.0) * self.scale
    }
}
