//! Which enemies the mover can take in this turn.

use super::turn_walk::Next;
use crate::rules::{Path, Position, Square};

impl Position {
    /// For each enemy that can be taken, its square now and the fewest steps that do it, the
    /// quickest first. The game must not be over.
    pub fn captures(&self) -> Vec<(Square, Path)> {
        let mut found = Vec::<(Square, Path)>::new();
        for steps in (1..=self.steps_left()).filter(|_| !self.in_setup()) {
            self.walk(steps, |pieces, left, path| {
                if pieces.enemy().count_ones() < self.pieces().enemy().count_ones() {
                    for square in self.victims(path) {
                        if found.iter().all(|known| known.0 != square) {
                            found.push((square, path));
                        }
                    }
                }
                // Only a push or a pull takes an enemy.
                if left >= 2 { Next::GoOn } else { Next::TurnBack }
            });
        }
        found
    }

    /// Where the enemies that these steps take stand now.
    pub(super) fn victims(&self, path: Path) -> Vec<Square> {
        let mut origins: [Square; 64] = std::array::from_fn(|index| Square::new(index as u8));
        let (mut pieces, mut victims) = (*self.pieces(), Vec::new());
        for step in path.steps() {
            origins[step.to().index()] = origins[step.from().index()];
            let slid = pieces.slid(step);
            let lost = slid.unguarded() & slid.enemy();
            victims.extend((lost != 0).then(|| origins[Square::lowest(lost).index()]));
            pieces = pieces.after(step);
        }
        victims
    }
}
