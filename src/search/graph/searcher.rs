//! The graph search as the engine's coroutine: slices of descents, with the solvers between them.

use std::sync::atomic::{AtomicU64, Ordering};

use super::blunder_check::{BlunderCheck, solve_reply};
use super::corrections::{Corrections, MIN_CORRECTED_NODES};
use super::dag::Graph;
use super::descent::{Descent, Worker};
use super::distance_check::DistanceCheck;
use super::memory::{Memory, actions_between};
use super::report::Report;
use super::snapshot::Snapshot;
use super::time::{Limits, SOLVER_SLICE, TimeManager};
use super::utility::{shrinkage, value_of};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator};
use crate::rules::{Action, Board, Pieces, Position};
use crate::runtime::Workers;
use crate::search::coroutine::{Coroutine, Progress, Stats};
use crate::search::params::SearchParams;
use crate::search::root_solver::{RootSolver, Solution, safest_turn, solve_one_turn};
use crate::tactics::{Budget, Effort};

/// Each thread's nodes in a slice, after which the caller can stop the search.
const SLICE_NODES: u64 = 2048;
/// All threads' nodes in a slice, while each new best turn gets a blunder check.
const CHECKED_SLICE_NODES: u64 = 256;
/// The fewest nodes that are worth another thread, and the most visits of one descent.
const NODES_PER_THREAD: u64 = 64;
const MAX_DESCENT_VISITS: u64 = 512;
/// The [work](Stats::work) of a node and of a solver's slice, so that a slice of either fills a
/// driver's run.
const NODE_WORK: u64 = 32;
const SOLVER_SLICE_WORK: u64 = 256 * NODE_WORK;
/// The nodes that may be spent past the limit to reach the end of a turn. If they do not suffice, the
/// hand-written score chooses a fallback turn, which takes a few more to be given its own value.
const OVERRUN_NODES: u64 = 19;
const FALLBACK_NODES: u64 = 5;
/// A solver's thread takes a few megabytes to list turns, which must fit beside the nodes.
const BYTES_PER_SOLVER_THREAD: usize = 32 << 20;
/// The visits that a reused root needs for its value to count as an expectation.
const VISITS_TO_EXPECT: u32 = 16;
/// Past this, counts of visits could overflow, and the search ends.
const MAX_VISITS: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
pub struct GraphConfig {
    pub params: SearchParams,
    /// The most leaves that wait for the caller at a time.
    pub batch_size: usize,
    /// The memory that the nodes of all its games may take.
    pub max_bytes: usize,
    /// The threads that search. More than one need a native evaluator.
    pub threads: usize,
}

impl Default for GraphConfig {
    fn default() -> Self {
        Self { params: SearchParams::default(), batch_size: 1, max_bytes: 1 << 24, threads: 1 }
    }
}

/// What the next slice of descents is to do.
#[derive(Default)]
struct Slice {
    /// The actions that every descent begins with.
    committed: Vec<Action>,
    /// The progress at which it ends. At 0 it evaluates a single node.
    until: f64,
}

/// All that lasts for one search only.
struct TurnSearch {
    time: TimeManager,
    /// The quick one at first, and perhaps the exact one later.
    solver: Option<RootSolver>,
    has_tried_quick_solver: bool,
    has_tried_exact_solver: bool,
    solved: Option<Solution>,
    blunder_check: BlunderCheck,
    distance_check: DistanceCheck,
    /// The shortest proof so far, while a graph with a horizon is searched for a shorter one.
    to_shorten: Option<Report>,
    /// The slices since the limit was reached.
    overrun: u64,
    /// See [`shrinkage`]. It is set once there is an evaluator to ask.
    shrinkage: Option<f32>,
    wants_snapshot: bool,
    /// If one is wanted, that of the last graph without a horizon, once another has taken its place.
    snapshot: Option<Snapshot>,
}

impl TurnSearch {
    fn new(time: TimeManager, solved: Option<Solution>) -> Self {
        Self {
            time,
            solved,
            solver: None,
            has_tried_quick_solver: false,
            has_tried_exact_solver: false,
            blunder_check: BlunderCheck::default(),
            distance_check: DistanceCheck::default(),
            to_shorten: None,
            overrun: 0,
            shrinkage: None,
            wants_snapshot: false,
            snapshot: None,
        }
    }

