//! A log of the actions of up to [`CHUNK`] games, from which their boards are replayed.

use super::CHUNK;
use crate::rules::{Action, SharedBoard};

/// How many steps are buffered before they are flushed to each game's own list.
const ROWS: usize = 128;

/// One game, in a form that can be replayed.
#[derive(Clone, Default)]
pub struct Playthrough {
    /// The index of the starting board, which also decides that of the next game.
    pub start: usize,
    /// A board that `reset` gave in the place of that one.
    pub given: Option<Box<SharedBoard>>,
    pub actions: Vec<Action>,
}

/// Everything about one slot of the environment but its random stream.
#[derive(Clone, Default)]
pub struct Episode {
    pub current: Playthrough,
    /// The last game to finish in this slot. It has no actions if none has.
    pub last: Playthrough,
}

/// A buffer of all the games' latest actions, a row for each step. Writing one row touches much
/// less memory than appending to each game's own list.
#[derive(Clone, Default)]
struct RecentSteps {
    actions: Vec<[Action; CHUNK]>,
    /// For each row, a bit for each game that had no action.
    idle: Vec<u64>,
}

impl RecentSteps {
    /// Appends one game's actions, from row `first` on, to `to`.
    fn copy_column(&self, game: usize, first: usize, to: &mut Vec<Action>) {
        let (column, idle) =
            (self.actions[first..].iter().map(|row| row[game]), &self.idle[first..]);
        if idle.iter().fold(0, |any, idle| any | idle) >> game & 1 == 0 {
            to.extend(column);
        } else {
            to.extend(column.zip(idle).filter(|(_, idle)| *idle >> game & 1 == 0).map(|at| at.0));
        }
    }
}

#[derive(Clone)]
pub struct Journal {
    /// Each game, and how many of the buffered rows have been flushed to it.
    episodes: Vec<(Episode, usize)>,
    rows: RecentSteps,
}

impl Journal {
    pub fn new(games: usize) -> Self {
        Self { episodes: vec![Default::default(); games], rows: RecentSteps::default() }
    }

    /// Records one step's actions, one for each game.
    #[inline(always)]
    pub fn record(&mut self, actions: &[Option<Action>]) {
        if self.rows.idle.len() == ROWS {
            self.flush();
        }
        let (mut row, mut idle) = ([Action::default(); CHUNK], 0);
        for (game, (place, action)) in row.iter_mut().zip(actions).enumerate() {
            *place = action.unwrap_or_default();
            idle |= u64::from(action.is_none()) << game;
        }
        self.rows.actions.push(row);
        self.rows.idle.push(idle);
    }

    #[cold]
    fn flush(&mut self) {
        for (game, (episode, flushed)) in self.episodes.iter_mut().enumerate() {
            self.rows.copy_column(game, std::mem::take(flushed), &mut episode.current.actions);
        }
        self.rows.actions.clear();
        self.rows.idle.clear();
    }

    pub fn current(&self, game: usize) -> Playthrough {
        let (episode, flushed) = &self.episodes[game];
        let mut current = episode.current.clone();
        self.rows.copy_column(game, *flushed, &mut current.actions);
        current
    }

    pub fn last(&self, game: usize) -> &Playthrough {
        &self.episodes[game].0.last
    }

    pub fn episode_mut(&mut self, game: usize) -> &mut Episode {
        let (episode, flushed) = &mut self.episodes[game];
        let first = std::mem::replace(flushed, self.rows.idle.len());
        self.rows.copy_column(game, first, &mut episode.current.actions);
        episode
    }
}
