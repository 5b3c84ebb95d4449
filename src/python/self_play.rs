//! Self-play: what decides a run's games, and playing some of them.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::board::{PyBoard, describe};
use super::driver::PyDriver;
use super::errors::illegal;
use super::evaluator::PyModel;
use super::options::PySearchOptions;
use super::rows::PyRows;
use super::{args, boards};
use crate::rules::Action;
use crate::runtime::random;
use crate::search::EitherSearcher;
use crate::self_play::{Finished, Game, Opponent, Plan, SelfPlay};
use crate::train::{StartShares, training_start};

#[pyclass(name = "SelfPlay", module = "arimaa._core", extends = PyDriver)]
pub struct PySelfPlay;

type Flat = (u64, PyRows, usize, (u8, &'static str), Option<u8>);

/// Its numbers have been checked.
#[derive(FromPyObject)]
pub struct PyPlan {
    temperatures: Vec<f32>,
    full_search_share: f32,
    cheap_simulations: u32,
    max_turns: Option<i128>,
    learner_is_player: bool,
    against_player: bool,
    resign_below: f32,
    played_out_share: f32,
    seed: u64,
    first_id: i64,
}

#[pymethods]
impl PySelfPlay {
    /// Plays the games whose indices lie in the half-open `ranges`. `natives` has an entry for the
    /// learner, and perhaps one for its opponent.
    #[new]
    fn new(
        options: &PySearchOptions,
        natives: Vec<Option<PyRef<PyModel>>>,
        plan: PyPlan,
        start: Option<&Bound<PyAny>>,
        ranges: Vec<(u64, u64)>,
    ) -> PyResult<PyClassInitializer<Self>> {
        if plan.temperatures.is_empty() {
            return Err(PyValueError::new_err("temperature is empty"));
        }
        let plan = Plan {
            simulations: options.simulations,
            temperatures: plan.temperatures,
            full_search_share: plan.full_search_share,
            cheap_simulations: plan.cheap_simulations,
            max_turns: args::max_turns(plan.max_turns)?,
            learner_is_player: plan.learner_is_player,
            opponent: Opponent::new(natives.len(), plan.against_player),
            keeps_boards: natives.iter().flatten().any(|model| model.0.takes_boards()),
            resign_below: plan.resign_below,
            played_out_share: plan.played_out_share,
            seed: plan.seed,
            first_id: plan.first_id,
        };
        let indices = ranges.into_iter().flat_map(|(from, to)| from..to);
        let games = SelfPlay::<EitherSearcher>::new(
            plan,
            options.searcher,
            boards::starts(start)?,
            indices,
        );
        let natives: Vec<_> = natives.iter().map(Option::as_deref).collect();
        Ok(PyClassInitializer::from(PyDriver::new(games, options, &natives)).add_subclass(Self))
    }

    /// Each must be here before its game begins.
    fn add_starts(mut this: PyRefMut<Self>, boards: &Bound<PyAny>) -> PyResult<()> {
        let starts = boards::starts(Some(boards))?;
        this.as_super().driver::<SelfPlay<EitherSearcher>>().source.starts.extend(starts);
        Ok(())
    }

    /// For each game that waits for a player: its index, its board, and whether that player is the
    /// opponent and not the learner.
    fn paused(mut this: PyRefMut<Self>) -> Vec<(u64, PyBoard, bool)> {
        let games = this.as_super().driver::<SelfPlay<EitherSearcher>>().paused();
        let waiting = |game: &Game<_>| {
            Some((game.index(), PyBoard(game.board()?.clone()), game.is_opponents_turn()))
        };
        games.filter_map(waiting).collect()
    }

    /// Takes a player's actions in each of them, which stay within its turn. None is a forfeit.
    /// `names` are the learner's and the opponent's.
    fn act(
        mut this: PyRefMut<Self>,
        answers: Vec<Option<Vec<i128>>>,
        names: [String; 2],
    ) -> PyResult<()> {
        let driver = this.as_super().driver::<SelfPlay<EitherSearcher>>();
        for (game, answer) in driver.resume().zip(answers) {
            let name = &names[usize::from(game.is_opponents_turn())];
            let Some(numbers) = answer else {
                game.forfeit();
                continue;
            };
            for number in numbers {
                let what = || format!("{name}'s action {number}");
                let action = Action::new(number).ok_or_else(|| args::no_such_action(what()))?;
                let state = game.state();
                state.check(action).map_err(|rule| {
                    illegal(format!("{name}'s {}", describe(state.position(), action)), rule)
                })?;
                game.play(action);
            }
        }
        Ok(())
    }

    /// The next finished game's index, rows, plies, outcome, and the side that would have resigned.
    fn take_finished(mut this: PyRefMut<Self>) -> Option<Flat> {
        let Finished { index, rows, plies, outcome, would_resign } =
            this.as_super().driver::<SelfPlay<EitherSearcher>>().source.finished.pop_front()?;
        let outcome = (outcome.winner as u8, outcome.termination.name());
        Some((index, PyRows(rows), plies, outcome, would_resign.map(|side| side as u8)))
    }

    /// How many games wait for that.
    #[getter]
    fn finished(mut this: PyRefMut<Self>) -> usize {
        this.as_super().driver::<SelfPlay<EitherSearcher>>().source.finished.len()
    }
}

/// The default shares of the kinds of start, in the order that `training_starts` takes.
#[pyfunction]
pub fn start_shares() -> [f32; 6] {
    let StartShares { empty, greedy_setups, random_setups, thinned, scattered, blockaded } =
        Default::default();
    [empty, greedy_setups, random_setups, thinned, scattered, blockaded]
}

/// Varied boards for training games to begin from. One of the `shares` must be positive.
#[pyfunction]
pub fn training_starts(
    py: Python,
    count: u64,
    seed: u64,
    shares: [f32; 6],
) -> PyResult<Vec<PyBoard>> {
    let [empty, greedy_setups, random_setups, thinned, scattered, blockaded] = shares;
    let shares = StartShares { empty, greedy_setups, random_setups, thinned, scattered, blockaded };
    let board = |index| {
        py.check_signals()?;
        Ok(PyBoard(training_start(&shares, &mut random::stream(seed, index))))
    };
    (0..count).map(board).collect()
}
