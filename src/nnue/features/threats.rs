//! Both sides' threats to capture and to goal, as the features need them.

use super::geometry::{AROUND, TRAP_SQUARES};
use super::optional::{GroupSet, OptionalGroup};
use crate::rules::bits::squares;
use crate::rules::{Contact, Path, Pieces, Position, Square, Step};
use crate::tactics::CaptureThreat;

/// What each side could do with four steps on this board. The enemy's paths are in its own frame.
#[derive(Default)]
pub struct Threats {
    /// For each side and trap, its quickest capture there. The mover's may finish a pull.
    pub captures: [[Option<CaptureThreat>; 4]; 2],
    /// The mover's is not looked for as its turn begins, since a search has then proven the win.
    pub goals: [Option<Path>; 2],
}

impl Threats {
    /// `pieces` and `contact` are those of `position`, mirrored if `is_mirrored`.
    #[inline(always)]
    pub fn new(
        position: &Position,
        pieces: &Pieces,
        contact: &Contact,
        is_mirrored: bool,
        groups: GroupSet,
    ) -> Self {
        let mut threats = Self::default();
        if groups.contains(OptionalGroup::Captures) && !position.in_setup() {
            threats.captures = Self::find_captures(position, pieces, contact, is_mirrored);
        }
        if groups.contains(OptionalGroup::Goals) && !position.in_setup() {
            let own = if position.begins_turn() { None } else { pieces.goal_threat() };
            threats.goals = [own, pieces.turned().goal_threat()];
        }
        threats
    }

    #[inline(always)]
    fn find_captures(
        position: &Position,
        pieces: &Pieces,
        contact: &Contact,
        is_mirrored: bool,
    ) -> [[Option<CaptureThreat>; 4]; 2] {
        let turned = pieces.turned();
        let [a, b, c, d] = turned.capture_threats(&turned.contact());
        let mut captures = [pieces.capture_threats(contact), [c, d, a, b]];
        for from in squares(position.followers() & position.pieces().enemy()) {
            let pull = Step::between(from, Square::lowest(position.to_fill()));
            let pull = if is_mirrored { pull.mirrored() } else { pull };
            let slid = pieces.slid(pull);
            for (capture, trap) in captures[0].iter_mut().zip(TRAP_SQUARES) {
                if trap.is_in(slid.unguarded() & slid.enemy()) {
                    let (path, victim) = (Path::EMPTY.then(pull), slid.code(trap) as u8);
                    *capture = Some(CaptureThreat { path, victim });
                }
            }
        }
        captures
    }

    /// The squares beside the traps at which the enemy threatens to capture.
    #[inline(always)]
    pub fn beside_threatened_traps(&self) -> u64 {
        let traps = self.captures[1].iter().zip(TRAP_SQUARES);
        traps.fold(0, |all, (capture, trap)| all | capture.map_or(0, |_| AROUND[trap.index()][0]))
    }
}

/// The squares that one of the enemy's paths leaves, and those that it enters, in the mover's frame.
#[inline(always)]
pub fn enemy_squares(path: Path) -> [u64; 2] {
    let add = |[from, to]: [u64; 2], step: Step| [from | step.from().bit(), to | step.to().bit()];
    path.steps().fold([0; 2], add).map(u64::swap_bytes)
}
