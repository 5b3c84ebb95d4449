//! Spending a turn's nodes or time, and keeping the nodes of games for their next turn.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::descent::{Descent, Worker};
use super::graph::Graph;
use super::guard::{Guard, refute_loss_at_once};
use super::proof::Proof;
use super::report::Report;
use super::root::decided;
use super::store::BLOCK;
use crate::rules::{Action, Board, Path, Pieces, Position};
use crate::runtime::Workers;
use crate::search::Evaluator;
use crate::search::answers::{Answers, BadAnswer};
use crate::tactics::{Effort, WinInTwo};

/// Each thread's nodes in a round, after which the caller can stop the search.
const ROUND: u64 = 2048;
/// All threads' nodes in a round, while the guard checks each new best turn.
const ALARMED_ROUND: u64 = 256;
/// The shares of the limit after which the search keeps to one step, to two and to three, and ends.
const STAGES: [f64; 4] = [0.85, 0.92, 0.97, 1.0];
/// The nodes that may be spent past the limit, to come to the end of the turn.
const OVERRUN: u64 = 24;
/// Past this, counts of visits could overflow, and the search ends.
const MOST_VISITS: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub nodes: u64,
    pub seconds: f64,
    /// What `seconds` may grow to, if the choice is in doubt.
    pub most_seconds: f64,
}

impl Limits {
    pub fn nodes(nodes: u64) -> Self {
        Self { nodes, seconds: f64::INFINITY, most_seconds: f64::INFINITY }
    }
}

/// The search for one turn.
struct Search {
    graph: Graph,
    limits: Limits,
    began: Instant,
    nodes: u64,
    /// Rounds since the limit was reached.
    overrun: u64,
    solver: Option<WinInTwo>,
    solved: Option<(Path, Proof)>,
    guard: Guard,
    /// The root's value when the search began, if an earlier one had given it one.
    expected: Option<f32>,
    is_done: bool,
}

/// Searches one game at a time, and keeps what it found for as many as its memory allows.
///
/// ```
/// use std::sync::Arc;
///
/// use arimaa::rules::Board;
/// use arimaa::runtime::Workers;
/// use arimaa::search::engine::{Engine, Limits};
/// use arimaa::search::{Evaluator, Heuristic};
///
/// let evaluator = Evaluator::Native(Arc::new(Heuristic));
/// let mut engine = Engine::new(evaluator, 1, 1 << 24, Workers::new(Some(1)));
/// let mut board = Board::standard();
/// engine.begin(&board, Limits::nodes(500), Vec::new());
/// while !engine.is_done() {
///     engine.run().unwrap();
/// }
/// board.play(&engine.report().line[0]).unwrap();
/// ```
pub struct Engine {
    evaluator: Evaluator,
    batch_size: usize,
    most_bytes: usize,
    pool: Workers,
    workers: Vec<Worker>,
    search: Search,
    /// Other games, the most recent last, each under its key.
    shelf: VecDeque<(u64, Graph)>,
    shelf_bytes: usize,
}

impl Search {
    fn new(graph: Graph, limits: Limits, began: Instant) -> Self {
        let (referee, excluded) = (graph.board.referee(), &graph.excluded);
        let solved = decided(referee, excluded);
        let mut root = graph.store.node(graph.root);
        if root.proof.is_known() && root.edges.is_empty() {
            // A solver proved it, and may not have the time to do so again.
            root.forget();
        }
        let expected = (root.visits > 16).then_some(root.value);
        drop(root);
        let solver = solved.is_none().then(|| WinInTwo::new(referee, excluded, Effort::Quick));
        let (guard, is_done) = (Guard::default(), solved.is_some());
        Self {
            graph,
            limits,
            began,
            nodes: 0,
            overrun: 0,
            solver,
            solved,
            guard,
            expected,
            is_done,
        }
    }

    /// The share of the limit that has been used.
    fn progress(&self) -> f64 {
        let time = self.began.elapsed().as_secs_f64() / self.limits.seconds.max(1e-9);
        time.max(self.nodes as f64 / self.limits.nodes.max(1) as f64)
    }

    /// Works on the win in two for a millisecond. It gets a third of the time at most.
    fn solve(&mut self, pool: &mut Workers) {
        let Some(mut solver) = self.solver.take() else { return };
        if !solver.advance_on(self.graph.board.referee(), Duration::from_millis(1), pool) {
            self.solver = (self.progress() < 1.0 / 3.0).then_some(solver);
            return;
        }
        self.solved = solver.found().map(|path| (path, Proof::won(3)));
        self.is_done = self.solved.is_some();
    }

