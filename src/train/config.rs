//! The constants of fitting. `optimiser.rs`, `loss.rs` and `learner.rs` have their formulas.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FitConfig {
    pub batch_size: usize,
    /// The learning rate of an untrained network.
    pub learning_rate: f32,
    /// The rows fitted at which the learning rate begins to fall as `1 / sqrt(rows)`.
    pub sqrt_decay_rows: f32,
    /// The rows fitted at which it begins to fall as `1 / rows`.
    pub linear_decay_rows: f32,
    /// The decay of the moving average of squared gradients.
    pub beta: f32,
    /// Keeps a gradient that is only rounding error from being scaled up to a full step.
    pub epsilon: f32,
    /// The rows of a game share one result, so without weight decay the value memorises games.
    pub weight_decay: f32,
    /// How much the value loss counts beside the policy loss, in the trunk that the heads share.
    pub value_loss_weight: f32,
    /// The same for each auxiliary output's loss.
    pub auxiliary_loss_weight: f32,
    /// The power to which the policy target of a set-up is raised.
    pub setup_policy_power: f32,
    /// The share of a row's weight in the policy loss that depends on how much the value underrated it.
    pub policy_optimism: f32,
    /// The share of the network's life that the weight average spans.
    pub average_span: f32,
}

impl Default for FitConfig {
    fn default() -> Self {
        Self {
            batch_size: 512,
            learning_rate: 0.0015,
            sqrt_decay_rows: 4e6,
            linear_decay_rows: 1e8,
            beta: 0.995,
            epsilon: 1e-3,
            weight_decay: 0.025,
            value_loss_weight: 6.0,
            auxiliary_loss_weight: 1.0,
            setup_policy_power: 0.5,
            policy_optimism: 0.0,
            average_span: 0.08,
        }
    }
}

impl FitConfig {
    /// The learning rate of a network that has been fitted to this many rows in its life:
    ///
    /// ```text
    /// learning_rate / sqrt((1 + rows / sqrt_decay_rows) * (1 + rows / linear_decay_rows))
    /// ```
    ///
    /// It falls so that further training does not upset a trained network. Once it falls as
    /// `1 / rows`, weight decay makes the network forget all but a constant fraction of its rows.
    pub fn learning_rate_after(&self, samples_trained: u64) -> f32 {
        let rows = samples_trained as f32;
        let decay = (1.0 + rows / self.sqrt_decay_rows) * (1.0 + rows / self.linear_decay_rows);
        self.learning_rate / decay.sqrt()
    }
}
