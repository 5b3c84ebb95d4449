//! The arrays that rows are decoded into.

use std::sync::LazyLock;

use bytemuck::{Pod, cast_slice_mut};

use super::packed::unpack_legal;
use super::{PackedState, Row};
use crate::encode::{Format, write_mask};
use crate::rules::{Action, ActionSet, NUM_ACTIONS};
use crate::runtime::cpu::Isa;

/// A row on its way out.
pub(super) struct Drawn<'a> {
    pub row: &'a Row,
    pub weights: &'a [[u8; 2]],
    pub mirror: bool,
}

/// What a field holds for one row. Types are named as in NumPy.
#[derive(Clone, Copy)]
pub enum Element {
    Observation,
    ByAction(&'static str),
    One(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Observation,
    ActionMask,
    Action,
    Policy,
    Value,
    PolicyWeight,
    ValueWeight,
    SearchValue,
    ToMove,
    Ply,
    GameId,
}

/// Each action's index in a row as it is, and mirrored. A table, as the choice is unpredictable.
static SEEN: LazyLock<[[u16; NUM_ACTIONS]; 2]> = LazyLock::new(|| {
    let mirrored = |index| Action::new(index).unwrap_or_default().mirrored().index() as u16;
    [std::array::from_fn(|index| index as u16), std::array::from_fn(mirrored)]
});

impl Field {
    const ALL: [(Self, &str, Element); 11] = [
        (Self::Observation, "observation", Element::Observation),
        (Self::ActionMask, "action_mask", Element::ByAction("bool")),
        (Self::Action, "action", Element::One("int64")),
        (Self::Policy, "policy", Element::ByAction("float32")),
        (Self::Value, "value", Element::One("float32")),
        (Self::PolicyWeight, "policy_weight", Element::One("float32")),
        (Self::ValueWeight, "value_weight", Element::One("float32")),
        (Self::SearchValue, "search_value", Element::One("float32")),
        (Self::ToMove, "to_move", Element::One("int8")),
        (Self::Ply, "ply", Element::One("int32")),
        (Self::GameId, "game_id", Element::One("int64")),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub fn element(self) -> Element {
        Self::ALL[self as usize].2
    }

    /// Fills `out`, which is aligned for this field and has room for these rows.
    #[inline(always)]
    pub(super) fn decode(self, rows: &[Drawn], format: Format, out: &mut [u8], isa: impl Isa) {
        let seen = &*SEEN;
        match self {
            Self::Observation => {
                for (drawn, out) in rows.iter().zip(out.chunks_exact_mut(format.bytes())) {
                    format.write(&PackedState(drawn.row.state).position(drawn.mirror), out, isa);
                }
            }
            Self::ActionMask => {
                for (drawn, out) in rows.iter().zip(out.as_chunks_mut().0) {
                    let legal = drawn.legal();
                    write_mask(&if drawn.mirror { legal.mirrored() } else { legal }, out, isa);
                }
            }
            Self::Policy => {
                for (drawn, out) in rows.iter().zip(cast_slice_mut::<_, [f32; NUM_ACTIONS]>(out)) {
                    let seen = &seen[usize::from(drawn.mirror)];
                    out.fill(0.0);
                    for (action, share) in drawn.legal().iter().zip(drawn.shares()) {
                        out[usize::from(seen[action.index()])] = share;
                    }
                }
            }
            Self::Action => each(rows, out, |drawn| {
                i64::from(seen[usize::from(drawn.mirror)][drawn.row.action as usize])
            }),
            Self::Value => each(rows, out, |drawn| drawn.row.value),
            Self::PolicyWeight => each(rows, out, |drawn| drawn.row.policy_weight),
            Self::ValueWeight => each(rows, out, |drawn| drawn.row.value_weight),
            Self::SearchValue => each(rows, out, |drawn| drawn.row.search_value),
            Self::ToMove => each(rows, out, |drawn| PackedState(drawn.row.state).side() as i8),
            Self::Ply => each(rows, out, |drawn| drawn.row.ply),
            Self::GameId => each(rows, out, |drawn| drawn.row.game_id),
        }
    }
}

#[inline(always)]
fn each<T: Pod>(rows: &[Drawn], out: &mut [u8], value: impl Fn(&Drawn) -> T) {
    rows.iter().zip(cast_slice_mut(out)).for_each(|(drawn, out)| *out = value(drawn));
}

impl Drawn<'_> {
    /// As stored, never mirrored.
    #[inline(always)]
    pub fn legal(&self) -> ActionSet {
        unpack_legal(&self.row.legal).unwrap_or_default()
    }

    /// The probability of each of those actions.
    #[inline(always)]
    pub fn shares(&self) -> impl Iterator<Item = f32> {
        let weights = self.weights.iter().map(|&weight| u16::from_le_bytes(weight));
        let total = weights.clone().map(u32::from).sum::<u32>().max(1) as f32;
        weights.map(move |weight| f32::from(weight) / total)
    }
}
