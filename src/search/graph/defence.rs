//! The solver for defences, inside the search.
//!
//! Under a threat to goal nearly every turn loses. MCTS takes thousands of nodes to prove that all
//! do, and may never try the one that does not. The solver settles it for a fraction of that.

use arrayvec::ArrayVec;

use super::node::Node;
use crate::rules::{Action, History, Line, Position};
use crate::search::params::SearchParams;
use crate::tactics::{Budget, Defender};

/// About how the solver's work grows with the steps that are left in the turn.
const COST: [f32; 5] = [0.0, 1.0, 6.0, 36.0, 216.0];
/// It may look at so many boards for each visit that its node has had.
const BOARDS_PER_VISIT: u64 = 1024;

pub enum Verdict {
    NoThreat,
    /// Every way to finish the turn allows a win in one.
    Lost,
    /// These actions finish the turn, and are not known to allow a win in one.
    Defence(ArrayVec<Action, 4>),
}

impl Node {
    /// Whether it looks bad enough, and has had the visits, to be worth its one run of the solver.
    #[inline(always)]
    pub fn is_due_defence_solver(&self, position: &Position, params: &SearchParams) -> bool {
        self.value < params.defence_solver_below
            && !self.has_run_defence_solver
            && !self.proof.is_known()
            && !position.in_setup()
            && self.visits as f32 >= params.defence_solver_visits * COST[position.steps_left()]
    }
}

/// `line` leads from the root to a node with this position and so many visits.
pub fn solve(
    defender: &mut Defender,
    history: &History,
    line: &mut Line,
    mut position: Position,
    visits: u32,
) -> Verdict {
    position.complete();
    if !position.handed_over().can_goal() {
        return Verdict::NoThreat;
    }
    let budget = Budget::new(BOARDS_PER_VISIT * u64::from(visits), None);
    match defender.defence_after(history, line, &position, budget) {
        Some(path) => Verdict::Defence(position.turn_of(path).collect()),
        None => Verdict::Lost,
    }
}
