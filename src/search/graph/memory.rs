//! The memory limit, and the graphs that are kept within it for other games' next turns.

use std::collections::VecDeque;

use super::dag::Graph;
use super::store::BLOCK;
use crate::rules::{Action, Board};
use crate::runtime::release_freed_memory;

/// What each further thread holds beside the nodes: its stack, and memory that it has freed.
const BYTES_PER_THREAD: usize = 1 << 18;
/// What a new node may come to hold on the heap, in edges and priors.
const HEAP_BYTES_PER_NODE: usize = 128;
const MAX_KEPT_GAMES: usize = 4096;

/// The actions that lead from `earlier` to `later`, if those are moments of one game.
pub fn actions_between<'a>(earlier: &Board, later: &'a Board) -> Option<&'a [Action]> {
    let is_same_game =
        (earlier.first_position(), earlier.past()) == (later.first_position(), later.past());
    later.actions().strip_prefix(earlier.actions()).filter(|_| is_same_game)
}

struct KeptGame {
    /// [`Board::game_key`] up to the turn under way.
    key: u64,
    board: Board,
    graph: Graph,
}

pub struct Memory {
    max_bytes: usize,
    /// The most recently searched is last.
    kept: VecDeque<KeptGame>,
    kept_bytes: usize,
    /// The greatest use since freed memory was last given back to the system.
    peak_bytes: usize,
}

impl Memory {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, kept: VecDeque::new(), kept_bytes: 0, peak_bytes: 0 }
    }

    /// The bytes of the kept graphs and of the `current` one.
    pub fn bytes(&self, current: &Graph) -> usize {
        self.kept_bytes + current.bytes(0)
    }

    /// Keeps the graph of a game, unless it is of no use to a later search.
    pub fn keep(&mut self, board: Board, graph: Graph) {
        if graph.excluded.is_empty() && graph.horizon.is_none() && graph.root_visits() > 1 {
            self.kept_bytes += graph.bytes(0);
            self.kept.push_back(KeptGame { key: board.game_key(Some(board.ply())), board, graph });
        }
        if self.kept.len() > MAX_KEPT_GAMES {
            self.remove(0);
        }
    }

    /// The graph that was kept for this game within its last two moves, with its root moved on.
    pub fn take(&mut self, board: &Board) -> Option<Graph> {
        let mut keys = (0..=board.ply()).rev().take(3).map(|ply| board.game_key(Some(ply)));
        let index = keys.find_map(|key| self.kept.iter().rposition(|game| game.key == key))?;
        let KeptGame { board: earlier, mut graph, .. } = self.remove(index)?;
        graph.advance_root(actions_between(&earlier, board)?);
        Some(graph)
    }

    fn remove(&mut self, index: usize) -> Option<KeptGame> {
        self.kept.remove(index).inspect(|game| self.kept_bytes -= game.graph.bytes(0))
    }

    /// Reserves this many more nodes in `graph`, for so many threads. To stay within the limit it
    /// forgets other games, and then prunes the graph. Tells whether it pruned, which renumbers nodes.
    pub fn make_room(&mut self, graph: &mut Graph, nodes: usize, threads: usize) -> bool {
        self.peak_bytes = self.peak_bytes.max(self.bytes(graph));
        let nodes = nodes + (threads + 1) * BLOCK as usize;
        // Pruning itself takes memory while it is done, for which an eighth is left.
        let spare = self.max_bytes / 8 + (BYTES_PER_THREAD * (threads - 1)).min(self.max_bytes / 2);
        let limit = (self.max_bytes - spare).saturating_sub(HEAP_BYTES_PER_NODE * nodes);
        let mut has_pruned = false;
        while !has_pruned && self.kept_bytes + graph.bytes(nodes) > limit {
            if self.remove(0).is_none() {
                let min_visits = graph.store.median_visits();
                graph.prune(min_visits);
                has_pruned = true;
            }
        }
        if self.peak_bytes.saturating_sub(self.bytes(graph)) > self.max_bytes / 16 {
            release_freed_memory();
            self.peak_bytes = self.bytes(graph);
        }
        graph.store.reserve(nodes);
        has_pruned
    }
}
