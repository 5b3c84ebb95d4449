//! The graph search as a teacher: a [`Searcher`] that gives training targets for every step.
//!
//! It selects and backs up as the engine does, and keeps its graph through the game. But a turn's
//! nodes are shared among its steps, so that each has a search of its own. That first visits the
//! actions with the highest logit plus Gumbel noise, or a small search would only confirm the policy.
//! The policy target is the improved policy of `completed_q.rs`, and the value is the root's. Of the
//! visited actions with the best proof, it plays the one with the highest
//!
//! ```text
//! Q - lcb_scale / sqrt(n) + teacher_choice_noise * (logit + temperature * gumbel)
//! ```

use super::dag::Graph;
use super::descent::{Descent, Worker};
use super::node::{Edge, Node, Stage};
use super::store::BLOCK;
use super::time::SOLVER_SLICE;
use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator, softmax};
use crate::rules::{Action, Board, GameState, Line, Position};
use crate::runtime::Workers;
use crate::runtime::random::{self, Rng};
use crate::search::completed_q::{CompletedQ, Visited};
use crate::search::coroutine::{Prefetch, Progress, Stats};
use crate::search::params::SearchParams;
use crate::search::proof::Proof;
use crate::search::root_solver::{RootSolver, Solution};
use crate::search::searcher::{Decision, SearchRequest, Searcher};
use crate::tactics::{Budget, Effort};

/// The most nodes of one call of `advance`, with a native evaluator.
const SLICE_NODES: u32 = 512;
/// The caller is asked for a few leaves at a time, and one more for so many visits of the root. With
/// one at a time, the graphs of a large batch's games would outgrow the caches.
const MIN_LEAVES: u32 = 3;
const VISITS_PER_LEAF: u32 = 8;
const MAX_LEAVES: u32 = 32;
/// The [work](Stats::work) of a slice of the root solver.
const SOLVER_SLICE_WORK: u64 = 512;

/// One of the root's actions.
#[derive(Clone, Copy)]
struct RootAction {
    action: Action,
    logit: f32,
    noise: f32,
}

pub struct Teacher {
    graph: Graph,
    worker: Worker,
    /// Whether the graph's root is the game's position. If not, the next search begins anew.
    follows_game: bool,
    /// The nodes that this step may still use, and those that it has used.
    nodes_left: u32,
    evaluations: u32,
    /// Bounds the slices, since one may reach only transpositions and evaluate nothing.
    slices_left: u32,
    temperature: f32,
    /// In falling order of logit plus noise. It is empty until the root has been evaluated.
    root_actions: Vec<RootAction>,
    solver: Option<RootSolver>,
    solved: Option<Solution>,
}

impl Teacher {
    /// A step's share of the nodes of a turn.
    fn nodes_for_step(&self, position: &Position, turn_nodes: u32) -> u32 {
        let first = self.graph.params.teacher_first_step_share;
        let share = if position.begins_turn() { first } else { (1.0 - first) / 3.0 };
        (share * turn_nodes as f32).ceil() as u32
    }

    /// Looks for a win in this turn, and in a large search also starts the root solver.
    fn solve_root(&mut self, state: &GameState, turn_nodes: u32) {
        let params = &self.graph.params;
        let mut root = self.graph.store.node(self.graph.root);
        // The quick search for immobilization may not find again what it found a step ago.
        let expects_win = root.proof.is_won() || self.solved.is_some_and(|s| s.proof.is_won());
        let effort = if expects_win { Effort::Exact } else { Effort::Quick };
        root.forget_proof_without_line();
        let win = state.position().winning_path(&Line::after(state.history()), effort);
        self.solved = win.map(|path| Solution { path, proof: Proof::WIN_IN_ONE });
        let nodes = f64::from(turn_nodes);
        self.solver = (win.is_none() && nodes >= params.teacher_solver_nodes).then(|| {
            let budget = Budget::new(params.solver_boards_for(nodes) as u64, None);
            RootSolver::new(state, &[], Effort::Quick, budget)
        });
    }

