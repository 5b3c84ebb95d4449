//! One decision: a search that pauses whenever it needs an evaluation.

use super::evaluator::softmax;
use super::tree::{Leaf, Tree, best_edge};
use super::{Evaluation, Progress, Stats, gumbel, puct};
use crate::encode::BadLogits;
use crate::rules::{Action, Line, NUM_ACTIONS, Position, Referee};
use crate::runtime::cpu::{prefetch, prefetch_all};
use crate::runtime::random::{self, Rng};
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
pub struct Thinker {
    settings: Settings,
    tree: Tree,
    /// The node that [`Self::supply`] will expand.
    waiting: Option<usize>,
    simulated: u32,
    /// For each action, when the caller chose the noise.
    given_noise: Option<Box<[f32; NUM_ACTIONS]>>,
    noise: Vec<f32>,
    schedule: Vec<u32>,
    evaluations: u32,
    /// The first action of a goal or an elimination, if this turn has one.
    winning: Option<Action>,
    /// What the solvers say of a root with one legal action, which is not searched.
    forced_value: Option<f32>,
}

/// 1 if the mover wins in two turns, and -1 if it loses in one.
fn proven_value(referee: &Referee) -> Option<f32> {
    if referee.position().in_setup() {
        return None;
    } else if referee.position().can_win(&Line::after(referee.history()), Effort::Exact) {
        return Some(1.0);
    } else if !Defender::new(referee.history(), Effort::Quick)
        .can_defend(referee.history(), referee.position())
    {
        return Some(-1.0);
    }
    let mut search = WinInTwo::new(referee, &[], Effort::Quick);
    search.advance_for(referee, std::time::Duration::MAX);
    search.found().map(|_| 1.0)
}

