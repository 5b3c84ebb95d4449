//! Recorded games as rows, with or without a user's own targets.

use std::fmt;

use super::{Ending, Rows};
use crate::notation::Record;
use crate::rules::{Action, GameState, NUM_ACTIONS, Outcome};

/// What a game teaches. Each array has an entry for each row, or else is empty.
#[derive(Default)]
pub struct Lesson<'a> {
    /// The moves before this one get no rows.
    pub first_ply: usize,
    /// The moves before this one were not the players' choice.
    pub given_plies: usize,
    pub outcome: Option<Outcome>,
    /// An outcome that is doubted is stored, but trains nothing.
    pub is_doubted: bool,
    /// By default, the action played.
    pub policy: &'a [[f32; NUM_ACTIONS]],
    pub policy_weight: &'a [f32],
    pub search_value: &'a [f32],
}

/// With the row.
#[derive(Debug, PartialEq)]
pub enum BadLesson {
    Share(usize, f32),
    Sum(usize, f32),
    Illegal(usize, Action),
    Weight(usize, f32),
    Value(usize, f32),
}

impl fmt::Display for BadLesson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Share(row, share) => write!(f, "policy[{row}] holds {share}, not a probability"),
            Self::Sum(row, sum) => write!(f, "policy[{row}] sums to {sum}, not 1"),
            Self::Illegal(row, action) => {
                write!(f, "policy[{row}] has weight on action {}, which is illegal", action.index())
            }
            Self::Weight(row, weight) => {
                write!(f, "policy_weight[{row}] is {weight}, not a number from 0 up")
            }
            Self::Value(row, value) => {
                write!(f, "search_value[{row}] is {value}, not from -1 to 1")
            }
        }
    }
}

/// A row's policy, unless it is the action played, its weight, and its search value.
type Targets<'a> = (Option<&'a [f32; NUM_ACTIONS]>, f32, Option<f32>);

impl Lesson<'_> {
    #[inline(always)]
    fn of_row(&self, row: usize, ply: usize, state: &GameState) -> Result<Targets<'_>, BadLesson> {
        let is_chosen = ply >= self.given_plies || !self.policy.is_empty();
        let weight = self.policy_weight.get(row).copied().unwrap_or(is_chosen.into());
        let value = self.search_value.get(row).copied();
        if !(0.0..f32::INFINITY).contains(&weight) {
            return Err(BadLesson::Weight(row, weight));
        } else if let Some(value) = value.filter(|value| !(-1.001..=1.001).contains(value)) {
            return Err(BadLesson::Value(row, value));
        }
        let is_idle = weight == 0.0 || state.legal().len() == 1;
        let policy =
            self.policy.get(row).filter(|policy| !is_idle || **policy != [0.0; NUM_ACTIONS]);
        for (&share, action) in
            policy.into_iter().flatten().zip((0..NUM_ACTIONS).filter_map(Action::new))
        {
            if !(0.0..f32::INFINITY).contains(&share) {
                return Err(BadLesson::Share(row, share));
            } else if share > 1e-6 && !state.legal().contains(action) {
                return Err(BadLesson::Illegal(row, action));
            }
        }
        match policy.map(|policy| policy.iter().sum::<f32>()) {
            Some(sum) if (sum - 1.0).abs() > 0.01 => Err(BadLesson::Sum(row, sum)),
            _ => Ok((policy, weight, value.map(|value| value.clamp(-1.0, 1.0)))),
        }
    }
}

impl Rows {
    /// The rows of the playable part of a recorded game.
    pub fn of_record(game_id: i64, record: &Record, lesson: &Lesson) -> Result<Self, BadLesson> {
        let plies = record.playable();
        let plies = lesson.first_ply.clamp(plies.start, plies.end)..plies.end;
        let (mut rows, mut state) = (Self::default(), record.board(plies.start).state().clone());
        crate::dispatch!(|_| plies.clone().try_for_each(
            #[inline(always)]
            |ply| {
                for action in state.position().actions_of(&record.moves()[ply]) {
                    let (policy, weight, value) = lesson.of_row(rows.len(), ply, &state)?;
                    let share = |other: Action| match policy {
                        Some(policy) => policy[other.index()],
                        None => (other == action).into(),
                    };
                    rows.push(&state, ply, action, state.legal().iter().map(share), weight, value);
                    state.act(action);
                }
                Ok(())
            }
        ))?;
        let mut ending = Ending::new(lesson.outcome, &state);
        ending.trains_value &= !lesson.is_doubted;
        rows.finish_game(game_id, ending);
        Ok(rows)
    }
}
