//! Complete and exact answers for study: every turn that does a task, and a defence to wins in two.

use std::cmp::Reverse;
use std::time::Duration;

use super::greedy::scored_turns;
use crate::dispatch;
use crate::rules::{GameState, Path, Pieces, Position};
use crate::tactics::{Budget, Defender, Effort, WinInTwo};

/// What a turn has to do. One that wins at once does them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Win,
    /// Leave the opponent no defence.
    WinInTwo,
    /// Leave the opponent no win in one.
    Defend,
    /// Do that, and take a piece.
    Capture,
}

/// Checks which of one position's turns do a task.
pub struct TaskChecker<'a> {
    state: &'a GameState,
    task: Task,
    defender: Defender,
}

impl<'a> TaskChecker<'a> {
    pub fn new(state: &'a GameState, task: Task) -> Self {
        Self { state, task, defender: Defender::new(state.history(), Effort::Exact) }
    }

    pub fn within(self, budget: Budget) -> Self {
        Self { defender: self.defender.within(budget), ..self }
    }

    /// Whether the budget has run out, after which the answers of [`Self::accepts`] are not valid.
    pub fn is_exhausted(&self) -> bool {
        self.defender.is_exhausted()
    }

    /// Whether the legal turn that ends on this board, in the mover's frame, does the task.
    pub fn accepts(&mut self, end: &Pieces) -> bool {
        let (position, history) = (self.state.position(), self.state.history());
        let side = position.side();
        let outcome = Position::new(end.turned(), !side).judge(history.banned_for(!side)).1;
        let has_captured = end.enemy().count_ones() < position.pieces().enemy().count_ones();
        match (outcome, self.task) {
            (Some(outcome), _) => outcome.winner == side,
            (_, Task::WinInTwo) => {
                self.defender.first_winning_turn(self.state, &[(Path::EMPTY, *end)]).is_some()
            }
            (_, Task::Defend | Task::Capture) if self.task == Task::Defend || has_captured => {
                dispatch!(|| self.defender.survives(history, end, side))
            }
            _ => false,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the solver's budget ran out before there was an answer")]
pub struct OutOfBudget;

/// A turn after which the opponent cannot win within two turns. The game must not be over.
pub fn defence_to_win_in_two(
    state: &GameState,
    mut budget: Budget,
) -> Result<Option<Path>, OutOfBudget> {
    let mut turns = dispatch!(|| scored_turns(state));
    turns.sort_by_key(|turn| Reverse((turn.proof, turn.score)));
    let mut defences = TaskChecker::new(state, Task::Defend);
    let mut killers = Vec::<Path>::new();
    for turn in turns.iter().filter(|turn| defences.accepts(&turn.end)) {
        let mut after = state.clone();
        state.position().turn_of(turn.path).for_each(|action| after.act(action));
        if after.outcome().is_some() {
            return Ok(Some(turn.path));
        }
        let mut solver = WinInTwo::new(&after, &[], Effort::Exact).within(budget.share(1));
        killers.iter().for_each(|&reply| solver.try_first(reply));
        solver.advance_for(&after, Duration::MAX);
        budget.spend(solver.spent()).then_some(()).ok_or(OutOfBudget)?;
        let Some(reply) = solver.found() else { return Ok(Some(turn.path)) };
        killers.retain(|&other| other != reply);
        killers.push(reply);
    }
    Ok(None)
}
