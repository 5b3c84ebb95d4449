//! Runs many jobs side by side and gathers what they need evaluated into batches.
//!
//! The caller holds the network: it alternates [`Driver::run`] and [`Driver::answer`]. The cache
//! belongs to the driver, so it never outlives that network.

use std::collections::HashMap;
use std::{fmt, ops::AddAssign};

use foldhash::fast::FixedState;

use super::cache::Cache;
use super::{Evaluation, heuristic};
use crate::batch::{Workers, random::BadLogits};
use crate::dispatch;
use crate::encode::ObservationKey;
use crate::rules::{NUM_ACTIONS, Position};

/// Simulations, over all jobs, after which `run` returns, so that the caller can be interrupted.
const ROUND: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    Waiting,
    Done,
}

pub trait Job: Send {
    /// Does a small piece of work.
    fn advance(&mut self, stats: &mut Stats) -> Progress;

    /// The position to evaluate, after [`Progress::Waiting`].
    fn request(&self) -> &Position;

    fn supply(&mut self, evaluation: Evaluation) -> Result<(), BadLogits>;
}

/// Hands out jobs and takes them back. Both happen in an order that no thread count changes.
pub trait Source {
    type Job: Job;

    /// Takes a finished job's result, if there is one, and gives the next job, if there is one.
    fn exchange(&mut self, finished: Option<Self::Job>) -> Option<Self::Job>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    pub simulations: u64,
    /// Positions given to the evaluator.
    pub evaluated: u64,
    /// Evaluations spared by the cache, or by an equal observation in the same batch.
    pub cached: u64,
    /// Evaluations spared by proofs.
    pub proven: u64,
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.simulations += other.simulations;
        self.evaluated += other.evaluated;
        self.cached += other.cached;
        self.proven += other.proven;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BadAnswer {
    /// With the row of the batch, unless the answer came from the cache.
    Logits(Option<usize>, BadLogits),
    Value(usize, f32),
}

impl fmt::Display for BadAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Logits(Some(row), bad) => write!(f, "in row {row}, {bad}"),
            Self::Logits(None, bad) => bad.fmt(f),
            Self::Value(row, value) => {
                write!(f, "in row {row}, the value is {value}, not from -1 to 1")
            }
        }
    }
}

struct Slot<J> {
    job: J,
    progress: Result<Progress, BadLogits>,
    stats: Stats,
    /// The row of the batch that it waits for.
    row: usize,
}

impl<J: Job> Slot<J> {
    /// Works until the job is done, needs the network, or has used its budget.
    #[inline(always)]
    fn work(&mut self, cache: Option<&Cache>, budget: usize) -> Result<Progress, BadLogits> {
        let mut logits = heuristic::Logits::new();
        for _ in 0..budget {
            match (self.job.advance(&mut self.stats), cache) {
                (Progress::Running, _) => {}
                (Progress::Done, _) => return Ok(Progress::Done),
                (Progress::Waiting, None) => {
                    let evaluation = heuristic::evaluate(self.job.request(), &mut logits);
                    self.job.supply(evaluation)?;
                    self.stats.evaluated += 1;
                }
                (Progress::Waiting, Some(cache)) => {
                    let Some(evaluation) = cache.get(&ObservationKey::new(self.job.request()))
                    else {
                        return Ok(Progress::Waiting);
                    };
                    self.job.supply(evaluation)?;
                    self.stats.cached += 1;
                }
            }
        }
        Ok(Progress::Running)
    }
}

pub struct Driver<S: Source> {
    pub source: S,
    slots: Vec<Slot<S::Job>>,
    cache: Cache,
    batch: Vec<Position>,
    workers: Workers,
    stats: Stats,
}

impl<S: Source> Driver<S> {
    /// Keeps up to `width` jobs going.
    pub fn new(mut source: S, width: usize, cache_size: usize, workers: Workers) -> Self {
        let slots =
            std::iter::from_fn(|| source.exchange(None)).take(width).map(Self::slot).collect();
        let (cache, batch) = (Cache::new(cache_size), Vec::new());
        Self { source, slots, cache, batch, workers, stats: Stats::default() }
    }

