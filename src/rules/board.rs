//! A game with its history of actions, which can be undone.

use super::{
    Action, Color, GameState, History, Illegal, LegalMoves, Move, Outcome, Past, Pieces, Position,
    setup,
};
use crate::dispatch;
use crate::runtime::digest;

/// What is needed to return to the start of a turn or set-up.
#[derive(Clone, Copy, Debug)]
struct Turn {
    pieces: Pieces,
    side: Color,
    in_setup: bool,
    is_repeated: bool,
    leader: Option<Color>,
    turns: u32,
    first_action: usize,
}

impl Turn {
    #[inline(always)]
    fn position(&self) -> Position {
        let begin = if self.in_setup { Position::setting_up } else { Position::new };
        let mut position = begin(self.pieces, self.side);
        position.set_repeated(self.is_repeated);
        position
    }

    fn count(&self) -> u32 {
        self.pieces.occupied().count_ones()
    }
}

/// A game with its whole history.
///
/// ```
/// use arimaa::rules::{Board, Color, Illegal};
///
/// let mut board = Board::standard();
/// board.play(&"Ee2n Ee3n".parse().unwrap()).unwrap();
/// assert_eq!(board.position().side(), Color::Silver);
/// assert_eq!(board.play(&"ed7s ed6n".parse().unwrap()), Err(Illegal::Unchanged));
/// assert_eq!(board.undo().unwrap().to_string(), "Ee2n Ee3n");
/// ```
#[derive(Clone, Debug)]
pub struct Board {
    state: GameState,
    /// The start of each move. It is never empty: the last is the move under way.
    turns: Vec<Turn>,
    actions: Vec<Action>,
    /// The number in the first turn's label.
    first_number: u32,
    past: Past,
}

impl Default for Board {
    fn default() -> Self {
        Self::new(Position::empty(), 1)
    }
}

/// Why there is no [`Board::passed`].
#[derive(Debug, thiserror::Error)]
pub enum BadPass {
    #[error(transparent)]
    Illegal(Illegal),
    #[error("the set-up is not finished")]
    InSetup,
    #[error("a push is not finished")]
    InPush,
}

impl Board {
    /// A board that begins at `position`, the start of a turn or of a set-up. `number` is that
    /// move's number, except that set-ups are always number 1 and turns never are.
    pub fn new(position: Position, number: u32) -> Self {
        Self::after(Past::default(), position, number)
    }

    /// Like [`Self::new`], in a game of which `past` is known.
    pub fn after(past: Past, position: Position, number: u32) -> Self {
        let first_number = if position.in_setup() { 1 } else { number.max(2) };
        let state = GameState::after(past.history(&position), position);
        let mut board = Self { state, turns: Vec::new(), actions: Vec::new(), first_number, past };
        board.mark_turn();
        board
    }

    /// A board on which both sides have made a common set-up.
    pub fn standard() -> Self {
        let mut board = Self::default();
        Color::ALL.into_iter().flat_map(setup::standard).for_each(|action| board.act(action));
        board
    }

    /// A board that shows a position of a game that has already ended with `outcome`.
    pub fn finished(position: Position, number: u32, outcome: Outcome) -> Self {
        Self::new(position, number).ended(outcome)
    }

    /// The same board, which has had no action yet, in a game that has ended with `outcome`.
    pub fn ended(mut self, outcome: Outcome) -> Self {
        (self.state.outcome, self.state.legal) = (Some(outcome), Default::default());
        self
    }

    pub fn state(&self) -> &GameState {
        &self.state
    }

    pub fn position(&self) -> &Position {
        self.state.position()
    }

    /// Every action since [`Self::root`].
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// The board that this one began as.
    pub fn root(&self) -> Self {
        let (position, number) = (self.first_position(), self.first_number);
        match self.state.outcome {
            Some(outcome) if self.actions.is_empty() => Self::finished(position, number, outcome),
            _ => Self::after(self.past.clone(), position, number),
        }
    }

    pub fn past(&self) -> &Past {
        &self.past
    }