    /// The steps to concentrate on, and the progress until which that holds. Without this, the
    /// last steps of the turn would be chosen on few visits. `None` ends the search.
    fn plan(&mut self) -> Option<(Vec<Action>, f64)> {
        self.graph.share_proofs();
        let (turn, mut progress) = (self.graph.best_turn(), self.progress());
        let is_whole = turn.last().is_some_and(|last| last.ends_turn);
        let within = || turn.iter().filter(|edge| !edge.ends_turn).map(|edge| edge.action());
        let root = self.graph.store.node(self.graph.root);
        let (proof, value, visits) = (root.proof, root.value, root.visits);
        drop(root);
        if proof.is_known() && progress < 1.0 {
            // Nodes may have been dropped since, and then the line has to be proven again.
            let is_proven = is_whole && turn.iter().all(|edge| edge.proof.is_known());
            return (!is_proven).then(|| (within().collect(), 0.0));
        } else if progress >= 1.0 || visits >= MOST_VISITS {
            self.overrun += 1;
            return (!is_whole && self.overrun <= OVERRUN).then(|| (within().collect(), 0.0));
        }
        if progress >= STAGES[0] && self.expected.take().is_some_and(|before| value < before - 0.08)
        {
            self.limits.seconds = self.limits.most_seconds.max(self.limits.seconds);
            progress = self.progress();
        }
        let steps = STAGES.iter().take_while(|&&end| end <= progress).count().min(3);
        Some((within().take(steps).collect(), STAGES[steps]))
    }
}

impl Engine {
    /// A caller that is the evaluator gets up to `batch_size` positions at a time.
    pub fn new(evaluator: Evaluator, batch_size: usize, most_bytes: usize, pool: Workers) -> Self {
        let threads = if matches!(evaluator, Evaluator::Native(_)) { pool.threads() } else { 1 };
        let graph = Graph::new(&Board::default(), Vec::new());
        Self {
            evaluator,
            batch_size,
            most_bytes,
            pool,
            workers: (0..threads).map(|_| Worker::default()).collect(),
            search: Search {
                is_done: true,
                ..Search::new(graph, Limits::nodes(0), Instant::now())
            },
            shelf: VecDeque::new(),
            shelf_bytes: 0,
        }
    }

    /// Begins a search of a game that is not over, for a turn that ends on no `excluded` board.
    /// There must be such a turn, and no batch may be waiting.
    pub fn begin(&mut self, board: &Board, limits: Limits, excluded: Vec<Pieces>) {
        let began = Instant::now();
        self.shelve();
        let keys = (0..=board.ply()).rev().take(3).map(|ply| board.game_key(Some(ply)));
        let found = { keys }
            .filter(|_| excluded.is_empty())
            .find_map(|key| self.shelf.iter().rposition(|(other, _)| *other == key));
        let mut kept = found.and_then(|index| self.shelf.remove(index)).map(|(_, graph)| graph);
        self.shelf_bytes -= kept.as_ref().map_or(0, |graph| graph.store.bytes(0));
        let kept = kept.take_if(|graph| graph.follow(board));
        self.search =
            Search::new(kept.unwrap_or_else(|| Graph::new(board, excluded)), limits, began);
        self.workers.iter_mut().for_each(|worker| worker.free = 0..0);
    }

