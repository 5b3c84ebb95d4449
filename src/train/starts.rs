//! The starting positions of training games. Their variety shows a network positions that its own
//! play would not reach.

use crate::rules::bits::{FILE_A, FILE_H, GOAL_ROW, TRAPS, grown, row, squares};
use crate::rules::{Board, Color, Kind, Pieces, Position};
use crate::runtime::random::Rng;
use crate::search::greedy_action;
use crate::simd::PORTABLE;

/// The shares of thinned armies that have [odd material](with_odd_material), and that have
/// [few rabbits](with_few_rabbits).
const ODD_MATERIAL_SHARE: f32 = 0.25;
const FEW_RABBITS_SHARE: f32 = 0.2;
/// What each kind is worth in rabbits. It only keeps those starts from being one-sided.
const ROUGH_WORTH: [(Kind, f32); 6] = [
    (Kind::Rabbit, 1.0),
    (Kind::Cat, 1.3),
    (Kind::Dog, 1.7),
    (Kind::Horse, 2.5),
    (Kind::Camel, 4.0),
    (Kind::Elephant, 9.0),
];

/// How often each kind of start is drawn. The shares need not sum to 1, but one must be positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StartShares {
    /// The empty board.
    pub empty: f32,
    /// After the greedy player's set-ups, and after random ones.
    pub greedy_setups: f32,
    pub random_setups: f32,
    /// After set-ups from which pieces were removed.
    pub thinned: f32,
    /// Pieces scattered over the board.
    pub scattered: f32,
    /// After set-ups, with an elephant blockaded or nearly so.
    pub blockaded: f32,
}

impl Default for StartShares {
    fn default() -> Self {
        Self {
            empty: 0.16,
            greedy_setups: 0.14,
            random_setups: 0.04,
            thinned: 0.46,
            scattered: 0.2,
            blockaded: 0.0,
        }
    }
}

/// A random starting position, in which the game is not over and the mover cannot goal at once.
pub fn training_start(shares: &StartShares, rng: &mut Rng) -> Board {
    let StartShares { empty, greedy_setups, random_setups, .. } = *shares;
    let edited = shares.thinned + shares.scattered + shares.blockaded;
    loop {
        let mut left = rng.f32() * (empty + greedy_setups + random_setups + edited);
        let mut is_drawn = |share: f32| {
            left -= share;
            left < 0.0
        };
        let board = if is_drawn(empty) {
            Board::default()
        } else if is_drawn(greedy_setups) {
            set_up(rng, false)
        } else if is_drawn(random_setups) {
            set_up(rng, true)
        } else if is_drawn(shares.thinned) {
            let at_random = rng.u8(..4) == 0;
            let full = *set_up(rng, at_random).position().pieces();
            from_pieces(thinned(full, rng), rng)
        } else if is_drawn(shares.scattered) {
            from_pieces(scattered(rng), rng)
        } else if is_drawn(shares.blockaded) {
            let full = *set_up(rng, false).position().pieces();
            let pieces = blockaded(full, rng);
            from_pieces(if rng.bool() { pieces } else { pieces.turned() }, rng)
        } else {
            continue;
        };
        if board.state().outcome().is_none() && !board.position().can_goal() {
            return board;
        }
    }
}

/// A board after both set-ups, made as the greedy player would, or `at_random`.
fn set_up(rng: &mut Rng, at_random: bool) -> Board {
    let mut board = Board::default();
    while board.position().in_setup() {
        let state = board.state();
        board.act(if at_random {
            state.legal().draw(rng, PORTABLE)
        } else {
            greedy_action(state, rng)
        });
    }
    board
}

/// Removes random pieces from both sides, as trades or a handicap would. Elephants nearly always
/// stay.
fn thinned(mut pieces: Pieces, rng: &mut Rng) -> Pieces {
    let draw = rng.f32();
    if draw < ODD_MATERIAL_SHARE {
        return with_odd_material(pieces, rng);
    } else if draw < ODD_MATERIAL_SHARE + FEW_RABBITS_SHARE {
        return with_few_rabbits(pieces, rng);
    }
    let trades = rng.usize(..9);
    for side in [pieces.own(), pieces.enemy()] {
        for _ in 0..trades + rng.usize(..2) {
            let spared = if rng.u8(..16) == 0 { 0 } else { pieces.of_kind(Kind::Elephant) };
            pieces = pieces.without(one_of(side & pieces.occupied() & !spared, rng));
        }
    }
    pieces
}

