//! Whole moves: one for each board that the turn can end on.

mod generate;

use std::sync::OnceLock;

pub(super) use generate::with_ends;

use super::{Action, GameState, Move, Path, Pieces, Position, setup};

/// The legal moves of one position. They are generated when first counted or indexed.
///
/// ```
/// let moves = arimaa::rules::Board::standard().legal_moves();
/// assert_eq!(moves.len(), 3353);
/// assert!(moves.contains(&"Ee2n".parse().unwrap()));
/// ```
#[derive(Clone, Debug)]
pub struct LegalMoves {
    position: Position,
    banned: Vec<Pieces>,
    over: bool,
    paths: OnceLock<Vec<Path>>,
}

impl LegalMoves {
    pub fn new(state: &GameState) -> Self {
        let over = state.outcome().is_some();
        Self { over, ..Self::of(state.position(), state.history().banned()) }
    }

    /// The moves of a position whose game is not over. The turn may end on no `banned` board.
    pub fn of(position: &Position, banned: &[Pieces]) -> Self {
        Self { position: *position, banned: banned.to_vec(), over: false, paths: OnceLock::new() }
    }

    fn paths(&self) -> &[Path] {
        self.paths.get_or_init(|| with_ends(&self.position, &self.banned, |ends| ends.paths()))
    }

    pub fn is_empty(&self) -> bool {
        self.over
    }

    pub fn len(&self) -> usize {
        match self.position.in_setup() {
            _ if self.over => 0,
            true => setup::count(&self.position),
            false => self.paths().len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Move> {
        if index >= self.len() {
            None
        } else if self.position.in_setup() {
            Some(self.position.write(setup::nth(&self.position, index)))
        } else {
            Some(self.position.write(self.paths()[index].steps().map(Action::from)))
        }
    }

    /// The board that a legal move ends on, in the mover's frame.
    fn end_of(&self, mv: &Move) -> Option<Pieces> {
        let (_, next) = self.position.resolve(mv, &self.banned).ok().filter(|_| !self.over)?;
        Some(next.pieces().turned())
    }

    /// Whether the move is legal, in any order of steps and not just the one listed.
    pub fn contains(&self, mv: &Move) -> bool {
        self.end_of(mv).is_some()
    }

    /// The index of the listed move that ends on the same board.
    pub fn index_of(&self, mv: &Move) -> Option<usize> {
        let end = self.end_of(mv)?;
        if self.position.in_setup() {
            return Some(setup::index_of(&self.position, &end));
        }
        self.ends().position(|(_, other)| other == end)
    }

    /// Each move's steps and the board it ends on, in the mover's frame. Set-ups are not listed.
    #[inline(always)]
    pub fn ends(&self) -> impl Iterator<Item = (Path, Pieces)> {
        let paths = if self.over || self.position.in_setup() { &[] } else { self.paths() };
        let end =
            |path: Path| path.steps().fold(*self.position.pieces(), |at, step| at.after(step));
        paths.iter().map(move |&path| (path, end(path)))
    }
}
