//! Runs many jobs side by side and gathers what they need evaluated into batches.
//!
//! A caller that is the evaluator alternates [`Driver::run`] and [`Driver::answer`]. It may
//! [lend](Driver::lend) a batch out, and have the next prepared meanwhile. The cache belongs to the
//! driver, so it never outlives the network that filled it.

use std::collections::VecDeque;

use super::{Job, Progress, Source, Stats};
use crate::dispatch;
use crate::encode::Format;
use crate::eval::cache::{Cache, Key, Keys};
use crate::eval::{Backend, Evaluation, Evaluator};
use crate::eval::{BadEvaluation, EvalBatch};
use crate::rules::Position;
use crate::runtime::Workers;
use crate::simd::{prefetch_all, prefetch_span};

/// Simulations, over all jobs, after which `run` returns, so that the caller can be interrupted.
const ROUND: usize = 1 << 16;

/// An evaluator, and its answers if it is the caller.
struct Seat {
    evaluator: Backend,
    cache: Cache,
}

/// Distinct positions for one seat.
struct Batch {
    number: u64,
    seat: usize,
    positions: Vec<Position>,
    keys: Keys,
}

/// One thread gathers the batches, so all that it needs of a job is here, in little memory.
#[repr(C, align(64))]
struct Slot<J> {
    progress: Result<Progress, BadEvaluation>,
    /// The number of the batch that it waits for, and its row.
    ticket: Option<(u64, usize)>,
    seat: usize,
    job: Box<J>,
    request: (Key, Position),
    stats: Stats,
}

impl<J: Job> Slot<J> {
    /// Works until the job is done, needs the caller, or has used its budget.
    #[inline(always)]
    fn work(
        &mut self,
        seats: &[Seat],
        judges: &mut [Option<Box<dyn Evaluator + '_>>],
        answered: &[(u64, EvalBatch)],
        budget: usize,
    ) -> Result<Progress, BadEvaluation> {
        if let Some((row, evaluation)) = self.answer(answered) {
            self.job.supply(evaluation).map_err(|bad| BadEvaluation::Logits(Some(row), bad))?;
        }
        self.ticket = None;
        for _ in 0..budget {
            // An opponent that is a player has a seat, but no evaluator.
            let judge = judges.get_mut(self.job.seat()).and_then(Option::as_deref_mut);
            match self
                .job
                .advance(judge, &mut self.stats)
                .map_err(|bad| BadEvaluation::Logits(None, bad))?
            {
                Progress::Running => continue,
                Progress::Waiting => {}
                stopped => return Ok(stopped),
            }
            let position = self.job.request();
            (self.seat, self.request) = (self.job.seat(), (Key::new(position), *position));
            let Some(known) = seats[self.seat].cache.get(&self.request.0) else {
                return Ok(Progress::Waiting);
            };
            self.stats.cached += 1;
            self.job.supply(known).map_err(|bad| BadEvaluation::Logits(None, bad))?;
        }
        Ok(Progress::Running)
    }

    #[inline(always)]
    fn answer<'a>(&self, answered: &'a [(u64, EvalBatch)]) -> Option<(usize, Evaluation<'a>)> {
        let (number, row) = self.ticket?;
        answered.iter().find(|batch| batch.0 == number).map(|batch| (row, batch.1.get(row)))
    }

    fn needs_batch(&self) -> bool {
        self.progress == Ok(Progress::Waiting) && self.ticket.is_none()
    }
}

/// Jobs from a [`Source`], and the evaluators that they share.
///
/// ```
/// use std::sync::Arc;
///
/// use arimaa::rules::Board;
/// use arimaa::runtime::Workers;
/// use arimaa::eval::{Backend, Heuristic};
/// use arimaa::search::{Driver, Queries, Settings};
///
/// let settings = Settings { simulations: 16, ..Settings::default() };
/// let queries = Queries::new(vec![Board::standard().state().clone()], settings, 0);
/// let evaluator = Backend::Native(Arc::new(Heuristic));
/// let mut driver = Driver::new(queries, vec![evaluator], (1, 1), Workers::new(Some(1)));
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
    seats: Vec<Seat>,
    batch_size: usize,
    /// Those that wait for answers, the oldest first, and how many of them are lent out.
    batches: VecDeque<Batch>,
    lent: usize,
    gathered: u64,
    answered: Vec<(u64, EvalBatch)>,
    workers: Workers,
    stats: Stats,
}

