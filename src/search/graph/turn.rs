//! Spending a turn's nodes or time, and keeping the nodes of games for their next turn.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::dag::Graph;
use super::descent::{Descent, Worker};
use super::guard::{Guard, solve_reply};
use super::limits::{Limits, SOLVER_SLICE};
use super::proof::Proof;
use super::report::Report;
use super::root::{decided, safest_turn};
use super::store::BLOCK;
use crate::eval::Backend;
use crate::eval::{BadEvaluation, EvalBatch};
use crate::rules::{Action, Board, Path, Pieces, Position};
use crate::runtime::{Workers, release_freed_memory};
use crate::tactics::{Budget, Effort, WinInTwo};

/// Each thread's nodes in a round, after which the caller can stop the search.
const ROUND: u64 = 2048;
/// All threads' nodes in a round, while the guard checks each new best turn.
const ALARMED_ROUND: u64 = 256;
/// The shares of the limit after which the search keeps to one step, to two and to three, and ends.
const STAGES: [f64; 4] = [0.85, 0.92, 0.97, 1.0];
/// The nodes that may be spent past the limit to come to the end of a turn. If they or the
/// guard's budget do not suffice, the hand-written score chooses one, which is searched for its value.
const OVERRUN: u64 = 19;
const CHOSEN_TURN_NODES: u64 = 5;
/// The share of the time for the root's quick solver, and for any one that follows it.
const ROOT_SOLVER_TIME: f64 = 1.0 / 3.0;
const LATER_SOLVER_TIME: f64 = 0.1;
/// The quick solver misses a few wins in two. Before a value below this is reported, the exact one
/// looks for them, once so much of the limit is used.
const LOSING_VALUE: f32 = -0.5;
const EXACT_SOLVER_MOMENT: f64 = 0.4;
/// A solver's thread takes a few megabytes to list turns, which must fit in the eighth of the
/// memory that the nodes leave.
const BYTES_PER_SOLVER_THREAD: usize = 32 << 20;
/// What each further thread holds beside the nodes: its stack, and memory that it has freed.
const BYTES_PER_THREAD: usize = 1 << 18;
/// Past this, counts of visits could overflow, and the search ends.
const MOST_VISITS: u32 = 1 << 31;

