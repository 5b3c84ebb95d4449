//! `VecEnv`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyBytes, PyTuple};

use super::arrays::{self, Layout, Output};
use super::batch::PyBoardBatch;
use super::board::{PyBoard, describe};
use super::errors::{check_pickle_version, damaged_pickle, illegal};
use super::{args, boards, env_pickle, values};
use crate::encode::{Dtype, Format};
use crate::env::{Outputs, VecEnv};
use crate::rules::NUM_ACTIONS;

const MAX_GAMES: usize = 1 << 22;

/// Many games stepped together, in native threads and without the GIL.
///
/// A game that ends restarts within the same step.
///
/// Args:
///     num_envs: The number of games.
///     seed: An integer, or a tuple of integers, that decides what `sample` draws. `None` draws
///         one.
///     threads: How many threads to use. `None` is one for each core. The results do not depend on
///         it.
///     dtype: The type of the observations: uint8, float32, float16 or bool. `None` is uint8.
///     channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
///     max_turns: A game is cut off after this many turns, counting each side's. `None` is never.
///     start: A `Board` or several to begin from, in place of set-up. Game i takes board i, and
///         each restart the one `num_envs` further on, wrapping round.
#[pyclass(name = "VecEnv", module = "arimaa", frozen)]
pub struct PyVecEnv {
    /// Never held while Python code runs, so that no callback or signal handler can deadlock.
    env: Mutex<VecEnv>,
    games: usize,
    format: Format,
    threads_given: bool,
}

/// The starting boards, `max_turns`, `dtype`, `channels_last`, `threads`, the games, and then the
/// boards that `reset` gave, or in version 1 a checksum.
type Saved<'py> = (
    Bound<'py, PyAny>,
    Option<u32>,
    Bound<'py, PyAny>,
    bool,
    Option<Bound<'py, PyAny>>,
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
);

const FIELDS: [&str; 8] = [
    "out.observation",
    "out.action_mask",
    "out.to_move",
    "out.reward",
    "out.discount",
    "out.terminated",
    "out.truncated",
    "out.winner",
];

impl PyVecEnv {
    fn wrap(env: VecEnv, threads_given: bool) -> Self {
        Self { games: env.num_games(), format: env.format(), env: Mutex::new(env), threads_given }
    }