impl Thinker {
    /// The game must not be over, nor change until the decision is taken.
    pub fn begin(&mut self, referee: &Referee, settings: Settings, rng: &mut Rng) {
        self.tree.restart(referee);
        (self.settings, self.simulated, self.evaluations) = (settings, 0, 0);
        let (position, solves) = (referee.position(), !settings.is_blind);
        let win = solves.then(|| position.winning_path(self.tree.line(), Effort::Never)).flatten();
        self.winning = win.and_then(|path| position.turn_of(path).next());
        let is_forced = solves && win.is_none() && referee.legal().len() == 1;
        self.forced_value = is_forced.then(|| proven_value(referee)).flatten();
        self.waiting = self.winning.is_none().then_some(0);
        if self.waiting.is_some() && self.tree.recall(0) {
            (self.waiting, self.evaluations) = (None, 1);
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
        prefetch_all(&self.noise);
        prefetch(self.schedule.as_ptr().wrapping_add(self.simulated as usize));
        self.tree.prefetch(self.waiting.unwrap_or(0));
    }

    /// The position to evaluate, after [`Progress::Waiting`].
    pub fn request(&self) -> &Position {
        &self.tree.node(self.waiting.unwrap_or(0)).position
    }

    #[inline(always)]
    pub fn supply(&mut self, evaluation: Evaluation, rng: &mut Rng) -> Result<(), BadLogits> {
        let Some(index) = self.waiting else { return Ok(()) };
        self.tree.expand(index, evaluation)?;
        (self.waiting, self.evaluations) = (None, self.evaluations + 1);
        if index == 0 {
            self.prepare_root(rng);
        }
        Ok(())
    }

    fn prepare_root(&mut self, rng: &mut Rng) {
        let (edges, temperature) = (self.tree.root_edges_mut(), self.settings.temperature);
        self.noise.clear();
        self.noise.extend(edges.iter().map(|edge| match &self.given_noise {
            Some(given) => given[edge.action.index()],
            None => temperature * random::gumbel(rng),
        }));
        if edges.len() == 1 {
            self.settings.simulations = 0;
        }
        match self.settings.algorithm {
            _ if self.settings.simulations == 0 => {}
            Algorithm::Gumbel { max_considered } => gumbel::schedule(
                edges.len().min(max_considered),
                self.settings.simulations as usize,
                &mut self.schedule,
            ),
            Algorithm::Puct { noise_alpha, noise_fraction, .. } => {
                puct::add_noise(edges, noise_alpha, noise_fraction, rng);
            }
        }
    }

    /// Runs one simulation, unless the search is waiting or over.
    #[inline(always)]
    pub fn advance(&mut self, referee: &Referee, stats: &mut Stats) -> Progress {
        if self.waiting.is_some() {
            return Progress::Waiting;
        } else if self.winning.is_some() || self.tree.node(0).proof != 0 {
            let spared = u64::from(self.settings.simulations - self.simulated)
                + u64::from(self.winning.is_some());
            stats.proven += spared;
            return Progress::Done;
        } else if self.simulated == self.settings.simulations {
            return Progress::Done;
        }
        let leaf = self.tree.simulate(
            referee.history(),
            #[inline(always)]
            |tree, index| match self.settings.algorithm {
                Algorithm::Gumbel { .. } if index == 0 => {
                    gumbel::select_root(tree, &self.noise, self.schedule[self.simulated as usize])
                }
                Algorithm::Gumbel { .. } => gumbel::select(tree, index),
                Algorithm::Puct { exploration, .. } => puct::select(tree, index, exploration),
            },
        );
        self.simulated += 1;
        stats.simulations += 1;
        match leaf {
            Leaf::Unknown(index) if self.tree.recall(index) => {
                (stats.cached, self.evaluations) = (stats.cached + 1, self.evaluations + 1);
                Progress::Running
            }
            Leaf::Unknown(index) => {
                self.waiting = Some(index);
                Progress::Waiting
            }
            Leaf::Proven => {
                stats.proven += 1;
                Progress::Running
            }
        }
    }

    /// The result, after [`Progress::Done`].
    pub fn decide(&self, decision: &mut Decision) {
        let root = self.tree.node(0);
        decision.policy.clear();
        decision.visits.clear();
        decision.q.clear();
        decision.evaluations = self.evaluations;
        if let Some(action) = self.winning {
            (decision.action, decision.value) = (action, 1.0);
            for other in root.legal.iter() {
                let wins = other == action || self.keeps_win(other);
                decision.policy.push(if wins { 0.0 } else { f32::NEG_INFINITY });
                decision.q.push(if wins { 1.0 } else { f32::NAN });
            }
            decision.visits.resize(decision.policy.len(), 0);
            return softmax(&mut decision.policy);
        }
        let edges = self.tree.edges(0);
        let (chosen, logits) = self.choose();
        decision.action = edges[chosen].action;
        decision.value = self.forced_value.unwrap_or(root.mean);
        let mut searched = edges.iter().zip(logits).peekable();
        for action in root.legal.iter() {
            let found = searched.next_if(|(edge, _)| edge.action == action);
            decision.visits.push(found.map_or(0, |(edge, _)| edge.visits));
            let visited = found.filter(|(edge, _)| edge.visits > 0);
            decision
                .q
                .push(visited.map(|(edge, _)| edge.q).or(self.forced_value).unwrap_or(f32::NAN));
            let in_policy = found.filter(|(edge, _)| edge.proof == edges[chosen].proof);
            decision.policy.push(in_policy.map_or(f32::NEG_INFINITY, |(_, logit)| logit));
        }
        softmax(&mut decision.policy);
    }

    fn keeps_win(&self, action: Action) -> bool {
        let next = action.step().map(|step| self.tree.node(0).position.stepped(step));
        next.is_some_and(|next| next.can_win(self.tree.line(), Effort::Never))
    }

    /// The root edge to play, and the logits of the policy to learn.
    fn choose(&self) -> (usize, Vec<f32>) {
        let edges = self.tree.edges(0);
        let most = edges.iter().filter(|edge| !edge.is_lost()).map(|edge| edge.visits).max();
        let logits: Vec<f32> = match self.settings.algorithm {
            Algorithm::Gumbel { .. } => {
                let chosen = gumbel::select_root(&self.tree, &self.noise, most.unwrap_or(0));
                return (chosen, gumbel::improved_logits(&self.tree).collect());
            }
            Algorithm::Puct { .. } if most == Some(0) => {
                edges.iter().map(|edge| edge.logit).collect()
            }
            Algorithm::Puct { .. } => edges.iter().map(|edge| (edge.visits as f32).ln()).collect(),
        };
        (best_edge(edges, |i, _| logits[i] + self.noise[i]), logits)
    }
}
