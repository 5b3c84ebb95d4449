//! The driver runs many coroutines side by side, and gathers the leaves that they wait for into
//! batches.
//!
//! A caller that is the evaluator alternates [`Driver::run`] and [`Driver::answer`]. It may
//! [lend](AnyDriver::lend) a batch out, and have the next prepared meanwhile. The cache belongs to the
//! driver, so it never outlives the network that filled it.

use std::any::Any;
use std::collections::VecDeque;

use smallvec::SmallVec;

use super::coroutine::{Coroutine, Prefetch, Progress, Source, Stats};
use crate::dispatch;
use crate::encode::Format;
use crate::eval::cache::{Cache, Key, KeyIndex};
use crate::eval::{Backend, BadEvaluation, EvalBatch, Evaluation, NativeEvaluator};
use crate::rules::{Board, Position};
use crate::runtime::Workers;
use crate::simd::{prefetch_all, prefetch_span};

/// The [work](Stats::work) of all coroutines after which `run` returns, so that it can be
/// interrupted.
const WORK_PER_RUN: usize = 1 << 16;

const NO_BATCH: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct DriverConfig {
    /// How many run side by side.
    pub coroutines: usize,
    /// The most positions that the caller is asked to evaluate at once.
    pub batch_size: usize,
    /// With no more coroutines than this, their leaves fit into one batch, so they wait for one
    /// another.
    pub coroutines_per_batch: usize,
}

struct CachedBackend {
    backend: Backend,
    cache: Cache,
}

/// Distinct positions for one backend.
struct Batch {
    number: u64,
    backend: usize,
    positions: Vec<Position>,
    /// The same with their history, if the backend takes boards.
    boards: Vec<Board>,
    keys: KeyIndex,
}

/// One of a coroutine's leaves, which waits for the caller.
#[derive(Clone, Copy)]
struct PendingLeaf {
    /// The number of the batch that it has joined, and its row there.
    ticket: Option<(u64, usize)>,
    /// Its place among the coroutine's leaves.
    index: usize,
    key: Key,
    position: Position,
}

/// Batches that the caller has evaluated, by number.
type Answered = [(u64, EvalBatch)];

impl PendingLeaf {
    #[inline(always)]
    fn batch_number(&self) -> u64 {
        self.ticket.map_or(NO_BATCH, |(number, _)| number)
    }

    /// Its row and evaluation, if its batch has been answered.
    #[inline(always)]
    fn answer<'a>(&self, answered: &'a Answered) -> Option<(usize, Evaluation<'a>)> {
        let (number, row) = self.ticket?;
        answered.iter().find(|batch| batch.0 == number).map(|batch| (row, batch.1.get(row)))
    }
}

/// A coroutine. One thread gathers the batches, so all that it needs to know is here, in little
/// memory.
#[repr(C, align(64))]
struct Slot<J> {
    progress: Result<Progress, BadEvaluation>,
    /// How many of the pending leaves have no ticket yet.
    unbatched: usize,
    /// The lowest batch number among the others' tickets, or [`NO_BATCH`].
    oldest_batch: u64,
    backend: usize,
    coroutine: Box<J>,
    pending: SmallVec<[PendingLeaf; 1]>,
    stats: Stats,
}

impl<J: Coroutine> Slot<J> {
    fn new(coroutine: J) -> Self {
        Self {
            progress: Ok(Progress::Running),
            unbatched: 0,
            oldest_batch: NO_BATCH,
            backend: 0,
            coroutine: Box::new(coroutine),
            pending: SmallVec::new(),
            stats: Stats::default(),
        }
    }

    fn is_running(&self) -> bool {
        self.progress == Ok(Progress::Running)
    }

