//! What self-play, reanalysis and players need of a search.

use super::coroutine::{Prefetch, Progress, Stats};
use super::proof::Proof;
use crate::encode::BadLogits;
use crate::eval::{Evaluation, NativeEvaluator};
use crate::rules::{Action, ActionSet, GameState, NUM_ACTIONS, Position};
use crate::runtime::random::Rng;

/// What may differ from one search to the next within a game.
#[derive(Clone, Copy, Debug, Default)]
pub struct SearchRequest<'a> {
    /// The tree's simulations for this step, or the graph's nodes for a whole turn.
    pub simulations: u32,
    /// Scales the Gumbel noise behind the choice of an action. At 0 the best one is played.
    pub temperature: f32,
    /// Whether PUCT mixes Dirichlet noise into the root's priors.
    pub dirichlet_noise: bool,
    /// Gumbel noise for each action in place of a random draw, to compare the tree with mctx.
    pub gumbel_noise: Option<&'a [f32; NUM_ACTIONS]>,
}

/// The result of a search. Values are for the side to move, from -1 to 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub action: Action,
    /// The policy target. This, `visits` and `q` have an entry for each legal action, in order.
    pub policy: Vec<f32>,
    pub visits: Vec<u32>,
    /// NaN for an action whose value is unknown.
    pub q: Vec<f32>,
    /// The value that the value target is made from: the root's searched value.
    pub value: f32,
    pub proof: Proof,
    /// The cost: how many positions' evaluations the search used.
    pub evaluations: u32,
}

impl Decision {
    /// Makes room for these actions, with no visits, unknown Q-values and policy logits of -inf.
    pub(super) fn reset(&mut self, legal: &ActionSet, evaluations: u32) {
        fn refill<T: Clone>(entries: &mut Vec<T>, count: usize, value: T) {
            entries.clear();
            entries.resize(count, value);
        }
        refill(&mut self.policy, legal.len(), f32::NEG_INFINITY);
        refill(&mut self.visits, legal.len(), 0);
        refill(&mut self.q, legal.len(), f32::NAN);
        self.evaluations = evaluations;
    }
}

/// A search for one decision at a time, which pauses whenever the caller has to evaluate leaves.
///
/// The game must not be over, and must not change between [`Self::begin`] and [`Self::decide`].
pub trait Searcher: Send + Sync + 'static {
    /// What stays the same for all its searches.
    type Config: Clone + Send + Sync;

    fn new(config: &Self::Config) -> Self;

    fn begin(&mut self, state: &GameState, request: SearchRequest, rng: &mut Rng);

    /// Does a little work. With a native evaluator it never gives [`Progress::Waiting`].
    fn advance(
        &mut self,
        state: &GameState,
        evaluator: Option<&mut NativeEvaluator>,
        rng: &mut Rng,
        stats: &mut Stats,
    ) -> Result<Progress, BadLogits>;

    /// After [`Progress::Waiting`], the positions to [supply](Self::supply) before it advances.
    fn leaves(&self) -> &[Position];

    /// The actions from the root to one of those leaves.
    fn path_to(&self, leaf: usize) -> Vec<Action>;

    fn supply(
        &mut self,
        leaf: usize,
        evaluation: Evaluation,
        rng: &mut Rng,
    ) -> Result<(), BadLogits>;

    /// Writes the result, after [`Progress::Done`].
    fn decide(&self, state: &GameState, decision: &mut Decision);

    /// Notes an action of the game, so that the next search can reuse this one's nodes. `None` says
    /// that the next search is of another game, or has another evaluator.
    fn follow(&mut self, action: Option<Action>);

    /// Asks for the memory that the next call of [`Self::advance`] will touch.
    fn prefetch(&self, _: Prefetch) {}
}
