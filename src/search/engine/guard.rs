//! Checking that the turn to be played leaves the other side no win in one or two.
//!
//! To the policy, all the replies of a side that is far behind look hopeless. The search spreads
//! its visits thinly over them, and can miss the one that wins.

use std::time::Duration;

use super::graph::Graph;
use super::node::Edge;
use super::proof::Proof;
use crate::rules::{Line, Path, Pieces, Referee};
use crate::runtime::Workers;
use crate::tactics::{Effort, WinInTwo};

/// A smaller search is hardly longer than a check.
const LEAST_VISITS: u32 = 4096;
/// The shares of the limit at which the best turn is checked, until one fails. Then every one is.
const MOMENTS: [f64; 3] = [0.4, 0.85, 1.0];
/// The share of the time that one check may take, and that at which all stop.
const PATIENCE: f64 = 0.1;
const LATEST: f64 = 1.05;

/// Of the best turn, which stays the best while it lasts.
struct Check {
    after: Referee,
    solver: WinInTwo,
    deadline: f64,
}

#[derive(Default)]
pub struct Guard {
    check: Option<Check>,
    /// The boards on which no win was found, in the other side's frame.
    cleared: Vec<Pieces>,
    /// The replies that have won, and are likely to again. The latest is last.
    wins: Vec<Path>,
    moments_past: usize,
}

/// The game after a whole turn, unless it is over or still being set up.
fn game_after(graph: &Graph, turn: &[Edge]) -> Option<Referee> {
    let mut after = graph.board.referee().clone();
    turn.iter().for_each(|edge| after.act(edge.action()));
    (after.outcome().is_none() && !after.position().in_setup()).then_some(after)
}

/// The search looks for immobilization only where it is likely. This looks after the best turn
/// in any case, and tells whether that was news.
pub fn refute_loss_at_once(graph: &Graph) -> bool {
    let turn = graph.best_turn();
    let is_news = turn.last().is_some_and(|last| last.ends_turn && last.proof > Proof::lost(2))
        && game_after(graph, &turn).is_some_and(|after| {
            after.position().can_win(&Line::after(after.history()), Effort::Exact)
        });
    if is_news {
        graph.refute_best_turn(Proof::won(1));
    }
    is_news
}

impl Guard {
    pub fn is_alarmed(&self) -> bool {
        !self.wins.is_empty()
    }

    /// Works for about a millisecond if a check is due, and tells whether one was. The graph must
    /// not be searched until none is.
    pub fn watch(&mut self, graph: &Graph, progress: f64, pool: &mut Workers) -> bool {
        let Some(mut check) = self.check.take().or_else(|| self.begin(graph, progress)) else {
            return false;
        };
        let is_over = check.solver.advance_on(&check.after, Duration::from_millis(1), pool);
        if let Some(path) = check.solver.found() {
            graph.refute_best_turn(Proof::won(3));
            self.wins.retain(|&other| other != path);
            self.wins.push(path);
        } else if is_over || progress >= check.deadline {
            self.cleared.push(*check.after.position().pieces());
        } else {
            self.check = Some(check);
        }
        true
    }

    fn begin(&mut self, graph: &Graph, progress: f64) -> Option<Check> {
        let moments = MOMENTS.iter().filter(|&&moment| moment <= progress).count();
        let is_due = progress < LATEST && (self.is_alarmed() || moments > self.moments_past);
        if !is_due || graph.store.node(graph.root).visits < LEAST_VISITS {
            return None;
        }
        graph.share_proofs();
        let turn = graph.best_turn();
        turn.last().filter(|last| last.ends_turn && !last.proof.is_known())?;
        self.moments_past = moments;
        let after = game_after(graph, &turn)?;
        (!self.cleared.contains(after.position().pieces())).then(|| {
            let mut solver = WinInTwo::new(&after, &[], Effort::Quick);
            self.wins.iter().for_each(|&path| solver.try_first(path));
            Check { after, solver, deadline: (progress + PATIENCE).min(LATEST) }
        })
    }
}
