//! Rows on their way to storage, a column at a time.

use super::packed::pack_legal;
use super::{LEGAL_BYTES, PackedState, STATE_BYTES};
use crate::notation::Record;
use crate::rules::{Action, Color, Referee};

/// A row for each decision. Policies lie end to end, a weight for each legal action.
#[derive(Default)]
pub struct Rows {
    pub ply: Vec<i32>,
    pub to_move: Vec<i8>,
    pub state: Vec<[u8; STATE_BYTES]>,
    pub legal: Vec<[u8; LEGAL_BYTES]>,
    /// Little-endian `u16`s.
    pub policy: Vec<[u8; 2]>,
    /// The size in bytes of each row's policy.
    pub policy_bytes: Vec<i32>,
    pub action: Vec<i16>,
    pub value: Vec<f32>,
    pub policy_weight: Vec<f32>,
    pub value_weight: Vec<f32>,
    pub search_value: Vec<f32>,
}

/// The same columns, read back.
pub struct Columns<'a> {
    pub game_id: &'a [i64],
    pub ply: &'a [i32],
    pub state: &'a [[u8; STATE_BYTES]],
    pub legal: &'a [[u8; LEGAL_BYTES]],
    pub policy: &'a [u8],
    /// Where each row's policy starts in `policy`, and where the last one ends.
    pub policy_offsets: &'a [i32],
    pub action: &'a [i16],
    pub value: &'a [f32],
    pub policy_weight: &'a [f32],
    pub value_weight: &'a [f32],
    pub search_value: &'a [f32],
}

impl Rows {
    pub fn len(&self) -> usize {
        self.ply.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ply.is_empty()
    }

    /// Adds a row for a decision about to be carried out. `policy` has a probability for each
    /// legal action. A forced action gets no policy weight, whatever `learn` says.
    #[inline(always)]
    pub fn push(
        &mut self,
        referee: &Referee,
        ply: usize,
        action: Action,
        policy: impl Iterator<Item = f32>,
        learn: bool,
        search_value: Option<f32>,
    ) {
        let choices = referee.legal().len();
        self.ply.push(ply as i32);
        self.to_move.push(referee.position().side() as i8);
        self.state.push(PackedState::new(referee.position()).0);
        self.legal.push(pack_legal(referee.legal()));
        self.policy.extend(policy.map(|share| ((share * 65535.0 + 0.5) as u16).to_le_bytes()));
        self.policy_bytes.push(2 * choices as i32);
        self.action.push(action.index() as i16);
        self.policy_weight.push((learn && choices > 1).into());
        self.search_value.push(search_value.unwrap_or(f32::NAN));
    }

    /// Gives the rows since the last call their game's result. A row without a search value takes
    /// the next one that there is, or else the result.
    pub fn finish_game(&mut self, winner: Option<Color>, value_weight: f32) {
        let first = self.value.len();
        let sign = |side: i8| f32::from(1 - 2 * side);
        let mut for_gold = winner.map_or(0.0, |winner| sign(winner as i8));
        // Adding zero turns a draw's -0.0 into 0.0.
        self.value.extend(self.to_move[first..].iter().map(|&side| for_gold * sign(side) + 0.0));
        self.value_weight.resize(self.value.len(), value_weight);
        for (value, &side) in
            self.search_value[first..].iter_mut().zip(&self.to_move[first..]).rev()
        {
            if value.is_nan() {
                *value = for_gold * sign(side) + 0.0;
            }
            for_gold = *value * sign(side);
        }
    }

    /// Adds the playable part of a recorded game, with each action played as its own policy.
    pub fn push_record(&mut self, record: &Record, winner: Option<Color>, value_weight: f32) {
        let mut referee = record.board(record.playable().start).referee().clone();
        crate::dispatch!(|_| {
            for ply in record.playable() {
                for action in referee.position().actions_of(&record.moves()[ply]) {
                    let policy = referee.legal().iter().map(|other| (other == action).into());
                    self.push(&referee, ply, action, policy, true, None);
                    referee.act(action);
                }
            }
        });
        self.finish_game(winner, value_weight);
    }

    /// Moves finished games here.
    pub fn append(&mut self, other: &mut Self) {
        macro_rules! columns {
            ($($name:ident),*) => { $(self.$name.append(&mut other.$name);)* };
        }
        columns!(ply, to_move, state, legal, policy, policy_bytes, action);
        columns!(value, policy_weight, value_weight, search_value);
    }
}
