//! The engine: a driver with one graph search, which the caller starts, watches and stops.

use std::sync::Arc;

use super::coroutine::Source;
use super::driver::{Driver, DriverConfig};
use super::graph::{GraphConfig, GraphSearch, Limits, Report, Snapshot};
use crate::eval::{Backend, BadEvaluation, Model};
use crate::rules::{Board, Illegal, Move};
use crate::runtime::Workers;

/// Searches one game at a time, and keeps what it found for as many games as its memory allows.
///
/// [`Engine::search`] searches a position in one call. To watch a search, to stop it, or to evaluate
/// its leaves yourself, call [`Engine::begin`] and then [`Driver::run`] until it is done.
pub type Engine = Driver<EngineSource>;

#[derive(Debug, thiserror::Error)]
pub enum BadSearch {
    #[error(transparent)]
    Illegal(#[from] Illegal),
    #[error(transparent)]
    Evaluation(#[from] BadEvaluation),
    #[error("this engine's leaves are evaluated by its caller, so use `begin` and `run`")]
    NeedsCaller,
}

/// Holds the engine's one coroutine between its searches.
pub struct EngineSource {
    idle: Option<GraphSearch>,
    has_begun: bool,
}

impl Source for EngineSource {
    type Coroutine = GraphSearch;

    fn exchange(&mut self, finished: Option<Self::Coroutine>) -> Option<Self::Coroutine> {
        self.idle = finished.or(self.idle.take());
        self.idle.take_if(|_| std::mem::take(&mut self.has_begun))
    }
}

impl Engine {
    /// An engine with the default [`GraphConfig`], and a model such as a network.
    pub fn with_model(model: impl Model + 'static) -> Self {
        Self::with_backend(Backend::Native(Arc::new(model)), GraphConfig::default())
    }

    /// The caller's evaluations are not cached: the graph shares them among transpositions already.
    pub fn with_backend(backend: Backend, config: GraphConfig) -> Self {
        let (backend, config) = match backend {
            Backend::Caller { .. } => {
                (Backend::Caller { cache_size: 0 }, GraphConfig { threads: 1, ..config })
            }
            Backend::CallerWithBoards => (backend, GraphConfig { threads: 1, ..config }),
            native => (native, config),
        };
        let source = EngineSource { idle: Some(GraphSearch::new(&config)), has_begun: false };
        let sizes =
            DriverConfig { coroutines: 1, batch_size: config.batch_size, coroutines_per_batch: 1 };
        Driver::new(source, vec![backend], sizes, Workers::new(Some(1)))
    }

    /// Searches for the best turn, until the limits are reached or its result is proven.
    pub fn search(&mut self, board: &Board, limits: Limits) -> Result<Report, BadSearch> {
        if !self.is_native() {
            return Err(BadSearch::NeedsCaller);
        }
        self.begin(board, limits, &[])?;
        while !self.is_done() {
            self.run()?;
        }
        Ok(self.report())
    }

    /// Begins a search for a turn that ends on another board than each `excluded` move does. There
    /// must be such a turn, and the search before must be done.
    pub fn begin(
        &mut self,
        board: &Board,
        limits: Limits,
        excluded: &[Move],
    ) -> Result<(), Illegal> {
        let state = board.state();
        if let Some(outcome) = state.outcome() {
            return Err(Illegal::GameOver(outcome));
        }
        let end_of = |mv| state.resolve(mv).map(|(_, next)| next.pieces().turned());
        let excluded = excluded.iter().map(end_of).collect::<Result<_, _>>()?;
        self.coroutine().begin_game(board, limits, excluded);
        self.source.has_begun = true;
        self.fill_slots();
        Ok(())
    }

    /// Frees the nodes that no longer matter once the game has come to `board`.
    pub fn follow(&mut self, board: &Board) {
        self.coroutine().follow_game(board);
    }

    /// Ends the search as soon as it has a whole turn.
    pub fn hurry(&mut self) {
        self.coroutine().hurry();
    }

    /// Makes the search under way spend the rest of its limit on shortening a proof.
    pub fn seek_shortest(&mut self) {
        self.coroutine().seek_shortest();
    }

    /// The memory that the nodes of all its games take.
    pub fn bytes(&mut self) -> usize {
        self.coroutine().bytes()
    }

    /// The best line so far.
    pub fn report(&mut self) -> Report {
        self.coroutine().report()
    }

    /// Prepares the search that has just begun for [`Self::take_snapshot`].
    pub fn want_snapshot(&mut self) {
        self.coroutine().want_snapshot();
    }

    /// The statistics of the search, once it is done and if they were wanted.
    pub fn take_snapshot(&mut self) -> Option<Snapshot> {
        if self.is_done() { self.coroutine().take_snapshot() } else { None }
    }

    fn coroutine(&mut self) -> &mut GraphSearch {
        let (source, mut running) = self.source_and_coroutines();
        source.idle.as_mut().or(running.next()).expect("its coroutine is idle or running")
    }
}
