//! The arrays that rows are decoded into.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use bytemuck::{Pod, cast_slice_mut};

use super::packed::unpack_legal;
use super::{Derived, PackedState, Row};
use crate::encode::{Format, write_mask};
use crate::rules::{Action, ActionSet, NUM_ACTIONS};
use crate::simd::{Isa, prefetch, prefetch_span};

/// A row that has been drawn from a window, before it is decoded.
pub struct Sample<'a> {
    pub row: &'a Row,
    pub(super) stored_policy: &'a [[u8; 2]],
    /// All zero unless the window has a `lambda`.
    pub derived: &'a Derived,
    pub(super) mirror: bool,
}

/// The shape and type of what a field holds for one row. Types are named as in NumPy.
#[derive(Clone, Copy)]
pub enum Element {
    Observation,
    /// The twelve piece planes of an observation.
    Pieces,
    /// A number for each action.
    ByAction(&'static str),
    /// A single number.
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
    Mirrored,
    MovesLeft,
    TdValue,
    Reply,
    FinalPieces,
    Valid,
}

/// Each action's index in an unmirrored row, and in a mirrored one. A table avoids a branch that
/// could not be predicted.
static ACTION_INDICES: LazyLock<[[u16; NUM_ACTIONS]; 2]> = LazyLock::new(|| {
    let mirrored = |index| Action::new(index).unwrap_or_default().mirrored().index() as u16;
    [std::array::from_fn(|index| index as u16), std::array::from_fn(mirrored)]
});

impl Field {
    const ALL: [(Self, &str, Element); 17] = [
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
        (Self::Mirrored, "mirrored", Element::One("bool")),
        (Self::MovesLeft, "moves_left", Element::One("int32")),
        (Self::TdValue, "td_value", Element::One("float32")),
        (Self::Reply, "reply", Element::One("int64")),
        (Self::FinalPieces, "final_pieces", Element::Pieces),
        (Self::Valid, "valid", Element::One("bool")),
    ];

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.into_iter().map(|entry| entry.1)
    }

    /// Whether the field depends on the rest of the row's game.
    pub fn is_derived(self) -> bool {
        matches!(self, Self::MovesLeft | Self::TdValue | Self::Reply | Self::FinalPieces)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub fn element(self) -> Element {
        Self::ALL[self as usize].2
    }

    /// Decodes this field of `rows` into `out`, which is aligned for it and has room for them.
    #[inline(always)]
    pub(super) fn decode(self, rows: &[Sample], format: Format, out: &mut [u8], isa: impl Isa) {
        let action_indices = &*ACTION_INDICES;
        match self {
            Self::Observation => {
                for (sample, out) in rows.iter().zip(out.chunks_exact_mut(format.bytes())) {
                    format.write(&PackedState(sample.row.state).position(sample.mirror), out, isa);
                }
            }
            Self::ActionMask => {
                for (sample, out) in rows.iter().zip(out.as_chunks_mut().0) {
                    let legal = sample.legal();
                    write_mask(
                        &select_unpredictable(sample.mirror, legal.mirrored(), legal),
                        out,
                        isa,
                    );
                }
            }
            Self::Policy => {
                let (mut indices, mut policy) = ([0; NUM_ACTIONS + 8], [0.0; NUM_ACTIONS]);
                for (sample, out) in rows.iter().zip(cast_slice_mut::<_, [f32; NUM_ACTIONS]>(out)) {
                    let action_indices = &action_indices[usize::from(sample.mirror)];
                    out.fill(0.0);
                    policy
                        .iter_mut()
                        .zip(sample.policy())
                        .for_each(|(to, probability)| *to = probability);
                    for (&index, &probability) in
                        sample.legal().list(&mut indices).iter().zip(&policy)
                    {
                        out[usize::from(action_indices[usize::from(index)])] = probability;
                    }
                }
            }
            Self::Action => write_scalars(rows, out, |sample| {
                i64::from(action_indices[usize::from(sample.mirror)][sample.row.action as usize])
            }),
            Self::Value => write_scalars(rows, out, |sample| sample.row.value),
            Self::PolicyWeight => write_scalars(rows, out, |sample| sample.row.policy_weight),
            Self::ValueWeight => write_scalars(rows, out, |sample| sample.row.value_weight),
            Self::SearchValue => write_scalars(rows, out, |sample| sample.row.search_value),
            Self::ToMove => {
                write_scalars(rows, out, |sample| PackedState(sample.row.state).side() as i8)
            }
            Self::Ply => write_scalars(rows, out, |sample| sample.row.ply),
            Self::GameId => write_scalars(rows, out, |sample| sample.row.game_id),
            Self::Mirrored => write_scalars(rows, out, |sample| u8::from(sample.mirror)),
            Self::MovesLeft => write_scalars(rows, out, |sample| sample.derived.moves_left),
            Self::TdValue => write_scalars(rows, out, |sample| sample.derived.td_value),
            Self::Reply => write_scalars(rows, out, |sample| {
                let action_indices = &action_indices[usize::from(sample.mirror)];
                sample.derived.reply.map_or(-1, |action| i64::from(action_indices[action.index()]))
            }),
            Self::FinalPieces => {
                for (sample, out) in rows.iter().zip(out.chunks_exact_mut(format.bytes() / 2)) {
                    let last =
                        sample.derived.last_board.seen_by(PackedState(sample.row.state).side());
                    format.write_pieces(
                        &if sample.mirror { last.mirrored() } else { last },
                        out,
                        isa,
                    );
                }
            }
            Self::Valid => write_scalars(rows, out, |_| 1_u8),
        }
    }
}

#[inline(always)]
fn write_scalars<T: Pod>(rows: &[Sample], out: &mut [u8], value: impl Fn(&Sample) -> T) {
    rows.iter().zip(cast_slice_mut(out)).for_each(|(sample, out)| *out = value(sample));
}

impl Sample<'_> {
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        prefetch_span(self.row, 1);
        prefetch(self.stored_policy.as_ptr());
        prefetch(self.stored_policy.as_ptr_range().end);
        prefetch(self.derived);
    }

    /// The legal actions as they are stored, never mirrored.
    #[inline(always)]
    pub fn legal(&self) -> ActionSet {
        unpack_legal(&self.row.legal).unwrap_or_default()
    }

    /// The policy target: the probability of each of the [legal](Self::legal) actions, in order.
    #[inline(always)]
    pub fn policy(&self) -> impl Iterator<Item = f32> {
        let stored_policy = self.stored_policy.iter().map(|&weight| u16::from_le_bytes(weight));
        let total = stored_policy.clone().map(u32::from).sum::<u32>().max(1) as f32;
        stored_policy.map(move |weight| f32::from(weight) / total)
    }
}
