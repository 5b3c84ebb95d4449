//! What the exact solvers say of the root's turn.

use std::cmp::Reverse;
use std::time::Duration;

use super::proof::Proof;
use crate::dispatch;
use crate::eval::heuristic;
use crate::rules::{GameState, LegalMoves, Line, Path, Pieces, Position};
use crate::tactics::{Budget, Defender, Effort, WinInTwo};

/// A turn that wins at once, or any turn if all lose at once.
pub fn decided(state: &GameState, excluded: &[Pieces]) -> Option<(Path, Proof)> {
    let (position, history) = (state.position(), state.history());
    if position.in_setup() {
        return None;
    }
    let win = position.winning_path(&Line::after(history), Effort::Exact);
    if let (Some(path), []) = (win, excluded) {
        return Some((path, Proof::won(1)));
    } else if excluded.is_empty()
        && Defender::new(history, Effort::Exact).can_defend(history, position)
    {
        return None;
    }
    Some(safest_turn(state, excluded, &[])).filter(|(_, proof)| proof.is_known())
}

/// The next turn of a line that is proven, if a solver finds it within the budget.
pub fn solved_turn(state: &GameState, budget: Budget) -> Option<Path> {
    decided(state, &[]).map(|(path, _)| path).or_else(|| {
        let mut solver = WinInTwo::new(state, &[], Effort::Quick).within(budget);
        solver.advance_for(state, Duration::MAX);
        solver.found()
    })
}

/// Without a search: a win, or else the turn that the hand-written score likes best among those
/// that put the end off longest. Some turn must be legal and not excluded. Those that end on a
/// `refuted` board are known to allow a win in two.
pub fn safest_turn(state: &GameState, excluded: &[Pieces], refuted: &[Pieces]) -> (Path, Proof) {
    let (side, history, moves) = (state.position().side(), state.history(), LegalMoves::new(state));
    let mut turns = Vec::new();
    dispatch!(|_| for (path, end) in moves.ends().filter(|(_, end)| !excluded.contains(end)) {
        let proof = match Position::new(end.turned(), !side).judge(history.banned_for(!side)).1 {
            Some(outcome) if outcome.winner == side => Proof::won(1),
            Some(_) => Proof::lost(1),
            None if refuted.contains(&end) => Proof::lost(4),
            None => Proof::UNKNOWN,
        };
        turns.push((proof, heuristic::score(&end), path, end));
    });
    turns.sort_by_key(|&(proof, score, ..)| Reverse((proof, score)));
    let mut defender = Defender::new(history, Effort::Exact);
    let safe = turns.iter().find(|turn| defender.survives(history, &turn.3, side));
    match (safe, turns.first()) {
        (Some(&(proof, _, path, _)), _) => (path, proof),
        (_, Some(&(proof, _, path, _))) => (path, proof.min(Proof::lost(2))),
        _ => (Path::EMPTY, Proof::lost(0)),
    }
}
