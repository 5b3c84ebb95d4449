//! One decision: a search that pauses whenever it needs an evaluation.

use super::nodes::{Edge, Leaf, Tree, best_edge};
use super::{gumbel, puct};
use crate::encode::BadLogits;
use crate::eval::softmax;
use crate::eval::{Evaluation, Evaluator, Logits};
use crate::rules::{Action, GameState, Line, NUM_ACTIONS, Position};
use crate::runtime::random::{self, Rng};
use crate::search::job::{Progress, Stats};
use crate::simd::{prefetch, prefetch_all};
use crate::tactics::{Defender, Effort, WinInTwo};

#[derive(Clone, Copy, Debug)]
pub enum Algorithm {
    Gumbel { max_considered: usize },
    Puct { exploration: f32, noise_alpha: f32, noise_fraction: f32 },
}

impl Default for Algorithm {
    fn default() -> Self {
        Self::Gumbel { max_considered: 16 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub algorithm: Algorithm,
    /// With none, the action is drawn from the evaluator's policy.
    pub simulations: u32,
    /// Scales the Gumbel noise that is added to logits, or to the logarithms of PUCT's visits.
    pub temperature: f32,
    /// Whether the root goes without the exact solvers, so that a win may be passed over.
    pub is_blind: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub action: Action,
    /// For the side to move.
    pub value: f32,
    /// For each legal action in order: a probability, its visits, and its value or NaN.
    pub policy: Vec<f32>,
    pub visits: Vec<u32>,
    pub q: Vec<f32>,
    /// The positions whose evaluation the search used.
    pub evaluations: u32,
}

#[derive(Default)]
pub struct Mcts {
    settings: Settings,
    tree: Tree,
    /// For [`Self::supply`].
    is_waiting: bool,
    simulated: u32,
    /// For each action, when the caller chose the noise.
    given_noise: Option<Box<[f32; NUM_ACTIONS]>>,
    /// For each of the root's choices.
    noise: Vec<f32>,
    /// How many simulations try a new action of the root, before any goes deeper.
    considered: u32,
    schedule: Vec<u32>,
    evaluations: u32,
    /// The first action of a goal or an elimination, if this turn has one.
    winning: Option<Action>,
    /// What the solvers say of a root with one legal action, which is not searched.
    forced_value: Option<f32>,
}

/// 1 if the mover wins in two turns, and -1 if it loses in one.
fn proven_value(state: &GameState) -> Option<f32> {
    if state.position().in_setup() {
        return None;
    } else if state.position().can_win(&Line::after(state.history()), Effort::Exact) {
        return Some(1.0);
    } else if !Defender::new(state.history(), Effort::Quick)
        .can_defend(state.history(), state.position())
    {
        return Some(-1.0);
    }
    let mut search = WinInTwo::new(state, &[], Effort::Quick);
    search.advance_for(state, std::time::Duration::MAX);
    search.found().map(|_| 1.0)
}

impl Mcts {
    /// The game must not be over, nor change until the decision is taken.
    pub fn begin(&mut self, state: &GameState, settings: Settings, rng: &mut Rng) {
        self.tree.restart(state);
        (self.settings, self.simulated, self.evaluations) = (settings, 0, 0);
        let (position, solves) = (state.position(), !settings.is_blind);
        let win = solves.then(|| position.winning_path(self.tree.line(), Effort::Never)).flatten();
        self.winning = win.and_then(|path| position.turn_of(path).next());
        let is_forced = solves && win.is_none() && state.legal().len() == 1;
        self.forced_value = is_forced.then(|| proven_value(state)).flatten();
        self.is_waiting = self.winning.is_none();
        if self.is_waiting && self.tree.recall() {
            (self.is_waiting, self.evaluations) = (false, 1);
            self.prepare_root(rng);
        }
    }

    /// Notes an action of the game, so that the next search can use this one's evaluations. With
    /// `None`, that one is of another game.
    pub fn follow(&mut self, action: Option<Action>) {
        self.tree.follow(action);
    }

    /// Uses this Gumbel noise instead of drawing it, to compare with other implementations.
    pub fn fix_noise(&mut self, noise: Option<Box<[f32; NUM_ACTIONS]>>) {
        self.given_noise = noise;
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        let is_within_root = self.simulated < self.considered;
        if !is_within_root {
            prefetch_all(&self.noise);
        }
        prefetch(self.schedule.as_ptr().wrapping_add(self.simulated as usize));
        self.tree.prefetch(is_within_root);
    }

    /// The position to evaluate, after [`Progress::Waiting`].
    pub fn request(&self) -> &Position {
        self.tree.leaf()
    }

    #[inline(always)]
    pub fn supply(&mut self, evaluation: Evaluation, rng: &mut Rng) -> Result<(), BadLogits> {
        if self.is_waiting {
            self.tree.expand(evaluation)?;
            (self.is_waiting, self.evaluations) = (false, self.evaluations + 1);
            if self.simulated == 0 {
                self.prepare_root(rng);
            }
        }
        Ok(())
    }

    /// Draws the noise, and puts the root's actions in the order in which they will be tried.
    fn prepare_root(&mut self, rng: &mut Rng) {
        let Settings { algorithm, temperature, ref mut simulations, .. } = self.settings;
        let (noise, given) = (&mut self.noise, &self.given_noise);
        if self.tree.choices().len() == 1 {
            *simulations = 0;
        }
        self.tree.arrange_root(|choices| {
            choices.sort_unstable_by_key(|choice| choice.action());
            noise.clear();
            noise.extend(choices.iter().map(|choice| match given {
                Some(given) => given[choice.action().index()],
                None => temperature * random::gumbel(rng),
            }));
            if let (Algorithm::Puct { noise_alpha, noise_fraction, .. }, 1..) =
                (algorithm, *simulations)
            {
                puct::add_noise(choices, noise_alpha, noise_fraction, rng);
            }
            let is_gumbel = matches!(algorithm, Algorithm::Gumbel { .. });
            let mut all: Vec<_> = (choices.iter().zip(&*noise))
                .map(|(&choice, &noise)| {
                    (choice.logit() + if is_gumbel { noise } else { 0.0 }, choice, noise)
                })
                .collect();
            all.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (rank, (_, choice, drawn)) in all.into_iter().enumerate() {
                (choices[rank], noise[rank]) = (choice, drawn);
            }
        });
        self.considered = 0;
        if let Algorithm::Gumbel { max_considered } = algorithm {
            self.considered = self.noise.len().min(max_considered) as u32;
            gumbel::schedule(self.considered as usize, *simulations as usize, &mut self.schedule);
        }
    }

    /// Runs one simulation, unless the search is waiting or over. With a `judge` it never waits.
    #[inline(always)]
    pub fn advance(
        &mut self,
        state: &GameState,
        mut judge: Option<&mut (dyn Evaluator + '_)>,
        rng: &mut Rng,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        if self.is_waiting {
            let Some(judge) = judge else { return Ok(Progress::Waiting) };
            stats.evaluated += 1;
            self.supply(judge.evaluate(&{ *self.request() }, &mut Logits::new()), rng)?;
            return Ok(Progress::Running);
        } else if self.winning.is_some() || self.tree.node(0).proof != 0 {
            let spared = u64::from(self.settings.simulations - self.simulated)
                + u64::from(self.winning.is_some());
            stats.proven += spared;
            return Ok(Progress::Done);
        } else if self.simulated == self.settings.simulations {
            return Ok(Progress::Done);
        }
        let leaf = self.tree.simulate(
            state,
            judge.as_deref_mut(),
            #[inline(always)]
            |tree, index| match self.settings.algorithm {
                Algorithm::Gumbel { .. } if index == 0 => {
                    gumbel::select_root(tree, &self.noise, self.schedule[self.simulated as usize])
                }
                Algorithm::Gumbel { .. } => gumbel::select(tree, index),
                Algorithm::Puct { exploration, .. } => puct::select(tree, index, exploration),
            },
        )?;
        self.simulated += 1;
        stats.simulations += 1;
        match (leaf, judge) {
            (Leaf::Proven, _) => stats.proven += 1,
            (Leaf::Recalled, _) => {
                (stats.cached, self.evaluations) = (stats.cached + 1, self.evaluations + 1);
            }
            (Leaf::Unknown, Some(judge)) => {
                (stats.evaluated, self.evaluations) = (stats.evaluated + 1, self.evaluations + 1);
                self.tree.set_value(judge.value(self.tree.leaf()));
            }
            (Leaf::Unknown, None) => self.is_waiting = true,
        }
        Ok(if self.is_waiting { Progress::Waiting } else { Progress::Running })
    }

    /// The result, after [`Progress::Done`].
    pub fn decide(&self, state: &GameState, decision: &mut Decision) {
        let legal = state.legal();
        let Decision { policy, visits, q, .. } = decision;
        policy.clear();
        visits.clear();
        q.clear();
        visits.resize(legal.len(), 0);
        decision.evaluations = self.evaluations;
        if let Some(action) = self.winning {
            (decision.action, decision.value) = (action, 1.0);
            for other in legal.iter() {
                let wins = other == action || self.keeps_win(state.position(), other);
                policy.push(if wins { 0.0 } else { f32::NEG_INFINITY });
                q.push(if wins { 1.0 } else { f32::NAN });
            }
            return softmax(policy);
        }
        let edges = self.tree.root_edges();
        let (chosen, logits) = self.choose(&edges);
        decision.action = chosen.action;
        decision.value = self.forced_value.unwrap_or(self.tree.node(0).mean());
        policy.resize(legal.len(), f32::NEG_INFINITY);
        q.resize(legal.len(), self.forced_value.unwrap_or(f32::NAN));
        for (edge, logit) in edges.iter().zip(logits) {
            let place = legal.count_below(edge.action);
            if edge.visits > 0 {
                (visits[place], q[place]) = (edge.visits, edge.q);
            }
            if edge.proof == chosen.proof {
                policy[place] = logit;
            }
        }
        softmax(policy);
    }

    fn keeps_win(&self, root: &Position, action: Action) -> bool {
        let next = action.step().map(|step| root.stepped(step));
        next.is_some_and(|next| next.can_win(self.tree.line(), Effort::Never))
    }

    /// The root edge to play, and the logits of the policy to learn.
    fn choose(&self, edges: &[Edge]) -> (Edge, Vec<f32>) {
        let most = edges.iter().filter(|edge| !edge.is_lost()).map(|edge| edge.visits).max();
        let logits: Vec<f32> = match self.settings.algorithm {
            Algorithm::Gumbel { .. } => {
                let chosen = gumbel::select_root(&self.tree, &self.noise, most.unwrap_or(0));
                return (chosen, gumbel::improved_logits(&self.tree, edges));
            }
            Algorithm::Puct { .. } if most == Some(0) => {
                self.tree.choices().iter().map(|choice| choice.logit()).collect()
            }
            Algorithm::Puct { .. } => edges.iter().map(|edge| (edge.visits as f32).ln()).collect(),
        };
        (best_edge(edges.iter().copied(), |edge| logits[edge.rank] + self.noise[edge.rank]), logits)
    }
}
