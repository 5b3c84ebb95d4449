//! `Board`.

use std::time::Duration;

use numpy::PyArray1;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList, PyString, PyTuple, PyType};

use super::arrays::{self, Layout};
use super::batch::PyBoardBatch;
use super::errors::illegal;
use super::geometry::action_squares;
use super::legal_moves::PyLegalMoves;
use super::moves::{PyMove, playable};
use super::queries::{self, Edit};
use super::{args, board_pickle, drawing, values};
use crate::encode::{Dtype, write_mask};
use crate::notation::{Label, diagram, parse_board, place_pieces, short_form};
use crate::rules::{Action, Board, Color, NUM_ACTIONS, Position, Square, bits};
use crate::runtime::Workers;
use crate::search::{RootSolver, win_in_one};
use crate::simd::PORTABLE;
use crate::tactics::{Budget, Effort};

/// A game of Arimaa: the position, the turn in progress and the history.
///
/// `Board()` is empty, with gold to set up. Play whole turns with `legal_moves`, `play` and
/// `undo`, or single steps with `legal_actions`, `step` and `undo_step`; the two mix freely.
/// `board["d4"]` is a Piece or None. Boards are equal when their positions and turns in progress
/// are, whatever came before.
#[pyclass(name = "Board", module = "arimaa", mapping)]
pub struct PyBoard(pub Board);

pub fn describe(position: &Position, action: Action) -> String {
    let step = action.step().map(|step| step.seen_by(position.side()));
    let step = step.map(|step| format!(" ({}{})", step.from(), step.direction().letter()));
    format!("action {}{}", action.index(), step.unwrap_or_default())
}

impl PyBoard {
    fn edited(&self, edit: &Edit) -> PyResult<Self> {
        edit.apply(&self.0).map(Self).map_err(|refusal| refusal.error(None))
    }
}

#[pymethods]
impl PyBoard {
    #[new]
    fn new() -> Self {
        Self(Board::default())
    }

    /// A board on which both sides have made a common set-up, with gold to move.
    #[staticmethod]
    fn standard() -> Self {
        Self(Board::standard())
    }

    /// Read a position from text.
    ///
    /// Args:
    ///     text: A diagram, as `str(board)` gives it, the short form "g [...]", or a list of pieces
    ///         such as "Ra1 Ed4 ra8 g".
    ///
    /// Raises:
    ///     ParseError: The text is no position.
    #[staticmethod]
    fn parse(text: &Bound<PyString>) -> PyResult<Self> {
        Ok(Self(parse_board(&text.to_string_lossy())?))
    }

    /// A board with these pieces.
    ///
    /// Args:
    ///     pieces: A mapping from squares to letters or `Piece`s, such as `{"d4": "E", "h8": "r"}`.
    ///     to_move: A `Color`, "gold" or "silver". `None` is gold.
    ///
    /// Raises:
    ///     ParseError: A square or a letter is unknown, or no game could have these pieces.
    #[staticmethod]
    #[pyo3(signature = (pieces, to_move=None))]
    fn from_pieces(pieces: &Bound<PyAny>, to_move: Option<&Bound<PyAny>>) -> PyResult<Self> {
        let side = queries::color(to_move)?.unwrap_or(Color::Gold);
        Ok(Self(place_pieces(queries::placements(pieces)?, side)?))
    }

    /// The position on one line, as AEI's `setposition` takes it.
    ///
    /// Raises:
    ///     ValueError: A turn is in progress.
    fn short(&self) -> PyResult<String> {
        if self.0.position().used() > 0 {
            return Err(PyValueError::new_err(
                "the short form cannot hold a turn in progress; use str(board)",
            ));
        }
        Ok(short_form(self.0.position(), ' '))
    }

    /// The side to move.
    #[getter]
    fn to_move(&self, py: Python) -> PyResult<Py<PyAny>> {
        values::color(py, self.0.position().side())
    }

    /// The steps left in this turn, from 4 down; in set-up the placements left, from 8 down.
    #[getter]
    fn steps_left(&self) -> usize {
        self.0.position().steps_left()
    }

