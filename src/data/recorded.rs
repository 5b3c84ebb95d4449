//! Recorded games as rows, with or without a user's own targets.

use super::{Ending, Rows};
use crate::notation::Record;
use crate::rules::{Action, GameState, NUM_ACTIONS, Outcome};

/// The training targets of a recorded game. Each array has an entry for each row, or is empty.
#[derive(Default)]
pub struct Targets<'a> {
    /// The moves before this one get no rows.
    pub first_ply: usize,
    /// The moves before this one were not the players' choice, so by default they train no policy.
    pub given_plies: usize,
    pub outcome: Option<Outcome>,
    /// Whether the outcome is in doubt. Such an outcome is stored, but trains no value.
    pub is_doubted: bool,
    /// The policy targets. Without them, each row's is the action played.
    pub policy: &'a [[f32; NUM_ACTIONS]],
    pub policy_weight: &'a [f32],
    pub search_value: &'a [f32],
}

/// A user's target that is refused. The first field is the index of its row.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadTargets {
    #[error("policy[{0}] holds {1}, not a probability")]
    Probability(usize, f32),
    #[error("policy[{0}] sums to {1}, not 1")]
    Sum(usize, f32),
    #[error("policy[{0}] has weight on action {action}, which is illegal", action = .1.index())]
    Illegal(usize, Action),
    #[error("policy_weight[{0}] is {1}, not a number from 0 up")]
    Weight(usize, f32),
    #[error("search_value[{0}] is {1}, not from -1 to 1")]
    Value(usize, f32),
}

/// One row's policy (`None` for the action played), policy weight and search value.
type RowTargets<'a> = (Option<&'a [f32; NUM_ACTIONS]>, f32, Option<f32>);

impl Targets<'_> {
    /// Checks the targets of one row, whose position is `state`.
    #[inline(always)]
    fn of_row(
        &self,
        row: usize,
        ply: usize,
        state: &GameState,
    ) -> Result<RowTargets<'_>, BadTargets> {
        let is_chosen = ply >= self.given_plies || !self.policy.is_empty();
        let weight = self.policy_weight.get(row).copied().unwrap_or(is_chosen.into());
        let value = self.search_value.get(row).copied();
        if !(0.0..f32::INFINITY).contains(&weight) {
            return Err(BadTargets::Weight(row, weight));
        } else if let Some(value) = value.filter(|value| !(-1.001..=1.001).contains(value)) {
            return Err(BadTargets::Value(row, value));
        }
        let trains_no_policy = weight == 0.0 || state.legal().len() == 1;
        let policy = self
            .policy
            .get(row)
            .filter(|policy| !trains_no_policy || **policy != [0.0; NUM_ACTIONS]);
        for (&probability, action) in
            policy.into_iter().flatten().zip((0..NUM_ACTIONS).filter_map(Action::new))
        {
            if !(0.0..f32::INFINITY).contains(&probability) {
                return Err(BadTargets::Probability(row, probability));
            } else if probability > 1e-6 && !state.legal().contains(action) {
                return Err(BadTargets::Illegal(row, action));
            }
        }
        match policy.map(|policy| policy.iter().sum::<f32>()) {
            Some(sum) if (sum - 1.0).abs() > 0.01 => Err(BadTargets::Sum(row, sum)),
            _ => Ok((policy, weight, value.map(|value| value.clamp(-1.0, 1.0)))),
        }
    }
}

impl Rows {
    /// The rows of the playable part of a recorded game.
    pub fn of_record(game_id: i64, record: &Record, targets: &Targets) -> Result<Self, BadTargets> {
        let plies = record.playable();
        let plies = targets.first_ply.clamp(plies.start, plies.end)..plies.end;
        let (mut rows, mut state) = (Self::default(), record.board(plies.start).state().clone());
        crate::dispatch!(|| plies.clone().try_for_each(
            #[inline(always)]
            |ply| {
                for action in state.position().actions_of(&record.moves()[ply]) {
                    let (policy, weight, value) = targets.of_row(rows.len(), ply, &state)?;
                    let probability = |other: Action| match policy {
                        Some(policy) => policy[other.index()],
                        None => (other == action).into(),
                    };
                    rows.push(
                        &state,
                        ply,
                        action,
                        state.legal().iter().map(probability),
                        weight,
                        value,
                    );
                    state.act(action);
                }
                Ok(())
            }
        ))?;
        let mut ending = Ending::new(targets.outcome, &state);
        ending.trains_value &= !targets.is_doubted;
        rows.finish_game(game_id, ending);
        Ok(rows)
    }
}
