//! Whole games as jobs for the search [`Driver`](crate::search::Driver).

use std::sync::Arc;

use crate::data::{Ending, Rows};
use crate::encode::BadLogits;
use crate::rules::{Action, Board, Outcome, Position, Referee};
use crate::runtime::random::{self, Rng};
use crate::search::{Decision, Evaluation, Job, Progress, Settings, Source, Stats, Thinker};

/// How every game of a run is played.
pub struct Plan {
    /// Game `i` begins from board `i`, wrapping round. There is one at least, and none is finished.
    pub starts: Vec<Board>,
    pub search: Settings,
    /// By turns completed since the starting board; the last holds from then on.
    pub temperatures: Vec<f32>,
    /// The share of decisions that get the full search. The others get `cheap_simulations`.
    pub full_search_share: f32,
    pub cheap_simulations: u32,
    pub max_turns: Option<u32>,
    pub seed: u64,
    /// The id of the game with index 0.
    pub first_id: i64,
}

pub struct Game {
    plan: Arc<Plan>,
    index: u64,
    referee: Referee,
    first_turn: u32,
    ply: usize,
    reuses: bool,
    rng: Rng,
    thinker: Thinker,
    /// Whether a search is under way, and if so whether it is a full one.
    thinking: Option<bool>,
    decision: Decision,
    rows: Rows,
}

impl Game {
    fn turns(&self) -> u32 {
        self.referee.turns() - self.first_turn
    }

    fn outcome(&self) -> Option<Outcome> {
        let cut_off = self.plan.max_turns.is_some_and(|limit| self.turns() >= limit);
        self.referee.outcome().or(cut_off.then(|| self.referee.score()))
    }

    #[inline(always)]
    fn act(&mut self, action: Action) {
        self.referee.act(action);
        self.thinker.follow(self.reuses.then_some(action));
        self.ply += usize::from(self.referee.position().used() == 0);
    }

    fn begin_search(&mut self) {
        let plan = &self.plan;
        let full = self.rng.f32() < plan.full_search_share;
        let simulations = if full { plan.search.simulations } else { plan.cheap_simulations };
        let temperature =
            plan.temperatures[(self.turns() as usize).min(plan.temperatures.len() - 1)];
        let settings = Settings { simulations, temperature, ..plan.search };
        self.thinker.begin(&self.referee, settings, &mut self.rng);
        self.thinking = Some(full);
    }
}

impl Job for Game {
    #[inline(always)]
    fn advance(&mut self, stats: &mut Stats) -> Progress {
        if let Some(full) = self.thinking {
            let progress = self.thinker.advance(&self.referee, stats);
            if progress != Progress::Done {
                return progress;
            }
            self.thinker.decide(&mut self.decision);
            let Decision { action, value, ref policy, .. } = self.decision;
            self.rows.push(
                &self.referee,
                self.ply,
                action,
                policy.iter().copied(),
                full,
                Some(value),
            );
            self.thinking = None;
            self.act(action);
        } else if self.outcome().is_some() {
            return Progress::Done;
        } else if let (1, Some(forced)) =
            (self.referee.legal().len(), self.referee.legal().iter().next())
        {
            self.rows.push(&self.referee, self.ply, forced, std::iter::once(1.0), false, None);
            self.act(forced);
        } else {
            self.begin_search();
        }
        Progress::Running
    }

    fn request(&self) -> &Position {
        self.thinker.request()
    }

    #[inline(always)]
    fn supply(&mut self, evaluation: Evaluation) -> Result<(), BadLogits> {
        self.thinker.supply(evaluation, &mut self.rng)
    }
}

/// A finished game, without its rows.
pub struct Summary {
    pub index: u64,
    pub rows: usize,
    pub plies: usize,
    pub outcome: Outcome,
}

pub struct SelfPlay {
    plan: Arc<Plan>,
    /// Whether a search takes over the evaluations of the one before. A cache does as much.
    pub reuses: bool,
    indices: Box<dyn Iterator<Item = u64> + Send + Sync>,
    /// The games finished and not yet taken away, and their rows in the same order.
    pub finished: Vec<Summary>,
    pub rows: Rows,
}

impl SelfPlay {
    /// A game's index and the seed decide all that is random in it.
    pub fn new(
        plan: Arc<Plan>,
        indices: impl Iterator<Item = u64> + Send + Sync + 'static,
    ) -> Self {
        Self {
            plan,
            reuses: false,
            indices: Box::new(indices),
            finished: Vec::new(),
            rows: Rows::default(),
        }
    }
}

impl Source for SelfPlay {
    type Job = Game;

    fn exchange(&mut self, finished: Option<Game>) -> Option<Game> {
        let thinker = finished.map_or_else(Thinker::default, |mut game| {
            let outcome = game.outcome().unwrap_or(game.referee.score());
            let game_id = self.plan.first_id.wrapping_add_unsigned(game.index);
            game.rows.finish_game(game_id, Ending::new(Some(outcome), &game.referee));
            self.finished.push(Summary {
                index: game.index,
                rows: game.rows.len(),
                plies: game.ply,
                outcome,
            });
            self.rows.append(&mut game.rows);
            game.thinker.follow(None);
            game.thinker
        });
        let index = self.indices.next()?;
        let start = &self.plan.starts[(index % self.plan.starts.len() as u64) as usize];
        Some(Game {
            plan: Arc::clone(&self.plan),
            index,
            referee: start.referee().clone(),
            first_turn: start.referee().turns(),
            ply: start.ply(),
            reuses: self.reuses,
            rng: random::stream(self.plan.seed, index),
            thinker,
            thinking: None,
            decision: Decision::default(),
            rows: Rows::default(),
        })
    }
}