/// Takes about the same worth from each side, but a whole kind at a time, such as a camel from one
/// and five rabbits from the other. Play seldom leads to such material, and it would be misjudged.
fn with_odd_material(mut pieces: Pieces, rng: &mut Rng) -> Pieces {
    let worth = 2.0 + 14.0 * rng.f32();
    for side in [pieces.own(), pieces.enemy()] {
        let (mut kinds, mut left) = (ROUGH_WORTH, worth * (0.5 + rng.f32()));
        rng.shuffle(&mut kinds);
        for (kind, each) in kinds {
            let kept = u32::from(kind == Kind::Rabbit);
            while left >= each && (side & pieces.of_kind(kind)).count_ones() > kept {
                pieces = pieces.without(one_of(side & pieces.of_kind(kind), rng));
                left -= each;
            }
        }
    }
    pieces
}

/// Leaves one side a few rabbits, most often one, and takes up to four officers from the other. The
/// last rabbits are worth far more than the first, which a network learns only from such armies.
fn with_few_rabbits(mut pieces: Pieces, rng: &mut Rng) -> Pieces {
    let rabbits = pieces.of_kind(Kind::Rabbit);
    let officers = !rabbits & !pieces.of_kind(Kind::Elephant);
    let rabbits_left = 1 + rng.usize(..5).min(rng.usize(..5));
    let losses =
        [(pieces.own() & rabbits, 8 - rabbits_left), (pieces.enemy() & officers, rng.usize(1..5))];
    for (among, count) in losses {
        for _ in 0..count {
            pieces = pieces.without(one_of(among & pieces.occupied(), rng));
        }
    }
    if rng.bool() { pieces } else { pieces.turned() }
}

/// Thinned armies placed all over the board, as in a puzzle. Rabbits tend to stay at home.
fn scattered(rng: &mut Rng) -> Pieces {
    let full = *Board::standard().position().pieces();
    let (armies, mut pieces) = (thinned(full, rng), Pieces::default());
    for kind in Kind::ALL {
        for from in squares(armies.of_kind(kind)) {
            let (own, is_rabbit) = (from.is_in(armies.own()), kind == Kind::Rabbit);
            let rows = if is_rabbit { !GOAL_ROW >> (8 * rng.u32(..6)) } else { !row(7) };
            let open = if own { rows } else { rows.swap_bytes() } & !pieces.occupied();
            pieces.put(one_of(open, rng), kind, own);
        }
    }
    pieces.without(pieces.unguarded())
}

/// Puts our elephant deep in the enemy's home, and walls it in but for a few gaps. A strong network
/// seldom gets there by its own play, and so would not learn what a blockade is worth.
fn blockaded(mut pieces: Pieces, rng: &mut Rng) -> Pieces {
    let open = |pieces: &Pieces| !pieces.occupied() & !TRAPS;
    let elephants = pieces.of_kind(Kind::Elephant);
    let (prisoner, free) = (elephants & pieces.own(), elephants & pieces.enemy());
    pieces = moved(pieces, free, one_of((row(2) | row(3) | row(4)) & open(&pieces), rng));

    let cell = one_of(row(7) | row(6) | row(5) & (FILE_A | FILE_H), rng);
    pieces = moved(pieces, cell, one_of(grown(cell, 3) & !cell & open(&pieces), rng));
    pieces = moved(pieces, prisoner, cell);

    // The wall is two deep, so that its inner pieces cannot be pushed.
    let wall = grown(cell, 2);
    for gap in squares(wall & open(&pieces)) {
        let spare = pieces.enemy() & !wall & !pieces.of_kind(Kind::Elephant);
        if rng.u8(..5) > 0 {
            pieces = moved(pieces, one_of(spare, rng), gap.bit());
        }
    }
    pieces
}

/// Moves the piece on one square to an empty one. Without either, nothing changes.
fn moved(pieces: Pieces, from: u64, to: u64) -> Pieces {
    let kind = Kind::ALL.into_iter().find(|&kind| pieces.of_kind(kind) & from != 0);
    let Some(kind) = kind.filter(|_| to != 0) else { return pieces };
    let mut rest = pieces.without(from);
    rest.put(to, kind, pieces.own() & from != 0);
    rest
}

/// A random one of these squares, or none if there are none.
fn one_of(bits: u64, rng: &mut Rng) -> u64 {
    rng.choice(squares(bits).collect::<Vec<_>>()).map_or(0, |square| square.bit())
}

/// A board with these pieces and a random side to move.
fn from_pieces(pieces: Pieces, rng: &mut Rng) -> Board {
    let side = Color::ALL[rng.usize(..2)];
    Board::new(Position::new(pieces.seen_by(side), side), 2)
}
