//! The hand-written score: a few bitboard features. It guides the greedy player and a new
//! network's first games. Ratings are anchored to that player, so its numbers never change.

use super::{Evaluation, Evaluator, Logits, Model};
use crate::rules::bits::{GOAL_ROW, TRAPS, neighbours, row, shift, sources, squares};
use crate::rules::{Action, Direction, Kind, Pieces, Position};

pub struct Heuristic;

impl Model for Heuristic {
    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(Self)
    }
}

impl Evaluator for Heuristic {
    fn evaluate<'a>(&mut self, position: &Position, logits: &'a mut Logits) -> Evaluation<'a> {
        crate::dispatch!(|| evaluate(position, logits))
    }
}

/// In hundredths of a first rabbit, like every score here. The last rabbits are worth the most.
const RABBITS: [i32; 9] = [0, 900, 1250, 1470, 1640, 1780, 1900, 2010, 2110];
const OFFICERS: [(Kind, i32); 5] = [
    (Kind::Cat, 150),
    (Kind::Dog, 200),
    (Kind::Horse, 320),
    (Kind::Camel, 520),
    (Kind::Elephant, 1000),
];
const CENTRE: u64 = 0x0000_3c3c_3c3c_0000;
const MIDDLE: u64 = 0x0000_183c_3c18_0000;

#[inline(always)]
fn count(bits: u64) -> i32 {
    bits.count_ones() as i32
}

/// Traps beside which `side` has fewer than two pieces, so that one push can capture there.
#[inline(always)]
fn weak_traps(side: u64) -> u64 {
    let [a, b, c, d] = sources(side);
    TRAPS & !((a & b) | (c & d) | ((a | b) & (c | d)))
}

/// What the viewer of `pieces` has. `frozen` and `threatened` are in the same frame.
#[inline(always)]
fn assets(pieces: &Pieces, frozen: u64, threatened: u64) -> i32 {
    let (own, enemy, rabbits) = (pieces.own(), pieces.enemy(), pieces.own_rabbits());
    let exposed = threatened & (neighbours(weak_traps(own)) | TRAPS);
    let mut score = RABBITS[count(rabbits).min(8) as usize] - 35 * count(rabbits & exposed);
    for (kind, worth) in OFFICERS {
        let officers = own & pieces.of_kind(kind);
        score += worth * count(officers) - worth / 4 * count(officers & exposed);
        score -= worth / 16 * count(officers & frozen);
    }
    let elephant = own & pieces.of_kind(Kind::Elephant);
    score += 15 * count(elephant & CENTRE) + 15 * count(elephant & MIDDLE);
    score += 9 * count(own & neighbours(TRAPS)) - 12 * count(own & TRAPS)
        + 4 * count(own & !rabbits & !row(0));

    // A rabbit's advance matters as the defence thins out, and most with nothing in its way.
    let mut shadow = enemy >> 8;
    for by in [8, 16, 32] {
        shadow |= shadow >> by;
    }
    let (running, thinness) = (rabbits & !frozen, (19 - count(enemy)).max(2));
    for (rank, worth) in [(2, 1), (3, 2), (4, 4), (5, 7), (6, 12)] {
        let weight = count(rabbits & row(rank))
            + count(running & row(rank))
            + 2 * count(running & !shadow & row(rank));
        score += worth * thinness * weight / 4;
    }
    score + 3000 * count(rabbits & GOAL_ROW)
}

/// How much better the viewer of `pieces` stands, whoever is to move.
#[inline(always)]
pub fn score(pieces: &Pieces) -> i32 {
    let contact = pieces.contact();
    assets(pieces, contact.frozen, contact.threatened)
        - assets(&pieces.turned(), contact.frozen.swap_bytes(), contact.threatened.swap_bytes())
}

#[inline(always)]
fn evaluate<'a>(position: &Position, logits: &'a mut Logits) -> Evaluation<'a> {
    logits.clear();
    if position.in_setup() {
        let actions = position.possible_actions().iter().filter_map(Action::placement);
        let liked = match Kind::SETUP_ORDER[position.used()] {
            Kind::Elephant | Kind::Camel => 0x1800,
            Kind::Horse => 0xc300,
            _ => 0xff18,
        };
        logits.extend(actions.map(|square| if square.is_in(liked) { 4.0 } else { 0.0 }));
        return Evaluation { logits, value: 0.0 };
    }
    step_logits(position, logits);
    // Steps in hand are worth something, or ending a turn would look free.
    let tempo = 4 * position.steps_left() as i32 - 8;
    let advantage = (score(position.pieces()) + tempo) as f32 / 500.0;
    Evaluation { logits, value: advantage / (1.0 + advantage * advantage).sqrt() }
}

#[inline(always)]
fn step_logits(position: &Position, logits: &mut Logits) {
    let (pieces, possible) = (position.pieces(), position.possible_actions());
    let (own, enemy, rabbits) = (pieces.own(), pieces.enemy(), pieces.own_rabbits());
    let (blunders, captures) = (pieces.fatal_steps(own), pieces.fatal_steps(enemy));
    let vacated = position.start().occupied() & !pieces.occupied();
    let leaders = own
        & (pieces.of_kind(Kind::Elephant)
            | pieces.of_kind(Kind::Camel)
            | pieces.of_kind(Kind::Horse));
    let (hunting_ground, guard_posts) =
        (neighbours(weak_traps(enemy)), neighbours(weak_traps(own)));
    let close = rabbits & !0 << (56 - 8 * position.steps_left());
    for direction in Direction::ALL {
        let d = direction as usize;
        let into = |targets: u64| sources(targets)[d];
        let forward = if direction == Direction::North { !0 } else { 0 };
        let features = [
            (own & blunders[d], -6.0),
            (enemy & captures[d], 6.0),
            (enemy & into(hunting_ground), 2.0),
            (enemy, 0.7),
            (own & into(vacated), -2.0),
            (own & into(TRAPS), -0.7),
            (own & into(guard_posts) & !guard_posts, 0.7),
            (own & forward, 0.8),
            (leaders & into(neighbours(enemy) | MIDDLE), 1.0),
            (close & forward, 2.5),
            (rabbits & forward & shift(GOAL_ROW, Direction::South), 8.0),
            (enemy & pieces.enemy_rabbits() & into(row(0)), -8.0),
        ];
        let mut by_square = [0.0; 64];
        for (bits, worth) in features {
            squares(bits & possible.words()[d])
                .for_each(|square| by_square[square.index()] += worth);
        }
        logits.extend(squares(possible.words()[d]).map(|from| by_square[from.index()]));
    }
    if possible.contains(Action::END_TURN) {
        logits.push(if rabbits & GOAL_ROW != 0 { 10.0 } else { -2.0 });
    }
}
