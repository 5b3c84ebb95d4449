//! Many games stepped together, each restarting as soon as it ends.

mod journal;

use std::borrow::Cow;
use std::sync::Arc;

use journal::Journal;
pub use journal::{Episode, Playthrough};

use crate::dispatch;
use crate::encode::{BadLogits, Format, draw_action, write_mask};
use crate::rules::{Action, ActionSet, Board, GameState, Illegal, NUM_ACTIONS, SharedBoard};
use crate::runtime::Workers;
use crate::runtime::random::{self, Rng};
use crate::simd::{Isa, prefetch_span};

/// How many games a thread takes at a time.
const CHUNK: usize = GameState::BATCH_SIZE;

/// What a step reports, a row for each game.
pub struct Outputs<'a> {
    pub observation: &'a mut [u8],
    pub action_mask: &'a mut [[u8; NUM_ACTIONS]],
    pub to_move: &'a mut [i8],
    pub reward: &'a mut [f32],
    pub discount: &'a mut [f32],
    pub terminated: &'a mut [u8],
    pub truncated: &'a mut [u8],
    pub winner: &'a mut [i8],
}

impl<'a> Outputs<'a> {
    fn split_off(&mut self, games: usize, format: Format) -> Self {
        fn front<'a, T>(slice: &mut &'a mut [T], count: usize) -> &'a mut [T] {
            slice.split_off_mut(..count).unwrap_or_default()
        }
        Self {
            observation: front(&mut self.observation, games * format.bytes()),
            action_mask: front(&mut self.action_mask, games),
            to_move: front(&mut self.to_move, games),
            reward: front(&mut self.reward, games),
            discount: front(&mut self.discount, games),
            terminated: front(&mut self.terminated, games),
            truncated: front(&mut self.truncated, games),
            winner: front(&mut self.winner, games),
        }
    }
}

/// The settings that all games share.
#[derive(Clone)]
struct EnvConfig {
    starts: Arc<[Board]>,
    max_turns: Option<u32>,
    games: usize,
    format: Format,
}

impl EnvConfig {
    /// Starts a game from board `start` or the one `given`, and returns its
    /// [last turn](Self::last_turn).
    fn begin(
        &self,
        game: &mut Playthrough,
        state: &mut GameState,
        start: usize,
        given: Option<&SharedBoard>,
    ) -> u64 {
        (game.start, game.given) = (start % self.starts.len(), given.cloned().map(Box::new));
        game.actions.clear();
        state.copy_from(self.first_board(game).expect("its start is in range").state());
        self.last_turn(state)
    }

    fn first_board(&self, game: &Playthrough) -> Option<Cow<'_, Board>> {
        let own = self.starts.get(game.start)?;
        Some(game.given.as_ref().map_or(Cow::Borrowed(own), |given| Cow::Owned(given.to_board())))
    }

    fn replay(&self, game: &Playthrough) -> Board {
        let mut board = self.first_board(game).expect("its start was checked").into_owned();
        board.extend(&game.actions);
        board
    }

    /// The value of [`GameState::turns`] at which a game that begins in this state is truncated.
    fn last_turn(&self, first: &GameState) -> u64 {
        self.max_turns.map_or(u64::MAX, |limit| u64::from(first.turns()) + u64::from(limit))
    }

    /// Keeps the game as the final one, starts the next, and returns that one's last turn.
    #[cold]
    fn finish(&self, episode: &mut Episode, state: &mut GameState) -> u64 {
        std::mem::swap(&mut episode.current, &mut episode.last);
        self.begin(&mut episode.current, state, episode.last.start + self.games, None)
    }

    /// Takes a legal action in each game that has one, and reports on every game. The next chunk's
    /// games lie `to_next` further on.
    #[inline(always)]
    fn advance(&self, chunk: Chunk, to_next: isize, isa: impl Isa) {
        let Chunk { journal, states, summaries, actions, out } = chunk;
        out.reward.fill(0.0);
        out.terminated.fill(0);
        out.truncated.fill(0);
        out.winner.fill(-1);
        out.discount.fill(1.0);
        journal.record(actions);
        for i in GameState::act_each(states, actions) {
            let (state, summary) = (&mut states[i], &mut summaries[i]);
            let (side, outcome) = (state.position().side(), state.outcome());
            out.discount[i] = -1.0;
            if outcome.is_some() | (u64::from(state.turns()) >= summary.last_turn) {
                out.discount[i] = 0.0;
                out.reward[i] = outcome.map_or(0.0, |outcome| outcome.value_for(!side));
                out.winner[i] = outcome.map_or(-1, |outcome| outcome.winner as i8);
                out.terminated[i] = outcome.is_some().into();
                out.truncated[i] = outcome.is_none().into();
                summary.last_turn = self.finish(journal.episode_mut(i), state);
            }
        }
        // Observations get a separate pass: a load of a position that was just stored would stall
        // behind the stores of the previous game's planes.
        let format = self.format;
        let observations = out.observation.chunks_exact_mut(format.bytes());
        for (i, (state, observation)) in states.iter().zip(observations).enumerate() {
            prefetch_span(std::ptr::from_ref(state).wrapping_offset(to_next), 1);
            (out.to_move[i], summaries[i].legal) = (state.position().side() as i8, *state.legal());
            format.write(state.position(), observation, isa);
            write_mask(state.legal(), &mut out.action_mask[i], isa);
        }
    }
}

