//! The distance check: the exact solver makes sure that a proof of three turns or more hides no win
//! in two.
//!
//! A proof from the graph is only an upper bound, since the search stops at the first that it finds.
//! For a win the solver tries all the root's turns, and for a loss all the replies to the best turn.

use super::blunder_check::state_after;
use super::dag::Graph;
use super::node::Edge;
use super::time::{SOLVER_SLICE, TimeManager};
use crate::rules::{GameState, Pieces};
use crate::runtime::Workers;
use crate::search::proof::Proof;
use crate::search::root_solver::Solution;
use crate::tactics::{Budget, Effort, WinInTwo};

/// The search for a win in two in one position.
struct Check {
    /// What leads there from the root. It is empty for the root itself.
    turn: Vec<Edge>,
    state: GameState,
    solver: WinInTwo,
}

#[derive(Default)]
pub struct DistanceCheck {
    under_way: Option<Check>,
    /// What is left for all the checks of a search, once the first has begun.
    budget: Option<Budget>,
    /// The boards, in their mover's frame, on which the winner is known to have no win in two.
    cleared: Vec<Pieces>,
    /// The root's win in two, if it has found one.
    pub solution: Option<Solution>,
}

impl DistanceCheck {
    /// Whether the distance of the graph's proof might still contradict the exact solver.
    pub fn is_open(&self, graph: &Graph) -> bool {
        self.unchecked(graph).is_some()
    }

    /// The position in which a long proof has yet to be checked, and the turn that leads to it.
    fn unchecked(&self, graph: &Graph) -> Option<(Vec<Edge>, GameState)> {
        let turn = graph.best_turn();
        let proof = graph.proof_of(turn.last()?);
        proof.win_in().filter(|turns| turns.abs() > 2 && !graph.state.position().in_setup())?;
        let (turn, state) = match proof.is_won() {
            true => (Vec::new(), graph.state.clone()),
            false => state_after(graph, &turn).map(|after| (turn, after))?,
        };
        (!self.cleared.contains(state.position().pieces())).then_some((turn, state))
    }

    /// Works for a slice of time if a check is under way, and tells whether one was. The graph must
    /// not be searched until none is.
    pub fn advance(&mut self, graph: &Graph, time: &TimeManager, pool: &mut Workers) -> bool {
        let Some(mut check) = self.under_way.take() else {
            return false;
        };
        let is_over = check.solver.advance_on(&check.state, SOLVER_SLICE, pool);
        if !is_over && !time.is_past_solver_deadline() {
            self.under_way = Some(check);
            return true;
        }
        let budget = self.budget.get_or_insert_default();
        budget.spend(check.solver.spent());
        match check.solver.found() {
            Some(path) if check.turn.is_empty() => {
                self.solution = Some(Solution { path, proof: Proof::WIN_IN_TWO });
            }
            Some(_) => graph.prove_after(&check.turn, Proof::WIN_IN_TWO),
            None if check.solver.has_tried_all() => {
                self.cleared.push(*check.state.position().pieces());
            }
            None => *budget = Budget::new(0, None),
        }
        true
    }

    /// Begins a check if one is due and the limit allows it, and tells whether it did.
    pub fn begin(&mut self, graph: &Graph, time: &TimeManager) -> bool {
        let Some((turn, state)) = self.unchecked(graph) else { return false };
        let budget = self.budget.get_or_insert_with(|| time.distance_budget(&graph.params));
        if budget.is_exhausted() || time.is_past_solver_deadline() {
            return false;
        }
        let excluded = if turn.is_empty() { &graph.excluded[..] } else { &[] };
        let solver = WinInTwo::new(&state, excluded, Effort::Exact).within(budget.share(1));
        self.under_way = Some(Check { turn, state, solver });
        true
    }
}
