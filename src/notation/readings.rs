//! Which move a text in short notation means. Of the turns that make all its claims true, its
//! readings are those with the fewest steps, and of these, those that displace the fewest pieces.
//! They must all end on one board. Earlier turns play no part, so a text that means a third
//! repetition does not come to mean something else.

use arrayvec::ArrayVec;

use super::ReadError;
use super::short::{Claim, Fate, MAX_CLAIMS};
use crate::rules::bits::{TRAPS, neighbours, shift, squares};
use crate::rules::{Action, Direction, Illegal, Move, Pieces, Position, Square, Step, WrittenStep};

/// How many readings of an ambiguous move its error lists.
const LISTED_READINGS: usize = 8;
/// More steps than a turn has.
const TOO_MANY: usize = 5;

/// The one move that the claims describe, in a position that is past the set-up.
pub(super) fn only_reading(position: &Position, claims: &[Claim]) -> Result<Move, ReadError> {
    let refuse = |message: String| Err(ReadError { breaks_rule: true, ..ReadError::new(message) });
    let mut search = Search::new(position, claims);
    if position.used() == 0 && search.steps_needed(position.pieces()) == 0 {
        return refuse(format!("it describes no change, and {}", Illegal::SetupOver));
    }
    let readings = search.run();
    let written =
        |reading: &Reading| position.write(reading.steps.iter().map(|&s| Action::from(s)));
    match readings.as_slice() {
        [only] => Ok(written(only)),
        [] => refuse(why_none(position, claims)),
        several => {
            let listed =
                several.iter().take(LISTED_READINGS).map(|r| format!("\"{}\"", written(r)));
            let mut listed: Vec<_> = listed.collect();
            if several.len() > LISTED_READINGS {
                listed.push(format!("{} more", several.len() - LISTED_READINGS));
            }
            refuse(format!("it is ambiguous, and may mean {}", listed.join(" or ")))
        }
    }
}

/// Why no turn makes all the claims true.
fn why_none(position: &Position, claims: &[Claim]) -> String {
    let is_impossible = |claim: &&Claim| {
        claims.len() == 1 || Search::new(position, std::slice::from_ref(claim)).run().is_empty()
    };
    let Some(claim) = claims.iter().find(is_impossible) else {
        return "each of its words is possible, but no legal move does them all".into();
    };
    let mut cause = format!("no legal move {}", claim.in_words());
    let Some(mut from) = claim.square else { return cause };
    let directions = match claim.fate {
        Fate::Steps(ref directions) => Some(directions.to_vec()),
        Fate::EndsOn(to) if distance(from, to) >= TOO_MANY => {
            return format!("{cause}: that is further than a turn's four steps");
        }
        Fate::EndsOn(to) => straight_way(from, to),
        Fate::Captured => None,
    };
    if let Some(directions) = directions {
        let steps = directions.into_iter().map(|direction| {
            let step = Step::new(from, direction);
            from = step.to();
            WrittenStep { step, piece: claim.piece, capture: None }
        });
        if let Err(rule) = position.resolve(&Move::Steps(steps.collect()), &[]) {
            cause += &format!(": {rule}");
        }
    }
    cause
}

/// The steps between two squares, if these are on one file or one rank.
fn straight_way(from: Square, to: Square) -> Option<Vec<Direction>> {
    let steps = distance(from, to);
    let arrives = |&direction: &Direction| {
        steps > 0 && to.is_in((0..steps).fold(from.bit(), |at, _| shift(at, direction)))
    };
    Direction::ALL.into_iter().find(arrives).map(|direction| vec![direction; steps])
}

fn distance(a: Square, b: Square) -> usize {
    let (a, b) = (a.index(), b.index());
    (a / 8).abs_diff(b / 8) + (a % 8).abs_diff(b % 8)
}

/// Where one piece has been in the turn so far.
#[derive(Clone, Copy)]
struct Trail {
    /// Its square, or the trap where it was captured.
    square: Square,
    visited: u64,
    captured: bool,
}