/// The search for one turn.
struct Search {
    graph: Graph,
    limits: Limits,
    began: Instant,
    nodes: u64,
    /// Rounds since the limit was reached.
    overrun: u64,
    solver: Option<WinInTwo>,
    has_begun_exact_solver: bool,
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
/// use arimaa::search::graph::{Engine, Limits};
/// use arimaa::eval::{Backend, Heuristic};
///
/// let evaluator = Backend::Native(Arc::new(Heuristic));
/// let mut engine = Engine::new(evaluator, 1, 1 << 24, Workers::new(Some(1)));
/// let mut board = Board::standard();
/// engine.begin(&board, Limits::nodes(500), Vec::new());
/// while !engine.is_done() {
///     engine.run().unwrap();
/// }
/// board.play(&engine.report().line[0]).unwrap();
/// ```
pub struct Engine {
    evaluator: Backend,
    batch_size: usize,
    most_bytes: usize,
    pool: Workers,
    solver_pool: Workers,
    workers: Vec<Worker>,
    search: Search,
    /// Other games, the most recent last, each under its key.
    shelf: VecDeque<(u64, Graph)>,
    shelf_bytes: usize,
    /// The greatest [`Self::bytes`] since freed memory was last given back to the system.
    peak_bytes: usize,
}

impl Search {
    fn new(graph: Graph, limits: Limits, began: Instant) -> Self {
        let (state, excluded) = (graph.board.state(), &graph.excluded);
        let solved = decided(state, excluded);
        let mut root = graph.store.node(graph.root);
        if root.proof.is_known() && root.edges.is_empty() {
            // A solver proved it, and may not have the time to do so again.
            root.forget();
        }
        let expected = (root.visits > 16).then_some(root.value);
        drop(root);
        let budget = limits.solver_budget(began, ROOT_SOLVER_TIME);
        let solver =
            solved.is_none().then(|| WinInTwo::new(state, excluded, Effort::Quick).within(budget));
        let (guard, is_done) = (Guard::default(), solved.is_some());
        Self {
            graph,
            limits,
            began,
            nodes: 0,
            overrun: 0,
            solver,
            has_begun_exact_solver: false,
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

    fn solver_budget(&self) -> Budget {
        self.limits.solver_budget(self.began, LATER_SOLVER_TIME)
    }

    /// Gives a solver about a millisecond, if one has work, and tells whether one had.
    fn solve(&mut self, pool: &mut Workers) -> bool {
        let (progress, budget) = (self.progress(), self.solver_budget());
        let (state, excluded) = (self.graph.board.state(), &self.graph.excluded);
        if self.solver.is_none() && !budget.is_exhausted() && self.needs_exact_solver(progress) {
            self.solver = Some(WinInTwo::new(state, excluded, Effort::Exact).within(budget));
            self.has_begun_exact_solver = true;
        }
        let Some(mut solver) = self.solver.take() else {
            return self.guard.watch(&self.graph, (&self.limits, progress), budget, pool);
        };
        if solver.advance_on(state, SOLVER_SLICE, pool) {
            self.solved = solver.found().map(|path| (path, Proof::won(3)));
            self.is_done = self.solved.is_some();
        } else if !budget.is_exhausted() {
            self.solver = Some(solver);
        }
        true
    }

    fn needs_exact_solver(&self, progress: f64) -> bool {
        !self.has_begun_exact_solver
            && progress >= EXACT_SOLVER_MOMENT
            && !self.graph.board.position().in_setup()
            && !self.graph.store.node(self.graph.root).proof.is_known()
            && self.graph.best_turn().last().is_some_and(|last| last.value < LOSING_VALUE)
    }

    /// Past the limit, the steps to search so as to come to the end of a turn. `None` gives up.
    fn overrun_focus(&mut self, best_steps: Vec<Action>) -> Option<Vec<Action>> {
        self.overrun += 1;
        let (graph, state) = (&self.graph, self.graph.board.state());
        if !graph.chosen_turn.is_empty() {
            return (self.overrun <= OVERRUN + CHOSEN_TURN_NODES)
                .then(|| graph.chosen_turn.clone());
        } else if self.overrun <= OVERRUN && self.guard.has_budget(&self.limits) {
            return Some(best_steps);
        } else if state.position().in_setup() {
            return None;
        }
        let (path, _) = safest_turn(state, &graph.excluded, &self.guard.refuted);
        self.graph.chosen_turn = state.position().turn_of(path).collect();
        Some(self.graph.chosen_turn.clone())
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
            return if is_whole {
                None
            } else {
                Some((self.overrun_focus(within().collect())?, 0.0))
            };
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
    pub fn new(evaluator: Backend, batch_size: usize, most_bytes: usize, pool: Workers) -> Self {
        let threads = if matches!(evaluator, Backend::Native(_)) { pool.threads() } else { 1 };
        let graph = Graph::new(&Board::default(), Vec::new());
        Self {
            evaluator,
            batch_size,
            most_bytes,
            solver_pool: Workers::new(Some(
                pool.threads().min(most_bytes / BYTES_PER_SOLVER_THREAD),
            )),
            pool,
            workers: (0..threads).map(|_| Worker::default()).collect(),
            search: Search {
                is_done: true,
                ..Search::new(graph, Limits::nodes(0), Instant::now())
            },
            shelf: VecDeque::new(),
            shelf_bytes: 0,
            peak_bytes: 0,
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
        if board.state().outcome().is_some() || !self.search.graph.follow(board) {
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
    pub fn run(&mut self) -> Result<(), BadEvaluation> {
        if self.is_done() || !self.batch().is_empty() || self.search.solve(&mut self.solver_pool) {
            return Ok(());
        }
        let round = self.round();
        self.make_room(2 * round as usize);
        let Some((focus, until)) = self.search.plan() else {
            self.search.is_done = !solve_reply(&self.search.graph, self.search.solver_budget());
            return Ok(());
        };
        let Search { limits, nodes, .. } = self.search;
        let wanted = (until * limits.nodes as f64).ceil() as u64;
        self.descend(&focus, wanted.saturating_sub(nodes).clamp(1, round), until * limits.seconds);
        let failure = self.workers.iter_mut().find_map(|worker| worker.failure.take());
        failure.map_or(Ok(()), |bad| Err(BadEvaluation::Logits(None, bad)))
    }

    /// The most nodes in the next round.
    fn round(&self) -> u64 {
        let graph = &self.search.graph;
        let most = match self.evaluator {
            Backend::Native(_) if self.search.guard.is_alarmed() => ALARMED_ROUND,
            Backend::Native(_) => ROUND * self.workers.len() as u64,
            // Leaves that are chosen before much is known are mostly wasted.
            Backend::Caller { .. } => {
                (4 + u64::from(graph.store.node(graph.root).visits) / 2).min(self.batch_size as u64)
            }
        };
        most.min(self.most_bytes as u64 / 4096).min(self.search.limits.nodes).max(1)
    }

    fn make_room(&mut self, nodes: usize) {
        self.peak_bytes = self.peak_bytes.max(self.bytes());
        let more = nodes + (self.workers.len() + 1) * BLOCK as usize;
        // The new nodes will hold edges too, and dropping nodes takes memory while it is done.
        let spare = self.most_bytes / 8
            + (BYTES_PER_THREAD * (self.workers.len() - 1)).min(self.most_bytes / 2);
        let most = (self.most_bytes - spare).saturating_sub(128 * more);
        while self.shelf_bytes + self.search.graph.store.bytes(more) > most {
            if !self.forget_oldest() {
                let least_visits = self.search.graph.store.median_visits();
                self.search.graph.keep(least_visits);
                self.workers.iter_mut().for_each(|worker| worker.free = 0..0);
                break;
            }
        }
        self.peak_bytes = self.peak_bytes.max(self.bytes());
        if self.peak_bytes - self.bytes() > self.most_bytes / 16 {
            release_freed_memory();
            self.peak_bytes = self.bytes();
        }
        self.search.graph.store.reserve(more);
    }

    /// Visits until `wanted` positions have been judged, the time has come or a proof is found.
    fn descend(&mut self, focus: &[Action], wanted: u64, seconds: f64) {
        let Search { graph, began, .. } = &self.search;
        let threads = self.workers.len().min(wanted.div_ceil(64) as usize);
        let claimed = AtomicU64::new(0);
        self.pool.for_each(self.workers[..threads].iter_mut(), |worker| {
            let mut descent = Descent::new(graph, self.evaluator.evaluator(), worker);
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
    pub fn answer(&mut self, answers: &EvalBatch) -> Result<(), BadEvaluation> {
        let (worker, store) = (&mut self.workers[0], &mut self.search.graph.store);
        for (row, (position, (id, legal))) in
            worker.batch.drain(..).zip(worker.waiting.drain(..)).enumerate()
        {
            let (mut node, evaluation) = (store.node(id), answers.get(row));
            node.set_value(evaluation.value);
            (node.priors.set(&position, &legal, &mut evaluation.logits.to_vec()))
                .map_err(|bad| BadEvaluation::Logits(Some(row), bad))?;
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
