//! The engine: a driver with one graph search, which the caller starts, watches and stops.

use super::driver::{Driver, DriverConfig};
use super::graph::{GraphConfig, GraphSearch, Limits, Report, Snapshot};
use super::job::Source;
use crate::eval::Backend;
use crate::rules::{Board, Illegal, Move};
use crate::runtime::Workers;

/// Searches one game at a time, and keeps what it found for as many games as its memory allows.
///
/// ```
/// use std::sync::Arc;
///
/// use arimaa::eval::{Backend, Heuristic};
/// use arimaa::rules::Board;
/// use arimaa::search::Engine;
/// use arimaa::search::graph::{GraphConfig, Limits};
///
/// let mut engine = Engine::with_backend(Backend::Native(Arc::new(Heuristic)), GraphConfig::default());
/// let mut board = Board::standard();
/// engine.begin(&board, Limits::nodes(500), &[]).unwrap();
/// while !engine.is_done() {
///     engine.run().unwrap();
/// }
/// board.play(&engine.report().line[0]).unwrap();
/// ```
pub type Engine = Driver<EngineSource>;

/// Holds the engine's one job between its searches.
pub struct EngineSource {
    idle: Option<GraphSearch>,
    has_begun: bool,
}

impl Source for EngineSource {
    type Job = GraphSearch;

    fn exchange(&mut self, finished: Option<Self::Job>) -> Option<Self::Job> {
        self.idle = finished.or(self.idle.take());
        self.idle.take_if(|_| std::mem::take(&mut self.has_begun))
    }
}

impl Engine {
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
        let sizes = DriverConfig { jobs: 1, batch_size: config.batch_size, jobs_per_batch: 1 };
        Driver::new(source, vec![backend], sizes, Workers::new(Some(1)))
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
        self.search().begin_game(board, limits, excluded);
        self.source.has_begun = true;
        self.fill_slots();
        Ok(())
    }

    /// Frees the nodes that no longer matter once the game has come to `board`.
    pub fn follow(&mut self, board: &Board) {
        self.search().follow_game(board);
    }

    /// Ends the search as soon as it has a whole turn.
    pub fn hurry(&mut self) {
        self.search().hurry();
    }

    /// Makes the search under way spend the rest of its limit on shortening a proof.
    pub fn seek_shortest(&mut self) {
        self.search().seek_shortest();
    }

    /// The memory that the nodes of all its games take.
    pub fn bytes(&mut self) -> usize {
        self.search().bytes()
    }

    /// The best line so far.
    pub fn report(&mut self) -> Report {
        self.search().report()
    }

    /// Prepares the search that has just begun for [`Self::take_snapshot`].
    pub fn want_snapshot(&mut self) {
        self.search().want_snapshot();
    }

    /// The statistics of the search, once it is done and if they were wanted.
    pub fn take_snapshot(&mut self) -> Option<Snapshot> {
        if self.is_done() { self.search().take_snapshot() } else { None }
    }

    fn search(&mut self) -> &mut GraphSearch {
        let (source, mut running) = self.source_and_jobs();
        source.idle.as_mut().or(running.next()).expect("its job is idle or running")
    }
}