    /// The position that this board began with.
    pub fn first_position(&self) -> Position {
        self.turns[0].position()
    }

    /// A hash of the first position and of the actions before move `ply`, or of all of them.
    pub fn game_key(&self, ply: Option<usize>) -> u64 {
        let end = ply.map_or(self.actions.len(), |ply| self.turns[ply].first_action);
        let actions = self.actions[..end].iter().map(|action| action.index() as u64);
        digest(actions.chain([self.first_position().key()]))
    }

    /// A new game from these pieces, with the other side to move.
    pub fn passed(&self) -> Result<Self, BadPass> {
        match self.state.outcome() {
            Some(outcome) => Err(BadPass::Illegal(Illegal::GameOver(outcome))),
            None if self.position().in_setup() => Err(BadPass::InSetup),
            None if self.position().is_pushing() => Err(BadPass::InPush),
            None => {
                let number = self.move_number().saturating_add(self.position().side() as u32);
                Ok(Self::new(self.position().handed_over(), number))
            }
        }
    }

    pub fn turn_writer(&self) -> TurnWriter {
        TurnWriter { start: *self.position(), state: self.state.clone(), actions: Vec::new() }
    }

    /// Moves completed since [`Self::root`], set-ups included.
    pub fn ply(&self) -> usize {
        self.turns.len() - 1
    }

    /// The number in the label of the move under way.
    pub fn move_number(&self) -> u32 {
        let half_moves = self.turns[0].side as usize + self.ply();
        self.first_number.saturating_add((half_moves / 2) as u32)
    }

    /// Move `ply` written in full. For the move under way, what has been done so far.
    pub fn move_at(&self, ply: usize) -> Move {
        let turn = &self.turns[ply];
        let end = self.turns.get(ply + 1).map_or(self.actions.len(), |next| next.first_action);
        turn.position().write(self.actions[turn.first_action..end].iter().copied())
    }

    pub fn legal_moves(&self) -> LegalMoves {
        LegalMoves::new(&self.state)
    }

    #[inline(always)]
    fn mark_turn(&mut self) {
        let GameState { ref position, leader, turns, .. } = self.state;
        self.turns.push(Turn {
            pieces: *position.pieces(),
            side: position.side(),
            in_setup: position.in_setup(),
            is_repeated: position.is_repeated(),
            leader,
            turns,
            first_action: self.actions.len(),
        });
    }

    /// Takes a legal action.
    pub fn act(&mut self, action: Action) {
        self.state.act(action);
        self.actions.push(action);
        if self.position().used() == 0 {
            self.mark_turn();
        }
    }

    /// A copy in which these legal actions have been taken.
    pub fn continued(&self, actions: &[Action]) -> Self {
        let mut board = self.clone();
        board.extend(actions);
        board
    }

    /// Takes these legal actions, more quickly than [`Self::act`] would.
    pub fn extend(&mut self, actions: &[Action]) {
        if actions.is_empty() {
            return;
        }
        self.actions.reserve(actions.len());
        self.turns.reserve(actions.len() / 4);
        dispatch!(|| {
            for &action in actions {
                self.actions.push(action);
                if self.state.pass_through(action) {
                    self.mark_turn();
                }
            }
            self.state.settle();
        })
    }

    pub fn step(&mut self, action: Action) -> Result<(), Illegal> {
        self.state.check(action)?;
        self.act(action);
        Ok(())
    }

    /// Plays a move, or the rest of one, and returns it written in full.
    pub fn play(&mut self, mv: &Move) -> Result<Move, Illegal> {
        let before = *self.position();
        let full = self.state.play(mv)?;
        self.actions.extend(before.actions_of(&full));
        self.mark_turn();
        Ok(full)
    }

    /// Goes back to the last turn boundary and returns what was taken back, if anything was.
    pub fn undo(&mut self) -> Option<Move> {
        let ply = self.ply().checked_sub(usize::from(self.position().used() == 0))?;
        let undone = self.move_at(ply);
        self.rewind();
        Some(undone)
    }