    fn solver_budget(&self, params: &SearchParams) -> Budget {
        self.time.solver_budget(params.solver_time, params)
    }

    /// Gives a solver a slice of time if one has work, and tells whether one had.
    fn advance_solvers(
        &mut self,
        graph: &Graph,
        mut evaluator: Option<&mut NativeEvaluator>,
        pool: &mut Workers,
    ) -> bool {
        if self.distance_check.advance(graph, &self.time, pool) {
            self.solved = self.distance_check.solution;
            return true;
        } else if graph.horizon.is_some() {
            return false;
        }
        if self.solver.is_none() {
            self.solver = self.next_root_solver(graph, evaluator.as_deref_mut());
        }
        let Some(mut solver) = self.solver.take() else {
            return self.blunder_check.advance(graph, &self.time, evaluator, pool);
        };
        solver.advance(&graph.state, SOLVER_SLICE, pool);
        self.solved = solver.solution();
        self.solver =
            Some(solver).filter(|solver| !solver.is_done() && !self.time.is_past_solver_deadline());
        true
    }

    /// The solver for the root's win in two that is due now, if any.
    fn next_root_solver(
        &mut self,
        graph: &Graph,
        evaluator: Option<&mut NativeEvaluator>,
    ) -> Option<RootSolver> {
        let Graph { state, excluded, params, .. } = graph;
        if !std::mem::replace(&mut self.has_tried_quick_solver, true)
            && self.time.is_worth_solving(state.position(), evaluator, params)
        {
            let budget = self.time.solver_budget(params.root_solver_time, params);
            return Some(RootSolver::for_win_in_two(state, excluded, Effort::Quick, budget));
        }
        let budget = self.solver_budget(params);
        (!budget.is_exhausted() && self.needs_exact_solver(graph)).then(|| {
            self.has_tried_exact_solver = true;
            RootSolver::for_win_in_two(state, excluded, Effort::Exact, budget)
        })
    }

    /// The quick solver misses a few wins in two, which must not be reported as losses.
    fn needs_exact_solver(&self, graph: &Graph) -> bool {
        !self.has_tried_exact_solver
            && self.time.progress() >= graph.params.exact_solver_from
            && !graph.state.position().in_setup()
            && !graph.root_proof().is_known()
            && graph
                .best_turn()
                .last()
                .is_some_and(|last| last.value < graph.params.exact_solver_below)
    }

    /// Whether the graph has a horizon, and so far no proof that is shorter than the one before.
    fn is_still_shortening(&self, graph: &Graph) -> bool {
        let win_in = self.to_shorten.as_ref().and_then(|longer| longer.win_in);
        win_in.is_some_and(|turns| turns.signum() != i32::from(graph.root_proof().sign()))
    }

    /// `None` ends the search of this graph.
    fn plan_slice(&mut self, graph: &mut Graph) -> Option<Slice> {
        graph.backup_transposed_proofs();
        let turn = graph.best_turn();
        let is_whole = turn.last().is_some_and(|last| last.ends_turn);
        let mut steps: Vec<_> =
            turn.iter().filter(|edge| !edge.ends_turn).map(|edge| edge.action()).collect();
        let root = graph.store.node(graph.root).node_value();
        let is_at_limit = self.time.progress() >= 1.0 || graph.root_visits() >= MAX_VISITS;
        if self.is_still_shortening(graph) && (is_at_limit || root.proof.is_known()) {
            return None;
        } else if is_at_limit {
            return if is_whole { None } else { self.plan_overrun(graph, steps) };
        } else if root.proof.is_known() {
            // Nodes may have been pruned since the proof, and then the line has to be proven again.
            let is_proven = is_whole && turn.iter().all(|edge| edge.proof.is_known());
            return (!is_proven).then_some(Slice { committed: steps, until: 0.0 });
        }
        let (committed_steps, until) = self.time.committed_steps(root.value, &graph.params);
        steps.truncate(committed_steps);
        Some(Slice { committed: steps, until })
    }

