//! What the native network learns from a row.

use super::fields::Drawn;
use super::{PackedState, Row};
use crate::network::Example;

/// How much of a row's value target comes from the next row's, and not from its own search.
const LAMBDA: f32 = 0.94;

/// Gives each row of some whole games the lambda-return of its search values.
pub(super) fn blend_values(rows: &[Row], out: &mut Vec<f32>) {
    let (first, mut following) = (out.len(), None::<(_, _, f32)>);
    out.resize(first + rows.len(), 0.0);
    for (row, target) in rows.iter().zip(&mut out[first..]).rev() {
        let side = PackedState(row.state).side();
        let next = match following {
            Some((game, mover, value)) if game == row.game_id && mover == side => value,
            Some((game, _, value)) if game == row.game_id => -value,
            _ => row.value,
        };
        *target = (1.0 - LAMBDA) * row.search_value + LAMBDA * next;
        following = Some((row.game_id, side, *target));
    }
}

impl Drawn<'_> {
    #[inline(always)]
    pub(super) fn example(&self, value: f32) -> Example {
        let (row, position) = (self.row, PackedState(self.row.state).position(false));
        let mut policy: arrayvec::ArrayVec<f32, _> = self.shares().collect();
        if position.in_setup() {
            // A search sharpens the policy at every generation, until one set-up is left. This
            // flattens it as much, so set-ups stay varied.
            policy.iter_mut().for_each(|share| *share = share.sqrt());
            let total = policy.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            policy.iter_mut().for_each(|share| *share /= total);
        }
        let (policy_weight, value_weight) = (row.policy_weight, row.value_weight);
        Example { position, legal: self.legal(), policy, policy_weight, value, value_weight }
    }
}
