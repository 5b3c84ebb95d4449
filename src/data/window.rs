//! Rows held in memory to be shuffled, and their decoding into arrays.

use std::sync::LazyLock;

use super::packed::unpack_legal;
use super::{Columns, PackedState};
use crate::batch::random::Rng;
use crate::cpu::{Isa, prefetch};
use crate::encode::{Format, write_mask};
use crate::rules::{Action, ActionSet, NUM_ACTIONS};

#[derive(Clone, Copy)]
struct Row {
    legal: ActionSet,
    game_id: i64,
    /// Where its weights start in `Window::policies`.
    policy: usize,
    state: PackedState,
    ply: i32,
    value: f32,
    policy_weight: f32,
    value_weight: f32,
    search_value: f32,
    action: Action,
}

/// One batch's arrays, all with the same number of rows.
pub struct BatchOut<'a> {
    pub observation: &'a mut [u8],
    pub action_mask: &'a mut [[u8; NUM_ACTIONS]],
    pub action: &'a mut [i64],
    pub policy: &'a mut [[f32; NUM_ACTIONS]],
    pub value: &'a mut [f32],
    pub policy_weight: &'a mut [f32],
    pub value_weight: &'a mut [f32],
    pub search_value: &'a mut [f32],
    pub to_move: &'a mut [i8],
    pub ply: &'a mut [i32],
    pub game_id: &'a mut [i64],
}

pub struct Window {
    rows: Vec<Row>,
    policies: Vec<[u8; 2]>,
    /// The rows not yet drawn are `order[drawn..]`.
    order: Vec<usize>,
    drawn: usize,
    shuffle: bool,
    mirror: bool,
    rng: Rng,
}

impl Window {
    /// With `mirror`, each row is mirrored with probability one half.
    pub fn new(shuffle: bool, mirror: bool, rng: Rng) -> Self {
        Self {
            rows: Vec::new(),
            policies: Vec::new(),
            order: Vec::new(),
            drawn: 0,
            shuffle,
            mirror,
            rng,
        }
    }

    pub fn remaining(&self) -> usize {
        self.order.len() - self.drawn
    }

    /// Frees the rows already drawn.
    fn compact(&mut self) {
        self.order.drain(..std::mem::take(&mut self.drawn));
        self.order.sort_unstable();
        let mut end = 0;
        for (kept, index) in self.order.iter_mut().enumerate() {
            let row = self.rows[std::mem::replace(index, kept)];
            self.policies.copy_within(row.policy..row.policy + row.legal.len(), end);
            self.rows[kept] = Row { policy: end, ..row };
            end += row.legal.len();
        }
        self.rows.truncate(self.order.len());
        self.policies.truncate(end);
    }

    /// Adds rows, or none and gives the index of one that is malformed.
    pub fn push(&mut self, columns: &Columns) -> Result<(), usize> {
        if self.drawn > 0 {
            self.compact();
        }
        let (rows, policies) = (self.rows.len(), self.policies.len());
        self.rows.reserve(columns.game_id.len());
        let bad = crate::dispatch!(|_| (0..columns.game_id.len()).find(
            #[inline(always)]
            |&index| self.push_row(columns, index).is_none()
        ));
        if let Some(index) = bad {
            self.rows.truncate(rows);
            self.policies.truncate(policies);
            return Err(index);
        }
        self.order.extend(rows..self.rows.len());
        Ok(())
    }

    #[inline(always)]
    fn push_row(&mut self, columns: &Columns, i: usize) -> Option<()> {
        let offset = |i: usize| usize::try_from(*columns.policy_offsets.get(i)?).ok();
        let weights = columns.policy.get(offset(i)?..offset(i + 1)?)?;
        let row = Row {
            legal: unpack_legal(columns.legal.get(i)?)?,
            game_id: columns.game_id[i],
            policy: self.policies.len(),
            state: PackedState(*columns.state.get(i)?),
            ply: *columns.ply.get(i)?,
            value: *columns.value.get(i)?,
            policy_weight: *columns.policy_weight.get(i)?,
            value_weight: *columns.value_weight.get(i)?,
            search_value: *columns.search_value.get(i)?,
            action: Action::new(*columns.action.get(i)?)?,
        };
        self.rows.push(row);
        self.policies.extend(weights.as_chunks().0);
        let fits = weights.len() == 2 * row.legal.len() && row.legal.contains(row.action);
        (fits && row.state.is_well_formed()).then_some(())
    }

    /// Fills `out`, which has at most [`Self::remaining`] rows, and forgets those rows.
    pub fn draw(&mut self, format: Format, mut out: BatchOut) {
        let (first, count) = (self.drawn, out.action.len());
        self.drawn += count;
        if self.shuffle {
            for i in first..self.drawn {
                let other = self.rng.usize(i..self.order.len());
                self.order.swap(i, other);
            }
        }
        let order = &self.order[first..self.drawn];
        crate::dispatch!(|isa| {
            for (i, &index) in order.iter().enumerate() {
                if let (Some(&near), Some(&far)) = (order.get(i + 3), order.get(i + 6)) {
                    let weights = self.policies.as_ptr().wrapping_add(self.rows[near].policy);
                    let row = self.rows.as_ptr().wrapping_add(far);
                    for offset in [0, 60, 119] {
                        prefetch(weights.wrapping_byte_add(offset / 2));
                        prefetch(row.wrapping_byte_add(offset));
                    }
                }
                let (row, mirror) = (&self.rows[index], self.mirror && self.rng.bool());
                row.decode(
                    &self.policies[row.policy..][..row.legal.len()],
                    mirror,
                    format,
                    &mut out,
                    i,
                    isa,
                );
            }
        })
    }
}

/// Each action's index in a row as it is, and mirrored. A table, as the choice is unpredictable.
static SEEN: LazyLock<[[u16; NUM_ACTIONS]; 2]> = LazyLock::new(|| {
    let mirrored = |index| Action::new(index).unwrap_or_default().mirrored().index() as u16;
    [std::array::from_fn(|index| index as u16), std::array::from_fn(mirrored)]
});

impl Row {
    #[inline(always)]
    fn decode(
        &self,
        weights: &[[u8; 2]],
        mirror: bool,
        format: Format,
        out: &mut BatchOut,
        i: usize,
        isa: impl Isa,
    ) {
        let table = &SEEN[usize::from(mirror)];
        let seen = |action: Action| usize::from(table[action.index()]);
        let observation = &mut out.observation[i * format.bytes()..][..format.bytes()];
        format.write(&self.state.position(mirror), observation, isa);
        write_mask(
            &if mirror { self.legal.mirrored() } else { self.legal },
            &mut out.action_mask[i],
            isa,
        );
        let total: u32 = weights.iter().map(|&weight| u32::from(u16::from_le_bytes(weight))).sum();
        let total = total.max(1) as f32;
        out.policy[i].fill(0.0);
        for (action, &weight) in self.legal.iter().zip(weights) {
            out.policy[i][seen(action)] = f32::from(u16::from_le_bytes(weight)) / total;
        }
        out.action[i] = seen(self.action) as i64;
        out.value[i] = self.value;
        out.policy_weight[i] = self.policy_weight;
        out.value_weight[i] = self.value_weight;
        out.search_value[i] = self.search_value;
        out.to_move[i] = self.state.side() as i8;
        out.ply[i] = self.ply;
        out.game_id[i] = self.game_id;
    }
}
