//! Checking the turn to be played with the exact solvers.
//!
//! To the policy, all the replies of a side that is far behind look hopeless. The search spreads
//! its visits thinly over them, and can miss the one that wins.

use super::dag::Graph;
use super::limits::{Limits, SOLVER_SLICE};
use super::node::Edge;
use super::proof::Proof;
use crate::rules::{GameState, Line, Path, Pieces};
use crate::runtime::Workers;
use crate::tactics::{Budget, Defender, Effort, WinInTwo};

/// A search with fewer visits is hardly longer than a check, and gets only the one at its end.
const LEAST_VISITS: u32 = 4096;
/// The shares of the limit at which the best turn is checked, until one fails. Then every one is.
const MOMENTS: [f64; 2] = [0.4, 0.85];
/// All checks but the last two share this many solver budgets.
const BUDGETS: u64 = 2;

/// The search for the opponent's win in two after the best turn.
struct Check {
    after: GameState,
    solver: WinInTwo,
}

#[derive(Default)]
pub struct Guard {
    check: Option<Check>,
    /// The boards that checked turns end on, in the mover's frame: with no win found, and with one.
    cleared: Vec<Pieces>,
    pub refuted: Vec<Pieces>,
    /// The replies that have won, and are likely to again. The latest is last.
    wins: Vec<Path>,
    moments_past: usize,
    /// The work of the checks that are over.
    spent: u64,
}

/// The game after a whole turn, unless its result is known or it is still being set up.
fn unproven_game_after(graph: &Graph, turn: &[Edge]) -> Option<GameState> {
    turn.last().filter(|last| last.ends_turn && !last.proof.is_known())?;
    let mut after = graph.board.state().clone();
    turn.iter().for_each(|edge| after.act(edge.action()));
    (after.outcome().is_none() && !after.position().in_setup()).then_some(after)
}

/// The search looks for immobilization only where it is likely. This solves the opponent's turn
/// after the best one exactly, and tells whether that proved anything new.
pub fn solve_reply(graph: &Graph, budget: Budget) -> bool {
    let turn = graph.best_turn();
    let Some(last) = turn.last().filter(|last| last.ends_turn && last.proof > Proof::lost(2))
    else {
        return false;
    };
    let mut after = graph.board.state().clone();
    turn.iter().for_each(|edge| after.act(edge.action()));
    let (position, history) = (after.position(), after.history());
    let proof = if after.outcome().is_some() || position.in_setup() {
        return false;
    } else if position.can_win(&Line::after(history), Effort::Exact) {
        Proof::won(1)
    } else if last.proof.is_known()
        || Defender::new(history, Effort::Exact).within(budget).can_defend(history, position)
    {
        return false;
    } else {
        Proof::lost(2)
    };
    graph.prove_after_best_turn(proof);
    true
}

impl Guard {
    pub fn is_alarmed(&self) -> bool {
        !self.wins.is_empty()
    }

    pub fn has_budget(&self, limits: &Limits) -> bool {
        self.spent / BUDGETS < limits.solver_work()
    }

    /// Works for about a millisecond if a check is due, and tells whether one was. The graph must
    /// not be searched until none is. `budget` is for a check that begins now.
    pub fn watch(
        &mut self,
        graph: &Graph,
        (limits, progress): (&Limits, f64),
        budget: Budget,
        pool: &mut Workers,
    ) -> bool {
        let begun = self.check.take();
        let Some(mut check) = begun.or_else(|| self.begin(graph, limits, progress, budget)) else {
            return false;
        };
        let is_over = check.solver.advance_on(&check.after, SOLVER_SLICE, pool);
        if !is_over && !budget.is_exhausted() {
            self.check = Some(check);
            return true;
        }
        self.spent += check.solver.spent();
        let end = check.after.position().pieces().turned();
        let Some(reply) = check.solver.found() else {
            self.cleared.push(end);
            return true;
        };
        graph.prove_after_best_turn(Proof::won(3));
        self.refuted.push(end);
        self.wins.retain(|&other| other != reply);
        self.wins.push(reply);
        true
    }

    fn begin(
        &mut self,
        graph: &Graph,
        limits: &Limits,
        progress: f64,
        budget: Budget,
    ) -> Option<Check> {
        let moments = MOMENTS.iter().filter(|&&moment| moment <= progress).count();
        let is_due = progress >= 1.0
            || (self.is_alarmed() || moments > self.moments_past)
                && self.has_budget(limits)
                && graph.store.node(graph.root).visits >= LEAST_VISITS;
        if !is_due || budget.is_exhausted() {
            return None;
        }
        graph.share_proofs();
        let after = unproven_game_after(graph, &graph.best_turn())?;
        self.moments_past = moments;
        (!self.cleared.contains(&after.position().pieces().turned())).then(|| {
            let mut solver = WinInTwo::new(&after, &[], Effort::Quick).within(budget);
            self.wins.iter().for_each(|&path| solver.try_first(path));
            Check { after, solver }
        })
    }
}
