//! Reading the best line off the graph.

use super::dag::Graph;
use super::limits::Limits;
use super::proof::Proof;
use super::root::{safest_turn, solved_turn};
use crate::rules::{Move, Path};
use crate::runtime::random::Rng;
use crate::simd::Portable;
use crate::tactics::Budget;

/// The state of a search.
#[derive(Clone, Debug)]
pub struct Report {
    /// What finishes the root's turn, and the whole turns that are expected to follow.
    pub line: Vec<Move>,
    /// From -1 to 1, for the mover.
    pub value: f32,
    /// The turns to a proven win, or with a minus sign to a loss: of the position, or of the line
    /// if other turns were excluded.
    pub win_in: Option<i32>,
    /// The steps of the best line, where every turn counts as four.
    pub depth: usize,
}

impl Graph {
    /// `solved` is a turn that the solvers have decided on.
    pub fn report(&self, solved: Option<(Path, Proof)>) -> Report {
        let (turn, state) = (self.best_turn(), self.board.state());
        let of_path = |(path, proof): (Path, Proof)| {
            let value =
                if proof.is_known() { proof.value() } else { self.store.node(self.root).value };
            (state.position().turn_of(path).collect(), value, proof)
        };
        let (actions, value, proof): (Vec<_>, _, _) = match (solved, turn.last()) {
            (Some(solved), _) => of_path(solved),
            (_, Some(last)) if last.ends_turn || state.position().in_setup() => {
                // A turn may lose without the position being lost, if others went unsearched.
                let (root, is_later_line) =
                    (self.store.node(self.root).proof, !self.excluded.is_empty());
                let proof = if last.proof.is_won() || is_later_line { last.proof } else { root };
                (self.best_line().map(|edge| edge.action()).collect(), last.value, proof)
            }
            _ if state.position().in_setup() => (Vec::new(), 0.0, Proof::UNKNOWN),
            _ => of_path(safest_turn(state, &self.excluded, &[])),
        };

        let (mut board, first) = (self.board.clone(), self.board.ply());
        actions.iter().for_each(|&action| board.act(action));
        while board.ply() == first {
            board.act(board.state().legal().draw(&mut Rng::with_seed(0), Portable));
        }
        let depth = 4 * (board.ply() - first) + board.position().used().min(3);
        // The graph ends where a solver knows the rest.
        let budget = Budget::new(Limits::nodes(0).solver_work(), None);
        while proof.is_known()
            && board.state().outcome().is_none()
            && let Some(path) = solved_turn(board.state(), budget)
        {
            board.position().turn_of(path).for_each(|action| board.act(action));
        }
        let actions = &board.actions()[self.board.actions().len()..];
        let mut position = *self.board.position();
        let ended = actions.iter().position(|&action| {
            position.apply(action);
            position.used() == 0
        });
        let actions = &actions[..ended.map_or(0, |index| index + 1)];
        let later = (first + 1..board.ply()).map(|ply| board.move_at(ply));
        let line = [self.board.position().write(actions.iter().copied())].into_iter().chain(later);
        Report { line: line.collect(), value, win_in: proof.win_in(), depth }
    }
}
