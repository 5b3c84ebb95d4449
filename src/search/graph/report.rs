//! Reading results off the graph: the best line, for an analysis.

use super::dag::Graph;
use super::node::Edge;
use crate::rules::{Action, GameState, Move, Position};
use crate::runtime::random::Rng;
use crate::search::proof::Proof;
use crate::search::root_solver::{Refutations, RootSolver, Solution, safest_turn};
use crate::simd::PORTABLE;
use crate::tactics::Budget;

/// What a search has found so far.
#[derive(Clone, Debug)]
pub struct Report {
    /// What finishes the root's turn, and the whole turns that are expected to follow.
    pub line: Vec<Move>,
    /// Of that line, from -1 to 1, for the mover.
    pub value: f32,
    /// The turns to a proven win, or with a minus sign to a loss: of the position, or of the line
    /// if other turns were excluded. Three or more means that there is no win in two.
    pub win_in: Option<i32>,
    /// The steps of the line that were searched, where every whole turn counts as four.
    pub depth: usize,
    /// The positions that were evaluated.
    pub nodes: u64,
    /// The actions of the line's first move.
    pub turn: Vec<Action>,
    /// What is proven of both the root and that move. Its distance is only an upper bound.
    pub proof: Proof,
}

/// Actions that are played on from the root, and written down as whole moves.
struct Variation {
    state: GameState,
    turn_start: Position,
    turn: Vec<Action>,
    moves: Vec<Move>,
    /// The actions of the first of those.
    first_turn: Vec<Action>,
}

impl Variation {
    fn act(&mut self, action: Action) {
        self.state.act(action);
        self.turn.push(action);
        if self.moves.is_empty() {
            self.first_turn.push(action);
        }
        if self.state.position().used() == 0 {
            self.moves.push(self.turn_start.write(self.turn.drain(..)));
            self.turn_start = *self.state.position();
        }
    }
}

impl Graph {
    /// The proof to report for the best turn, given its last edge.
    pub fn proof_of(&self, last: &Edge) -> Proof {
        // A turn may lose without the position being lost, if others went unsearched.
        let is_later_line = !self.excluded.is_empty();
        if last.proof.is_won() || is_later_line { last.proof } else { self.root_proof() }
    }

    /// The actions of the best line, with its value and proof. `solved` is the root solver's turn.
    fn outcome(&self, solved: Option<Solution>) -> (Vec<Action>, f32, Proof) {
        let root = self.store.node(self.root).node_value();
        let position = self.state.position();
        let Solution { path, proof } = match (solved, self.best_turn().last()) {
            (Some(solution), _) => solution,
            (_, Some(last)) if last.ends_turn || position.in_setup() => {
                let proof = self.proof_of(last);
                return (self.best_line().map(|edge| edge.action()).collect(), last.value, proof);
            }
            _ if position.in_setup() => return (Vec::new(), 0.0, Proof::UNKNOWN),
            // Only a search that is still under way has no whole turn.
            _ => safest_turn(&self.state, &self.excluded, &Refutations::default()),
        };
        (
            position.turn_of(path).collect(),
            if proof.is_known() { proof.value() } else { root.value },
            proof,
        )
    }

    pub fn report(&self, solved: Option<Solution>, nodes: u64) -> Report {
        let (actions, value, proof) = self.outcome(solved);
        let (state, turn_start) = (self.state.clone(), *self.state.position());
        let mut line = Variation {
            state,
            turn_start,
            turn: Vec::new(),
            moves: Vec::new(),
            first_turn: Vec::new(),
        };
        actions.into_iter().for_each(|action| line.act(action));
        // A set-up may be too long for the search to reach its end.
        while line.moves.is_empty() {
            line.act(line.state.legal().draw(&mut Rng::with_seed(0), PORTABLE));
        }
        let depth = 4 * line.moves.len() + line.state.position().used().min(3);
        // The graph of a proven line ends where a solver knows the rest.
        let budget = Budget::new(self.params.solver_boards as u64, None);
        while proof.is_known()
            && line.state.outcome().is_none()
            && let Some(Solution { path, .. }) = RootSolver::solve(&line.state, budget)
        {
            line.state.position().turn_of(path).for_each(|action| line.act(action));
        }
        let is_turn_proven = solved.is_some()
            || self
                .best_turn()
                .last()
                .is_some_and(|last| last.ends_turn && last.proof.sign() == proof.sign());
        Report {
            line: line.moves,
            value,
            win_in: proof.win_in(),
            depth,
            nodes,
            turn: line.first_turn,
            proof: if is_turn_proven { proof } else { Proof::UNKNOWN },
        }
    }
}