    /// Advances the coroutine until it is done, needs the caller, or has done `work`.
    #[inline(always)]
    fn advance(
        &mut self,
        backends: &[CachedBackend],
        evaluators: &mut [Option<NativeEvaluator>],
        answered: &Answered,
        work: u64,
    ) -> Result<Progress, BadEvaluation> {
        self.supply_answers(answered)?;
        let (end, not_in_batch) = (self.stats.work + work, |bad| BadEvaluation::Logits(None, bad));
        while self.pending.is_empty() && self.stats.work < end {
            self.stats.work += 1;
            // An opponent that is a player has an index, but no backend.
            let evaluator = evaluators.get_mut(self.coroutine.backend()).and_then(Option::as_mut);
            match self.coroutine.advance(evaluator, &mut self.stats).map_err(not_in_batch)? {
                Progress::Running => continue,
                Progress::Waiting => self.backend = self.coroutine.backend(),
                stopped => return Ok(stopped),
            }
            let cache = &backends[self.backend].cache;
            for (index, &position) in self.coroutine.leaves().iter().enumerate() {
                let key = Key::new(&position);
                cache.prefetch(&key);
                self.pending.push(PendingLeaf { ticket: None, index, key, position });
            }
            for place in 0..self.pending.len() {
                let leaf = &self.pending[place];
                if let Some(cached) = cache.get(&leaf.key) {
                    self.stats.cached += 1;
                    self.coroutine.supply(leaf.index, cached).map_err(not_in_batch)?;
                } else {
                    self.pending.swap(self.unbatched, place);
                    self.unbatched += 1;
                }
            }
            self.pending.truncate(self.unbatched);
        }
        Ok(if self.pending.is_empty() { Progress::Running } else { Progress::Waiting })
    }

    #[inline(always)]
    fn supply_answers(&mut self, answered: &Answered) -> Result<(), BadEvaluation> {
        let mut unanswered = 0;
        self.oldest_batch = NO_BATCH;
        for place in 0..self.pending.len() {
            let leaf = &self.pending[place];
            if let Some((row, evaluation)) = leaf.answer(answered) {
                let supplied = self.coroutine.supply(leaf.index, evaluation);
                supplied.map_err(|bad| BadEvaluation::Logits(Some(row), bad))?;
            } else {
                self.oldest_batch = self.oldest_batch.min(leaf.batch_number());
                self.pending.swap(unanswered, place);
                unanswered += 1;
            }
        }
        self.pending.truncate(unanswered);
        Ok(())
    }

    /// How many of its leaves could join a batch for this backend.
    fn unbatched_for(&self, backend: usize) -> usize {
        if self.backend == backend { self.unbatched } else { 0 }
    }
}

/// Coroutines from a [`Source`], and the evaluators that they share.
///
/// ```
/// use std::sync::Arc;
///
/// use arimaa::eval::{Backend, Heuristic};
/// use arimaa::rules::Board;
/// use arimaa::runtime::Workers;
/// use arimaa::search::tree::{Algorithm, Mcts, TreeConfig};
/// use arimaa::search::{Driver, DriverConfig, Queries};
///
/// let states = vec![Board::standard().state().clone()];
/// let config = TreeConfig::new(Algorithm::Gumbel { max_considered: 4 }, 16);
/// let queries = Queries::<Mcts>::new(states, config, 16, 0.0, 0);
/// let backend = Backend::Native(Arc::new(Heuristic));
/// let sizes = DriverConfig { coroutines: 1, batch_size: 1, coroutines_per_batch: 1 };
/// let mut driver = Driver::new(queries, vec![backend], sizes, Workers::new(Some(1)));
/// while !driver.is_done() {
///     driver.run().unwrap();
/// }
/// let (legal, decision) = &driver.source.results[0];
/// assert!(legal.contains(decision.action));
/// assert_eq!(decision.visits.iter().sum::<u32>(), 16);
/// ```
pub struct Driver<S: Source> {
    pub source: S,
    config: DriverConfig,
    slots: Vec<Slot<S::Coroutine>>,
    backends: Vec<CachedBackend>,
    /// The batches that wait for answers, the oldest first, and how many of them are lent out.
    batches: VecDeque<Batch>,
    lent: usize,
    batches_made: u64,
    answered: Vec<(u64, EvalBatch)>,
    workers: Workers,
    /// Of the coroutines that have finished, and of the batches.
    stats: Stats,
}