struct Reading {
    steps: ArrayVec<Step, 4>,
    end: Pieces,
    displaced: usize,
    /// For each step, the first claim that may be about its piece.
    claim_order: ArrayVec<usize, 4>,
}

/// A walk through the turns of a position, in the mover's frame. A piece is known by the square
/// that it began on.
struct Search<'a> {
    start: &'a Position,
    /// Each claim, with the pieces that it may be about.
    claims: ArrayVec<(&'a Claim, u64), MAX_CLAIMS>,
    trails: [Trail; 64],
    /// The piece on each occupied square.
    occupants: [Square; 64],
    /// The steps so far, each with its piece.
    steps: ArrayVec<(Step, Square), 4>,
    readings: Vec<Reading>,
}

impl<'a> Search<'a> {
    fn new(start: &'a Position, claims: &'a [Claim]) -> Self {
        let (pieces, side) = (start.pieces(), start.side());
        let subjects = |claim: &Claim| {
            let fits = |&square: &Square| {
                claim.piece.is_none_or(|piece| pieces.get(square, side) == Some(piece))
                    && claim.square.is_none_or(|named| distance(square, named.seen_by(side)) <= 4)
            };
            squares(pieces.occupied()).filter(fits).map(Square::bit).sum()
        };
        let occupants = std::array::from_fn(|index| Square::new(index as u8));
        Self {
            start,
            claims: claims.iter().map(|claim| (claim, subjects(claim))).collect(),
            trails: occupants.map(|square| Trail {
                square,
                visited: square.bit(),
                captured: false,
            }),
            occupants,
            steps: ArrayVec::new(),
            readings: Vec::new(),
        }
    }

    /// The readings, one for each board, with their steps in the order of the claims if possible.
    fn run(&mut self) -> Vec<Reading> {
        for length in self.steps_needed(self.start.pieces())..=self.start.steps_left() {
            self.walk(self.start, length);
            if !self.readings.is_empty() {
                break;
            }
        }
        let mut readings = std::mem::take(&mut self.readings);
        let fewest = readings.iter().map(|reading| reading.displaced).min();
        readings.sort_by(|a, b| a.claim_order.cmp(&b.claim_order));
        let mut ends = std::collections::HashSet::new();
        readings.retain(|reading| Some(reading.displaced) == fewest && ends.insert(reading.end));
        readings
    }

    /// Collects the turns that make the claims true after exactly `left` more steps.
    fn walk(&mut self, position: &Position, left: usize) {
        if left == 0 {
            if position.may_end_turn(&[]) {
                self.record(position);
            }
            return;
        }
        for step in position.possible_actions().iter().filter_map(Action::step) {
            let (piece, target) = (self.occupants[step.from().index()], step.to());
            let saved = (self.trails[piece.index()], self.occupants[target.index()]);
            self.occupants[target.index()] = piece;
            self.trails[piece.index()].square = target;
            self.trails[piece.index()].visited |= target.bit();
            self.steps.push((step, piece));
            let slid = position.pieces().slid(step);
            self.set_captured(slid.unguarded(), true);

            if self.steps_needed(&slid) < left {
                self.walk(&position.stepped(step), left - 1);
            }

            self.set_captured(slid.unguarded(), false);
            self.steps.pop();
            (self.trails[piece.index()], self.occupants[target.index()]) = saved;
        }
    }

    fn set_captured(&mut self, traps: u64, captured: bool) {
        for trap in squares(traps) {
            self.trails[self.occupants[trap.index()].index()].captured = captured;
        }
    }