    /// Past the limit, a slice of one node that brings the best turn nearer to its end.
    fn plan_overrun(&mut self, graph: &mut Graph, best_steps: Vec<Action>) -> Option<Slice> {
        self.overrun += 1;
        let position = *graph.state.position();
        if graph.fallback_turn.is_empty() {
            if self.overrun <= OVERRUN_NODES
                && !self.blunder_check.is_exhausted(&self.time, &graph.params)
            {
                return Some(Slice { committed: best_steps, until: 0.0 });
            } else if position.in_setup() {
                return None;
            }
            let fallback = safest_turn(&graph.state, &graph.excluded, &self.blunder_check.refuted);
            graph.fallback_turn = position.turn_of(fallback.path).collect();
        }
        (self.overrun <= OVERRUN_NODES + FALLBACK_NODES)
            .then(|| Slice { committed: graph.fallback_turn.clone(), until: 0.0 })
    }
}

pub struct GraphSearch {
    config: GraphConfig,
    graph: Graph,
    search: TurnSearch,
    memory: Memory,
    workers: Vec<Worker>,
    pool: Workers,
    solver_pool: Workers,
    /// The game at the root.
    board: Option<Board>,
}

impl GraphSearch {
    pub fn new(config: &GraphConfig) -> Self {
        let pool = Workers::new(Some(config.threads));
        Self {
            config: *config,
            graph: Self::blank_graph(config.params),
            search: TurnSearch::new(TimeManager::start(Limits::nodes(0)), None),
            memory: Memory::new(config.max_bytes),
            workers: (0..pool.threads()).map(|_| Worker::default()).collect(),
            solver_pool: Workers::new(Some(
                config.threads.min(config.max_bytes / BYTES_PER_SOLVER_THREAD),
            )),
            pool,
            board: None,
        }
    }

    fn blank_graph(params: SearchParams) -> Graph {
        Graph::new(Board::default().state(), Vec::new(), params)
    }

    /// Begins a search of any game, for a turn that ends on no `excluded` board. The graph of the
    /// search before is kept, and that of this game is reused if it was.
    pub fn begin_game(&mut self, board: &Board, limits: Limits, excluded: Vec<Pieces>) {
        let (time, params) = (TimeManager::start(limits), self.config.params);
        let earlier = std::mem::replace(&mut self.graph, Self::blank_graph(params));
        if let Some(earlier_board) = self.board.replace(board.clone()) {
            self.memory.keep(earlier_board, earlier);
        }
        let kept = if excluded.is_empty() { self.memory.take(board) } else { None };
        self.graph = kept.unwrap_or_else(|| Graph::new(board.state(), excluded, params));
        self.graph.corrections.iter_mut().for_each(Corrections::fade);
        self.start(time);
    }

    /// Frees the nodes that no longer matter once that game has come to `board`.
    pub fn follow_game(&mut self, board: &Board) {
        let earlier = self
            .board
            .take()
            .filter(|_| board.state().outcome().is_none() && self.graph.horizon.is_none());
        match earlier.and_then(|earlier| actions_between(&earlier, board)) {
            Some(actions) => {
                self.graph.advance_root(actions);
                self.board = Some(board.clone());
            }
            None => self.graph = Self::blank_graph(self.config.params),
        }
        (self.search.solved, self.search.to_shorten) = (None, None);
    }

    fn start(&mut self, mut time: TimeManager) {
        let Graph { state, excluded, store, root, .. } = &self.graph;
        let mut root = store.node(*root);
        root.forget_proof_without_line();
        time.expected_value = (root.visits > VISITS_TO_EXPECT).then_some(root.value);
        self.search = TurnSearch::new(time, solve_one_turn(state, excluded));
        self.workers.iter_mut().for_each(|worker| worker.free_ids = 0..0);
    }

    /// Ends the search as soon as it has a whole turn.
    pub fn hurry(&mut self) {
        self.search.time.limits.seconds = 0.0;
    }

    /// Makes this search spend the rest of its limit on shortening a proof, as an analysis should.
    /// A player has its move as soon as it has any proof.
    pub fn seek_shortest(&mut self) {
        self.search.time.seeks_shortest = true;
    }

    /// The memory that the nodes of all its games take.
    pub fn bytes(&self) -> usize {
        self.memory.bytes(&self.graph)
    }

