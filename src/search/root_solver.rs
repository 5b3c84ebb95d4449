//! The root solver: what the exact tactics prove about a position before it is searched.

use std::cmp::Reverse;
use std::time::Duration;

use super::greedy::{ScoredTurn, scored_turns};
use super::proof::Proof;
use super::searcher::Decision;
use crate::dispatch;
use crate::rules::{Action, GameState, Line, Path, Pieces};
use crate::runtime::Workers;
use crate::tactics::{Budget, Defender, Effort, WinInTwo, reply_threatens_goal};

/// The steps that finish the root's turn, and what they lead to.
#[derive(Clone, Copy, Debug)]
pub struct Solution {
    pub path: Path,
    pub proof: Proof,
}

impl Solution {
    /// Fills in a decision that has been reset, with policy logits. With a win in this turn, the
    /// target is uniform over the actions that keep it.
    pub(super) fn decide(&self, state: &GameState, decision: &mut Decision) {
        let (position, line) = (state.position(), Line::after(state.history()));
        decision.action = position.turn_of(self.path).next().unwrap_or(Action::END_TURN);
        (decision.value, decision.proof) = (self.proof.value(), self.proof);
        let wins_too = |step| position.stepped(step).can_win(&line, Effort::SkipImmobilization);
        for (place, action) in state.legal().iter().enumerate() {
            if action == decision.action
                || self.proof == Proof::WIN_IN_ONE && action.step().is_some_and(wins_too)
            {
                (decision.policy[place], decision.q[place]) = (0.0, decision.value);
            }
        }
    }
}

/// The turns from the root that are known to allow a win in two.
#[derive(Default)]
pub struct Refutations {
    /// The boards that they end on, in the mover's frame.
    pub ends: Vec<Pieces>,
    /// The replies that have won, and are likely to again (killer moves). The latest is last.
    pub replies: Vec<Path>,
}

/// Finds a win in one, a loss in one or a win in two. It can be left off between any two calls.
///
/// One turn is always solved exactly. The effort and the budget are for the win in two.
pub struct RootSolver {
    solution: Option<Solution>,
    win_in_two: Option<WinInTwo>,
}

impl RootSolver {
    /// The game must not be over. Turns that end on an `excluded` board are left out, and some
    /// other must be legal.
    pub fn new(state: &GameState, excluded: &[Pieces], effort: Effort, budget: Budget) -> Self {
        match solve_one_turn(state, excluded) {
            None => Self::for_win_in_two(state, excluded, effort, budget),
            solution => Self { solution, win_in_two: None },
        }
    }

    /// For a position that is known to be neither won nor lost in one turn.
    pub fn for_win_in_two(
        state: &GameState,
        excluded: &[Pieces],
        effort: Effort,
        budget: Budget,
    ) -> Self {
        let solver = (!budget.is_exhausted()).then(|| WinInTwo::new(state, excluded, effort));
        Self { solution: None, win_in_two: solver.map(|solver| solver.within(budget)) }
    }

    pub fn is_done(&self) -> bool {
        self.win_in_two.is_none()
    }

    pub fn solution(&self) -> Option<Solution> {
        self.solution
    }

    /// The solution's steps, if they win.
    pub fn win(&self) -> Option<Path> {
        self.solution.filter(|solution| solution.proof.is_won()).map(|solution| solution.path)
    }

    /// Works for about this long.
    pub fn advance(&mut self, state: &GameState, time: Duration, pool: &mut Workers) {
        let finished = self.win_in_two.take_if(|solver| solver.advance_on(state, time, pool));
        if let Some(path) = finished.and_then(|solver| solver.found()) {
            self.solution = Some(Solution { path, proof: Proof::WIN_IN_TWO });
        }
    }

    /// Solves a position with the quick effort, on this thread and to the end of the budget.
    pub fn solve(state: &GameState, budget: Budget) -> Option<Solution> {
        let mut solver = Self::new(state, &[], Effort::Quick, budget);
        solver.advance(state, Duration::MAX, &mut Workers::new(Some(1)));
        solver.solution
    }
}

/// The fewest steps that win in this turn, by goal, elimination or immobilization.
pub fn win_in_one(state: &GameState) -> Option<Path> {
    state.position().winning_path(&Line::after(state.history()), Effort::Exact)
}

/// Whether every turn loses at once or allows a win in one. It is false if the budget runs out.
pub fn loses_in_one(state: &GameState, budget: Budget) -> bool {
    let mut defender = Defender::new(state.history(), Effort::Exact).within(budget);
    !defender.can_defend(state.history(), state.position())
}

/// A win or a loss in one, with the turn to play, if the position has either.
pub fn solve_one_turn(state: &GameState, excluded: &[Pieces]) -> Option<Solution> {
    if state.position().in_setup() {
        return None;
    } else if excluded.is_empty() {
        if let Some(path) = win_in_one(state) {
            return Some(Solution { path, proof: Proof::WIN_IN_ONE });
        } else if !loses_in_one(state, Budget::default()) {
            return None;
        }
    }
    Some(safest_turn(state, excluded, &Refutations::default()))
        .filter(|solution| solution.proof.is_known())
}

/// A turn chosen without a search: a win, or else the best by the hand-written score among those
/// that put a loss off longest. Of these it prefers the turns that spoil every reply which has
/// `refuted` another.
pub fn safest_turn(state: &GameState, excluded: &[Pieces], refuted: &Refutations) -> Solution {
    let (side, history) = (state.position().side(), state.history());
    let mut turns = dispatch!(|| scored_turns(state));
    turns.retain(|turn| !excluded.contains(&turn.end));
    for turn in turns.iter_mut().filter(|turn| refuted.ends.contains(&turn.end)) {
        turn.proof = Proof::LOSS_IN_TWO;
    }
    turns.sort_by_key(|turn| Reverse((turn.proof, turn.score)));
    let mut defender = Defender::new(history, Effort::Exact);
    let mut survives = |turn: &ScoredTurn| defender.survives(history, &turn.end, side);
    let spoils_replies = |turn: &ScoredTurn| {
        !refuted.replies.iter().any(|&reply| reply_threatens_goal(&turn.end, side, reply))
    };
    let safe = turns.iter().position(&mut survives).map(|first| {
        let mut undecided = turns[first..].iter().take_while(|turn| !turn.proof.is_known());
        undecided.find(|turn| spoils_replies(turn) && survives(turn)).unwrap_or(&turns[first])
    });
    match (safe, turns.first()) {
        (Some(turn), _) => Solution { path: turn.path, proof: turn.proof },
        (_, Some(turn)) => Solution { path: turn.path, proof: turn.proof.min(Proof::LOSS_IN_ONE) },
        _ => Solution { path: Path::EMPTY, proof: Proof::lost(0) },
    }
}
