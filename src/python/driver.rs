//! Search and self-play, for the Python loop that holds the network; and the simple players.

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::args;
use super::arrays::{self, Layout};
use super::rows::PyRows;
use crate::batch::{Workers, random};
use crate::cpu::Portable;
use crate::encode::{Dtype, Format};
use crate::play::{Plan, SelfPlay};
use crate::rules::{Action, NUM_ACTIONS};
use crate::search::{Algorithm, BadAnswer, Driver, Queries, Settings, Source, greedy_action};

/// The attributes of `arimaa._driving.Options`, which has checked their ranges.
#[derive(FromPyObject)]
struct Options<'py> {
    simulations: u32,
    /// The exploration constant, and the noise's alpha and fraction.
    puct: Option<(f32, f32, f32)>,
    width: usize,
    cache_size: usize,
    dtype: Option<Bound<'py, PyAny>>,
    threads: Option<Bound<'py, PyAny>>,
}

impl Options<'_> {
    fn settings(&self, temperature: f32) -> Settings {
        let algorithm =
            self.puct.map_or(Algorithm::Gumbel, |(exploration, noise_alpha, noise_fraction)| {
                Algorithm::Puct { exploration, noise_alpha, noise_fraction }
            });
        Settings { algorithm, simulations: self.simulations, temperature }
    }

    fn start<S: Source>(&self, source: S, wrap: fn(Driver<S>) -> Work) -> PyResult<PyDriver> {
        let format = arrays::format(self.dtype.as_ref(), Dtype::Float32, false)?;
        let driver =
            Driver::new(source, self.width, self.cache_size, args::workers(self.threads.as_ref())?);
        Ok(PyDriver { work: wrap(driver), format })
    }
}

enum Work {
    Search(Driver<Queries>),
    SelfPlay(Driver<SelfPlay>),
}

macro_rules! either {
    ($work:expr, $driver:ident => $body:expr) => {
        match $work {
            Work::Search($driver) => $body,
            Work::SelfPlay($driver) => $body,
        }
    };
}

fn bad_answer(bad: BadAnswer) -> PyErr {
    PyValueError::new_err(format!("evaluate gave an unusable answer: {bad}"))
}

#[pyclass(name = "Driver", module = "arimaa._core")]
pub struct PyDriver {
    work: Work,
    format: Format,
}

#[pymethods]
impl PyDriver {
    /// `noise`, of shape (N, 273), replaces the Gumbel noise, for comparing implementations.
    #[staticmethod]
    #[pyo3(signature = (options, boards, temperature, seed, noise=None))]
    fn search(
        options: Options,
        boards: &Bound<PyAny>,
        temperature: f32,
        seed: u64,
        noise: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let referees = args::live_boards("boards", boards, |board| board.referee().clone())?;
        let shape = [referees.len(), NUM_ACTIONS];
        let mut queries = Queries::new(referees, options.settings(temperature), seed);
        if let Some(noise) = noise {
            queries.noise = arrays::floats("noise", noise, &shape)?.as_chunks().0.to_vec();
        }
        options.start(queries, Work::Search)
    }

    /// Plays the games whose indices lie in the half-open `ranges`.
    #[staticmethod]
    fn self_play(
        options: Options,
        start: Option<&Bound<PyAny>>,
        ranges: Vec<(u64, u64)>,
        temperatures: Vec<f32>,
        playout_cap: (f32, u32),
        max_turns: Option<i128>,
        seed: u64,
    ) -> PyResult<Self> {
        let first =
            temperatures.first().ok_or_else(|| PyValueError::new_err("temperature is empty"))?;
        let plan = Plan {
            starts: args::starts(start)?,
            search: options.settings(*first),
            temperatures,
            full_search_share: playout_cap.0,
            cheap_simulations: playout_cap.1,
            max_turns: args::max_turns(max_turns)?,
            seed,
        };
        let indices = ranges.into_iter().flat_map(|(from, to)| from..to);
        options.start(SelfPlay::new(plan, indices), Work::SelfPlay)
    }

    #[getter]
    fn done(&self) -> bool {
        either!(&self.work, driver => driver.is_done())
    }

    /// Works briefly, and returns how many positions then wait for `answer`.
    fn run(&mut self, py: Python, network: bool) -> PyResult<usize> {
        py.detach(|| either!(&mut self.work, driver => driver.run(network).map(|()| driver.batch().len())))
            .map_err(bad_answer)
    }