    pub fn undo_step(&mut self) -> Option<Action> {
        let last = *self.actions.last()?;
        let kept = self.actions.len() - 1;
        for action in self.rewind() {
            if self.actions.len() < kept {
                self.act(action);
            }
        }
        Some(last)
    }

    /// Returns to the start of the turn that holds the last action, and gives that turn's actions.
    fn rewind(&mut self) -> Vec<Action> {
        if self.position().used() == 0 {
            self.drop_turn();
        }
        let turn = self.turns[self.ply()];
        let state = &mut self.state;
        (state.position, state.leader, state.turns) = (turn.position(), turn.leader, turn.turns);
        state.update_legal();
        self.actions.split_off(turn.first_action)
    }

    /// Removes the last turn's start, from the repetition history too. If a capture had cleared the
    /// history, it is rebuilt.
    fn drop_turn(&mut self) {
        let undone = self.turns[self.ply()];
        self.turns.pop();
        let earlier = self.turns[self.ply()];
        if undone.count() == earlier.count() {
            self.state.history.retract(&undone.position(), &earlier.position());
        } else {
            self.state.history = history_of(&self.past, &self.turns);
        }
    }

    /// The same game with files a and h swapped, history included.
    pub fn mirrored(&self) -> Self {
        dispatch!(|_| {
            let mirror = |turn: &Turn| Turn { pieces: turn.pieces.mirrored(), ..*turn };
            let (past, turns) =
                (self.past.mirrored(), Vec::from_iter(self.turns.iter().map(mirror)));
            let state = GameState {
                position: self.position().mirrored(),
                legal: self.state.legal.mirrored(),
                history: history_of(&past, &turns),
                ..self.state
            };
            let actions = self.actions.iter().map(|action| action.mirrored()).collect();
            Self { state, turns, actions, first_number: self.first_number, past }
        })
    }

    /// The same game with the colours exchanged and the ranks reversed. Gold always sets up first,
    /// so it begins after any set-ups, and there is none while those go on.
    pub fn swapped(&self) -> Option<Self> {
        let (ply, first) = self.turns.iter().enumerate().find(|(_, turn)| !turn.in_setup)?;
        // Positions and actions are in the mover's frame, which stays as it is.
        let (position, actions) = (Position::new(first.pieces, !first.side), first.first_action);
        let number = self.first_number.saturating_add(ply.div_ceil(2) as u32);
        let mut board = match self.state.outcome {
            Some(outcome) if actions == self.actions.len() => {
                Self::finished(position, number, Outcome { winner: !outcome.winner, ..outcome })
            }
            _ => Self::after(self.past.clone(), position, number),
        };
        board.extend(&self.actions[actions..]);
        Some(board)
    }
}

/// The repetition history of a game with these turns. Only those since the last capture count.
#[inline(always)]
fn history_of(past: &Past, turns: &[Turn]) -> History {
    let pieces = turns[turns.len() - 1].count();
    let first = turns.iter().rposition(|turn| turn.in_setup || turn.count() != pieces);
    let mut history =
        first.map_or_else(|| past.history(&turns[0].position()), |_| History::default());
    let recent = &turns[first.map_or(0, |before| before + 1)..];
    history.reserve(recent.len());
    for turn in recent {
        // Only its pieces and its side are read.
        history.record(&mut Position::setting_up(turn.pieces, turn.side));
    }
    history
}

/// Checks the actions of one turn as they come, and writes them as a move.
pub struct TurnWriter {
    start: Position,
    state: GameState,
    actions: Vec<Action>,
}

impl TurnWriter {
    pub fn position(&self) -> &Position {
        self.state.position()
    }

    pub fn step(&mut self, action: Action) -> Result<(), Illegal> {
        if !self.actions.is_empty() && self.position().used() == 0 {
            return Err(Illegal::TurnOver);
        }
        self.state.check(action)?;
        self.state.act(action);
        self.actions.push(action);
        Ok(())
    }

    pub fn written(&self) -> Move {
        self.start.write(self.actions.iter().copied())
    }
}