    /// Whether the side to move is still placing its pieces.
    #[getter]
    fn in_setup(&self) -> bool {
        self.0.position().in_setup()
    }

    /// The number in the label of the move to be made: 1 for set-ups, 7 for 7g and 7s.
    #[getter]
    fn move_number(&self) -> u32 {
        self.0.move_number()
    }

    /// How many moves have been finished on this board, set-ups included.
    ///
    /// A board from `rows_to_boards` counts on from its row's ply.
    #[getter]
    fn ply(&self) -> usize {
        self.0.past().plies as usize + self.0.ply()
    }

    /// A new list of the moves finished on this board, set-ups included.
    #[getter]
    fn moves(&self) -> Vec<PyMove> {
        (0..self.0.ply()).map(|ply| PyMove(self.0.move_at(ply))).collect()
    }

    /// The steps of the turn in progress, or None if there are none yet.
    #[getter]
    fn steps_so_far(&self) -> Option<PyMove> {
        (self.0.position().used() > 0).then(|| PyMove(self.0.move_at(self.0.ply())))
    }

    fn __getitem__(&self, py: Python, square: &str) -> PyResult<Option<Py<PyAny>>> {
        values::piece(py, self.0.position().written().get(square.parse()?, Color::Gold))
    }

    /// Every piece, by its square.
    fn pieces<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (pieces, found) = (self.0.position().written(), PyDict::new(py));
        for square in bits::squares(pieces.occupied()) {
            found.set_item(
                square.to_string(),
                values::piece(py, pieces.get(square, Color::Gold))?,
            )?;
        }
        Ok(found)
    }

    /// Whether a frozen piece, of either side, stands on the square.
    ///
    /// Args:
    ///     square: Its name, such as "d4".
    fn is_frozen(&self, square: &str) -> PyResult<bool> {
        let position = self.0.position();
        Ok(square.parse::<Square>()?.seen_by(position.side()).is_in(position.frozen()))
    }

    /// The squares of some pieces, as an integer in which a1 is bit 0, b1 bit 1 and h8 bit 63.
    ///
    /// Args:
    ///     color: A `Color`, "gold" or "silver". `None` is both sides.
    ///     animal: An `Animal`, or its name such as "rabbit". `None` is every animal.
    #[pyo3(signature = (color=None, animal=None))]
    fn bitboard(
        &self,
        color: Option<&Bound<PyAny>>,
        animal: Option<&Bound<PyAny>>,
    ) -> PyResult<u64> {
        Ok(self.0.position().bitboard(queries::color(color)?, queries::kind(animal)?))
    }

    /// The twelve bitboards as a uint64 array: gold's from the rabbits up, and then silver's.
    fn bitboards<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        PyArray1::from_slice(py, &self.0.position().bitboards())
    }

    /// The number of pieces of this colour and animal.
    ///
    /// Args:
    ///     color: A `Color`, "gold" or "silver". `None` is both sides.
    ///     animal: An `Animal`, or its name such as "rabbit". `None` is every animal.
    #[pyo3(signature = (color=None, animal=None))]
    fn count(&self, color: Option<&Bound<PyAny>>, animal: Option<&Bound<PyAny>>) -> PyResult<u32> {
        self.bitboard(color, animal).map(u64::count_ones)
    }

    /// The bitboard of the frozen pieces.
    ///
    /// Args:
    ///     color: A `Color`, "gold" or "silver". `None` is both sides.
    #[pyo3(signature = (color=None))]
    fn frozen(&self, color: Option<&Bound<PyAny>>) -> PyResult<u64> {
        Ok(self.0.position().frozen_bitboard(queries::color(color)?))
    }

    /// How the game ended, or None while it goes on.
    fn outcome(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        values::outcome(py, self.0.state().outcome())
    }

    /// The outcome if a turn limit fell now.
    ///
    /// The side that has, or most recently had, more pieces wins; if neither ever had, silver.
    /// A finished game keeps its outcome.
    fn score(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        values::outcome(py, self.0.state().outcome().or(Some(self.0.state().score())))
    }

    /// A 64-bit hash of all that `==` compares: the squares, the side and the turn in progress.
    ///
    /// The turn in progress is the steps used, any pending push or pull, and the board that the
    /// turn began with. Earlier turns do not count. A key is the same on every platform, and later
    /// releases keep it.
    fn key(&self) -> u64 {
        self.0.position().key()
    }

    /// An independent board with the same position and history.
    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    /// A copy with files a and h swapped, history included.
    fn mirrored(&self) -> Self {
        Self(self.0.mirrored())
    }

    /// A copy with the colours exchanged and the ranks reversed.
    ///
    /// It keeps the history from the end of the set-ups on.
    ///
    /// Raises:
    ///     ValueError: The board is still in set-up.
    fn swapped(&self) -> PyResult<Self> {
        self.edited(&Edit::Swap)
    }

    /// A new board with some squares changed. It has the same side to move, and no history.
    ///
    /// Args:
    ///     pieces: A mapping from squares to letters, `Piece`s, or `None` for an empty square, such
    ///         as `{"d4": "E", "a1": None}`.
    ///
    /// Raises:
    ///     ValueError: The board is in set-up, or in the middle of a turn.
    ///     ParseError: A square or a letter is unknown, or no game could have these pieces.
    fn with_pieces(&self, pieces: &Bound<PyAny>) -> PyResult<Self> {
        self.edited(&Edit::pieces(pieces)?)
    }

    /// A `BoardBatch` with the board after each of `legal_moves()`, in that order.
    ///
    /// Raises:
    ///     ValueError: It is a set-up, with over a million ways to finish it.
    fn successors(&self, py: Python) -> PyResult<PyBoardBatch> {
        PyBoardBatch::successors(py, self.0.clone())
    }

    /// A lazy sequence with one Move for each board that this turn can end on.
    ///
    /// Mid-turn the moves are the remaining steps, and "pass" ends the turn.
    fn legal_moves(&self) -> PyLegalMoves {
        PyLegalMoves::of(&self.0)
    }

    /// Finish the turn with a move. After an error the board is unchanged.
    ///
    /// Args:
    ///     move: A `Move` or its text, which may be in short notation, such as "Ee2nnn" or "Ee5".
    ///
    /// Returns:
    ///     The move written in full, with its captures.
    ///
    /// Raises:
    ///     IllegalMoveError: The move breaks a rule, or is ambiguous. The message names the rule or
    ///         the readings.
    ///     ParseError: The text is no move.
    fn play(&mut self, r#move: &Bound<PyAny>) -> PyResult<PyMove> {
        let mv = playable(r#move, self.0.state())?;
        self.0.play(&mv).map(PyMove).map_err(|rule| illegal(mv, rule))
    }

    /// Go back to the last turn boundary, and return the move or the steps taken back.
    ///
    /// Raises:
    ///     IndexError: Nothing has been played.
    fn undo(&mut self) -> PyResult<PyMove> {
        self.0.undo().map(PyMove).ok_or_else(|| PyIndexError::new_err("there is no move to undo"))
    }

    /// A shortest Move that brings a rabbit to its goal in this turn, or None if there is none.
    fn goal_move(&self) -> Option<PyMove> {
        let position = self.0.position();
        let path = self.0.state().goal_path()?;
        Some(PyMove::of_path(position, path))
    }

    /// Whether the mover can bring a rabbit to its goal in this turn.
    fn can_goal(&self) -> bool {
        self.0.state().outcome().is_none() && self.0.position().can_goal()
    }

    /// A `Move` that wins by force, whatever the reply, or `None` if there is none.
    ///
    /// It is exact for goal, elimination, immobilization and repetition, and works mid-turn. A win
    /// in one turn comes first.
    ///
    /// Args:
    ///     turns: Within how many of the mover's turns to win: 1 or 2, as three could take hours.
    #[pyo3(signature = (turns=2))]
    fn forced_win(this: &Bound<Self>, turns: i128) -> PyResult<Option<PyMove>> {
        if !(1..=2).contains(&turns) {
            return Err(PyValueError::new_err(format!(
                "turns must be 1 or 2, not {turns}; for a longer win, try Engine.analyse"
            )));
        }
        let (py, state) = (this.py(), this.try_borrow()?.0.state().clone());
        if state.outcome().is_some() {
            return Ok(None);
        }
        let path = if turns == 1 {
            win_in_one(&state)
        } else {
            let mut pool = Workers::new(Some(1));
            let mut solver =
                py.detach(|| RootSolver::new(&state, &[], Effort::Exact, Budget::default()));
            while !solver.is_done() {
                py.detach(|| solver.advance(&state, Duration::from_millis(20), &mut pool));
                py.check_signals()?;
            }
            solver.win()
        };
        Ok(path.map(|path| PyMove::of_path(state.position(), path)))
    }

    /// For the square of each enemy that can be taken in this turn, a shortest Move that does.
    fn captures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let position = self.0.position();
        let captures = self.0.state().captures().into_iter().map(|(square, path)| {
            let mv = PyMove::of_path(position, path);
            (square.seen_by(position.side()).to_string(), mv)
        });
        captures.into_py_dict(py)
    }

    /// A new board with the same pieces and the other side to move, to ask what that threatens.
    ///
    /// It has no history.
    ///
    /// Raises:
    ///     ValueError: The board is in set-up or in the middle of a push, or the game is over.
    fn passed(&self) -> PyResult<Self> {
        self.edited(&Edit::Pass)
    }

    /// The numbers of the legal actions, in rising order. Empty only when the game is over.
    fn legal_actions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let actions: arrayvec::ArrayVec<u16, NUM_ACTIONS> =
            self.0.state().legal().iter().map(|action| action.index() as u16).collect();
        PyList::new(py, actions.iter().copied())
    }

    /// A bool array of shape (273,) that is True for the legal actions.
    fn action_mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut mask = Layout::of::<bool>(py, &[NUM_ACTIONS]).fresh()?;
        write_mask(self.0.state().legal(), &mut mask.slice().as_chunks_mut().0[0], PORTABLE);
        Ok(mask.into_any())
    }

    /// Take one action: a step, a placement or the end of the turn.
    ///
    /// Args:
    ///     action: Its number, one of `legal_actions()`.
    ///
    /// Raises:
    ///     IllegalMoveError: The action breaks a rule, which the message names.
    fn step(&mut self, action: &Bound<PyAny>) -> PyResult<()> {
        let action = args::action(action)?;
        self.0.step(action).map_err(|rule| illegal(describe(self.0.position(), action), rule))
    }

    /// Take back one action, and return its number.
    ///
    /// Raises:
    ///     IndexError: No action has been taken.
    fn undo_step(&mut self) -> PyResult<usize> {
        let undone = self.0.undo_step().map(Action::index);
        undone.ok_or_else(|| PyIndexError::new_err("there is no action to undo"))
    }

    /// The actions that play a move here, with the end of the turn if it needs one.
    ///
    /// Args:
    ///     move: A `Move` or its text, which may be in short notation.
    ///
    /// Raises:
    ///     IllegalMoveError: The move breaks a rule, or is ambiguous.
    ///     ParseError: The text is no move.
    fn move_to_actions(&self, r#move: &Bound<PyAny>) -> PyResult<Vec<usize>> {
        let mv = playable(r#move, self.0.state())?;
        let (full, _) = self.0.state().resolve(&mv).map_err(|rule| illegal(&mv, rule))?;
        Ok(self.0.position().actions_of(&full).into_iter().map(Action::index).collect())
    }

    /// The `Move` that these actions make here.
    ///
    /// Args:
    ///     actions: Their numbers, in order. The one that ends the turn early may be left out.
    ///
    /// Raises:
    ///     IllegalMoveError: The actions are not one legal turn.
    fn actions_to_move(&self, actions: &Bound<PyAny>) -> PyResult<PyMove> {
        let mut turn = self.0.turn_writer();
        for action in actions.try_iter()? {
            let action = args::action(&action?)?;
            turn.step(action).map_err(|rule| illegal(describe(turn.position(), action), rule))?;
        }
        let mv = turn.written();
        self.0.state().resolve(&mv).map_err(|rule| illegal(&mv, rule))?;
        Ok(PyMove(mv))
    }

    /// The observation: 24 planes of 0 and 1, in the mover's frame.
    ///
    /// Args:
    ///     dtype: float32, float16, uint8 or bool. `None` is float32.
    ///     channels_last: Whether the shape is (8, 8, 24), and not (24, 8, 8).
    #[pyo3(signature = (dtype=None, channels_last=false))]
    fn to_numpy<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<&Bound<PyAny>>,
        channels_last: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let format = arrays::format(dtype, Dtype::Float32, channels_last)?;
        let mut out = Layout::observations(py, format, None)?.fresh()?;
        format.write_all([self.0.position()], out.slice());
        Ok(out.into_any())
    }

    /// The board as self-contained SVG text, which a notebook shows as a picture.
    ///
    /// Args:
    ///     size: The width of the board in pixels.
    ///     flipped: Whether silver is at the bottom.
    ///     style: How the pieces are drawn: "animals" or "chess".
    ///     last_move: Whether to draw the last move's arrows and captures.
    ///     policy: Weights of the 273 actions, or a `SearchResult` of one board, drawn as arrows.
    ///     heatmap: An array of shape (8, 8) in the mover's frame, which tints the squares.
    ///     arrows: A move, a step, a pair of squares, or a list of these. A move's text must be
    ///         legal here, but a `Move` need not be.
    ///     highlight: Squares to mark, as a list, a text such as "c3 f3", or a bitboard.
    #[pyo3(
        signature = (**options),
        text_signature = "($self, *, size=400, flipped=False, style='animals', last_move=True, policy=None, heatmap=None, arrows=None, highlight=None)"
    )]
    fn svg<'py>(
        this: &Bound<'py, Self>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        drawing::call("svg", this, options)
    }

    /// The picture of `svg` as the bytes of a PNG file. It needs the extra `image`.
    ///
    /// Args:
    ///     size: The width of the board in pixels.
    ///     flipped: Whether silver is at the bottom.
    ///     style: How the pieces are drawn: "animals" or "chess".
    ///     last_move: Whether to draw the last move's arrows and captures.
    ///     policy: Weights of the 273 actions, or a `SearchResult` of one board, drawn as arrows.
    ///     heatmap: An array of shape (8, 8) in the mover's frame, which tints the squares.
    ///     arrows: A move, a step, a pair of squares, or a list of these. A move's text must be
    ///         legal here, but a `Move` need not be.
    ///     highlight: Squares to mark, as a list, a text such as "c3 f3", or a bitboard.
    #[pyo3(
        signature = (**options),
        text_signature = "($self, *, size=400, flipped=False, style='animals', last_move=True, policy=None, heatmap=None, arrows=None, highlight=None)"
    )]
    fn png<'py>(
        this: &Bound<'py, Self>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        drawing::call("png", this, options)
    }

    /// For drawing: the name of a square of the mover's frame.
    fn _square_name_(&self, index: u8) -> String {
        Square::new(index).seen_by(self.0.position().side()).to_string()
    }

    /// For drawing: the squares that an action of the mover's comes from and goes to.
    fn _action_squares_(
        &self,
        action: &Bound<PyAny>,
    ) -> PyResult<(Option<String>, Option<String>)> {
        action_squares(action, self.0.position().side() as usize)
    }

    fn _repr_svg_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        drawing::call("board_repr_svg", this, None)
    }

    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        drawing::call("board_repr_html", this, None)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.position().is_same_as(other.0.position())
    }

    fn __str__(&self) -> String {
        diagram(&self.0)
    }

    fn __repr__(&self) -> String {
        match self.0.position().used() {
            0 => format!(
                "Board.parse('{}{}')",
                Label::of(&self.0).number,
                short_form(self.0.position(), '.')
            ),
            _ => format!("Board.parse('''{}''')", diagram(&self.0)),
        }
    }

    fn __copy__(&self) -> Self {
        self.copy()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.copy()
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>, Bound<'py, PyAny>)> {
        Ok((py.get_type::<Self>(), PyTuple::empty(py), board_pickle::save(py, &self.0)?))
    }

    #[pyo3(signature = (state, /))]
    fn __setstate__(&mut self, state: &Bound<PyAny>) -> PyResult<()> {
        self.0 = board_pickle::restore(state)?;
        Ok(())
    }
}
