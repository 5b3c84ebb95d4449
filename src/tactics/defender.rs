//! Defences: turns after which the opponent has no win in one.

use std::cmp::Reverse;

use arrayvec::ArrayVec;

use super::budget::{Budget, LISTING_WORK, REPLAY_WORK};
use super::turn_walk::Next;
use super::win::{Effort, enemy_freedom};
use crate::dispatch;
use crate::rules::bits::GOAL_ROW;
use crate::rules::{Color, GameState, History, LegalMoves, Line, Path, Pieces, Position};

/// A defence that takes this much work to prove is worth replacing.
const COSTLY_WORK: u64 = 256;

/// Takes these steps if they are possible.
#[inline(always)]
fn replay(position: &Position, path: Path) -> Option<Position> {
    let mut position = *position;
    for step in path.steps() {
        if position.steps_left() == 0 || !position.possible_actions().contains(step.into()) {
            return None;
        }
        position = position.stepped(step);
    }
    Some(position)
}

/// Whether the opponent can answer a turn of `side` that ends on this board with `reply`, and so
/// threaten to goal.
pub fn reply_threatens_goal(end: &Pieces, side: Color, reply: Path) -> bool {
    replay(&Position::new(end.turned(), !side), reply).is_some_and(|after| {
        !after.is_pushing() && Position::new(*after.pieces(), !side).can_goal()
    })
}

/// Looks for turns after which the game is not lost at once. Neighbouring positions tend to
/// have the same defence, and the same goal, so it tries first what worked last (killer moves).
#[derive(Default)]
#[repr(align(128))] // Threads that have one each share no cache line.
pub struct Defender {
    pub(super) line: Line,
    /// The defences that have worked, the latest first.
    killer_defences: ArrayVec<Path, 24>,
    /// The opponent's latest win.
    killer_win: Path,
    /// The work of the last search for a freer defence, less what costly ones have taken since. The
    /// next search waits until it is paid off, so that these searches at most double the work.
    search_debt: u64,
    pub(super) effort: Effort,
    pub(super) budget: Budget,
}

impl Defender {
    pub fn new(history: &History, effort: Effort) -> Self {
        Self { line: Line::after(history), effort, ..Self::default() }
    }

    /// Once the budget is exhausted, every turn counts as a defence.
    pub fn within(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget.is_exhausted()
    }

    /// Whether a turn of `side` that ends on this board wins, or leaves the other side no win.
    #[inline(always)]
    pub fn survives(&mut self, history: &History, end: &Pieces, side: Color) -> bool {
        if !self.budget.spend(REPLAY_WORK) {
            return true;
        }
        let mut next = Position::new(end.turned(), !side);
        self.line.push(history, &mut next);
        let survives = match next.judge(self.line.banned_for(!side)).1 {
            Some(outcome) => outcome.winner == side,
            None if self.wins_as_before(&next) => false,
            None => {
                let win = (next.goal_within(4, &mut self.budget))
                    .or_else(|| next.other_win(4, &self.line, self.effort, &mut self.budget));
                win.map(|path| self.killer_win = path).is_none()
            }
        };
        self.line.pop();
        survives
    }

    /// Whether the last win that was found still wins. Only an exact search tries it for
    /// immobilization, which that would otherwise spend most of its time on.
    #[inline(always)]
    fn wins_as_before(&self, position: &Position) -> bool {
        replay(position, self.killer_win).is_some_and(|end| {
            let (pieces, side) = (end.pieces(), position.side());
            let immobilizes = || {
                let outcome =
                    Position::new(pieces.turned(), !side).judge(self.line.banned_for(!side)).1;
                outcome.is_some_and(|outcome| outcome.winner == side)
                    && end.may_end_turn(self.line.banned_for(side))
            };
            !end.is_pushing()
                && (pieces.own_rabbits() & GOAL_ROW != 0
                    || pieces.enemy_rabbits() == 0
                    || self.effort == Effort::Exact && immobilizes())
        })
    }

