//! One decision: a search that pauses whenever it needs an evaluation.

use super::evaluator::softmax;
use super::tree::{Leaf, Tree, best_edge};
use super::{Evaluation, Progress, Stats, gumbel, puct};
use crate::encode::BadLogits;
use crate::rules::{Action, NUM_ACTIONS, Position, Referee};
use crate::runtime::random::{self, Rng};

#[derive(Clone, Copy, Debug, Default)]
pub enum Algorithm {
    #[default]
    Gumbel,
    Puct {
        exploration: f32,
        noise_alpha: f32,
        noise_fraction: f32,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub algorithm: Algorithm,
    /// With none, the action is drawn from the evaluator's policy and nothing is proved.
    pub simulations: u32,
    /// Scales the Gumbel noise that is added to logits, or to the logarithms of PUCT's visits.
    pub temperature: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub action: Action,
    /// For the side to move.
    pub value: f32,
    /// A probability and a count of visits for each legal action, in order.
    pub policy: Vec<f32>,
    pub visits: Vec<u32>,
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
    /// The first action of a goal, if the root has one.
    scoring: Option<Action>,
}

impl Thinker {
    /// The game must not be over, nor change until the decision is taken.
    pub fn begin(&mut self, referee: &Referee, settings: Settings) {
        self.tree.restart(referee);
        (self.settings, self.simulated) = (settings, 0);
        let goal = (settings.simulations > 0).then(|| referee.position().goal_path()).flatten();
        self.scoring = goal.map(|path| path.steps().next().map_or(Action::END_TURN, Action::from));
        self.waiting = self.scoring.is_none().then_some(0);
    }

    /// Uses this Gumbel noise instead of drawing it, to compare with other implementations.
    pub fn fix_noise(&mut self, noise: Option<Box<[f32; NUM_ACTIONS]>>) {
        self.given_noise = noise;
    }

    /// The position to evaluate, after [`Progress::Waiting`].
    pub fn request(&self) -> &Position {
        &self.tree.node(self.waiting.unwrap_or(0)).position
    }

    #[inline(always)]
    pub fn supply(&mut self, evaluation: Evaluation, rng: &mut Rng) -> Result<(), BadLogits> {
        let Some(index) = self.waiting else { return Ok(()) };
        self.tree.expand(index, evaluation)?;
        self.waiting = None;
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
            Algorithm::Gumbel => gumbel::schedule(
                edges.len(),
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
        } else if self.scoring.is_some() || self.tree.node(0).proof != 0 {
            let spared = u64::from(self.settings.simulations - self.simulated)
                + u64::from(self.scoring.is_some());
            stats.proven += spared;
            return Progress::Done;
        } else if self.simulated == self.settings.simulations {
            return Progress::Done;
        }
        let leaf = self.tree.simulate(
            referee.history(),
            #[inline(always)]
            |tree, index| match self.settings.algorithm {
                Algorithm::Gumbel if index == 0 => {
                    gumbel::select_root(tree, &self.noise, self.schedule[self.simulated as usize])
                }
                Algorithm::Gumbel => gumbel::select(tree, index),
                Algorithm::Puct { exploration, .. } => puct::select(tree, index, exploration),
            },
        );
        self.simulated += 1;
        stats.simulations += 1;
        match leaf {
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
        if let Some(action) = self.scoring {
            (decision.action, decision.value) = (action, 1.0);
            let keeps_goal = |action: Action| match action.step() {
                Some(step) => root.position.stepped(step).can_goal(),
                None => Some(action) == self.scoring,
            };
            let logit = |action| if keeps_goal(action) { 0.0 } else { f32::NEG_INFINITY };
            decision.policy.extend(root.legal.iter().map(logit));
            decision.visits.resize(decision.policy.len(), 0);
            return softmax(&mut decision.policy);
        }
        let edges = self.tree.edges(0);
        let (chosen, logits) = self.choose();
        (decision.action, decision.value) = (edges[chosen].action, root.mean);
        let mut searched = edges.iter().zip(logits).peekable();
        for action in root.legal.iter() {
            let found = searched.next_if(|(edge, _)| edge.action == action);
            decision.visits.push(found.map_or(0, |(edge, _)| edge.visits));
            let in_policy = found.filter(|(edge, _)| edge.proof == edges[chosen].proof);
            decision.policy.push(in_policy.map_or(f32::NEG_INFINITY, |(_, logit)| logit));
        }
        softmax(&mut decision.policy);
    }

    /// The root edge to play, and the logits of the policy to learn.
    fn choose(&self) -> (usize, Vec<f32>) {
        let edges = self.tree.edges(0);
        let most = edges.iter().filter(|edge| !edge.is_lost()).map(|edge| edge.visits).max();
        let logits: Vec<f32> = match self.settings.algorithm {
            Algorithm::Gumbel => {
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
