//! The players that need no network: a random one, and a greedy one that looks one turn ahead.
//!
//! Ratings are anchored to the greedy player, so its choices must never change.

use std::collections::BinaryHeap;

use super::proof::Proof;
use crate::dispatch;
use crate::eval::{Evaluation, Evaluator, Heuristic, Logits, heuristic};
use crate::rules::{Action, ActionSet, GameState, LegalMoves, Path, Pieces, Position};
use crate::runtime::Workers;
use crate::runtime::random::{self, Rng, gumbel};
use crate::simd::PORTABLE;

/// A legal turn, judged without a search.
pub(super) struct ScoredTurn {
    pub path: Path,
    /// The board that it ends on, in the mover's frame.
    pub end: Pieces,
    /// Known only if the turn ends the game.
    pub proof: Proof,
    /// The hand-written score of `end`.
    pub score: i32,
}

#[inline(always)]
pub(super) fn scored_turns(state: &GameState) -> Vec<ScoredTurn> {
    let (side, moves) = (state.position().side(), LegalMoves::new(state));
    let banned = state.history().banned_for(!side);
    let mut turns = Vec::with_capacity(moves.len());
    for (path, end) in moves.ends() {
        let proof = match Position::new(end.turned(), !side).judge(banned).1 {
            Some(outcome) if outcome.winner == side => Proof::won(1),
            Some(_) => Proof::lost(1),
            None => Proof::UNKNOWN,
        };
        turns.push(ScoredTurn { path, end, proof, score: heuristic::score(&end) });
    }
    turns
}

/// A uniform draw for the game with this index among a call's games.
pub fn random_action(legal: &ActionSet, seed: u64, index: u64) -> Action {
    legal.draw(&mut random::stream(seed, index), PORTABLE)
}

/// A [`greedy_action`] for each game. They have the indices from `first_index` on among a call's.
pub fn greedy_actions(
    states: &[GameState],
    seed: u64,
    first_index: u64,
    pool: &mut Workers,
) -> Vec<Action> {
    let mut actions = vec![Action::END_TURN; states.len()];
    pool.for_each(states.iter().zip(&mut actions).enumerate(), |(index, (state, action))| {
        *action = greedy_action(state, &mut random::stream(seed, first_index + index as u64));
    });
    actions
}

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
    let path = position.goal_path().unwrap_or_else(|| dispatch!(|| best_turn(state, rng)));
    path.steps().next().map_or(Action::END_TURN, Action::from)
}

/// Ties are broken at random.
#[inline(always)]
fn best_turn(state: &GameState, rng: &mut Rng) -> Path {
    let (opponent, turns) = (!state.position().side(), scored_turns(state));
    let ranked =
        turns.iter().zip(0..).map(|(turn, index)| (turn.proof, turn.score, rng.u32(..), index));
    let mut ranks: BinaryHeap<(_, _, _, usize)> = ranked.collect();
    let best = ranks.peek().map_or(0, |rank| rank.3);
    let safe = std::iter::from_fn(|| ranks.pop()).map(|rank| &turns[rank.3]).find(|turn| {
        turn.proof.is_won()
            || !turn.proof.is_lost() && !Position::new(turn.end.turned(), opponent).can_goal()
    });
    safe.unwrap_or(&turns[best]).path
}
