//! The tree search as a [`Searcher`]: the root's noise, the simulations, and the decision.

use super::store::{Edge, Leaf, Tree, best_edge};
use super::{gumbel, puct};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, Logits, NativeEvaluator, softmax};
use crate::rules::{Action, GameState, NUM_ACTIONS, Position};
use crate::runtime::random::{self, Rng};
use crate::search::coroutine::{Prefetch, Progress, Stats};
use crate::search::params::SearchParams;
use crate::search::proof::Proof;
use crate::search::root_solver::{RootSolver, Solution};
use crate::search::searcher::{Decision, SearchRequest, Searcher};
use crate::simd::{prefetch, prefetch_all};
use crate::tactics::{Budget, Effort};

#[derive(Clone, Copy, Debug)]
pub enum Algorithm {
    Gumbel { max_considered: usize },
    Puct { cpuct: f32, dirichlet_alpha: f32, dirichlet_fraction: f32 },
}

#[derive(Clone, Copy, Debug)]
pub struct TreeConfig {
    algorithm: Algorithm,
    solves_root: bool,
}

impl TreeConfig {
    /// `simulations` are those of a full search. With none, the evaluator's policy is played as it
    /// is, so not even a win in one is looked for.
    pub fn new(algorithm: Algorithm, simulations: u32) -> Self {
        Self { algorithm, solves_root: simulations > 0 }
    }
}

pub struct Mcts {
    config: TreeConfig,
    tree: Tree,
    /// Whether the tree's leaf needs [`Searcher::supply`].
    is_waiting: bool,
    /// Whether the caller evaluates. Its answers are cached, which makes tree reuse needless.
    uses_caller: bool,
    simulations: u32,
    simulated: u32,
    evaluations: u32,
    /// From the [`SearchRequest`].
    temperature: f32,
    dirichlet_noise: bool,
    given_noise: Option<Box<[f32; NUM_ACTIONS]>>,
    /// The Gumbel noise of each of the root's actions, by rank.
    noise: Vec<f32>,
    /// How many of the root's actions sequential halving begins with, and its schedule.
    considered: u32,
    schedule: Vec<u32>,
    /// A goal or an elimination, if this turn has one.
    win: Option<Solution>,
    /// What the root solver says of a root with one legal action, which is not searched.
    forced_proof: Proof,
}

impl Mcts {
    /// Draws the noise, and puts the root's actions in the order in which they will be visited.
    fn prepare_root(&mut self, rng: &mut Rng) {
        if self.tree.root_logits().len() == 1 {
            self.simulations = 0;
        }
        let (algorithm, noise) = (self.config.algorithm, &mut self.noise);
        self.tree.edit_root_logits(|logits| {
            logits.sort_unstable_by_key(|packed| packed.action());
            noise.clear();
            noise.extend(logits.iter().map(|packed| match &self.given_noise {
                Some(given) => given[packed.action().index()],
                None => random::scaled_gumbel(self.temperature, rng),
            }));
            if let (Algorithm::Puct { dirichlet_alpha, dirichlet_fraction, .. }, 1..) =
                (algorithm, self.simulations)
            {
                let fraction = if self.dirichlet_noise { dirichlet_fraction } else { 0.0 };
                puct::add_dirichlet_noise(logits, dirichlet_alpha, fraction, rng);
            }
            // Gumbel visits by logit plus noise. PUCT uses the noise only for its final choice.
            let is_gumbel = matches!(algorithm, Algorithm::Gumbel { .. });
            let mut ranked: Vec<_> = (logits.iter().zip(&*noise))
                .map(|(&packed, &noise)| {
                    (packed.logit() + if is_gumbel { noise } else { 0.0 }, packed, noise)
                })
                .collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (rank, (_, packed, drawn)) in ranked.into_iter().enumerate() {
                (logits[rank], noise[rank]) = (packed, drawn);
            }
        });
        self.considered = 0;
        if let Algorithm::Gumbel { max_considered } = algorithm {
            self.considered = self.noise.len().min(max_considered) as u32;
            gumbel::halving_schedule(
                self.considered as usize,
                self.simulations as usize,
                &mut self.schedule,
            );
        }
    }

    /// The root edge to play, and the logits of the policy target.
    fn choose(&self, edges: &[Edge]) -> (Edge, Vec<f32>) {
        let max_visits =
            edges.iter().filter(|edge| !edge.proof.is_lost()).map(|edge| edge.visits).max();
        let logits: Vec<f32> = match self.config.algorithm {
            Algorithm::Gumbel { .. } => {
                let chosen = gumbel::select_root(&self.tree, &self.noise, max_visits.unwrap_or(0));
                return (chosen, gumbel::improved_logits(&self.tree, edges));
            }
            Algorithm::Puct { .. } if max_visits == Some(0) => {
                self.tree.root_logits().iter().map(|packed| packed.logit()).collect()
            }
            Algorithm::Puct { .. } => edges.iter().map(|edge| (edge.visits as f32).ln()).collect(),
        };
        (best_edge(edges.iter().copied(), |edge| logits[edge.rank] + self.noise[edge.rank]), logits)
    }

    /// The policy target leaves out the edges that are proven worse than the one to play.
    fn decide_by_search(&self, state: &GameState, decision: &mut Decision) {
        let (root, edges) = (self.tree.node(0), self.tree.root_edges());
        let (chosen, logits) = self.choose(&edges);
        (decision.action, decision.value, decision.proof) =
            (chosen.action, root.mean_value(), root.proof);
        if self.forced_proof.is_known() {
            (decision.value, decision.proof) = (self.forced_proof.value(), self.forced_proof);
            decision.q.fill(decision.value);
        }
        for (edge, logit) in edges.iter().zip(logits) {
            let place = state.legal().count_below(edge.action);
            if edge.visits > 0 {
                (decision.visits[place], decision.q[place]) = (edge.visits, edge.q);
            }
            if edge.proof.sign() == chosen.proof.sign() {
                decision.policy[place] = logit;
            }
        }
    }
}