impl<S: Source> Driver<S> {
    pub fn new(source: S, backends: Vec<Backend>, config: DriverConfig, workers: Workers) -> Self {
        let with_cache = |backend| match backend {
            Backend::Caller { cache_size } => {
                CachedBackend { backend, cache: Cache::new(cache_size) }
            }
            _ => CachedBackend { backend, cache: Cache::new(0) },
        };
        let mut driver = Self {
            source,
            config,
            slots: Vec::new(),
            backends: backends.into_iter().map(with_cache).collect(),
            batches: VecDeque::new(),
            lent: 0,
            batches_made: 0,
            answered: Vec::new(),
            workers,
            stats: Stats::default(),
        };
        driver.fill_slots();
        driver
    }

    /// Takes as many new coroutines from the source as there is room for.
    pub(super) fn fill_slots(&mut self) {
        let room = self.config.coroutines - self.slots.len();
        self.slots
            .extend(std::iter::from_fn(|| self.source.exchange(None)).take(room).map(Slot::new));
    }

    pub(super) fn source_and_coroutines(
        &mut self,
    ) -> (&mut S, impl Iterator<Item = &mut S::Coroutine>) {
        (&mut self.source, self.slots.iter_mut().map(|slot| &mut *slot.coroutine))
    }

    /// Whether its first backend answers without the caller.
    pub(super) fn is_native(&self) -> bool {
        matches!(self.backends[0].backend, Backend::Native(_))
    }

    pub fn is_done(&self) -> bool {
        self.slots.is_empty()
    }

    /// The distinct positions that wait for [`Self::answer`] and are not lent out. Unless a batch is
    /// away, there are none while a coroutine can work, so a batch is as full as it can be.
    pub fn batch(&self) -> &[Position] {
        self.batches.get(self.lent).map_or(&[], |batch| &batch.positions)
    }

    pub fn paused(&self) -> impl Iterator<Item = &S::Coroutine> {
        self.slots
            .iter()
            .filter(|slot| slot.progress == Ok(Progress::Paused))
            .map(|slot| &*slot.coroutine)
    }

    /// Gives the paused coroutines in the same order, and lets them go on.
    pub fn resume(&mut self) -> impl Iterator<Item = &mut S::Coroutine> {
        self.slots.iter_mut().filter(|slot| slot.progress == Ok(Progress::Paused)).map(|slot| {
            slot.progress = Ok(Progress::Running);
            &mut *slot.coroutine
        })
    }

    /// Works for a fraction of a second at most. After an error the driver is of no use.
    pub fn run(&mut self) -> Result<(), BadEvaluation> {
        if self.is_done() || !self.batch().is_empty() {
            return Ok(());
        }
        self.advance_coroutines();
        self.answered.clear();
        self.replace_finished_coroutines()?;
        if self.is_batch_due() {
            self.gather_batch();
        }
        Ok(())
    }

