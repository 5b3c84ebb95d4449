//! The legal action mask. An action is *possible* if the pieces allow it, and *legal* if the turn
//! can also still end legally after it.
//!
//! A turn may not end on the board it began with, nor on one of the `banned` boards, which would
//! be third repetitions. `banned` is in the mover's frame and is nearly always empty.

use super::bits::{sources, squares};
use super::{Action, ActionSet, Direction, Pieces, Position, Step};

impl Position {
    #[inline(always)]
    pub fn may_end_turn(&self, banned: &[Pieces]) -> bool {
        !self.is_pushing() && self.pieces() != self.start() && !banned.contains(self.pieces())
    }

    fn can_finish_turn(&self, banned: &[Pieces]) -> bool {
        self.may_end_turn(banned)
            || self.used() < 4
                && (self.possible_actions().iter().filter_map(Action::step))
                    .any(|step| self.stepped(step).can_finish_turn(banned))
    }

    #[inline(always)]
    pub fn legal_actions(&self, banned: &[Pieces]) -> ActionSet {
        self.legal_among(self.possible_actions(), banned)
    }

    /// The actions of a turn that may end on none of these boards. Unlike a repetition, such a
    /// board may lie beyond a capture, so every step needs a look ahead.
    pub fn legal_actions_avoiding(&self, forbidden: &[Pieces]) -> ActionSet {
        let mut actions = self.possible_actions();
        for action in self.possible_actions().iter() {
            let is_legal = match action.step() {
                Some(step) => self.stepped(step).can_finish_turn(forbidden),
                None => self.may_end_turn(forbidden),
            };
            if !is_legal {
                actions.remove(action);
            }
        }
        actions
    }

    /// The legal actions among `actions`, which are the possible ones.
    #[inline(always)]
    pub(super) fn legal_among(&self, actions: ActionSet, banned: &[Pieces]) -> ActionSet {
        // Without bans, only a turn of two or four steps can restore the board, and after two
        // there is always a third: the first again. So a step can be a dead end only as the
        // fourth (two squares differ) or as the first half of a closing push (three do, and an
        // enemy has moved).
        let changed = self.pieces().difference(self.start()).count_ones() as usize;
        let may_restore = (self.used() == 3) | (self.pieces().enemy() != self.start().enemy());
        let near_start =
            (self.used() >= 2) & ((changed == 0) | (changed + self.used() == 5) & may_restore);
        if near_start | !banned.is_empty() {
            // Returning an intersection lets the usual case keep `actions` in registers.
            return actions.among(&self.without_dead_ends(banned));
        }
        actions
    }

    /// The possible actions without the dead ends, after which the turn could not end legally.
    ///
    /// The turn can end right after a step, or after the push that it begins, unless that gives a
    /// forbidden board. Such a board differs from ours on two or three squares, among them both
    /// ends of the step, so only those steps need a look ahead.
    #[inline(never)]
    fn without_dead_ends(&self, banned: &[Pieces]) -> ActionSet {
        let mut actions = self.possible_actions();
        for forbidden in banned.iter().chain([self.start()]) {
            let differ = self.pieces().difference(forbidden);
            if differ == 0 {
                actions.remove(Action::END_TURN);
            } else if differ.count_ones() <= 3 {
                for (direction, into) in Direction::ALL.into_iter().zip(sources(differ)) {
                    for from in squares(actions.words()[direction as usize] & differ & into) {
                        let step = Step::new(from, direction);
                        if !self.stepped(step).can_finish_turn(banned) {
                            actions.remove(step.into());
                        }
                    }
                }
            }
        }
        actions
    }
}
