//! Runs many jobs side by side and gathers what they need evaluated into batches.
//!
//! A caller that is the evaluator alternates [`Driver::run`] and [`Driver::answer`]. The cache
//! belongs to the driver, so it never outlives the network that filled it.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::answers::{Answers, BadAnswer};
use super::cache::Cache;
use super::{Evaluator, Job, Logits, Progress, Source, Stats};
use crate::dispatch;
use crate::encode::{BadLogits, ObservationKey};
use crate::rules::{NUM_ACTIONS, Position};
use crate::runtime::Workers;

/// Simulations, over all jobs, after which `run` returns, so that the caller can be interrupted.
const ROUND: usize = 1 << 16;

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
    fn work(
        &mut self,
        evaluator: &Evaluator,
        cache: &Cache,
        budget: usize,
    ) -> Result<Progress, BadLogits> {
        let mut logits = Logits::new();
        for _ in 0..budget {
            match (self.job.advance(&mut self.stats), evaluator) {
                (Progress::Running, _) => {}
                (Progress::Done, _) => return Ok(Progress::Done),
                (Progress::Waiting, Evaluator::Native(native)) => {
                    let evaluation = native.evaluate(self.job.request(), &mut logits);
                    self.job.supply(evaluation)?;
                    self.stats.evaluated += 1;
                }
                (Progress::Waiting, Evaluator::Caller { .. }) => {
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

/// Jobs from a [`Source`], and the evaluator that they share.
///
/// ```
/// use std::sync::Arc;
///
/// use arimaa::rules::Board;
/// use arimaa::runtime::Workers;
/// use arimaa::search::{Driver, Evaluator, Heuristic, Queries, Settings};
///
/// let settings = Settings { simulations: 16, ..Settings::default() };
/// let queries = Queries::new(vec![Board::standard().referee().clone()], settings, 0);
/// let evaluator = Evaluator::Native(Arc::new(Heuristic));
/// let mut driver = Driver::new(queries, evaluator, 1, Workers::new(Some(1)));
/// while !driver.is_done() {
///     driver.run().unwrap();
/// }
/// let (legal, decision) = &driver.source.results[0];
/// assert!(legal.contains(decision.action));
/// assert_eq!(decision.visits.iter().sum::<u32>(), 16);
/// ```
pub struct Driver<S: Source> {
    pub source: S,
    slots: Vec<Slot<S::Job>>,
    evaluator: Evaluator,
    cache: Cache,
    batch: Vec<Position>,
    workers: Workers,
    stats: Stats,
}

impl<S: Source> Driver<S> {
    /// Keeps up to `width` jobs going.
    pub fn new(mut source: S, evaluator: Evaluator, width: usize, workers: Workers) -> Self {
        let slots =
            std::iter::from_fn(|| source.exchange(None)).take(width).map(Self::slot).collect();
        let cache = Cache::new(match evaluator {
            Evaluator::Native(_) => 0,
            Evaluator::Caller { cache_size } => cache_size,
        });
        Self {
            source,
            slots,
            evaluator,
            cache,
            batch: Vec::new(),
            workers,
            stats: Stats::default(),
        }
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

    /// Works for a fraction of a second at most.
    pub fn run(&mut self) -> Result<(), BadAnswer> {
        if self.is_done() || !self.batch.is_empty() {
            return Ok(());
        }
        let budget = ROUND.div_ceil(self.slots.len());
        let running = |slot: &Slot<S::Job>| slot.progress == Ok(Progress::Running);
        let chunk = match self.evaluator {
            Evaluator::Native(_) => self.slots.len().div_ceil(8 * self.workers.threads()),
            // Each job soon waits, so it takes many to be worth a thread's waking.
            Evaluator::Caller { .. } => 64,
        };
        let chunks: Vec<_> =
            self.slots.chunks_mut(chunk).filter(|slots| slots.iter().any(running)).collect();
        self.workers.for_each(chunks.into_iter(), |slots| {
            for slot in slots.iter_mut().filter(|slot| running(slot)) {
                slot.progress = dispatch!(|_| slot.work(&self.evaluator, &self.cache, budget));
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
        let answers = Answers::new(&self.batch, logits, values)?;
        for slot in self.slots.iter_mut().filter(|_| !self.batch.is_empty()) {
            slot.job
                .supply(answers.get(slot.row))
                .map_err(|bad| BadAnswer::Logits(Some(slot.row), bad))?;
            slot.progress = Ok(Progress::Running);
        }
        for (row, position) in self.batch.drain(..).enumerate() {
            self.cache.insert(ObservationKey::new(&position), answers.get(row));
        }
        Ok(())
    }
}
