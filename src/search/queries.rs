//! One search for each of a list of positions.

use super::{
    Algorithm, Decision, Evaluation, Job, Judge, Progress, Settings, Source, Stats, Thinker,
};
use crate::encode::BadLogits;
use crate::rules::{ActionSet, NUM_ACTIONS, Position, Referee};
use crate::runtime::random::{self, Rng};

pub struct Query {
    index: usize,
    referee: Referee,
    thinker: Thinker,
    rng: Rng,
}

impl Job for Query {
    #[inline(always)]
    fn advance(
        &mut self,
        judge: Option<&mut (dyn Judge + '_)>,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits> {
        self.thinker.advance(&self.referee, judge, &mut self.rng, stats)
    }

    #[inline(always)]
    fn prefetch(&self) {
        self.thinker.prefetch();
    }

    fn request(&self) -> &Position {
        self.thinker.request()
    }

    #[inline(always)]
    fn supply(&mut self, evaluation: Evaluation) -> Result<(), BadLogits> {
        self.thinker.supply(evaluation, &mut self.rng)
    }
}

pub struct Queries {
    waiting: std::iter::Enumerate<std::vec::IntoIter<Referee>>,
    settings: Settings,
    seed: u64,
    /// Gumbel noise for each position, in place of the seed's.
    pub noise: Vec<[f32; NUM_ACTIONS]>,
    /// Each position's legal actions and decision, complete once the driver is done.
    pub results: Vec<(ActionSet, Decision)>,
}

impl Queries {
    /// No game may be over. At temperature 0 there is no noise of any kind.
    pub fn new(referees: Vec<Referee>, mut settings: Settings, seed: u64) -> Self {
        if let (Algorithm::Puct { noise_fraction, .. }, 0.0) =
            (&mut settings.algorithm, settings.temperature)
        {
            *noise_fraction = 0.0;
        }
        let results =
            referees.iter().map(|referee| (*referee.legal(), Decision::default())).collect();
        Self {
            waiting: referees.into_iter().enumerate(),
            settings,
            seed,
            noise: Vec::new(),
            results,
        }
    }
}

impl Source for Queries {
    type Job = Query;

    fn exchange(&mut self, finished: Option<Query>) -> Option<Query> {
        let mut thinker = finished.map_or_else(Thinker::default, |query| {
            query.thinker.decide(&query.referee, &mut self.results[query.index].1);
            query.thinker
        });
        let (index, referee) = self.waiting.next()?;
        let mut rng = random::stream(self.seed, index as u64);
        thinker.fix_noise(self.noise.get(index).copied().map(Box::new));
        thinker.begin(&referee, self.settings, &mut rng);
        Some(Query { index, referee, thinker, rng })
    }
}
