//! The training targets of the native network.

use arrayvec::ArrayVec;

use super::config::FitConfig;
use crate::data::{PackedState, Sample};
use crate::rules::{ActionSet, NUM_ACTIONS, Position};

/// A position with its targets, and the weight of each in the loss.
pub struct Example {
    pub position: Position,
    pub legal: ActionSet,
    /// The policy target: a probability for each legal action, in order.
    pub policy: ArrayVec<f32, NUM_ACTIONS>,
    pub policy_weight: f32,
    /// The config's, which only a row that trains the value uses: see `loss.rs`.
    pub policy_optimism: f32,
    /// The value target for the side to move: the TD(lambda) return of `data/derived.rs`.
    pub value: f32,
    /// The row's weight times the config's `value_loss_weight`.
    pub value_weight: f32,
    /// The first auxiliary target, from 0 to 1: `rows / (rows + HALF_LENGTH)` for the rows that the
    /// game has after this one.
    pub game_length: f32,
    /// The second: how far the value target is from the search's value, up to 1.
    pub value_error: f32,
    /// The others, from 0 to 1: the row's [`piece_losses`](crate::data::Derived::piece_losses).
    pub piece_losses: [[f32; 4]; 2],
    /// The row's weight for its value, times the config's `auxiliary_loss_weight`.
    pub auxiliary_weight: f32,
}

/// The rows of about eight moves by each side.
const HALF_LENGTH: f32 = 64.0;

impl Example {
    /// The policy target is the row's own, except in set-up, where it is raised to
    /// `setup_policy_power` and normalised. Search sharpens the policy in each generation, until only
    /// one set-up would be left. A power below 1 flattens it again, so that set-ups stay varied.
    #[inline(always)]
    pub fn new(sample: &Sample, config: &FitConfig) -> Self {
        let position = PackedState(sample.row.state).position(false);
        let mut policy: ArrayVec<f32, _> = sample.policy().collect();
        if position.in_setup() {
            policy
                .iter_mut()
                .for_each(|probability| *probability = probability.powf(config.setup_policy_power));
            let total = policy.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            policy.iter_mut().for_each(|probability| *probability /= total);
        }
        let rows_after = sample.derived.rows_after as f32;
        Self {
            position,
            legal: sample.legal(),
            policy,
            policy_weight: sample.row.policy_weight,
            policy_optimism: config.policy_optimism,
            value: sample.derived.td_value,
            value_weight: config.value_loss_weight * sample.row.value_weight,
            game_length: rows_after / (rows_after + HALF_LENGTH),
            value_error: (sample.derived.td_value - sample.row.search_value).abs().min(1.0),
            piece_losses: sample
                .derived
                .piece_losses
                .map(|side| side.map(|soon| f32::from(soon) / 255.0)),
            auxiliary_weight: config.auxiliary_loss_weight * sample.row.value_weight,
        }
    }
}