    fn advance_coroutines(&mut self) {
        let work = WORK_PER_RUN.div_ceil(self.slots.len()) as u64;
        // A coroutine that the caller evaluates soon waits, so it takes many to be worth waking a
        // thread.
        let chunk_size = if self.is_native() {
            self.slots.len().div_ceil(8 * self.workers.threads())
        } else {
            64
        };
        let chunks = self.slots.chunks_mut(chunk_size);
        let chunks: Vec<_> = chunks.filter(|slots| slots.iter().any(Slot::is_running)).collect();
        let (backends, answered) = (&self.backends, &self.answered);
        self.workers.for_each(chunks.into_iter(), |slots| {
            let mut evaluators: Vec<_> =
                backends.iter().map(|each| each.backend.evaluator()).collect();
            for index in 0..slots.len() {
                let running =
                    |ahead: usize| slots.get(index + ahead).filter(|slot| slot.is_running());
                if let Some(later) = running(4) {
                    prefetch_span(later, 1);
                    prefetch_span(&*later.coroutine, 1);
                }
                if let Some(later) = running(3) {
                    prefetch_all(&later.pending);
                    later.coroutine.prefetch(Prefetch::Searcher);
                }
                running(2).inspect(|later| later.coroutine.prefetch(Prefetch::Lists));
                if let Some(next) = running(1) {
                    next.coroutine.prefetch(Prefetch::Nodes);
                    let answers = next.pending.iter().filter_map(|leaf| leaf.answer(answered));
                    answers.for_each(|(_, evaluation)| prefetch_all(evaluation.logits));
                }
                if let Some(slot) = slots.get_mut(index).filter(|slot| slot.is_running()) {
                    slot.progress =
                        dispatch!(|| slot.advance(backends, &mut evaluators, answered, work));
                }
            }
        });
    }

    /// Gives the first error of any coroutine, if there was one.
    fn replace_finished_coroutines(&mut self) -> Result<(), BadEvaluation> {
        let (mut failure, mut index) = (None, 0);
        while let Some(slot) = self.slots.get(index) {
            failure = failure.or(slot.progress.err());
            if slot.progress != Ok(Progress::Done) {
                index += 1;
                continue;
            }
            let finished = self.slots.swap_remove(index);
            self.stats += finished.stats;
            if let Some(next) = self.source.exchange(Some(*finished.coroutine)) {
                // It takes the finished coroutine's place, so the coroutines of one batch stay
                // together.
                let last = self.slots.len();
                self.slots.push(Slot::new(next));
                self.slots.swap(index, last);
            }
        }
        failure.map_or(Ok(()), Err)
    }

    fn is_batch_due(&self) -> bool {
        let batch_size = self.config.batch_size;
        let may_split =
            self.batches.is_empty() || self.slots.len() > self.config.coroutines_per_batch;
        // While a batch is away, the next does not wait for the few coroutines that have just begun.
        let waiting: usize = self.slots.iter().map(|slot| slot.unbatched).sum();
        let is_nearly_full = self.lent > 0 && 4 * waiting >= 3 * batch_size;
        // With two away, there is no need for a small third.
        let is_stalled = self.lent < 2 && !self.slots.iter().any(Slot::is_running);
        waiting > 0 && may_split && (is_nearly_full || is_stalled)
    }

    /// Makes a batch for the backend with the most leaves. Equal observations share a row, also of
    /// an earlier batch that is still unanswered.
    fn gather_batch(&mut self) {
        let waiting = |backend| self.slots.iter().map(|slot| slot.unbatched_for(backend)).sum();
        let counts = (0..self.backends.len()).map(|backend| (waiting(backend), backend));
        let (waiting, backend): (usize, _) = counts.max().unwrap_or_default();
        let size = self.config.batch_size.min(waiting);
        let (positions, keys) = (Vec::with_capacity(size), KeyIndex::with_capacity(size));
        let mut batch =
            Batch { number: self.batches_made, backend, positions, boards: Vec::new(), keys };
        let takes_boards = self.backends[backend].backend.takes_boards();
        for index in 0..self.slots.len() {
            if let Some(later) = self.slots.get(index + 8).filter(|slot| slot.unbatched > 0) {
                prefetch_span(&later.pending, 1);
            }
            if let Some(sooner) = self.slots.get(index + 4).filter(|slot| slot.unbatched > 0) {
                prefetch_all(&sooner.pending);
            }
            let slot = &mut self.slots[index];
            if slot.unbatched_for(backend) == 0 {
                continue;
            }
            for leaf in slot.pending.iter_mut().filter(|leaf| leaf.ticket.is_none()) {
                let batches = self.batches.iter().chain([&batch]);
                leaf.ticket = (batches.filter(|batch| batch.backend == backend && !takes_boards))
                    .find_map(|batch| Some((batch.number, batch.keys.find(&leaf.key)?)));
                if leaf.ticket.is_some() {
                    self.stats.cached += 1;
                } else if batch.positions.len() < size {
                    leaf.ticket = Some((batch.number, batch.positions.len()));
                    batch.keys.push(leaf.key, ());
                    batch.positions.push(leaf.position);
                    if takes_boards {
                        batch.boards.push(
                            slot.coroutine.leaf_board(leaf.index).expect("it keeps its board"),
                        );
                    }
                }
                slot.unbatched -= usize::from(leaf.ticket.is_some());
                slot.oldest_batch = slot.oldest_batch.min(leaf.batch_number());
            }
        }
        if !batch.positions.is_empty() {
            self.stats.evaluated += batch.positions.len() as u64;
            self.batches_made += 1;
            self.batches.push_back(batch);
        }
    }