impl<S: Source> Driver<S> {
    /// Keeps up to `width` jobs going, with up to `batch_size` positions in a batch.
    pub fn new(
        mut source: S,
        evaluators: Vec<Backend>,
        (width, batch_size): (usize, usize),
        workers: Workers,
    ) -> Self {
        let slots =
            std::iter::from_fn(|| source.exchange(None)).take(width).map(Self::slot).collect();
        let seat = |evaluator| match evaluator {
            Backend::Native(_) => Seat { evaluator, cache: Cache::new(0) },
            Backend::Caller { cache_size } => Seat { evaluator, cache: Cache::new(cache_size) },
        };
        Self {
            source,
            slots,
            seats: evaluators.into_iter().map(seat).collect(),
            batch_size,
            batches: VecDeque::new(),
            lent: 0,
            gathered: 0,
            answered: Vec::new(),
            workers,
            stats: Stats::default(),
        }
    }

    fn slot(job: S::Job) -> Slot<S::Job> {
        let (request, stats) =
            ((Key::new(&Position::empty()), Position::empty()), Stats::default());
        Slot {
            job: Box::new(job),
            progress: Ok(Progress::Running),
            ticket: None,
            seat: 0,
            request,
            stats,
        }
    }

    pub fn is_done(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn stats(&self) -> Stats {
        let mut stats = self.stats;
        self.slots.iter().for_each(|slot| stats += slot.stats);
        stats
    }

    /// The distinct positions that wait for [`Self::answer`] and are not lent out. Unless a batch is
    /// away, there are none while a job can work, so a batch is as full as it can be.
    pub fn batch(&self) -> &[Position] {
        self.batches.get(self.lent).map_or(&[], |batch| &batch.positions)
    }

    /// Fills the start of `out` with that batch's observations.
    pub fn write_batch(&mut self, format: Format, out: &mut [u8]) {
        let positions = self.batches.get(self.lent).map_or(&[][..], |batch| &batch.positions);
        let parts = positions.chunks(128).zip(out.chunks_mut(128 * format.bytes()));
        self.workers.for_each(parts, |(positions, out)| format.write_all(positions, out));
    }

    /// Lets the other jobs go on while the batch is away, and tells which evaluator it is for.
    pub fn lend(&mut self) -> usize {
        let seat = self.batches.get(self.lent).map_or(0, |batch| batch.seat);
        self.lent = self.batches.len();
        seat
    }

    pub fn paused(&self) -> impl Iterator<Item = &S::Job> {
        self.slots
            .iter()
            .filter(|slot| slot.progress == Ok(Progress::Paused))
            .map(|slot| &*slot.job)
    }

    /// Gives those jobs in the same order, and lets them go on.
    pub fn resume(&mut self) -> impl Iterator<Item = &mut S::Job> {
        self.slots.iter_mut().filter(|slot| slot.progress == Ok(Progress::Paused)).map(|slot| {
            slot.progress = Ok(Progress::Running);
            &mut *slot.job
        })
    }

    /// Works for a fraction of a second at most.
    pub fn run(&mut self) -> Result<(), BadEvaluation> {
        if self.is_done() || !self.batch().is_empty() {
            return Ok(());
        }
        let budget = ROUND.div_ceil(self.slots.len());
        let running = |slot: &Slot<S::Job>| slot.progress == Ok(Progress::Running);
        let chunk = match self.seats[0].evaluator {
            Backend::Native(_) => self.slots.len().div_ceil(8 * self.workers.threads()),
            // Each job soon waits, so it takes many to be worth a thread's waking.
            Backend::Caller { .. } => 64,
        };
        let chunks: Vec<_> =
            self.slots.chunks_mut(chunk).filter(|slots| slots.iter().any(running)).collect();
        self.workers.for_each(chunks.into_iter(), |slots| {
            let mut judges: Vec<_> =
                self.seats.iter().map(|seat| seat.evaluator.evaluator()).collect();
            for index in 0..slots.len() {
                if let Some(far) = slots.get(index + 2).filter(|slot| running(slot)) {
                    prefetch_span(far, 1);
                    prefetch_span(&*far.job, 1);
                }
                if let Some(next) = slots.get(index + 1).filter(|slot| running(slot)) {
                    next.job.prefetch();
                    next.answer(&self.answered).inspect(|(_, known)| prefetch_all(known.logits));
                }
                if let Some(slot) = slots.get_mut(index).filter(|slot| running(slot)) {
                    slot.progress =
                        dispatch!(|_| slot.work(&self.seats, &mut judges, &self.answered, budget));
                }
            }
        });
        self.answered.clear();

        let (mut failure, mut index) = (None, 0);
        while let Some(slot) = self.slots.get(index) {
            failure = failure.or(slot.progress.err());
            if slot.progress != Ok(Progress::Done) {
                index += 1;
                continue;
            }
            let slot = self.slots.swap_remove(index);
            self.stats += slot.stats;
            if let Some(next) = self.source.exchange(Some(*slot.job)) {
                // It takes the other's place, and the jobs of one batch stay together.
                let last = self.slots.len();
                self.slots.push(Self::slot(next));
                self.slots.swap(index, last);
            }
        }
        // Jobs that fit into one batch wait for one another.
        let may_split = self.batches.is_empty() || self.slots.len() > self.batch_size;
        // While a batch is away, the next does not wait for the few jobs that have just begun.
        let waiting = self.slots.iter().filter(|slot| slot.needs_batch()).count();
        let is_urgent = self.lent > 0 && 4 * waiting >= 3 * self.batch_size;
        // With two away, there is no need for a small third.
        let is_last_resort = self.lent < 2 && !self.slots.iter().any(running);
        if may_split && failure.is_none() && (is_urgent || is_last_resort) {
            self.gather();
        }
        failure.map_or(Ok(()), Err)
    }

    fn gather(&mut self) {
        let is_for = |seat: usize, slot: &Slot<S::Job>| slot.needs_batch() && slot.seat == seat;
        let waiting = |&seat: &usize| self.slots.iter().filter(|slot| is_for(seat, slot)).count();
        let seat = if self.seats.len() > 1 { (0..2).max_by_key(waiting).unwrap_or(0) } else { 0 };
        let size = self.batch_size.min(self.slots.len());
        let keys = Keys::with_capacity(size);
        let mut batch =
            Batch { number: self.gathered, seat, positions: Vec::with_capacity(size), keys };
        for index in 0..self.slots.len() {
            if let Some(later) = self.slots.get(index + 8).filter(|slot| is_for(seat, slot)) {
                prefetch_span(&later.request, 1);
            }
            let Some(slot) = self.slots.get_mut(index).filter(|slot| is_for(seat, slot)) else {
                continue;
            };
            let (key, position) = slot.request;
            slot.ticket = (self.batches.iter().chain([&batch]).filter(|batch| batch.seat == seat))
                .find_map(|batch| Some((batch.number, batch.keys.find(&key)?)));
            if slot.ticket.is_some() {
                self.stats.cached += 1;
            } else if batch.positions.len() < size {
                slot.ticket = Some((batch.number, batch.positions.len()));
                batch.keys.push(key, ());
                batch.positions.push(position);
            }
        }
        if !batch.positions.is_empty() {
            self.stats.evaluated += batch.positions.len() as u64;
            self.gathered += 1;
            self.batches.push_back(batch);
        }
    }

    /// Takes the answer to the oldest batch that has none, a row for each position.
    pub fn answer(&mut self, answers: EvalBatch) {
        let Some(batch) = self.batches.front() else { return };
        for (row, &(key, ())) in batch.keys.list.iter().enumerate() {
            self.seats[batch.seat].cache.insert(key, answers.get(row));
        }
        for slot in &mut self.slots {
            if slot.ticket.is_some_and(|ticket| ticket.0 == batch.number) {
                slot.progress = Ok(Progress::Running);
            }
        }
        self.answered.push((batch.number, answers));
        self.batches.pop_front();
        self.lent = self.lent.saturating_sub(1);
    }
}
