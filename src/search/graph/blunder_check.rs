//! The blunder check: the quick solver looks for a reply to the best turn that wins in two.
//!
//! To the policy, all the replies of a side that is far behind look hopeless. The search spreads
//! its visits thinly over them, and can miss the one that wins.

use super::dag::Graph;
use super::node::Edge;
use super::time::{SOLVER_SLICE, TimeManager};
use crate::eval::NativeEvaluator;
use crate::rules::{GameState, Pieces};
use crate::runtime::Workers;
use crate::search::params::SearchParams;
use crate::search::proof::Proof;
use crate::search::root_solver::{Refutations, loses_in_one, win_in_one};
use crate::tactics::{Budget, Effort, WinInTwo};

/// The search for the opponent's win in two after one turn.
struct Check {
    turn: Vec<Edge>,
    after: GameState,
    solver: WinInTwo,
}

/// Checks the best turn at a few moments of a search. Once one has failed, every new one is checked.
#[derive(Default)]
pub struct BlunderCheck {
    under_way: Option<Check>,
    /// The boards that checked turns end on, in the mover's frame, if no win was found.
    cleared: Vec<Pieces>,
    pub refuted: Refutations,
    moments_past: usize,
    /// The work of the checks that are over, in the units of a [`Budget`].
    spent: u64,
}

/// The game after a `turn` from the root, if that is whole and play goes on after it.
pub fn state_after(graph: &Graph, turn: &[Edge]) -> Option<GameState> {
    turn.last().filter(|last| last.ends_turn)?;
    let mut after = graph.state.clone();
    turn.iter().for_each(|edge| after.act(edge.action()));
    (after.outcome().is_none() && !after.position().in_setup()).then_some(after)
}

/// Solves the opponent's next turn after the best one exactly, since the search looks for
/// immobilization only where it is likely. Tells whether that proved anything new.
pub fn solve_reply(graph: &Graph, budget: Budget) -> bool {
    let turn = graph.best_turn();
    let (Some(last), Some(after)) = (turn.last(), state_after(graph, &turn)) else { return false };
    let proof = if last.proof > Proof::LOSS_IN_ONE && win_in_one(&after).is_some() {
        Proof::WIN_IN_ONE
    } else if !last.proof.is_known() && loses_in_one(&after, budget) {
        Proof::LOSS_IN_ONE
    } else {
        return false;
    };
    graph.prove_after(&turn, proof);
    true
}

impl BlunderCheck {
    pub fn has_found_blunder(&self) -> bool {
        !self.refuted.replies.is_empty()
    }

    /// Whether its checks have used their share of the work. The last two are made even so.
    pub fn is_exhausted(&self, time: &TimeManager, params: &SearchParams) -> bool {
        self.spent > 0
            && self.spent as f64 >= params.blunder_check_runs * time.solver_boards(params)
    }

    /// Works for a slice of time if a check is due, and tells whether one was. The graph must not be
    /// searched until none is.
    pub fn advance(
        &mut self,
        graph: &Graph,
        time: &TimeManager,
        evaluator: Option<&mut NativeEvaluator>,
        pool: &mut Workers,
    ) -> bool {
        let Some(mut check) = self.under_way.take().or_else(|| self.begin(graph, time, evaluator))
        else {
            return false;
        };
        let is_over = check.solver.advance_on(&check.after, SOLVER_SLICE, pool);
        if !is_over && !time.is_past_solver_deadline() {
            self.under_way = Some(check);
            return true;
        }
        self.spent += check.solver.spent();
        let end = check.after.position().pieces().turned();
        let Some(reply) = check.solver.found() else {
            self.cleared.push(end);
            return true;
        };
        graph.prove_after(&check.turn, Proof::WIN_IN_TWO);
        self.refuted.ends.push(end);
        self.refuted.replies.retain(|&other| other != reply);
        self.refuted.replies.push(reply);
        true
    }

    fn begin(
        &mut self,
        graph: &Graph,
        time: &TimeManager,
        evaluator: Option<&mut NativeEvaluator>,
    ) -> Option<Check> {
        let (params, progress) = (&graph.params, time.progress());
        let budget = time.solver_budget(params.solver_time, params);
        let moments = [params.blunder_check_1, params.blunder_check_2];
        let moments_past = moments.iter().filter(|&&moment| moment <= progress).count();
        let is_due_early = (self.has_found_blunder() || moments_past > self.moments_past)
            && !self.is_exhausted(time, params)
            && f64::from(graph.root_visits()) >= params.blunder_check_visits;
        if !(is_due_early || progress >= 1.0) || budget.is_exhausted() {
            return None;
        }
        graph.backup_transposed_proofs();
        let turn = graph.best_turn();
        turn.last().filter(|last| !last.proof.is_known())?;
        let after = state_after(graph, &turn)?;
        self.moments_past = moments_past;
        if self.cleared.contains(&after.position().pieces().turned())
            || !self.has_found_blunder()
                && !time.is_worth_solving(after.position(), evaluator, params)
        {
            return None;
        }
        let mut solver = WinInTwo::new(&after, &[], Effort::Quick).within(budget);
        self.refuted.replies.iter().for_each(|&reply| solver.try_first(reply));
        Some(Check { turn, after, solver })
    }
}
