//! The arrays that rows are decoded into.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use bytemuck::{Pod, cast_slice_mut};

use super::packed::unpack_legal;
use super::{PackedState, Row};
use crate::encode::{Format, write_mask};
use crate::rules::{Action, ActionSet, NUM_ACTIONS, Pieces};
use crate::simd::{Isa, prefetch, prefetch_span};

/// What a row takes from the rest of its game.
#[derive(Clone, Copy)]
pub(super) struct Derived {
    /// In gold's frame.
    pub last_board: Pieces,
    pub td_value: f32,
    pub moves_left: i32,
    /// How many more rows the game has.
    pub rows_after: u32,
    /// The other side's next action.
    pub reply: Option<Action>,
}

impl Derived {
    pub const NONE: Self =
        Self { last_board: Pieces::NONE, td_value: 0.0, moves_left: 0, rows_after: 0, reply: None };
}

/// A row on its way out.
pub(super) struct Drawn<'a> {
    pub row: &'a Row,
    pub weights: &'a [[u8; 2]],
    pub derived: &'a Derived,
    pub mirror: bool,
}

/// What a field holds for one row. Types are named as in NumPy.
#[derive(Clone, Copy)]
pub enum Element {
    Observation,
    /// The first twelve planes of one.
    Pieces,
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
    Mirrored,
    MovesLeft,
    TdValue,
    Reply,
    FinalPieces,
    Valid,
}

/// Each action's index in a row as it is, and mirrored. A table, as the choice is unpredictable.
static SEEN: LazyLock<[[u16; NUM_ACTIONS]; 2]> = LazyLock::new(|| {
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

    /// Whether it depends on the rest of the row's game.
    pub fn is_derived(self) -> bool {
        matches!(self, Self::MovesLeft | Self::TdValue | Self::Reply | Self::FinalPieces)
    }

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
                    write_mask(
                        &select_unpredictable(drawn.mirror, legal.mirrored(), legal),
                        out,
                        isa,
                    );
                }
            }
            Self::Policy => {
                let (mut indices, mut shares) = ([0; NUM_ACTIONS + 8], [0.0; NUM_ACTIONS]);
                for (drawn, out) in rows.iter().zip(cast_slice_mut::<_, [f32; NUM_ACTIONS]>(out)) {
                    let seen = &seen[usize::from(drawn.mirror)];
                    out.fill(0.0);
                    shares.iter_mut().zip(drawn.shares()).for_each(|(to, share)| *to = share);
                    for (&index, &share) in drawn.legal().list(&mut indices).iter().zip(&shares) {
                        out[usize::from(seen[usize::from(index)])] = share;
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
            Self::Mirrored => each(rows, out, |drawn| u8::from(drawn.mirror)),
            Self::MovesLeft => each(rows, out, |drawn| drawn.derived.moves_left),
            Self::TdValue => each(rows, out, |drawn| drawn.derived.td_value),
            Self::Reply => each(rows, out, |drawn| {
                let seen = &seen[usize::from(drawn.mirror)];
                drawn.derived.reply.map_or(-1, |action| i64::from(seen[action.index()]))
            }),
            Self::FinalPieces => {
                for (drawn, out) in rows.iter().zip(out.chunks_exact_mut(format.bytes() / 2)) {
                    let last =
                        drawn.derived.last_board.seen_by(PackedState(drawn.row.state).side());
                    format.write_pieces(
                        &if drawn.mirror { last.mirrored() } else { last },
                        out,
                        isa,
                    );
                }
            }
            Self::Valid => each(rows, out, |_| 1_u8),
        }
    }
}

#[inline(always)]
fn each<T: Pod>(rows: &[Drawn], out: &mut [u8], value: impl Fn(&Drawn) -> T) {
    rows.iter().zip(cast_slice_mut(out)).for_each(|(drawn, out)| *out = value(drawn));
}

impl Drawn<'_> {
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch_span(self.row, 1);
        prefetch(self.weights.as_ptr());
        prefetch(self.weights.as_ptr_range().end);
        prefetch(self.derived);
    }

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