    pub fn report(&self) -> Report {
        let TurnSearch { solved, distance_check, to_shorten, time, shrinkage, .. } = &self.search;
        let is_open = solved.is_none() && distance_check.is_open(&self.graph);
        let is_whole = || {
            self.graph
                .best_turn()
                .last()
                .is_some_and(|last| last.ends_turn && last.proof.is_known())
        };
        if let Some(longer) = to_shorten
            && (is_open || self.search.is_still_shortening(&self.graph) || !is_whole())
        {
            return Report { nodes: time.nodes, ..longer.clone() };
        }
        let report = self.graph.report(*solved, time.nodes);
        let value = value_of(report.value, shrinkage.unwrap_or(0.0));
        Report { value, win_in: report.win_in.filter(|_| !is_open), ..report }
    }

    /// Prepares the search that has just begun for [`Self::take_snapshot`].
    pub fn want_snapshot(&mut self) {
        self.search.wants_snapshot = true;
    }

    /// The statistics of a search that is done, if they were wanted. They can be taken once.
    ///
    /// They are never those of a graph with a horizon, whose values and losses are not true ones.
    pub fn take_snapshot(&mut self) -> Option<Snapshot> {
        std::mem::take(&mut self.search.wants_snapshot).then(|| {
            let mut snapshot =
                self.search.snapshot.take().unwrap_or_else(|| Snapshot::of(&self.graph));
            snapshot.adopt(self.graph.state.position(), &self.report());
            snapshot
        })
    }

    /// What follows the last slice in a graph: the exact solvers check its best turn, and a search
    /// for a shorter proof may begin.
    fn conclude(&mut self) -> Progress {
        let (graph, search) = (&self.graph, &mut self.search);
        let goes_on = !search.is_still_shortening(graph)
            && (solve_reply(graph, search.solver_budget(&graph.params))
                || search.distance_check.begin(graph, &search.time)
                || self.begin_shortening());
        if goes_on { Progress::Running } else { Progress::Done }
    }

    /// Given a proof of more than three turns, begins a new graph whose horizon is one turn nearer,
    /// and tells whether it did. The distance check has settled that three are the fewest.
    fn begin_shortening(&mut self) -> bool {
        let (graph, TurnSearch { time, distance_check, .. }) = (&self.graph, &self.search);
        let turns = graph.root_proof().win_in().unwrap_or(0);
        let has_work = time.seeks_shortest && turns.abs() > 3 && time.progress() < 1.0;
        if !has_work || distance_check.is_open(graph) {
            return false;
        }
        let mut nearer = Graph::new(&graph.state, graph.excluded.clone(), graph.params);
        nearer.horizon = Some(2 * (turns.unsigned_abs() as usize - 2) + usize::from(turns < 0));
        if self.search.wants_snapshot && graph.horizon.is_none() {
            self.search.snapshot = Some(Snapshot::of(graph));
        }
        self.search.to_shorten = Some(self.report());
        let proven = std::mem::replace(&mut self.graph, nearer);
        if let Some(board) = &self.board {
            self.memory.keep(board.clone(), proven);
        }
        self.workers.iter_mut().for_each(|worker| worker.free_ids = 0..0);
        true
    }

    /// The most nodes in the next slice.
    fn slice_nodes(&self, is_native: bool) -> u64 {
        let wanted = match is_native {
            true if self.search.blunder_check.has_found_blunder() => CHECKED_SLICE_NODES,
            true => SLICE_NODES * self.workers.len() as u64,
            // A batch grows with the search, as leaves chosen before much is known are mostly wasted.
            false => {
                (4 + u64::from(self.graph.root_visits()) / 2).min(self.config.batch_size as u64)
            }
        };
        wanted.min(self.config.max_bytes as u64 / 4096).min(self.search.time.limits.nodes).max(1)
    }