    fn draw_noise(&mut self, rng: &mut Rng) {
        let root = self.graph.store.node(self.graph.root);
        let priors = root.priors.all(root.edges.iter().map(|edge| edge.prior));
        self.root_actions.extend(priors.map(|prior| RootAction {
            action: prior.action(),
            logit: prior.logit(self.graph.params.policy_temperature),
            noise: 0.0,
        }));
        // The noise must not depend on the order in which earlier searches visited the actions.
        self.root_actions.sort_unstable_by_key(|each| each.action.index());
        self.root_actions.dedup_by_key(|each| each.action);
        for each in &mut self.root_actions {
            each.noise = random::scaled_gumbel(self.temperature, rng);
        }
        self.root_actions.sort_by(|a, b| (b.logit + b.noise).total_cmp(&(a.logit + a.noise)));
    }

    /// Expands the root, or gives its likeliest actions their first visits, or searches freely.
    fn run_slice(&mut self, evaluator: Option<&mut NativeEvaluator>, rng: &mut Rng) {
        let (stage, visits) = {
            let root = self.graph.store.node(self.graph.root);
            (root.stage, root.visits)
        };
        let is_first_slice = stage == Stage::Expanded && self.root_actions.is_empty();
        if is_first_slice {
            self.draw_noise(rng);
        }
        let forced = (self.graph.params.teacher_root_actions as u32).min(self.nodes_left);
        let free = self.nodes_left.min(match evaluator {
            Some(_) => SLICE_NODES,
            None => (MIN_LEAVES + visits / VISITS_PER_LEAF).min(MAX_LEAVES),
        });
        self.graph.store.reserve((2 * forced.max(free) + BLOCK) as usize);
        let (graph, is_native) = (&self.graph, evaluator.is_some());
        let mut descent = Descent::new(graph, evaluator, &mut self.worker);
        if stage == Stage::New {
            descent.visit_root(&[], 1);
        } else if is_first_slice {
            descent.is_lazy = is_native;
            for &RootAction { action, .. } in self.root_actions.iter().take(forced as usize) {
                if graph.store.node(graph.root).edge_index(action).is_none() {
                    descent.visit_root(&[action], 1);
                }
            }
        } else {
            descent.visit_root(&[], free);
        }
    }

    fn is_done(&self) -> bool {
        let is_proven = || self.graph.store.node(self.graph.root).proof.is_known();
        self.solved.is_some()
            || !self.root_actions.is_empty()
                && (self.nodes_left == 0 || self.slices_left == 0 || is_proven())
    }

    /// The policy target leaves out the actions that are proven worse than the one to play.
    fn decide_by_search(&self, state: &GameState, decision: &mut Decision) {
        self.graph.backup_transposed_proofs();
        let params = &self.graph.params;
        let root = self.graph.store.node(self.graph.root);
        let completed = completed_q(&root);
        let mut best = None;
        let mut proofs = Vec::with_capacity(self.root_actions.len());
        for &RootAction { action, logit, noise } in &self.root_actions {
            let edge = root.edges.iter().find(|edge| edge.action() == action && edge.has_value);
            let place = state.legal().count_below(action);
            let sigma = completed.sigma(edge.map(|edge| edge.value));
            decision.policy[place] = logit + params.teacher_target_scale * sigma;
            let (proof, score) = match edge {
                Some(edge) => {
                    (decision.visits[place], decision.q[place]) = (edge.visits, edge.value);
                    (edge.proof, edge.lcb(params) + params.teacher_choice_noise * (logit + noise))
                }
                None => (Proof::UNKNOWN, logit + noise),
            };
            let rank = (proof, edge.is_some(), score);
            if best.is_none_or(|best| rank > best) {
                (best, decision.action) = (Some(rank), action);
            }
            proofs.push((place, proof));
        }
        let best_sign = best.map_or(0, |(proof, ..)| proof.sign());
        for (place, _) in proofs.into_iter().filter(|(_, proof)| proof.sign() != best_sign) {
            decision.policy[place] = f32::NEG_INFINITY;
        }
        (decision.value, decision.proof) = (root.value, root.proof);
    }
}