    /// Takes the evaluations of the oldest unanswered batch, a row for each position.
    pub fn answer(&mut self, evaluations: EvalBatch) {
        let Some(batch) = self.batches.pop_front() else { return };
        for (row, &(key, ())) in batch.keys.entries.iter().enumerate() {
            let cache = &mut self.backends[batch.backend].cache;
            batch.keys.entries.get(row + 8).inspect(|(later, ())| cache.prefetch(later));
            cache.insert(key, evaluations.get(row));
        }
        for slot in self.slots.iter_mut().filter(|slot| slot.oldest_batch <= batch.number) {
            slot.progress = Ok(Progress::Running);
        }
        self.answered.push((batch.number, evaluations));
        self.lent = self.lent.saturating_sub(1);
    }
}

/// What the loop that holds the caller's network needs of a [`Driver`], whatever its source.
pub trait AnyDriver: Any + Send + Sync {
    fn is_done(&self) -> bool;

    /// Takes the answer to the oldest batch, if there is one, and [runs](Driver::run).
    fn step(&mut self, answer: Option<EvalBatch>) -> Result<(), BadEvaluation>;

    fn batch(&self) -> &[Position];

    /// Writes the batch's observations, and fills the rest of `out` with copies of the first.
    fn write_batch(&mut self, format: Format, out: &mut [u8]);

    /// Takes the batch's boards. There are none unless its backend takes boards.
    fn take_boards(&mut self) -> Vec<Board>;

    /// Lets the other coroutines go on while the batch is away, and tells which backend it is for.
    fn lend(&mut self) -> usize;

    fn stats(&self) -> Stats;
}

impl<S: Source> AnyDriver for Driver<S> {
    fn is_done(&self) -> bool {
        self.is_done()
    }

    fn step(&mut self, answer: Option<EvalBatch>) -> Result<(), BadEvaluation> {
        answer.into_iter().for_each(|evaluations| self.answer(evaluations));
        self.run()
    }

    fn batch(&self) -> &[Position] {
        self.batch()
    }

    fn write_batch(&mut self, format: Format, out: &mut [u8]) {
        let Some(Batch { positions, .. }) = self.batches.get(self.lent) else { return };
        let (written, padding) = out.split_at_mut(positions.len() * format.bytes());
        let parts = positions.chunks(128).zip(written.chunks_mut(128 * format.bytes()));
        self.workers.for_each(parts, |(positions, out)| format.write_all(positions, out));
        let first = &written[..format.bytes()];
        padding.chunks_exact_mut(first.len()).for_each(|row| row.copy_from_slice(first));
    }

    fn take_boards(&mut self) -> Vec<Board> {
        self.batches
            .get_mut(self.lent)
            .map_or_else(Vec::new, |batch| std::mem::take(&mut batch.boards))
    }

    fn lend(&mut self) -> usize {
        let backend = self.batches.get(self.lent).map_or(0, |batch| batch.backend);
        self.lent = self.batches.len();
        backend
    }

    fn stats(&self) -> Stats {
        let mut stats = self.stats;
        self.slots.iter().for_each(|slot| stats += slot.stats);
        stats
    }
}