    /// Descends until the slice's nodes or time are used, or a proof is found. Gives the new nodes.
    fn run_slice(
        &mut self,
        slice: &Slice,
        max_nodes: u64,
        evaluator: Option<&mut NativeEvaluator>,
    ) -> u64 {
        let TimeManager { limits, began, nodes, .. } = self.search.time;
        let wanted = ((slice.until * limits.nodes as f64).ceil() as u64)
            .saturating_sub(nodes)
            .clamp(1, max_nodes);
        let threads = self.workers.len().min(wanted.div_ceil(NODES_PER_THREAD) as usize);
        if evaluator.is_some()
            && nodes >= MIN_CORRECTED_NODES
            && self.graph.params.correction_rate > 0.0
        {
            self.graph.corrections.get_or_insert_default();
        }
        let (graph, evaluated) = (&self.graph, AtomicU64::new(0));
        let deadline = self.search.time.instant_at(slice.until * limits.seconds);
        let descend = |worker: &mut Worker, evaluator: Option<&mut NativeEvaluator>| {
            let mut descent = Descent::new(graph, evaluator, worker);
            // A slice of one node is never cut short, as it brings the turn nearer to its end.
            descent.deadline = Budget::new(u64::MAX, deadline.filter(|_| wanted > 1));
            // Counting descents bounds those too that evaluate nothing new.
            for _ in 0..wanted {
                let left = wanted.saturating_sub(evaluated.load(Ordering::Relaxed));
                let visits = left.div_ceil(threads as u64).min(MAX_DESCENT_VISITS) as u32;
                let nodes_before = descent.worker.nodes;
                let goes_on = visits > 0 && descent.visit_root(&slice.committed, visits);
                evaluated.fetch_add(descent.worker.nodes - nodes_before, Ordering::Relaxed);
                if !goes_on || began.elapsed().as_secs_f64() >= slice.until * limits.seconds {
                    break;
                }
            }
        };
        match evaluator {
            Some(&mut NativeEvaluator { model, .. }) if threads > 1 => {
                let workers = self.workers[..threads].iter_mut();
                self.pool.for_each(workers, |worker| {
                    descend(worker, Some(&mut NativeEvaluator::new(model)))
                });
            }
            evaluator => descend(&mut self.workers[0], evaluator),
        }
        let mut new_nodes = 0;
        for worker in &mut self.workers {
            new_nodes += std::mem::take(&mut worker.nodes);
            self.graph.store.heap_bytes += std::mem::take(&mut worker.heap_bytes);
        }
        self.search.time.nodes += new_nodes;
        new_nodes
    }
}

impl Coroutine for GraphSearch {
    fn advance(
        &mut self,
        mut evaluator: Option<&mut NativeEvaluator>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        self.workers[0].backup_leaves(&self.graph);
        if self.search.solved.is_some() {
            return Ok(Progress::Done);
        } else if self.search.advance_solvers(
            &self.graph,
            evaluator.as_deref_mut(),
            &mut self.solver_pool,
        ) {
            stats.work += SOLVER_SLICE_WORK;
            return Ok(Progress::Running);
        }
        if let (None, Some(evaluator)) = (self.search.shrinkage, evaluator.as_deref_mut()) {
            let Graph { state, params, .. } = &self.graph;
            self.graph.shrinkage = shrinkage(state.position(), evaluator, params);
            self.search.shrinkage = Some(self.graph.shrinkage);
        }
        let (is_native, threads) = (evaluator.is_some(), self.workers.len());
        let max_nodes = self.slice_nodes(is_native);
        if self.memory.make_room(&mut self.graph, 2 * max_nodes as usize, threads) {
            self.workers.iter_mut().for_each(|worker| worker.free_ids = 0..0);
        }
        let Some(slice) = self.search.plan_slice(&mut self.graph) else {
            return Ok(self.conclude());
        };
        let nodes = self.run_slice(&slice, max_nodes, evaluator);
        stats.simulations += nodes;
        stats.evaluated += if is_native { nodes } else { 0 };
        stats.work += NODE_WORK * nodes.max(1);
        // Only the first worker ever has leaves, so its progress must come last.
        self.workers.iter_mut().rev().try_fold(Progress::Running, |_, worker| worker.progress())
    }

    fn leaves(&self) -> &[Position] {
        &self.workers[0].leaves
    }

    fn leaf_board(&self, leaf: usize) -> Option<Board> {
        Some(self.board.as_ref()?.continued(self.workers[0].path_to(leaf)))
    }

    fn supply(&mut self, leaf: usize, evaluation: Evaluation) -> Result<(), BadLogits> {
        self.workers[0].supply(&self.graph, leaf, evaluation)
    }
}