    fn shelve(&mut self) {
        let blank = Graph::new(&Board::default(), Vec::new());
        let graph = std::mem::replace(&mut self.search.graph, blank);
        if graph.excluded.is_empty() && graph.store.node(graph.root).visits > 1 {
            self.shelf_bytes += graph.store.bytes(0);
            self.shelf.push_back((graph.board.game_key(Some(graph.board.ply())), graph));
        }
        if self.shelf.len() > 4096 {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) -> bool {
        self.shelf.pop_front().map(|(_, graph)| self.shelf_bytes -= graph.store.bytes(0)).is_some()
    }

    /// Drops the nodes that no longer matter once the game has come to `board`.
    pub fn follow(&mut self, board: &Board) {
        if board.referee().outcome().is_some() || !self.search.graph.follow(board) {
            self.search.graph = Graph::new(&Board::default(), Vec::new());
        }
        (self.search.is_done, self.search.solved) = (true, None);
    }

    /// Ends the search as soon as it has a whole turn.
    pub fn hurry(&mut self) {
        self.search.limits.seconds = 0.0;
    }

    pub fn is_done(&self) -> bool {
        self.search.is_done
    }

    /// The positions that this search has judged.
    pub fn nodes(&self) -> u64 {
        self.search.nodes
    }

    /// What all the games' nodes take.
    pub fn bytes(&self) -> usize {
        self.shelf_bytes + self.search.graph.store.bytes(0)
    }

    pub fn report(&self) -> Report {
        self.search.graph.report(self.search.solved)
    }

    /// The positions that wait for [`Self::answer`].
    pub fn batch(&self) -> &[Position] {
        &self.workers[0].batch
    }

    /// Works for some milliseconds, or until there is a batch.
    pub fn run(&mut self) -> Result<(), BadAnswer> {
        if self.is_done() || !self.batch().is_empty() {
            return Ok(());
        } else if self.search.solver.is_some() {
            self.search.solve(&mut self.pool);
            return Ok(());
        }
        let progress = self.search.progress();
        if self.search.guard.watch(&self.search.graph, progress, &mut self.pool) {
            return Ok(());
        }
        let round = self.round();
        self.make_room(2 * round as usize);
        let Some((focus, until)) = self.search.plan() else {
            self.search.is_done = !refute_loss_at_once(&self.search.graph);
            return Ok(());
        };
        let Search { limits, nodes, .. } = self.search;
        let wanted = (until * limits.nodes as f64).ceil() as u64;
        self.descend(&focus, wanted.saturating_sub(nodes).clamp(1, round), until * limits.seconds);
        let failure = self.workers.iter_mut().find_map(|worker| worker.failure.take());
        failure.map_or(Ok(()), |bad| Err(BadAnswer::Logits(None, bad)))
    }

    /// The most nodes in the next round.
    fn round(&self) -> u64 {
        let graph = &self.search.graph;
        let most = match self.evaluator {
            Evaluator::Native(_) if self.search.guard.is_alarmed() => ALARMED_ROUND,
            Evaluator::Native(_) => ROUND * self.workers.len() as u64,
            // Leaves that are chosen before much is known are mostly wasted.
            Evaluator::Caller { .. } => {
                (4 + u64::from(graph.store.node(graph.root).visits) / 2).min(self.batch_size as u64)
            }
        };
        most.min(self.most_bytes as u64 / 4096).min(self.search.limits.nodes).max(1)
    }

    fn make_room(&mut self, nodes: usize) {
        let more = nodes + (self.workers.len() + 1) * BLOCK as usize;
        // The new nodes will hold edges too, and dropping nodes takes memory while it is done.
        let most = (self.most_bytes - self.most_bytes / 8).saturating_sub(128 * more);
        while self.shelf_bytes + self.search.graph.store.bytes(more) > most {
            if !self.forget_oldest() {
                let least_visits = self.search.graph.store.median_visits();
                self.search.graph.keep(least_visits);
                self.workers.iter_mut().for_each(|worker| worker.free = 0..0);
                break;
            }
        }
        self.search.graph.store.reserve(more);
    }

    /// Visits until `wanted` positions have been judged, the time has come or a proof is found.
    fn descend(&mut self, focus: &[Action], wanted: u64, seconds: f64) {
        let Search { graph, began, .. } = &self.search;
        let threads = self.workers.len().min(wanted.div_ceil(64) as usize);
        let claimed = AtomicU64::new(0);
        self.pool.for_each(self.workers[..threads].iter_mut(), |worker| {
            let mut descent = Descent::new(graph, self.evaluator.judge(), worker);
            // Visits that judge nothing new are bounded too.
            for _ in 0..wanted {
                let left = wanted.saturating_sub(claimed.load(Ordering::Relaxed));
                let (budget, before) =
                    (left.div_ceil(threads as u64).min(512), descent.worker.nodes);
                let goes_on = budget > 0 && descent.visit_root(focus, budget as u32);
                claimed.fetch_add(descent.worker.nodes - before, Ordering::Relaxed);
                if !goes_on || began.elapsed().as_secs_f64() >= seconds {
                    break;
                }
            }
        });
        for worker in &mut self.workers {
            self.search.nodes += std::mem::take(&mut worker.nodes);
            self.search.graph.store.heap_bytes += std::mem::take(&mut worker.heap_bytes);
        }
    }

    /// Takes the caller's answer to [`Self::batch`]. After an error the engine is of no use.
    pub fn answer(&mut self, answers: &Answers) -> Result<(), BadAnswer> {
        let (worker, store) = (&mut self.workers[0], &mut self.search.graph.store);
        for (row, (position, (id, legal))) in
            worker.batch.drain(..).zip(worker.waiting.drain(..)).enumerate()
        {
            let (mut node, evaluation) = (store.node(id), answers.get(row));
            node.set_value(evaluation.value);
            (node.priors.set(&position, &legal, &mut evaluation.logits.to_vec()))
                .map_err(|bad| BadAnswer::Logits(Some(row), bad))?;
            worker.heap_bytes += node.heap_bytes();
        }
        for (id, index) in worker.trail.drain(..) {
            let child = store.node(id).edges[index].child;
            let verdict = store.node(child).verdict();
            let mut node = store.node(id);
            node.edges[index].in_flight = 0;
            node.update(index, verdict);
        }
        Ok(())
    }
}
