//! Self-play: what decides a run's games, and playing some of them.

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

/// A game's index, rows, plies, winner and termination, and the side that would have resigned.
type FinishedGame = (u64, PyRows, usize, (u8, &'static str), Option<u8>);

/// The plan of Python's `Run`, which has checked its own attributes.
fn read_plan(run: &Bound<PyAny>, simulations: u32, models: &[Option<&PyModel>]) -> PyResult<Plan> {
    Ok(Plan {
        simulations,
        temperatures: run.getattr("temperatures")?.extract()?,
        full_search_share: run.getattr("full_search_share")?.extract()?,
        cheap_simulations: run.getattr("cheap_simulations")?.extract()?,
        max_turns: args::max_turns(run.getattr("max_turns")?.extract()?)?,
        learner_is_player: !run.getattr("learning_player")?.is_none(),
        opponent: Opponent::new(models.len(), !run.getattr("opposing_player")?.is_none()),
        keeps_boards: models.iter().flatten().any(|model| model.0.takes_boards()),
        resign_below: run.getattr("resign")?.extract::<Option<f32>>()?.unwrap_or(f32::NEG_INFINITY),
        played_out_share: run.getattr("played_out_share")?.extract()?,
        seed: args::seed_key(run.py(), Some(&run.getattr("seed")?))?,
        first_id: run.getattr("first_id")?.extract()?,
    })
}

#[pymethods]
impl PySelfPlay {
    /// Plays the games whose indices lie in the half-open `ranges`. `natives` has an entry for the
    /// learner, and perhaps one for its opponent.
    #[new]
    fn new(
        options: &PySearchOptions,
        natives: Vec<Option<PyRef<PyModel>>>,
        run: &Bound<PyAny>,
        start: Option<&Bound<PyAny>>,
        ranges: Vec<(u64, u64)>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let natives: Vec<_> = natives.iter().map(Option::as_deref).collect();
        let plan = read_plan(run, options.simulations, &natives)?;
        let indices = ranges.into_iter().flat_map(|(from, to)| from..to);
        let games = SelfPlay::<EitherSearcher>::new(
            plan,
            options.searcher,
            boards::starts(start)?,
            indices,
        );
        Ok(PyClassInitializer::from(PyDriver::new(games, options, &natives)).add_subclass(Self))
    }

    /// Adds starting boards. Each must be added before its game begins.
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

    /// Takes a player's actions in each paused game, within its turn. None is a forfeit.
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

    /// Removes and returns the oldest finished game.
    fn take_finished(mut this: PyRefMut<Self>) -> Option<FinishedGame> {
        let Finished { index, rows, plies, outcome, would_resign } =
            this.as_super().driver::<SelfPlay<EitherSearcher>>().source.finished.pop_front()?;
        let outcome = (outcome.winner as u8, outcome.termination.name());
        Some((index, PyRows(rows), plies, outcome, would_resign.map(|side| side as u8)))
    }

    /// How many finished games have not been taken yet.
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
