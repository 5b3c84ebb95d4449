//! A player that looks one whole turn ahead.

use std::collections::BinaryHeap;

use crate::dispatch;
use crate::eval::{Evaluation, Evaluator, Heuristic, Logits, heuristic};
use crate::rules::{Action, GameState, LegalMoves, Path, Position};
use crate::runtime::random::{Rng, gumbel};

/// The next action of the turn that the hand-written score likes best. A turn that wins comes
/// first, and one that loses or allows a goal comes last. The game must not be over.
pub fn greedy_action(state: &GameState, rng: &mut Rng) -> Action {
    let position = state.position();
    if position.in_setup() {
        let mut logits = Logits::new();
        let Evaluation { logits, .. } = Heuristic.evaluate(position, &mut logits);
        let drawn =
            state.legal().iter().zip(logits).map(|(action, logit)| (action, logit + gumbel(rng)));
        return drawn
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(Action::END_TURN, |(action, _)| action);
    }
    let path = position.goal_path().unwrap_or_else(|| dispatch!(|_| best_turn(state, rng)));
    path.steps().next().map_or(Action::END_TURN, Action::from)
}

#[inline(always)]
fn best_turn(state: &GameState, rng: &mut Rng) -> Path {
    let (side, moves) = (state.position().side(), LegalMoves::new(state));
    let banned = state.history().banned_for(!side);
    let (mut turns, mut ranks) = (Vec::new(), Vec::new());
    for (path, pieces) in moves.ends() {
        let next = Position::new(pieces.turned(), !side);
        let result = next.judge(banned).1.map_or(0, |outcome| outcome.value_for(side) as i32);
        ranks.push((result, heuristic::score(&pieces), rng.u32(..), turns.len()));
        turns.push((path, pieces));
    }
    let mut ranks = BinaryHeap::from(ranks);
    let best = ranks.peek().map_or(0, |rank| rank.3);
    let safe = std::iter::from_fn(|| ranks.pop()).find(|&(result, _, _, index)| {
        result > 0 || result == 0 && !Position::new(turns[index].1.turned(), !side).can_goal()
    });
    turns[safe.map_or(best, |rank| rank.3)].0
}