    fn lock(&self, py: Python) -> MutexGuard<'_, VecEnv> {
        self.env.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` without the GIL.
    fn detached<T: Send>(&self, py: Python, work: impl FnOnce(&mut VecEnv) -> T + Send) -> T {
        py.detach(|| work(&mut self.env.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// The arrays of the `TimeStep` `out`, checked, or else new ones.
    fn arrays<'py>(
        &self,
        py: Python<'py>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Vec<Output<'py>>> {
        let each = &[self.games];
        let layouts = [
            Layout::observations(py, self.format, Some(self.games))?,
            Layout::of::<bool>(py, &[self.games, NUM_ACTIONS]),
            Layout::of::<i8>(py, each),
            Layout::of::<f32>(py, each),
            Layout::of::<f32>(py, each),
            Layout::of::<bool>(py, each),
            Layout::of::<bool>(py, each),
            Layout::of::<i8>(py, each),
        ];
        let Some(out) = out else { return layouts.into_iter().map(Layout::fresh).collect() };
        if !out.is_instance(&values::class(py, "TimeStep")?)? {
            return Err(args::type_error("out", "a TimeStep", out));
        }
        let mut arrays: Vec<Output> = Vec::with_capacity(FIELDS.len());
        for (index, (layout, name)) in layouts.into_iter().zip(FIELDS).enumerate() {
            let value = out.cast::<PyTuple>()?.get_item(index)?;
            // SAFETY: one that overlaps an earlier array is refused next, before any is used.
            let array = unsafe { layout.given(name, &value)? };
            if let Some(other) = arrays.iter().position(|other| other.overlaps(&array)) {
                return Err(PyValueError::new_err(format!("{name} overlaps {}", FIELDS[other])));
            }
            arrays.push(array);
        }
        Ok(arrays)
    }

    /// Runs `work` on the arrays of a `TimeStep`, and returns it. It is `out`, or else a new one.
    fn report<'py>(
        &self,
        py: Python<'py>,
        out: Option<&Bound<'py, PyAny>>,
        work: impl FnOnce(&mut VecEnv, Outputs) -> PyResult<()> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut arrays = self.arrays(py, out)?;
        let [observation, mask, to_move, reward, discount, terminated, truncated, winner] =
            &mut arrays[..]
        else {
            unreachable!("there is an array for each field")
        };
        let outputs = Outputs {
            observation: observation.slice(),
            action_mask: mask.slice().as_chunks_mut().0,
            to_move: to_move.slice(),
            reward: reward.slice(),
            discount: discount.slice(),
            terminated: terminated.slice(),
            truncated: truncated.slice(),
            winner: winner.slice(),
        };
        self.detached(py, |env| work(env, outputs))?;
        match out {
            Some(out) => Ok(out.clone()),
            None => values::class(py, "TimeStep")?
                .call1(PyTuple::new(py, arrays.into_iter().map(Output::into_any))?),
        }
    }
}

#[pymethods]
impl PyVecEnv {
    #[new]
    #[pyo3(
        signature = (
            num_envs, *, seed=None, threads=None, dtype=None, channels_last=false,
            max_turns=Some(1000), start=None
        ),
        text_signature = "(num_envs, *, seed=None, threads=None, dtype=None, \
            channels_last=False, max_turns=1000, start=None)"
    )]
    fn new(
        num_envs: &Bound<PyAny>,
        seed: Option<&Bound<PyAny>>,
        threads: Option<&Bound<PyAny>>,
        dtype: Option<&Bound<PyAny>>,
        channels_last: bool,
        max_turns: Option<i128>,
        start: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let env = VecEnv::new(
            args::count("num_envs", num_envs, 1..=MAX_GAMES)?,
            boards::starts(start)?,
            args::max_turns(max_turns)?,
            arrays::format(dtype, Dtype::Uint8, channels_last)?,
            args::seed_key(num_envs.py(), seed)?,
            args::workers(threads)?,
        );
        Ok(Self::wrap(env, threads.is_some()))
    }

    /// The number of games.
    #[getter]
    fn num_envs(&self) -> usize {
        self.games
    }

    fn __len__(&self) -> usize {
        self.games
    }

    /// Restart games, and return a `TimeStep`.
    ///
    /// Args:
    ///     where: A bool array that selects the games to restart. `None` selects all.
    ///     seed: If it is given, those games go on as in a new `VecEnv` with this seed.
    ///     start: Other boards to restart from this once: one `Board` for all, one for each
    ///         selected game, or one for each game.
    ///     out: An earlier `TimeStep` to overwrite, in place of new arrays.
    #[pyo3(signature = (r#where=None, seed=None, *, start=None, out=None))]
    fn reset<'py>(
        &self,
        py: Python<'py>,
        r#where: Option<&Bound<PyAny>>,
        seed: Option<&Bound<PyAny>>,
        start: Option<&Bound<PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mask = r#where.map(|mask| arrays::flags("where", mask, self.games)).transpose()?;
        let selected = (0..self.games).filter(|&game| mask.as_ref().is_none_or(|mask| mask[game]));
        let mut selected: Vec<_> = selected.map(|game| (game, None)).collect();
        let seed = seed.map(|seed| args::seed_key(py, Some(seed))).transpose()?;
        let given = start.map(|start| boards::shared("start", start)).transpose()?;
        if let Some(given) = &given {
            let (count, is_for_all) = (selected.len(), given.len() == self.games);
            if !is_for_all {
                boards::broadcast(given, count, "restart from").map(drop)?;
            }
            for (place, (game, board)) in selected.iter_mut().enumerate() {
                let index = if is_for_all { *game } else { place % given.len() };
                if let Some(outcome) = given[index].outcome() {
                    return Err(boards::game_over("start", index, outcome));
                }
                *board = Some(&given[index]);
            }
        }
        self.report(py, out, |env, out| {
            env.reset(selected.into_iter(), seed, out);
            Ok(())
        })
    }

    /// Take one action in each game, and return a `TimeStep`.
    ///
    /// Args:
    ///     actions: An integer array with an action for each game.
    ///     where: A bool array that selects the games to step. The others stand still, and their
    ///         actions are ignored. `None` selects all.
    ///     out: An earlier `TimeStep` to overwrite, in place of new arrays.
    ///
    /// Raises:
    ///     IllegalMoveError: An action is illegal. The message names its game, and no game has
    ///         advanced.
    #[pyo3(signature = (actions, r#where=None, out=None))]
    fn step<'py>(
        &self,
        actions: &Bound<'py, PyAny>,
        r#where: Option<&Bound<PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, actions) = (actions.py(), arrays::actions("game", actions, r#where, self.games)?);
        self.report(py, out, |env, out| {
            env.step(&actions, out).map_err(|(index, rule)| {
                let action =
                    describe(env.board(index).position(), actions[index].unwrap_or_default());
                illegal(format!("game {index}: {action}"), rule)
            })
        })
    }

    /// Draw a legal action for every game, as an int64 array.
    ///
    /// Args:
    ///     logits: An array of shape (N, 273). The draw is from the softmax of its legal part, or
    ///         with `None` uniform.
    #[pyo3(signature = (logits=None))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        logits: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut actions = Layout::of::<i64>(py, &[self.games]).fresh()?;
        let out = actions.slice();
        match logits {
            None => self.detached(py, |env| env.sample_uniform(out)),
            Some(logits) => {
                let logits = arrays::floats("logits", logits, &[self.games, NUM_ACTIONS])?;
                (self.detached(py, |env| env.sample(logits.as_chunks().0, out))).map_err(
                    |(index, bad)| PyValueError::new_err(format!("game {index}: {bad}")),
                )?;
            }
        }
        Ok(actions.into_any())
    }

    /// A copy of one game as a `Board`, with its history.
    ///
    /// Args:
    ///     index: The game's index.
    fn board(&self, index: &Bound<PyAny>) -> PyResult<PyBoard> {
        let (py, index) = (index.py(), args::index("games", index, self.games)?);
        Ok(PyBoard(self.lock(py).board(index)))
    }

    /// All the games as a BoardBatch, with their histories.
    fn boards(&self, py: Python) -> PyBoardBatch {
        self.detached(py, VecEnv::boards).into()
    }

    /// The last game to end or be cut off at this index, as a `Board`, or `None` if none has.
    ///
    /// Args:
    ///     index: The game's index.
    fn final_board(&self, index: &Bound<PyAny>) -> PyResult<Option<PyBoard>> {
        let (py, index) = (index.py(), args::index("games", index, self.games)?);
        Ok(self.lock(py).final_board(index).map(PyBoard))
    }

    /// An independent VecEnv with the same games and random state.
    fn copy(&self, py: Python) -> Self {
        Self::wrap(self.detached(py, |env| env.clone()), self.threads_given)
    }

    fn __copy__(&self, py: Python) -> Self {
        self.copy(py)
    }

    #[pyo3(signature = (memo, /))]
    fn __deepcopy__(&self, memo: &Bound<PyAny>) -> Self {
        self.copy(memo.py())
    }

    fn __repr__(&self) -> String {
        format!("<VecEnv: {} games, {}>", self.games, self.format.dtype.name())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (starts, max_turns, threads, (games, given)) = self.detached(py, |env| {
            let starts: Vec<_> = env.starts().iter().cloned().map(PyBoard).collect();
            let games = env_pickle::save(env.max_turns(), env.save().collect());
            (starts, env.max_turns(), self.threads_given.then(|| env.threads()), games)
        });
        let Format { dtype, channels_last } = self.format;
        let (games, given) = (PyBytes::new(py, &games), PyBoardBatch::from(given));
        let saved = (starts, max_turns, dtype.name(), channels_last, threads, games, given);
        (py.import("arimaa._core")?.getattr("restore_env")?, (env_pickle::VERSION, saved))
            .into_pyobject(py)
    }
}

/// Unpickles a VecEnv. Stored pickles call it by this name.
#[pyfunction]
pub fn restore_env(version: u32, saved: &Bound<PyAny>) -> PyResult<PyVecEnv> {
    if version != env_pickle::VERSION {
        check_pickle_version("VecEnv", version)?;
    }
    let damaged = || damaged_pickle("VecEnv");
    let (starts, max_turns, dtype, channels_last, threads, games, last): Saved =
        saved.extract().map_err(|_| damaged())?;
    let games = match last.cast::<PyBoardBatch>() {
        Ok(given) => env_pickle::restore(max_turns, &games, &given.get().boards()),
        Err(_) => {
            last.extract().ok().and_then(|sum| env_pickle::restore_first(max_turns, &games, sum))
        }
    };
    let games = games.filter(|games| !games.is_empty()).ok_or_else(damaged)?;
    let format = arrays::format(Some(&dtype), Dtype::Uint8, channels_last)?;
    let workers = args::workers(threads.as_ref())?;
    let mut env =
        VecEnv::new(games.len(), boards::starts(Some(&starts))?, max_turns, format, 0, workers);
    let mut games = games.into_iter().enumerate();
    let restore = || games.try_for_each(|(index, (stream, game))| env.restore(index, stream, game));
    saved.py().detach(restore).ok_or_else(damaged)?;
    Ok(PyVecEnv::wrap(env, threads.is_some()))
}
