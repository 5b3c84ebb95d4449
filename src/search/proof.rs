//! Proven wins and losses, and how they propagate (MCTS-Solver: Winands et al., 2008).

use crate::rules::{ActionSet, Line, Position};
use crate::tactics::Effort;

/// An exact result for the side to move, with its distance. The better compares greater: a quick
/// win, a slow win, nothing known, a slow loss, a quick loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Proof(i8);

impl Proof {
    pub const UNKNOWN: Self = Self(0);
    pub const WIN_IN_ONE: Self = Self::won(1);
    pub const WIN_IN_TWO: Self = Self::won(3);
    /// Every turn allows a win in one.
    pub const LOSS_IN_ONE: Self = Self::lost(2);
    pub const LOSS_IN_TWO: Self = Self::lost(4);

    /// The game ends after this many more plies, the one under way included.
    pub const fn won(plies: i8) -> Self {
        Self(i8::MAX - plies)
    }

    pub const fn lost(plies: i8) -> Self {
        Self(plies - i8::MAX)
    }

    /// A node is won if any edge wins, and lost if the best edge loses and there can be no other.
    /// `has_all_edges` is asked only for a loss.
    #[inline(always)]
    pub fn of_node(best_edge: Self, has_all_edges: impl FnOnce() -> bool) -> Self {
        if !best_edge.is_lost() || has_all_edges() { best_edge } else { Self::UNKNOWN }
    }

    /// The same result as the edge that leads to it sees it. The mover changes only with the turn.
    #[inline(always)]
    pub fn through_edge(self, ends_turn: bool) -> Self {
        if ends_turn { Self(-self.0.signum() * (self.0.abs() - 1).max(1)) } else { self }
    }

    /// The same result for the next mover, once the turn under way has ended.
    pub fn after_turn(self) -> Self {
        Self(-self.0.signum() * self.0.abs().saturating_add(1))
    }

    #[inline(always)]
    pub fn is_known(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn is_won(self) -> bool {
        self.0 > 0
    }

    #[inline(always)]
    pub fn is_lost(self) -> bool {
        self.0 < 0
    }

    /// 1 for a win, -1 for a loss and 0 if unknown, whatever the distance.
    #[inline(always)]
    pub fn sign(self) -> i8 {
        self.0.signum()
    }

    #[inline(always)]
    pub fn value(self) -> f32 {
        self.sign().into()
    }

    /// The turns that the winner needs, negative if that is the other side.
    pub fn win_in(self) -> Option<i32> {
        let plies = i32::from(i8::MAX - self.0.abs());
        self.is_known().then(|| if self.is_won() { plies / 2 + 1 } else { -(plies + 1) / 2 })
    }
}

/// A new leaf's legal actions, or its proof if the game is over or the mover wins in one turn.
///
/// `line` leads to the leaf. The win is looked for with the `solver`'s effort, and only where a
/// turn begins: a turn that begins without a win never gains one.
#[inline(always)]
pub fn legal_or_proof(
    position: &Position,
    line: &Line,
    solver: Option<Effort>,
) -> Result<ActionSet, Proof> {
    match (position.judge(line.banned_for(position.side())), solver) {
        ((_, Some(outcome)), _) if outcome.winner == position.side() => Err(Proof::won(0)),
        ((_, Some(_)), _) => Err(Proof::lost(0)),
        (_, Some(effort)) if position.begins_turn() && position.can_win(line, effort) => {
            Err(Proof::WIN_IN_ONE)
        }
        ((legal, None), _) => Ok(legal),
    }
}
