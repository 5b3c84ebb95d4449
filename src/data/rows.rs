//! Rows in memory, on their way to storage or back from it.

use super::packed::{pack_legal, unpack_legal};
use super::{COLUMNS, Column, Ending, PackedState, Row};
use crate::rules::{Action, GameState};

/// How many stored rows are read together, column by column. They fit in the L1 cache.
const BLOCK: usize = 128;

/// A row for each decision, with its policy target.
#[derive(Clone)]
pub struct Rows {
    pub(super) rows: Vec<Row>,
    /// The policies end to end: for each legal action, its probability times 65,535 as a
    /// little-endian `u16`.
    pub(super) stored_policy: Vec<[u8; 2]>,
    /// Where each row's policy starts in `stored_policy`, and where the last one ends.
    pub(super) offsets: Vec<usize>,
    /// How many rows belong to finished games.
    finished: usize,
}

/// Rows as a shard holds them.
pub struct Stored<'a> {
    /// For each of [`COLUMNS`], its values end to end, or `None` to leave it at its default.
    pub columns: Vec<Option<&'a [u8]>>,
    pub policy: &'a [u8],
    /// Where each row's policy starts in `policy`, and where the last one ends.
    pub policy_offsets: &'a [i32],
}

impl Default for Rows {
    fn default() -> Self {
        Self { rows: Vec::new(), stored_policy: Vec::new(), offsets: vec![0], finished: 0 }
    }
}

impl Rows {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> (&Row, &[[u8; 2]]) {
        (&self.rows[index], &self.stored_policy[self.offsets[index]..self.offsets[index + 1]])
    }

    /// Adds a row for a decision about to be carried out. `policy` has a probability for each
    /// legal action. A forced action gets no policy weight, whatever is asked.
    #[inline(always)]
    pub fn push(
        &mut self,
        state: &GameState,
        ply: usize,
        action: Action,
        policy: impl Iterator<Item = f32>,
        policy_weight: f32,
        search_value: Option<f32>,
    ) {
        self.rows.push(Row {
            ply: ply as i32,
            to_move: state.position().side() as i8,
            state: PackedState::new(state.position()).0,
            legal: pack_legal(state.legal()),
            action: action.index() as i16,
            policy_weight: if state.legal().len() > 1 { policy_weight } else { 0.0 },
            search_value: search_value.unwrap_or(f32::NAN),
            ..Row::default()
        });
        self.stored_policy
            .extend(policy.map(|share| ((share * 65535.0 + 0.5) as u16).to_le_bytes()));
        self.offsets.push(self.stored_policy.len());
    }

    /// Drops the rows of this ply and of later ones, in the game under way.
    pub fn truncate_to_ply(&mut self, ply: usize) {
        let earlier = self.rows[self.finished..].partition_point(|row| row.ply < ply as i32);
        self.rows.truncate(self.finished + earlier);
        self.offsets.truncate(self.rows.len() + 1);
        self.stored_policy.truncate(self.offsets[self.rows.len()]);
    }

    /// Sets the game's id and result in the rows added since the last call. A row without a search
    /// value takes that of the next row which has one, or else the result.
    pub fn finish_game(&mut self, game_id: i64, ending: Ending) {
        let sign = |side: i8| f32::from(1 - 2 * side);
        let result = ending.winner.map_or(0.0, |winner| sign(winner as i8));
        let mut for_gold = result;
        for row in self.rows[self.finished..].iter_mut().rev() {
            row.game_id = game_id;
            row.value_weight = ending.trains_value.into();
            // Adding zero turns a draw's -0.0 into 0.0.
            row.value = result * sign(row.to_move) + 0.0;
            if row.search_value.is_nan() {
                row.search_value = for_gold * sign(row.to_move) + 0.0;
            }
            for_gold = row.search_value * sign(row.to_move);
        }
        self.finished = self.len();
    }

    /// Moves all of `other`'s rows, which are of finished games, to the end of these.
    pub fn append(&mut self, other: &mut Self) {
        let (other, base) = (std::mem::take(other), self.stored_policy.len());
        self.offsets.extend(other.offsets[1..].iter().map(|offset| base + offset));
        self.rows.extend(other.rows);
        self.stored_policy.extend(other.stored_policy);
        self.finished = self.len();
    }

    /// A copy of the rows at these indices.
    pub(super) fn select(&self, indices: &[usize]) -> Self {
        let rows = indices.iter().map(|&index| self.rows[index]).collect();
        let mut stored_policy =
            Vec::with_capacity(self.stored_policy.len() * indices.len() / self.len().max(1));
        let ends = indices.iter().map(|&index| {
            stored_policy.extend_from_slice(self.get(index).1);
            stored_policy.len()
        });
        let offsets = std::iter::once(0).chain(ends).collect();
        Self { rows, stored_policy, offsets, finished: indices.len() }
    }

    /// One column's values, end to end.
    pub fn column(&self, column: &Column) -> Vec<u8> {
        let mut values = Vec::with_capacity(self.len() * column.width());
        self.rows.iter().for_each(|row| values.extend((column.get)(row)));
        values
    }

    /// The policies in the form of [`Stored::policy`] and [`Stored::policy_offsets`].
    pub fn policies(&self) -> (&[u8], Vec<i32>) {
        (self.stored_policy.as_flattened(), self.offsets.iter().map(|&at| 2 * at as i32).collect())
    }

    /// Reads and checks stored rows. The error is the index of the first that is malformed.
    pub fn read(stored: &Stored) -> Result<Self, usize> {
        let places = stored.policy_offsets;
        let count = places.len().saturating_sub(1);
        let given = COLUMNS.iter().zip(&stored.columns);
        let given = given.filter_map(|(column, values)| Some((column, (*values)?)));
        let lengths = given.clone().map(|(column, values)| values.len() / column.width());
        let complete_rows = lengths.fold(count, usize::min);
        let mut rows = Vec::with_capacity(count);
        for first in (0..count).step_by(BLOCK) {
            rows.resize(count.min(first + BLOCK), Row::default());
            for (column, values) in given.clone() {
                let rest = values.get(first * column.width()..).unwrap_or_default();
                (column.fill)(&mut rows[first..], rest);
            }
            let bad = crate::dispatch!(|| (first..rows.len()).find(
                #[inline(always)]
                |&index| index >= complete_rows || stored.check(index, &rows[index]).is_none()
            ));
            bad.map_or(Ok(()), Err)?;
        }
        let (Some(&start), Some(&end), 1..) = (places.first(), places.last(), count) else {
            return Ok(Self::default());
        };
        let stored_policy = stored.policy[start as usize..end as usize].as_chunks().0.to_vec();
        let offsets = places.iter().map(|place| (place - start) as usize / 2).collect();
        Ok(Self { rows, stored_policy, offsets, finished: count })
    }
}

impl Stored<'_> {
    /// `None` if the row is malformed, or its policy does not fit its legal actions.
    #[inline(always)]
    fn check(&self, index: usize, row: &Row) -> Option<()> {
        let offset = |index: usize| usize::try_from(self.policy_offsets[index]).ok();
        let stored_policy = self.policy.get(offset(index)?..offset(index + 1)?)?;
        let legal = unpack_legal(&row.legal)?;
        let fits =
            stored_policy.len() == 2 * legal.len() && legal.contains(Action::new(row.action)?);
        (fits && PackedState(row.state).is_well_formed()).then_some(())
    }
}