    /// The waiting positions, with the first repeated to make up `rows`.
    fn observations<'py>(&self, py: Python<'py>, rows: usize) -> PyResult<Bound<'py, PyAny>> {
        let mut batch = either!(&self.work, driver => driver.batch()).to_vec();
        let mut out = Layout::observations(py, self.format, Some(rows))?.fresh()?;
        batch.resize(rows, batch.first().copied().unwrap_or_else(crate::rules::Position::empty));
        self.format.write_all(&batch, out.slice());
        Ok(out.into_any())
    }

    fn answer(
        &mut self,
        logits: &Bound<PyAny>,
        values: &Bound<PyAny>,
        rows: usize,
    ) -> PyResult<()> {
        let rows = rows.max(either!(&self.work, driver => driver.batch().len()));
        let py = logits.py();
        let logits = arrays::floats("the logits from evaluate", logits, &[rows, NUM_ACTIONS])?;
        let values = arrays::floats("the values from evaluate", values, &[rows])?;
        py.detach(
            || either!(&mut self.work, driver => driver.answer(logits.as_chunks().0, &values)),
        )
        .map_err(bad_answer)
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let stats = either!(&self.work, driver => driver.stats());
        let counts = [
            ("simulations", stats.simulations),
            ("evaluated", stats.evaluated),
            ("cached", stats.cached),
            ("proven", stats.proven),
        ];
        pyo3::types::IntoPyDict::into_py_dict(counts, py)
    }

    /// A finished search's actions, policies, values and visits.
    fn results<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyAny>; 4]> {
        let Work::Search(driver) = &self.work else {
            return Err(PyTypeError::new_err("not a search"));
        };
        let results = &driver.source.results;
        let shape = [results.len(), NUM_ACTIONS];
        let (mut policy, mut visits) =
            (Layout::of::<f32>(py, &shape).fresh()?, Layout::of::<i32>(py, &shape).fresh()?);
        let (shares, counts) = (policy.slice::<f32>(), visits.slice::<i32>());
        shares.fill(0.0);
        counts.fill(0);
        for (row, (legal, decision)) in results.iter().enumerate() {
            for ((action, &share), &count) in
                legal.iter().zip(&decision.policy).zip(&decision.visits)
            {
                shares[row * NUM_ACTIONS + action.index()] = share;
                counts[row * NUM_ACTIONS + action.index()] = count as i32;
            }
        }
        let actions = PyArray1::from_iter(py, results.iter().map(|(_, d)| d.action.index() as i64));
        let values = PyArray1::from_iter(py, results.iter().map(|(_, decision)| decision.value));
        Ok([actions.into_any(), policy.into_any(), values.into_any(), visits.into_any()])
    }

    /// How many self-play games wait for `drain`.
    #[getter]
    fn finished(&self) -> usize {
        if let Work::SelfPlay(driver) = &self.work { driver.source.finished.len() } else { 0 }
    }

    /// Moves finished games' rows to `rows`, and gives each one's index, rows, plies and outcome.
    fn drain(&mut self, rows: &mut PyRows) -> Vec<(u64, usize, usize, u8, &'static str)> {
        let Work::SelfPlay(Driver { source, .. }) = &mut self.work else { return Vec::new() };
        rows.0.append(&mut source.rows);
        (source.finished.drain(..))
            .map(|game| {
                (
                    game.index,
                    game.rows,
                    game.plies,
                    game.outcome.winner as u8,
                    game.outcome.termination.name(),
                )
            })
            .collect()
    }
}

#[pyfunction]
pub fn random_actions<'py>(
    boards: &Bound<'py, PyAny>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let legal = args::live_boards("boards", boards, |board| *board.referee().legal())?;
    let draw = |(index, legal)| random::uniform(legal, &mut random::stream(seed, index), Portable);
    Ok(PyArray1::from_iter(boards.py(), (0..).zip(&legal).map(|game| draw(game).index() as i64)))
}

#[pyfunction]
pub fn greedy_actions<'py>(
    boards: &Bound<'py, PyAny>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let (py, mut workers) = (boards.py(), Workers::new(None));
    let referees = args::live_boards("boards", boards, |board| board.referee().clone())?;
    let mut actions = vec![0; referees.len()];
    let mut games: Vec<_> = (0..).zip(&referees).zip(&mut actions).collect();
    for chunk in games.chunks_mut(8 * workers.threads()) {
        py.check_signals()?;
        py.detach(|| {
            workers.for_each(chunk.iter_mut(), |((index, referee), action)| {
                **action = greedy_action(referee, &mut random::stream(seed, *index)).index() as i64;
            });
        });
    }
    Ok(actions.into_pyarray(py))
}

#[pyfunction]
pub fn mirror_actions() -> Vec<usize> {
    (0..NUM_ACTIONS).filter_map(Action::new).map(|action| action.mirrored().index()).collect()
}