impl Searcher for Mcts {
    type Config = TreeConfig;

    fn new(&config: &TreeConfig) -> Self {
        Self {
            config,
            tree: Tree::default(),
            is_waiting: false,
            uses_caller: false,
            simulations: 0,
            simulated: 0,
            evaluations: 0,
            temperature: 0.0,
            dirichlet_noise: false,
            given_noise: None,
            noise: Vec::new(),
            considered: 0,
            schedule: Vec::new(),
            win: None,
            forced_proof: Proof::UNKNOWN,
        }
    }

    fn begin(&mut self, state: &GameState, request: SearchRequest, rng: &mut Rng) {
        self.tree.restart(state);
        (self.simulations, self.simulated, self.evaluations) = (request.simulations, 0, 0);
        (self.temperature, self.dirichlet_noise) = (request.temperature, request.dirichlet_noise);
        self.given_noise = request.gumbel_noise.copied().map(Box::new);
        (self.win, self.forced_proof) = (None, Proof::UNKNOWN);
        if self.config.solves_root {
            let path = state.position().winning_path(self.tree.line(), Effort::SkipImmobilization);
            if let Some(path) = path {
                self.win = Some(Solution { path, proof: Proof::WIN_IN_ONE });
            } else if state.legal().len() == 1 {
                let budget = Budget::new(SearchParams::default().solver_boards as u64, None);
                self.forced_proof = RootSolver::solve(state, budget)
                    .map_or(Proof::UNKNOWN, |solution| solution.proof);
            }
        }
        self.is_waiting = self.win.is_none();
        if self.is_waiting && self.tree.reuse_evaluation() {
            (self.is_waiting, self.evaluations) = (false, 1);
            self.prepare_root(rng);
        }
    }

    /// Evaluates the root, or runs one simulation.
    #[inline(always)]
    fn advance(
        &mut self,
        state: &GameState,
        mut evaluator: Option<&mut NativeEvaluator>,
        rng: &mut Rng,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        if self.is_waiting {
            self.uses_caller = evaluator.is_none();
            let Some(evaluator) = evaluator else { return Ok(Progress::Waiting) };
            stats.evaluated += 1;
            let root = *self.tree.leaf();
            self.supply(0, evaluator.evaluate(&root, &mut Logits::new()), rng)?;
            return Ok(Progress::Running);
        } else if self.win.is_some() || self.tree.node(0).proof.is_known() {
            stats.proven +=
                u64::from(self.simulations - self.simulated) + u64::from(self.win.is_some());
            return Ok(Progress::Done);
        } else if self.simulated == self.simulations {
            return Ok(Progress::Done);
        }
        let leaf = self.tree.simulate(
            state,
            evaluator.as_deref_mut(),
            #[inline(always)]
            |tree, index| match self.config.algorithm {
                Algorithm::Gumbel { .. } if index == 0 => {
                    gumbel::select_root(tree, &self.noise, self.schedule[self.simulated as usize])
                }
                Algorithm::Gumbel { .. } => gumbel::select(tree, index),
                Algorithm::Puct { cpuct, .. } => puct::select(tree, index, cpuct),
            },
        )?;
        self.simulated += 1;
        stats.simulations += 1;
        match (leaf, evaluator) {
            (Leaf::Proven, _) => stats.proven += 1,
            (Leaf::Reused, _) => {
                stats.cached += 1;
                self.evaluations += 1;
            }
            (Leaf::New, Some(evaluator)) => {
                stats.evaluated += 1;
                self.evaluations += 1;
                self.tree.set_value(evaluator.value(self.tree.leaf()));
            }
            (Leaf::New, None) => self.is_waiting = true,
        }
        Ok(if self.is_waiting { Progress::Waiting } else { Progress::Running })
    }

    #[inline(always)]
    fn leaves(&self) -> &[Position] {
        std::slice::from_ref(self.tree.leaf())
    }

    fn path_to(&self, _: usize) -> Vec<Action> {
        self.tree.path_to_leaf()
    }

    #[inline(always)]
    fn supply(&mut self, _: usize, evaluation: Evaluation, rng: &mut Rng) -> Result<(), BadLogits> {
        self.tree.expand(evaluation)?;
        self.is_waiting = false;
        self.evaluations += 1;
        if self.simulated == 0 {
            self.prepare_root(rng);
        }
        Ok(())
    }

    fn decide(&self, state: &GameState, decision: &mut Decision) {
        decision.reset(state.legal(), self.evaluations);
        match self.win {
            Some(win) => win.decide(state, decision),
            None => self.decide_by_search(state, decision),
        }
        softmax(&mut decision.policy);
    }

    fn follow(&mut self, action: Option<Action>) {
        self.tree.follow(action.filter(|_| !self.uses_caller));
    }

    #[inline(always)]
    fn prefetch(&self, stage: Prefetch) {
        if stage != Prefetch::Nodes {
            return;
        }
        let stays_at_root = self.simulated < self.considered;
        if !stays_at_root {
            prefetch_all(&self.noise);
        }
        prefetch(self.schedule.as_ptr().wrapping_add(self.simulated as usize));
        self.tree.prefetch(stays_at_root);
    }
}
