//! A depth-first walk over the boards within a turn, where a push or pull is one edge.

use crate::dispatch;
use crate::rules::bits::squares;
use crate::rules::{Action, Direction, Path, Pieces, Position, Square, Step};

/// What a walk does at a board.
pub enum Next {
    Stop,
    GoOn,
    TurnBack,
}

impl Position {
    /// Calls `rest` on each board from which the turn can go on freely: this one, unless a push is
    /// under way, and each that finishes a pending push or pull. `rest` gets the board, the steps
    /// that remain of `left`, and the steps taken. The first path that it gives is the result.
    #[inline(always)]
    pub(super) fn once_free(
        &self,
        left: usize,
        mut rest: impl FnMut(&Pieces, usize, Path) -> Option<Path>,
    ) -> Option<Path> {
        let free = if self.is_pushing() { None } else { rest(self.pieces(), left, Path::EMPTY) };
        if free.is_some() || left == 0 || self.followers() == 0 {
            return free;
        }
        squares(self.followers())
            .map(|from| Step::between(from, Square::lowest(self.to_fill())))
            .filter(|&step| self.possible_actions().contains(Action::from(step)))
            .find_map(|step| rest(&self.pieces().after(step), left - 1, Path::EMPTY.then(step)))
    }

    /// Shows `visit` the boards within `left` steps, each with the steps then left and the way
    /// there, and gives the way to the one at which it stops. A board may come more than once.
    #[inline(always)]
    pub(super) fn walk(
        &self,
        left: usize,
        mut visit: impl FnMut(&Pieces, usize, Path) -> Next,
    ) -> Option<Path> {
        self.once_free(left, |pieces, left, path| walk(pieces, left, path, &mut visit))
    }
}

fn walk(
    pieces: &Pieces,
    left: usize,
    path: Path,
    visit: &mut impl FnMut(&Pieces, usize, Path) -> Next,
) -> Option<Path> {
    dispatch!(|| match visit(pieces, left, path) {
        Next::Stop => Some(path),
        Next::GoOn if left > 0 => walk_on(pieces, left, path, visit),
        _ => None,
    })
}

#[inline(always)]
fn walk_on(
    pieces: &Pieces,
    left: usize,
    path: Path,
    visit: &mut impl FnMut(&Pieces, usize, Path) -> Next,
) -> Option<Path> {
    let (contact, mut found) = (pieces.contact(), None);
    if left >= 2 {
        pieces.displacements(&contact, !0, |a, b| {
            if found.is_none() {
                found = walk(&pieces.after(a).after(b), left - 2, path.then(a).then(b), visit);
            }
        });
    }
    let steps = pieces.steps_of(pieces.own() & !contact.frozen);
    for direction in Direction::ALL {
        for from in squares(steps[direction as usize]) {
            if found.is_some() {
                return found;
            }
            let step = Step::new(from, direction);
            found = walk(&pieces.after(step), left - 1, path.then(step), visit);
        }
    }
    found
}