    fn slot(job: S::Job) -> Slot<S::Job> {
        Slot { job, progress: Ok(Progress::Running), stats: Stats::default(), row: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The distinct positions that wait for [`Self::answer`]. There are none until every job
    /// waits, so a batch is as full as it can be.
    pub fn batch(&self) -> &[Position] {
        &self.batch
    }

    /// Works for a fraction of a second at most. Without a `network` the built-in evaluator
    /// answers, which is quicker than a look-up in the cache.
    pub fn run(&mut self, network: bool) -> Result<(), BadAnswer> {
        if self.is_done() || !self.batch.is_empty() {
            return Ok(());
        }
        let (cache, budget) = (network.then_some(&self.cache), ROUND.div_ceil(self.slots.len()));
        let running = |slot: &Slot<S::Job>| slot.progress == Ok(Progress::Running);
        // With a network each job soon waits, so it takes many to be worth a thread's waking.
        let chunk = if cache.is_some() {
            64
        } else {
            self.slots.len().div_ceil(8 * self.workers.threads())
        };
        let chunks: Vec<_> =
            self.slots.chunks_mut(chunk).filter(|slots| slots.iter().any(running)).collect();
        self.workers.for_each(chunks.into_iter(), |slots| {
            for slot in slots.iter_mut().filter(|slot| running(slot)) {
                slot.progress = dispatch!(|_| slot.work(cache, budget));
            }
        });

        let mut failure = None;
        for slot in &mut self.slots {
            self.stats += std::mem::take(&mut slot.stats);
            failure = failure.or(slot.progress.err());
        }
        let finished: Vec<_> =
            self.slots.extract_if(.., |slot| slot.progress == Ok(Progress::Done)).collect();
        for slot in finished {
            self.slots.extend(self.source.exchange(Some(slot.job)).map(Self::slot));
        }
        if self.slots.iter().all(|slot| slot.progress == Ok(Progress::Waiting)) {
            self.gather();
        }
        failure.map_or(Ok(()), |bad| Err(BadAnswer::Logits(None, bad)))
    }

    fn gather(&mut self) {
        let mut rows = HashMap::with_capacity_and_hasher(self.slots.len(), FixedState::default());
        for slot in &mut self.slots {
            let position = slot.job.request();
            slot.row = *rows.entry(ObservationKey::new(position)).or_insert_with(|| {
                self.batch.push(*position);
                self.batch.len() - 1
            });
        }
        self.stats.evaluated += self.batch.len() as u64;
        self.stats.cached += (self.slots.len() - self.batch.len()) as u64;
    }

    /// Takes the network's answer to [`Self::batch`], a row for each position.
    pub fn answer(
        &mut self,
        logits: &[[f32; NUM_ACTIONS]],
        values: &[f32],
    ) -> Result<(), BadAnswer> {
        let (mut kept, mut ends) = (Vec::with_capacity(32 * self.batch.len()), vec![0]);
        for (row, position) in self.batch.iter().enumerate() {
            BadLogits::check(&logits[row]).map_err(|bad| BadAnswer::Logits(Some(row), bad))?;
            // Half precision may round a value to just past 1.
            if !(-1.01..=1.01).contains(&values[row]) {
                return Err(BadAnswer::Value(row, values[row]));
            }
            kept.extend(
                position.possible_actions().iter().map(|action| logits[row][action.index()]),
            );
            ends.push(kept.len());
        }
        let evaluation = |row: usize| Evaluation {
            logits: &kept[ends[row]..ends[row + 1]],
            value: values[row].clamp(-1.0, 1.0),
        };
        for slot in self.slots.iter_mut().filter(|_| !self.batch.is_empty()) {
            slot.job
                .supply(evaluation(slot.row))
                .map_err(|bad| BadAnswer::Logits(Some(slot.row), bad))?;
            slot.progress = Ok(Progress::Running);
        }
        for (row, position) in self.batch.drain(..).enumerate() {
            self.cache.insert(ObservationKey::new(&position), evaluation(row));
        }
        Ok(())
    }
}