/// The few facts of a game that passes over all games read, kept together for the cache.
#[derive(Clone, Copy, Default)]
struct Summary {
    /// A copy of [`GameState::legal`].
    legal: ActionSet,
    /// The value of [`GameState::turns`] at which the game is truncated.
    last_turn: u64,
}

/// One thread's share of a step: up to [`CHUNK`] games, their actions and their outputs.
struct Chunk<'a> {
    journal: &'a mut Journal,
    states: &'a mut [GameState],
    summaries: &'a mut [Summary],
    actions: &'a [Option<Action>],
    out: Outputs<'a>,
}

#[derive(Clone)]
pub struct VecEnv {
    config: EnvConfig,
    /// One for each [`CHUNK`] of games.
    journals: Vec<Journal>,
    states: Vec<GameState>,
    summaries: Vec<Summary>,
    streams: Vec<Rng>,
    workers: Workers,
    /// Whether the last step took the games from the last to the first.
    goes_backward: bool,
}

impl VecEnv {
    /// Game `i` begins from `starts[i]` and each next one `games` boards further on, wrapping
    /// round. There is at least one board, none is finished, and `max_turns` is not zero.
    pub fn new(
        games: usize,
        starts: Vec<Board>,
        max_turns: Option<u32>,
        format: Format,
        seed: u64,
        workers: Workers,
    ) -> Self {
        let config = EnvConfig { starts: starts.into(), max_turns, games, format };
        let streams = (0..games as u64).map(|index| random::stream(seed, index)).collect();
        let states = vec![Board::default().state().clone(); games];
        let journals = states.chunks(CHUNK).map(|some| Journal::new(some.len())).collect();
        let summaries = vec![Summary::default(); games];
        let mut env =
            Self { journals, states, summaries, streams, config, workers, goes_backward: false };
        (0..games).for_each(|index| env.begin(index, index, None));
        env
    }

    fn episode_mut(&mut self, index: usize) -> &mut Episode {
        self.journals[index / CHUNK].episode_mut(index % CHUNK)
    }

    fn begin(&mut self, index: usize, start: usize, given: Option<&SharedBoard>) {
        let game = &mut self.journals[index / CHUNK].episode_mut(index % CHUNK).current;
        let last_turn = self.config.begin(game, &mut self.states[index], start, given);
        self.summaries[index] = Summary { legal: *self.states[index].legal(), last_turn };
    }

    pub fn num_games(&self) -> usize {
        self.config.games
    }

    pub fn format(&self) -> Format {
        self.config.format
    }

    pub fn max_turns(&self) -> Option<u32> {
        self.config.max_turns
    }

    pub fn starts(&self) -> &[Board] {
        &self.config.starts
    }

    pub fn threads(&self) -> usize {
        self.workers.threads()
    }

    /// Restarts these games, each from its board if it has one, which is not finished. A seed also
    /// takes them back to their first board.
    pub fn reset<'a>(
        &mut self,
        selected: impl Iterator<Item = (usize, Option<&'a SharedBoard>)>,
        seed: Option<u64>,
        out: Outputs,
    ) {
        let games = self.num_games();
        for (index, given) in selected {
            let Episode { current, last } = self.episode_mut(index);
            if let Some(seed) = seed {
                *last = Playthrough::default();
                self.streams[index] = random::stream(seed, index as u64);
                self.begin(index, index, given);
            } else if !current.actions.is_empty() || current.given.is_some() || given.is_some() {
                let next = current.start + if current.actions.is_empty() { 0 } else { games };
                self.begin(index, next, given);
            }
        }
        self.advance(&vec![None; games], out);
    }

    /// Takes each game's action, if it has one. If any is illegal no game advances, and the error
    /// has the game's index.
    pub fn step(
        &mut self,
        actions: &[Option<Action>],
        out: Outputs,
    ) -> Result<(), (usize, Illegal)> {
        for (index, (Summary { legal, .. }, action)) in
            self.summaries.iter().zip(actions).enumerate()
        {
            if let Some(action) = action.filter(|&action| !legal.contains(action)) {
                self.states[index].check(action).map_err(|illegal| (index, illegal))?;
            }
        }
        self.advance(actions, out);
        Ok(())
    }