fn completed_q(root: &Node) -> CompletedQ {
    let counts = |edge: &&Edge| edge.has_value && !edge.proof.is_lost();
    let visited = root.edges.iter().filter(counts).map(|edge| Visited {
        prior: root.priors.probability(edge.prior),
        visits: edge.visits,
        q: edge.value,
    });
    CompletedQ::new(root.evaluation_or_value(), visited)
}

impl Searcher for Teacher {
    type Config = SearchParams;

    fn new(&params: &SearchParams) -> Self {
        // Its values become targets, so a penalty in them would compound with each generation.
        let params = SearchParams { haste: 0.0, ..params };
        Self {
            graph: Graph::new(Board::default().state(), Vec::new(), params),
            worker: Worker::default(),
            follows_game: false,
            nodes_left: 0,
            evaluations: 0,
            slices_left: 0,
            temperature: 0.0,
            root_actions: Vec::new(),
            solver: None,
            solved: None,
        }
    }

    /// The request's `simulations` are the nodes of a whole turn.
    fn begin(&mut self, state: &GameState, request: SearchRequest, _: &mut Rng) {
        if !std::mem::replace(&mut self.follows_game, true) {
            self.graph = Graph::new(state, Vec::new(), self.graph.params);
            (self.worker.free_ids, self.solved) = (0..0, None);
        }
        self.nodes_left = self.nodes_for_step(state.position(), request.simulations);
        (self.evaluations, self.slices_left) = (0, self.nodes_left + 2);
        self.temperature = request.temperature;
        self.root_actions.clear();
        self.solve_root(state, request.simulations);
    }

    fn advance(
        &mut self,
        state: &GameState,
        evaluator: Option<&mut NativeEvaluator>,
        rng: &mut Rng,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        self.worker.backup_leaves(&self.graph);
        if let Some(mut solver) = self.solver.take() {
            solver.advance(state, SOLVER_SLICE, &mut Workers::new(Some(1)));
            self.solved = solver.solution();
            self.solver = (!solver.is_done()).then_some(solver);
            stats.work += SOLVER_SLICE_WORK;
            return Ok(Progress::Running);
        } else if self.is_done() {
            return Ok(Progress::Done);
        }
        let is_native = evaluator.is_some();
        self.run_slice(evaluator, rng);
        let nodes = std::mem::take(&mut self.worker.nodes);
        self.evaluations += nodes as u32;
        self.nodes_left = self.nodes_left.saturating_sub(nodes as u32);
        self.slices_left = self.slices_left.saturating_sub(1);
        stats.simulations += nodes;
        stats.evaluated += if is_native { nodes } else { 0 };
        stats.work += nodes;
        self.worker.progress()
    }

    fn leaves(&self) -> &[Position] {
        &self.worker.leaves
    }

    fn path_to(&self, leaf: usize) -> Vec<Action> {
        self.worker.path_to(leaf).to_vec()
    }

    fn supply(
        &mut self,
        leaf: usize,
        evaluation: Evaluation,
        _: &mut Rng,
    ) -> Result<(), BadLogits> {
        self.worker.supply(&self.graph, leaf, evaluation)
    }

    fn decide(&self, state: &GameState, decision: &mut Decision) {
        decision.reset(state.legal(), self.evaluations);
        match self.solved {
            Some(solution) => solution.decide(state, decision),
            None => self.decide_by_search(state, decision),
        }
        softmax(&mut decision.policy);
    }

    #[inline(always)]
    fn prefetch(&self, stage: Prefetch) {
        self.worker.prefetch(&self.graph, stage);
    }

    fn follow(&mut self, action: Option<Action>) {
        let Some(action) = action.filter(|_| self.follows_game) else {
            self.follows_game = false;
            return;
        };
        self.graph.move_root(action, &mut self.worker.free_ids);
        if self.graph.state.position().used() == 0 {
            self.graph.prune(0);
            (self.worker.free_ids, self.solved) = (0..0, None);
        }
    }
}
