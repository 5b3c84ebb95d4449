//! A game with its history of actions, which can be undone.

use super::{Action, Color, GameState, Illegal, LegalMoves, Move, Outcome, Past, Position, setup};
use crate::runtime::digest;

/// What is needed to return to the start of a turn or set-up.
#[derive(Clone, Copy, Debug)]
struct Turn {
    position: Position,
    leader: Option<Color>,
    turns: u32,
    first_action: usize,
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
        let mut board = Self::new(position, number);
        board.state.outcome = Some(outcome);
        board.state.legal = Default::default();
        board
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
        self.restarted(self.past.clone(), self.turns[0].position)
    }

    pub fn past(&self) -> &Past {
        &self.past
    }

    fn restarted(&self, past: Past, position: Position) -> Self {
        match self.state.outcome {
            Some(outcome) if self.actions.is_empty() => {
                Self::finished(position, self.first_number, outcome)
            }
            _ => Self::after(past, position, self.first_number),
        }
    }

    /// The position that this board began with.
    pub fn first_position(&self) -> &Position {
        &self.turns[0].position
    }

    /// A hash of the first position and of the actions before move `ply`, or of all of them.
    pub fn game_key(&self, ply: Option<usize>) -> u64 {
        let end = ply.map_or(self.actions.len(), |ply| self.turns[ply].first_action);
        let actions = self.actions[..end].iter().map(|action| action.index() as u64);
        digest(actions.chain([self.first_position().key()]))
    }

    /// A new game from these pieces, with the other side to move, or why there can be none.
    pub fn passed(&self) -> Result<Self, String> {
        match self.state.outcome() {
            Some(outcome) => Err(Illegal::GameOver(outcome).to_string()),
            None if self.position().in_setup() => Err("the set-up is not finished".into()),
            None if self.position().is_pushing() => Err("a push is not finished".into()),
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
        let half_moves = self.turns[0].position.side() as usize + self.ply();
        self.first_number.saturating_add((half_moves / 2) as u32)
    }

    /// Move `ply` written in full. For the move under way, what has been done so far.
    pub fn move_at(&self, ply: usize) -> Move {
        let turn = &self.turns[ply];
        let end = self.turns.get(ply + 1).map_or(self.actions.len(), |next| next.first_action);
        turn.position.write(self.actions[turn.first_action..end].iter().copied())
    }

    pub fn legal_moves(&self) -> LegalMoves {
        LegalMoves::new(&self.state)
    }

    fn mark_turn(&mut self) {
        let GameState { position, leader, turns, .. } = self.state;
        self.turns.push(Turn { position, leader, turns, first_action: self.actions.len() });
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
        actions.iter().for_each(|&action| board.act(action));
        board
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
        (state.position, state.leader, state.turns) = (turn.position, turn.leader, turn.turns);
        state.update_legal();
        self.actions.split_off(turn.first_action)
    }

    /// Removes the last turn's start, from the repetition history too. If a capture had cleared the
    /// history, it is rebuilt.
    fn drop_turn(&mut self) {
        let undone = self.turns[self.ply()].position;
        self.turns.pop();
        let count = |position: &Position| position.pieces().occupied().count_ones();
        let earlier = self.turns[self.ply()].position;
        let history = &mut self.state.history;
        if count(&undone) == count(&earlier) {
            return history.retract(&undone, &earlier);
        }
        let alike =
            |turn: &&Turn| !turn.position.in_setup() && count(&turn.position) == count(&earlier);
        let since_capture = self.turns.iter().rev().take_while(alike).count();
        let past = if since_capture == self.turns.len() { &self.past } else { &Past::default() };
        *history = past.history(&self.turns[0].position);
        for turn in &self.turns[self.turns.len() - since_capture..] {
            history.record(&mut { turn.position });
        }
    }

    /// The same game with files a and h swapped, history included.
    pub fn mirrored(&self) -> Self {
        let mut board = self.restarted(self.past.mirrored(), self.turns[0].position.mirrored());
        self.actions.iter().for_each(|action| board.act(action.mirrored()));
        board
    }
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
