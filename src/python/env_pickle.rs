//! The games of a pickled `VecEnv`.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::words::{Reader, Writer};
use crate::env::{Episode, Playthrough};
use crate::rules::{Action, SharedBoard};
use crate::runtime::digest;

pub const VERSION: u32 = 2;

/// Each game's random state and episode.
pub type Games = Vec<(u64, Episode)>;

/// The games as bytes, and the boards that `reset` gave to some of them.
pub fn save(max_turns: Option<u32>, games: Games) -> (Vec<u8>, Vec<SharedBoard>) {
    let (mut words, mut given) = (Writer::default(), Vec::new());
    words.number(max_turns.map_or(0, u64::from));
    for (stream, episode) in games {
        words.number(stream);
        for game in [episode.current, episode.last] {
            words.number(2 * game.start as u64 + u64::from(game.given.is_some()));
            words.actions(&game.actions);
            given.extend(game.given.map(|board| *board));
        }
    }
    (words.finish(), given)
}

/// Inverts [`save`]. `None` if the bytes are damaged.
pub fn restore(
    max_turns: Option<u32>,
    words: &Bound<PyAny>,
    given: &[SharedBoard],
) -> Option<Games> {
    let mut words = Reader::new(words.cast::<PyBytes>().ok()?.as_bytes())?;
    (words.number()? == max_turns.map_or(0, u64::from)).then_some(())?;
    let (mut games, mut given) = (Vec::new(), given.iter().cloned().map(Box::new));
    let mut game = |words: &mut Reader| {
        let number = usize::try_from(words.number()?).ok()?;
        let given = if number % 2 == 1 { Some(given.next()?) } else { None };
        Some(Playthrough { start: number / 2, given, actions: words.actions()? })
    };
    while !words.is_at_end() {
        let stream = words.number()?;
        games.push((stream, Episode { current: game(&mut words)?, last: game(&mut words)? }));
    }
    Some(games)
}

/// A game's random state, its board and actions, and the same for the last one to finish.
type FirstGame = (u64, usize, Vec<u16>, usize, Vec<u16>);

/// Reads version 1.
pub fn restore_first(max_turns: Option<u32>, games: &Bound<PyAny>, checksum: u64) -> Option<Games> {
    let games: Vec<FirstGame> = games.extract().ok()?;
    let words = games.iter().flat_map(|(stream, start, actions, final_start, final_actions)| {
        let numbers = [*stream, *start as u64, actions.len() as u64, *final_start as u64];
        numbers.into_iter().chain(actions.iter().chain(final_actions).map(|&action| action.into()))
    });
    (digest(words.chain(max_turns.map(u64::from))) == checksum).then_some(())?;
    let game = |start, numbers: Vec<u16>| {
        let actions = numbers.into_iter().map(Action::new).collect::<Option<_>>()?;
        Some(Playthrough { start, given: None, actions })
    };
    let episodes = games.into_iter().map(|(stream, start, now, final_start, last)| {
        Some((stream, Episode { current: game(start, now)?, last: game(final_start, last)? }))
    });
    episodes.collect()
}
