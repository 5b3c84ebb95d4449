//! Arranging an army on its home rows.

use arrayvec::ArrayVec;

use super::bits::{HOME_ROWS, squares};
use super::{Action, Color, Illegal, Kind, Move, Piece, Pieces, Placed, Position, Square};

/// A common set-up, as actions: elephant and camel in the centre, rabbits behind.
pub fn standard(side: Color) -> [Action; 8] {
    // Silver mirrors gold, so that the elephants do not face each other.
    let centre = if side == Color::Gold { [12, 11] } else { [11, 12] };
    [centre[0], centre[1], 9, 14, 8, 15, 10, 13].map(|square| Action::place(Square::new(square)))
}

/// Whether our pieces stand on our home rows and are at least one piece of an army, and no more.
pub fn is_arranged(pieces: &Pieces) -> bool {
    let fits = |&kind: &Kind| (pieces.own() & pieces.of_kind(kind)).count_ones() <= kind.in_army();
    pieces.own() != 0 && pieces.own() & !HOME_ROWS == 0 && Kind::ALL.iter().all(fits)
}

/// How many of each kind remain to be placed, strongest first, without the rabbits.
fn remaining(position: &Position) -> impl Iterator<Item = u64> {
    Kind::SETUP_ORDER[position.used()..].chunk_by(PartialEq::eq).map(|like| like.len() as u64)
}

/// The ways to choose `k` squares from `n`, for `k` of 1 or 2.
fn choose(n: u64, k: u64) -> u64 {
    if k == 1 { n } else { n * (n - 1) / 2 }
}

/// How many distinct ways there are to finish this set-up.
pub fn count(position: &Position) -> usize {
    let mut free = 16 - position.used() as u64;
    let ways = remaining(position).map(|k| {
        free -= k;
        choose(free + k, k)
    });
    ways.product::<u64>() as usize
}

fn free_squares(position: &Position) -> ArrayVec<Square, 16> {
    squares(HOME_ROWS & !position.pieces().occupied()).collect()
}

/// The actions of the set-up with this `index`, which is below [`count`].
pub fn nth(position: &Position, index: usize) -> ArrayVec<Action, 8> {
    let (mut free, mut index) = (free_squares(position), index as u64);
    let mut actions = ArrayVec::new();
    for k in remaining(position) {
        let ways = choose(free.len() as u64, k);
        let mut digit = index % ways;
        index /= ways;
        let second = (k == 2).then(|| {
            let upper = (1..).find(|&upper| choose(upper + 1, 2) > digit).unwrap_or(1);
            digit -= choose(upper, 2);
            free.remove(upper as usize)
        });
        actions.extend([free.remove(digit as usize)].into_iter().chain(second).map(Action::place));
    }
    actions
}

/// Inverts [`nth`], given the finished arrangement.
pub fn index_of(position: &Position, arranged: &Pieces) -> usize {
    let mut free = free_squares(position);
    let (mut index, mut scale) = (0, 1);
    for like in Kind::SETUP_ORDER[position.used()..].chunk_by(PartialEq::eq) {
        let taken = arranged.of_kind(like[0]);
        let mut ranks = (0..).zip(&free).filter(|(_, square)| square.is_in(taken));
        let mut rank = || ranks.next().map(|(rank, _)| rank);
        index += scale * (rank().unwrap_or(0) + rank().map_or(0, |upper| choose(upper, 2)));
        scale *= choose(free.len() as u64, like.len() as u64);
        free.retain(|square| !square.is_in(taken));
    }
    index as usize
}

impl Position {
    /// Checks placements that may be less than an army, as in a handicap game. Returns them
    /// strongest first, with the position that they lead to.
    pub fn arrange(&self, placements: &[Placed]) -> Result<(Move, Position), Illegal> {
        let (side, mut pieces) = (self.side(), *self.pieces());
        for &placed in placements {
            let (kind, square) = (placed.piece.kind, placed.square.seen_by(side));
            if placed.piece.color != side {
                return Err(Illegal::PlacesEnemy(placed));
            } else if !square.is_in(HOME_ROWS) {
                return Err(Illegal::OutsideHome(placed));
            } else if square.is_in(pieces.occupied()) {
                return Err(Illegal::Occupied(placed.square));
            } else if (pieces.own() & pieces.of_kind(kind)).count_ones() == kind.in_army() {
                return Err(Illegal::TooMany(placed.piece));
            }
            pieces.put(square.bit(), kind, true);
        }
        let order: ArrayVec<_, 16> =
            placements.iter().map(|placed| placed.square.seen_by(side)).collect();
        Ok((self.write_placements(&pieces, &order), Self::setting_up(pieces, side).handed_over()))
    }

    /// The placements that turn our board into `arranged`, strongest first. Officers of one kind
    /// keep the `order` of their squares, which is in the mover's frame, so that the actions can be
    /// recovered from the text.
    pub(super) fn write_placements(&self, arranged: &Pieces, order: &[Square]) -> Move {
        let (color, new) = (self.side(), arranged.own() & !self.pieces().own());
        let mut placements = ArrayVec::new();
        for kind in Kind::ALL.into_iter().rev() {
            let mut like: ArrayVec<_, 16> = squares(new & arranged.of_kind(kind)).collect();
            if kind != Kind::Rabbit {
                like.sort_by_key(|square| order.iter().position(|other| other == square));
            }
            let piece = Piece { color, kind };
            placements
                .extend(like.iter().map(|square| Placed { piece, square: square.seen_by(color) }));
        }
        Move::Setup(placements)
    }
}
