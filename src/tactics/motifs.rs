//! The motifs in which players describe a position: hostages, frames, blockades, trap control and
//! threats. Each has an exact definition, so that a review can name it as a fact.

use crate::rules::bits::{TRAPS, neighbours, row, squares};
use crate::rules::{Color, Direction, GameState, Kind, LegalMoves, Pieces, Position, Square, Step};

const HOME_TRAPS: u64 = TRAPS & row(2);
const ENEMY_HOME_ROWS: u64 = row(5) | row(6) | row(7);

/// What is wrong, for one side, on one square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MotifKind {
    /// A piece above a rabbit is frozen on the enemy's three home ranks, by an unfrozen enemy.
    Hostage,
    /// A piece on a trap has one guard, which is therefore pinned, and can neither step nor push.
    Frame,
    /// An unfrozen elephant or camel beside an enemy cannot step or push without being captured,
    /// and no friend beside it can make room.
    Blockade,
    /// At a home trap the enemy has more guards, two at least, and the strongest one.
    LostTrap,
    /// At any other home trap the enemy has two guards or more, or one and the owner none.
    ContestedTrap,
    /// The rabbit on this square could reach its goal, if the side to move passed.
    GoalThreat,
    /// The piece on this square could be captured, if the side to move passed. A few are missed.
    CaptureThreat,
}

/// A motif that counts against `side`. Its square is in gold's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Motif {
    pub kind: MotifKind,
    pub side: Color,
    pub square: Square,
}

impl Pieces {
    /// Whether our unfrozen piece on `square` has a step or a push that it survives.
    fn can_leave(&self, square: Square) -> bool {
        let steps = Direction::ALL.into_iter().zip(self.steps_of(square.bit()));
        let mut can_leave = steps
            .filter(|&(_, movers)| movers != 0)
            .map(|(direction, _)| Step::new(square, direction))
            .any(|step| step.to().is_in(self.after(step).own()));
        self.displacements(&self.contact(), neighbours(square.bit()), |first, second| {
            can_leave |=
                second.from() == square && second.to().is_in(self.after(first).after(second).own());
        });
        can_leave
    }

    /// The motif that our piece on `square` is caught in.
    fn confinement(&self, square: Square) -> Option<MotifKind> {
        let (frozen, beside) = (self.contact().frozen, neighbours(square.bit()));
        let (friends, enemies) = (beside & self.own(), beside & self.enemy());
        if square.is_in(TRAPS) {
            (friends.is_power_of_two() && !self.can_leave(square)).then_some(MotifKind::Frame)
        } else if square.is_in(frozen) {
            let is_held = enemies & self.stronger_than(square) & !frozen != 0;
            (is_held && square.is_in(ENEMY_HOME_ROWS & !self.own_rabbits()))
                .then_some(MotifKind::Hostage)
        } else {
            let is_heavy = square.is_in(self.of_kind(Kind::Elephant) | self.of_kind(Kind::Camel));
            let is_stuck = || squares(friends | square.bit()).all(|piece| !self.can_leave(piece));
            (is_heavy && enemies != 0 && is_stuck()).then_some(MotifKind::Blockade)
        }
    }

    /// How far the enemy controls one of our home traps.
    fn trap_control(&self, trap: Square) -> Option<MotifKind> {
        let beside = neighbours(trap.bit());
        let (ours, theirs) = (beside & self.own(), beside & self.enemy());
        let (defenders, attackers) = (ours.count_ones(), theirs.count_ones());
        let is_outranked = squares(theirs).any(|guard| ours & !self.weaker_than(guard) == 0);
        if attackers >= 2 && attackers > defenders && is_outranked {
            Some(MotifKind::LostTrap)
        } else {
            (attackers >= 2 || attackers > defenders).then_some(MotifKind::ContestedTrap)
        }
    }

    fn can_capture(&self) -> bool {
        self.capture_threats(&self.contact()).iter().any(Option::is_some)
    }
}

impl Position {
    /// Both sides' motifs, and the threats against the side to move, at the start of a turn.
    pub fn motifs(&self) -> Vec<Motif> {
        let mut found = Vec::new();
        // `square` is in the frame of `viewer`.
        let mut add = |kind, side, square: Square, viewer| {
            found.push(Motif { kind, side, square: square.seen_by(viewer) });
        };
        for side in Color::ALL {
            let pieces = self.written().seen_by(side);
            let confined = squares(pieces.own()).map(|at| (pieces.confinement(at), at));
            let traps = squares(HOME_TRAPS).map(|at| (pieces.trap_control(at), at));
            for (kind, square) in confined.chain(traps) {
                kind.into_iter().for_each(|kind| add(kind, side, square, side));
            }
        }
        let (side, passed) = (self.side(), Self::new(self.pieces().turned(), !self.side()));
        if let Some(path) = passed.goal_path()
            && let Some(last) = path.last()
        {
            let back = |at, step: Step| if step.to() == at { step.from() } else { at };
            add(MotifKind::GoalThreat, side, path.steps().rev().fold(last.to(), back), !side);
        }
        let attacker = passed.pieces();
        for threat in attacker.capture_threats(&attacker.contact()).into_iter().flatten() {
            for victim in passed.victims(threat.path) {
                add(MotifKind::CaptureThreat, side, victim, !side);
            }
        }
        found
    }
}

impl GameState {
    /// Whether every legal move gives up a piece or leaves the opponent a capture, and none wins.
    /// It is never wrongly true, but misses what [`Pieces::capture_threats`] misses.
    pub fn must_lose_piece(&self) -> bool {
        let Some(position) = self.live_position().filter(|position| !position.in_setup()) else {
            return false;
        };
        let (side, army) = (position.side(), position.pieces().own().count_ones());
        LegalMoves::new(self).ends().all(|(_, end)| {
            let outcome =
                Position::new(end.turned(), !side).judge(self.history().banned_for(!side));
            outcome.1.is_none_or(|outcome| outcome.winner != side)
                && (end.own().count_ones() < army || end.turned().can_capture())
        })
    }
}