    fn advance(&mut self, actions: &[Option<Action>], mut out: Outputs) {
        let config = &self.config;
        let episodes = self.journals.iter_mut().zip(self.states.chunks_mut(CHUNK));
        let mut chunks: Vec<_> = (episodes
            .zip(self.summaries.chunks_mut(CHUNK).zip(actions.chunks(CHUNK))))
        .map(|((journal, states), (summaries, actions))| {
            let out = out.split_off(summaries.len(), config.format);
            Chunk { journal, states, summaries, actions, out }
        })
        .collect();
        // Going to and fro, a step begins with the games and outputs that are still in the cache.
        // Several threads each keep their own end instead.
        self.goes_backward = !self.goes_backward && self.workers.threads() == 1;
        if self.goes_backward {
            chunks.reverse();
        }
        let to_next = CHUNK as isize * if self.goes_backward { -1 } else { 1 };
        self.workers.for_each(chunks.into_iter(), |chunk| {
            dispatch!(|isa| config.advance(chunk, to_next, isa))
        });
    }

    pub fn sample_uniform(&mut self, out: &mut [i64]) {
        // A draw costs a tenth of a step, so it takes more games to be worth a thread.
        let size = 8 * CHUNK;
        let chunks = self
            .summaries
            .chunks(size)
            .zip(self.streams.chunks_mut(size))
            .zip(out.chunks_mut(size));
        self.workers.for_each(chunks, |((summaries, streams), out)| {
            dispatch!(|isa| {
                for ((summary, rng), out) in summaries.iter().zip(streams).zip(out) {
                    *out = summary.legal.draw(rng, isa).index() as i64;
                }
            })
        });
    }

    /// Draws from each game's masked softmax. A failure leaves every stream as it was.
    pub fn sample(
        &mut self,
        logits: &[[f32; NUM_ACTIONS]],
        out: &mut [i64],
    ) -> Result<(), (usize, BadLogits)> {
        let mut draws: Vec<_> =
            self.streams.iter().map(|rng| (rng.clone(), Ok(Action::END_TURN))).collect();
        let chunks =
            draws.chunks_mut(CHUNK).zip(self.summaries.chunks(CHUNK)).zip(logits.chunks(CHUNK));
        self.workers.for_each(chunks, |((draws, summaries), logits)| {
            for (((rng, drawn), summary), logits) in draws.iter_mut().zip(summaries).zip(logits) {
                *drawn = draw_action(&summary.legal, logits, rng);
            }
        });
        for (index, (out, (_, drawn))) in out.iter_mut().zip(&draws).enumerate() {
            *out = drawn.map_err(|bad| (index, bad))?.index() as i64;
        }
        self.streams = draws.into_iter().map(|(rng, _)| rng).collect();
        Ok(())
    }

    pub fn board(&self, index: usize) -> Board {
        self.config.replay(&self.journals[index / CHUNK].current(index % CHUNK))
    }

    pub fn boards(&mut self) -> Vec<SharedBoard> {
        let mut boards = vec![None; self.num_games()];
        self.workers.for_each(boards.chunks_mut(CHUNK).zip(&self.journals), |(boards, journal)| {
            for (game, board) in boards.iter_mut().enumerate() {
                *board = Some(SharedBoard::new(self.config.replay(&journal.current(game))));
            }
        });
        boards.into_iter().flatten().collect()
    }

    pub fn final_board(&self, index: usize) -> Option<Board> {
        let last = self.journals[index / CHUNK].last(index % CHUNK);
        (!last.actions.is_empty()).then(|| self.config.replay(last))
    }

    /// Each game's random state and actions, for [`Self::restore`].
    pub fn save(&self) -> impl Iterator<Item = (u64, Episode)> {
        self.streams.iter().enumerate().map(|(index, rng)| {
            let (journal, game) = (&self.journals[index / CHUNK], index % CHUNK);
            let episode =
                Episode { current: journal.current(game), last: journal.last(game).clone() };
            (rng.get_seed(), episode)
        })
    }

    /// Puts back one item of [`Self::save`]; `None` if it is no game that could be under way.
    pub fn restore(&mut self, index: usize, stream: u64, episode: Episode) -> Option<()> {
        let replay = |game: &Playthrough| {
            let mut state = self.config.first_board(game)?.state().clone();
            let last_turn = self.config.last_turn(&state);
            dispatch!(|| state.replay(&game.actions))?;
            Some((state, last_turn))
        };
        let ((state, last_turn), _) = (replay(&episode.current)?, replay(&episode.last)?);
        let going = state.outcome().is_none() && u64::from(state.turns()) < last_turn;
        (going && index < self.num_games()).then(|| {
            self.summaries[index] = Summary { legal: *state.legal(), last_turn };
            (self.states[index], self.streams[index]) = (state, Rng::with_seed(stream));
            *self.episode_mut(index) = episode;
        })
    }
}