    /// Whether any way to finish the turn [survives](Self::survives). The game must not be over.
    #[inline(always)]
    pub fn can_defend(&mut self, history: &History, position: &Position) -> bool {
        let side = position.side();
        for index in 0..self.killer_defences.len() {
            let spent = self.budget.spent();
            if let Some(end) = replay(position, self.killer_defences[index])
                && end.may_end_turn(self.line.banned_for(side))
                && self.survives(history, end.pieces(), side)
            {
                match self.budget.spent() - spent {
                    work @ COSTLY_WORK.. if self.effort == Effort::Exact => {
                        self.replace_costly(index, work, history, position);
                    }
                    _ => self.killer_defences[..=index].rotate_right(1),
                }
                return true;
            }
        }
        let Some(path) = self.search(history, position) else { return false };
        self.add_killer(path);
        true
    }

    fn add_killer(&mut self, path: Path) {
        self.killer_defences.truncate(self.killer_defences.capacity() - 1);
        self.killer_defences.insert(0, path);
    }

    /// Demotes a killer that took so much `work` to prove, and looks for the defence that leaves the
    /// most freedom. Ruling out immobilization is slow after a cramped defence, and instant after that.
    #[cold]
    fn replace_costly(&mut self, index: usize, work: u64, history: &History, position: &Position) {
        self.killer_defences[index..].rotate_left(1);
        self.search_debt = self.search_debt.saturating_sub(work);
        if self.search_debt > 0 {
            return;
        }
        let (side, spent) = (position.side(), self.budget.spent());
        let moves = LegalMoves::of(position, self.line.banned_for(side));
        self.budget.spend((LISTING_WORK + REPLAY_WORK) * moves.len() as u64);
        let mut turns: Vec<_> = dispatch!(|| moves
            .ends()
            .map(|(path, end)| (enemy_freedom(&end.turned()), path, end))
            .collect());
        turns.sort_by_key(|turn| Reverse(turn.0));
        let freest = dispatch!(|| turns.iter().find(|turn| self.survives(history, &turn.2, side)));
        if let Some(&(_, path, _)) = freest {
            self.killer_defences.retain(|other| *other != path);
            self.add_killer(path);
        }
        self.search_debt = self.budget.spent() - spent;
    }

    /// A defence for the mover at the end of a search's `line`, unless it is proven to have none.
    pub fn defence_after(
        &mut self,
        history: &History,
        line: &mut Line,
        position: &Position,
        budget: Budget,
    ) -> Option<Path> {
        (self.effort, self.budget) = (Effort::Quick, budget);
        std::mem::swap(&mut self.line, line);
        let can_defend = dispatch!(|| self.can_defend(history, position));
        std::mem::swap(&mut self.line, line);
        can_defend.then(|| self.killer_defences[0])
    }

    /// A defence that no killer gave: one of two steps at most, a goal of our own, or any other.
    fn search(&mut self, history: &History, position: &Position) -> Option<Path> {
        let (side, banned) = (position.side(), self.line.banned_for(position.side()).to_vec());
        let short = (1..=position.steps_left().min(2)).find_map(|steps| {
            position.walk(steps, |end, left, _| {
                let is_legal = left == 0 && end != position.start() && !banned.contains(end);
                if is_legal && self.survives(history, end, side) { Next::Stop } else { Next::GoOn }
            })
        });
        let goal = short.or_else(|| position.goal_within(position.steps_left(), &mut self.budget));
        goal.or_else(|| {
            let moves = LegalMoves::of(position, &banned);
            self.budget.spend(LISTING_WORK * moves.len() as u64);
            dispatch!(|| moves.ends().find(
                #[inline(always)]
                |(_, end)| self.survives(history, end, side)
            ))
            .map(|(path, _)| path)
        })
    }

    /// The index of the first of the mover's turns that wins, or leaves no defence.
    pub fn first_winning_turn(
        &mut self,
        state: &GameState,
        turns: &[(Path, Pieces)],
    ) -> Option<usize> {
        let (history, side) = (state.history(), state.position().side());
        dispatch!(|| turns.iter().position(
            #[inline(always)]
            |(_, end)| {
                let mut next = Position::new(end.turned(), !side);
                self.line.push(history, &mut next);
                let wins = match next.judge(self.line.banned_for(!side)).1 {
                    Some(outcome) => outcome.winner == side,
                    None => !self.can_defend(history, &next),
                };
                self.line.pop();
                wins
            }
        ))
    }
}
