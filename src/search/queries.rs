//! One search for each of a list of positions.

use super::{Algorithm, Decision, Job, Mcts, Progress, Settings, Source, Stats};
use crate::encode::BadLogits;
use crate::eval::{Evaluation, Evaluator};
use crate::rules::{ActionSet, GameState, NUM_ACTIONS, Position};
use crate::runtime::random::{self, Rng};

pub struct Query {
    index: usize,
    state: GameState,
    mcts: Mcts,
    rng: Rng,
}

impl Job for Query {
    #[inline(always)]
    fn advance(
        &mut self,
        judge: Option<&mut (dyn Evaluator + '_)>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        self.mcts.advance(&self.state, judge, &mut self.rng, stats)
    }

    #[inline(always)]
    fn prefetch(&self) {
        self.mcts.prefetch();
    }

    fn request(&self) -> &Position {
        self.mcts.request()
    }

    #[inline(always)]
    fn supply(&mut self, evaluation: Evaluation) -> Result<(), BadLogits> {
        self.mcts.supply(evaluation, &mut self.rng)
    }
}

pub struct Queries {
    waiting: std::iter::Enumerate<std::vec::IntoIter<GameState>>,
    settings: Settings,
    seed: u64,
    /// Gumbel noise for each position, in place of the seed's.
    pub noise: Vec<[f32; NUM_ACTIONS]>,
    /// Each position's legal actions and decision, complete once the driver is done.
    pub results: Vec<(ActionSet, Decision)>,
}

impl Queries {
    /// No game may be over. At temperature 0 there is no noise of any kind.
    pub fn new(states: Vec<GameState>, mut settings: Settings, seed: u64) -> Self {
        if let (Algorithm::Puct { noise_fraction, .. }, 0.0) =
            (&mut settings.algorithm, settings.temperature)
        {
            *noise_fraction = 0.0;
        }
        let results = states.iter().map(|state| (*state.legal(), Decision::default())).collect();
        Self { waiting: states.into_iter().enumerate(), settings, seed, noise: Vec::new(), results }
    }
}

impl Source for Queries {
    type Job = Query;

    fn exchange(&mut self, finished: Option<Query>) -> Option<Query> {
        let mut mcts = finished.map_or_else(Mcts::default, |query| {
            query.mcts.decide(&query.state, &mut self.results[query.index].1);
            query.mcts
        });
        let (index, state) = self.waiting.next()?;
        let mut rng = random::stream(self.seed, index as u64);
        mcts.fix_noise(self.noise.get(index).copied().map(Box::new));
        mcts.begin(&state, self.settings, &mut rng);
        Some(Query { index, state, mcts, rng })
    }
}