    fn record(&mut self, end: &Position) {
        let moved = self.steps.iter().fold(0, |moved, (_, piece)| moved | piece.bit());
        let first_claim = |&(_, piece): &(Step, Square)| {
            self.claims.iter().take_while(|&&(_, subjects)| !piece.is_in(subjects)).count()
        };
        self.readings.push(Reading {
            claim_order: self.steps.iter().map(first_claim).collect(),
            steps: self.steps.iter().map(|&(step, _)| step).collect(),
            end: *end.pieces(),
            displaced: squares(moved).filter(|&at| self.trails[at.index()].square != at).count(),
        });
    }

    /// A lower bound on the further steps that make every claim true. It is 0 only if they are.
    fn steps_needed(&self, pieces: &Pieces) -> usize {
        let side = self.start.side();
        // Different targets need different pieces, so their distances add up.
        let (mut targets, mut to_targets) = (0, 0);
        // Claims of steps are met in their order. `next` is the first step that none has used.
        let (mut next, mut unmet_steps) = (0, 0);
        let mut most = 0;
        for &(claim, subjects) in &self.claims {
            let via = claim.square.map(|square| square.seen_by(side));
            let least = |cost: &dyn Fn(Square) -> usize| {
                squares(subjects).map(cost).min().unwrap_or(TOO_MANY)
            };
            match &claim.fate {
                Fate::EndsOn(target) => {
                    let target = target.seen_by(side);
                    let moves = |piece| self.moves_to(piece, via, target);
                    to_targets += if target.is_in(targets) { 0 } else { least(&moves) };
                    targets |= target.bit();
                    most = most.max(least(&|piece| self.steps_for(piece, moves(piece))));
                }
                Fate::Captured => {
                    most = most.max(least(&|piece| self.steps_to_capture(piece, via, pieces)));
                }
                Fate::Steps(directions) => {
                    let progress = |piece| {
                        let (mut unmet, mut end) = (directions.as_slice(), next);
                        while let ([direction, rest @ ..], Some(&(step, stepper))) =
                            (unmet, self.steps.get(end))
                        {
                            let has_begun = unmet.len() < directions.len();
                            if stepper == piece
                                && step.seen_by(side).direction() == *direction
                                && (has_begun || via.is_none_or(|via| via == step.from()))
                            {
                                unmet = rest;
                            }
                            end += 1;
                        }
                        (unmet.len(), end)
                    };
                    let (unmet, end) =
                        squares(subjects).map(progress).min().unwrap_or((TOO_MANY, 0));
                    (next, unmet_steps) = (end, unmet_steps + unmet);
                }
            }
        }
        most.max(to_targets).max(unmet_steps)
    }

    /// How far a piece must still move to have been on `via` and to end on `target`.
    fn moves_to(&self, piece: Square, via: Option<Square>, target: Square) -> usize {
        let Trail { square, visited, captured } = self.trails[piece.index()];
        let via = via.filter(|via| !via.is_in(visited)).unwrap_or(square);
        let moves = distance(square, via) + distance(via, target);
        if captured && moves > 0 { TOO_MANY } else { moves }
    }

    /// The fewest steps in which the pieces of this one's side make so many moves. An enemy's move
    /// takes two steps, of which a pull may have taken the first already.
    fn steps_for(&self, piece: Square, moves: usize) -> usize {
        if piece.is_in(self.start.pieces().own()) { moves } else { (2 * moves).saturating_sub(1) }
    }

    /// A piece must reach a trap, and that trap's other guards must leave.
    fn steps_to_capture(&self, piece: Square, via: Option<Square>, pieces: &Pieces) -> usize {
        let Trail { square, captured, .. } = self.trails[piece.index()];
        if captured {
            return self.moves_to(piece, via, square);
        }
        let friends = if square.is_in(pieces.own()) { pieces.own() } else { pieces.enemy() };
        let moves = squares(TRAPS).map(|trap| {
            let guards = neighbours(trap.bit()) & friends & !square.bit();
            self.moves_to(piece, via, trap) + guards.count_ones() as usize
        });
        self.steps_for(piece, moves.fold(TOO_MANY, usize::min).max(1))
    }
}
