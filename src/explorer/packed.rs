//! A game's moves in about five bytes each, which replay without the cost of checking them.

use crate::notation::{Label, Record};
use crate::rules::{Color, Kind, Move, Piece, Pieces, Placed, Position, Square, Step, WrittenStep};

/// Why a game cannot be indexed.
#[derive(Debug, thiserror::Error)]
pub enum BadGame {
    #[error("a game's moves are malformed")]
    Malformed,
    #[error("an explorer holds {} positions at most", u32::MAX)]
    TooMany,
}

/// For each move its length, and then a byte for each of its steps or placements.
pub fn pack_moves(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(5 * record.moves().len() + 24);
    for mv in record.moves() {
        match mv {
            Move::Steps(steps) => {
                bytes.push(steps.len() as u8);
                bytes.extend(steps.iter().map(|written| written.step.0));
            }
            Move::Setup(placements) => {
                bytes.push(placements.len() as u8);
                bytes.extend(placements.iter().map(|Placed { piece, square }| {
                    (16 * piece.kind.index() + square.seen_by(piece.color).index()) as u8
                }));
            }
        }
    }
    bytes
}

/// A position between two moves, in gold's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Snapshot {
    pub pieces: Pieces,
    pub side: Color,
    in_setup: bool,
}

impl Snapshot {
    pub fn of(position: &Position) -> Self {
        Self { pieces: position.written(), side: position.side(), in_setup: position.in_setup() }
    }

    #[inline(always)]
    pub fn mirrored(self) -> Self {
        Self { pieces: self.pieces.mirrored(), ..self }
    }

    /// The one of this position and its mirror image that stands for both.
    #[inline(always)]
    pub fn canonical(self) -> Self {
        let mirrored = self.mirrored();
        std::hint::select_unpredictable(
            mirrored.pieces.words() < self.pieces.words(),
            mirrored,
            self,
        )
    }

    #[inline(always)]
    fn placed(&self, byte: u8) -> Placed {
        let piece = Piece { color: self.side, kind: Kind::ALL[usize::from(byte / 16)] };
        Placed { piece, square: Square::new(byte % 16).seen_by(self.side) }
    }

    /// The position after a packed move.
    #[inline(always)]
    pub fn after(self, mv: &[u8]) -> Self {
        let mut pieces = self.pieces;
        if self.in_setup {
            for Placed { piece, square } in mv.iter().map(|&byte| self.placed(byte)) {
                pieces.put(square.bit(), piece.kind, piece.color == Color::Gold);
            }
        } else {
            pieces = mv.iter().fold(pieces, |pieces, &byte| pieces.after(Step(byte)));
        }
        Self { pieces, side: !self.side, in_setup: self.in_setup && self.side == Color::Gold }
    }

    /// A packed move from here, without its piece letters and captures.
    fn unpack(&self, mv: &[u8]) -> Move {
        let step = |&byte| WrittenStep { step: Step(byte), piece: None, capture: None };
        match self.in_setup {
            true => Move::Setup(mv.iter().map(|&byte| self.placed(byte)).collect()),
            false => Move::Steps(mv.iter().map(step).collect()),
        }
    }

    /// A packed move from here, checked by the rules and written in full.
    pub fn write(&self, mv: &[u8]) -> Result<Move, BadGame> {
        let pieces = self.pieces.seen_by(self.side);
        let played = match self.unpack(mv) {
            Move::Setup(placements) => Position::setting_up(pieces, self.side).arrange(&placements),
            steps => Position::new(pieces, self.side).resolve(&steps, &[]),
        };
        played.map(|(full, _)| full).map_err(|_| BadGame::Malformed)
    }
}

/// A game's first position, and its moves from [`pack_moves`].
#[derive(Clone, Copy)]
pub(super) struct PackedGame<'a> {
    pub start: Snapshot,
    pub bytes: &'a [u8],
}

impl<'a> PackedGame<'a> {
    /// The number of moves. The other methods may panic on a game that this refuses.
    pub fn check(self) -> Result<usize, BadGame> {
        let setups = if self.start.in_setup { 2 - self.start.side as usize } else { 0 };
        let is_placement = |&byte: &u8| usize::from(byte / 16) < Kind::ALL.len();
        let (mut plies, mut size) = (0, 0);
        for mv in self.moves() {
            let fits = match plies < setups {
                true => mv.len() <= 16 && mv.iter().all(is_placement),
                false => mv.len() <= 4,
            };
            fits.then_some(()).ok_or(BadGame::Malformed)?;
            (plies, size) = (plies + 1, size + 1 + mv.len());
        }
        (size == self.bytes.len()).then_some(plies).ok_or(BadGame::Malformed)
    }

    #[inline(always)]
    fn moves(self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.bytes;
        std::iter::from_fn(move || {
            let (&length, after) = rest.split_first()?;
            let mv;
            (mv, rest) = after.split_at_checked(length.into())?;
            Some(mv)
        })
    }

    /// Each position, with the move that was played from it. The last has none.
    #[inline(always)]
    pub fn positions(self) -> impl Iterator<Item = (Snapshot, Option<&'a [u8]>)> {
        let (mut moves, mut next) = (self.moves(), Some(self.start));
        std::iter::from_fn(move || {
            let (position, mv) = (next?, moves.next());
            next = mv.map(|mv| position.after(mv));
            Some((position, mv))
        })
    }

    /// A move list that [`Record::replay`] reads.
    pub fn text(self) -> String {
        let first = Label { number: 2 - u32::from(self.start.in_setup), side: self.start.side };
        let moves = self.positions().filter_map(|(position, mv)| Some(position.unpack(mv?)));
        moves.enumerate().map(|(ply, mv)| format!("{} {mv}\n", first.plus(ply))).collect()
    }
}
