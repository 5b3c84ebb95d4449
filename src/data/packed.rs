//! The stored forms of a position, in 36 bytes, and of a set of actions, in 35.

use std::hint::select_unpredictable;

use crate::rules::bits::{HOME_ROWS, squares};
use crate::rules::{
    Action, ActionSet, Board, Color, Kind, LegalMoves, Past, Pieces, Position, Step, setup,
};

pub const STATE_BYTES: usize = 36;
pub const LEGAL_BYTES: usize = 35;

/// A limit on the repetitions inferred for one turn. It is more than any real game could have.
const MAX_BANS: usize = 1000;

const STEPS_USED: u8 = 0b11;
const SILVER: u8 = 1 << 2;
const SETUP: u8 = 1 << 3;
const REPEATED: u8 = 1 << 4;

/// A packed position: 32 bytes for the board at the start of the turn, in gold's frame, 3 for the
/// steps since, and one for their number and the flags. The rows of one turn differ only in the
/// last four bytes, which is why they compress well.
#[derive(Clone, Copy)]
pub struct PackedState(pub [u8; STATE_BYTES]);

#[inline(always)]
fn four_words(bytes: &[u8]) -> [u64; 4] {
    let (chunks, word) = (bytes.as_chunks().0, u64::from_le_bytes);
    [word(chunks[0]), word(chunks[1]), word(chunks[2]), word(chunks[3])]
}

impl PackedState {
    pub fn new(position: &Position) -> Self {
        let mut bytes = [0; STATE_BYTES];
        let start = position.start().seen_by(position.side());
        bytes[..32].copy_from_slice(start.words().map(u64::to_le_bytes).as_flattened());
        let mut flags = 0;
        for (byte, step) in bytes[32..35].iter_mut().zip(position.path().steps()) {
            *byte = step.0;
            flags += 1;
        }
        flags |= SILVER * position.side() as u8;
        flags |= SETUP * u8::from(position.in_setup());
        bytes[35] = flags | (REPEATED * u8::from(position.is_repeated()));
        Self(bytes)
    }

    #[inline(always)]
    pub fn side(&self) -> Color {
        if self.0[35] & SILVER == 0 { Color::Gold } else { Color::Silver }
    }

    /// Whether it is the start of a turn after the set-ups.
    pub fn begins_turn(&self) -> bool {
        self.0[35] & (STEPS_USED | SETUP) == 0
    }

    #[inline(always)]
    fn start(&self) -> Option<Pieces> {
        Some(Pieces::from_words(four_words(&self.0))?.seen_by(self.side()))
    }

    #[inline(always)]
    fn steps(&self) -> impl Iterator<Item = Step> {
        self.0[32..][..usize::from(self.0[35] & STEPS_USED)].iter().copied().map(Step)
    }

    /// Whether the bytes describe pieces at all, and steps from a piece to an empty square.
    #[inline(always)]
    pub fn is_well_formed(&self) -> bool {
        let Some(mut pieces) = self.start() else { return false };
        let mut slides = true;
        for step in self.steps() {
            slides &= step.from().is_in(pieces.occupied()) & !step.to().is_in(pieces.occupied());
            pieces = pieces.after(step);
        }
        slides && self.0[35] < 2 * REPEATED
    }

    #[inline(always)]
    pub fn position(&self, mirror: bool) -> Position {
        let pieces = self.start().unwrap_or_default();
        let pieces = select_unpredictable(mirror, pieces.mirrored(), pieces);
        if self.0[35] & SETUP != 0 {
            return Position::setting_up(pieces, self.side());
        }
        let steps = self.steps().map(|step| select_unpredictable(mirror, step.mirrored(), step));
        let mut position = Position::mid_turn(pieces, self.side(), steps);
        position.set_repeated(self.0[35] & REPEATED != 0);
        position
    }

    /// A board in this state, whose history begins with this turn as move `ply` of its game. If
    /// `legal` is given, it gets the repetitions that leave exactly those actions. `None` if no
    /// game could have come to this state.
    pub fn board(&self, ply: u32, legal: Option<ActionSet>) -> Option<Board> {
        let is_repeated = self.0[35] & (REPEATED | SETUP) == REPEATED;
        let mut past = Past { plies: ply, is_repeated, banned: Vec::new() };
        let board = self.board_after(past.clone())?;
        let Some(legal) = legal.filter(|legal| legal != board.state().legal()) else {
            return Some(board);
        };
        // An action is missing only if every turn through it would be a third repetition.
        let position = board.position();
        for action in board.state().legal().iter().filter(|&action| !legal.contains(action)) {
            let ends = match action.step().map(|step| position.stepped(step)) {
                Some(next) => LegalMoves::of(&next, &[]).ends().map(|(_, end)| end).collect(),
                None => vec![*position.pieces()],
            };
            let new: Vec<_> = ends.into_iter().filter(|end| !past.banned.contains(end)).collect();
            past.banned.extend(new);
            if past.banned.len() > MAX_BANS {
                return None;
            }
        }
        self.board_after(past).filter(|board| *board.state().legal() == legal)
    }

    /// Replays this turn's steps or placements under the rules, on a board with this `past`.
    fn board_after(&self, past: Past) -> Option<Board> {
        let pieces = self.start().filter(|pieces| pieces.unguarded() == 0)?;
        let (root, actions): (_, Vec<Action>) = if self.0[35] & SETUP == 0 {
            (Position::new(pieces, self.side()), self.steps().map(Action::from).collect())
        } else {
            let rest = pieces.without(pieces.own());
            let is_start = match self.side() {
                Color::Gold => rest.occupied() == 0,
                Color::Silver => setup::is_arranged(&rest.turned()),
            };
            let placed = |like: &[_]| squares(pieces.own() & pieces.of_kind(like[0]) & HOME_ROWS);
            let actions =
                Kind::SETUP_ORDER.chunk_by(PartialEq::eq).flat_map(placed).map(Action::place);
            (is_start.then(|| Position::setting_up(rest, self.side()))?, actions.collect())
        };
        let number = past.plies / 2 + 1;
        let mut board = Board::after(past, root, number);
        actions.into_iter().try_for_each(|action| board.step(action)).ok()?;
        (*board.position().start() == pieces).then_some(board)
    }
}

pub fn pack_legal(actions: &ActionSet) -> [u8; LEGAL_BYTES] {
    let words = actions.words().map(u64::to_le_bytes);
    std::array::from_fn(|i| words.as_flattened()[i])
}

#[inline(always)]
pub fn unpack_legal(bytes: &[u8; LEGAL_BYTES]) -> Option<ActionSet> {
    let [n, e, s, w] = four_words(bytes);
    let rest = u32::from_le_bytes([bytes[31], bytes[32], bytes[33], bytes[34]]) >> 8;
    ActionSet::from_words([n, e, s, w, rest.into()])
}
