//! Many games stepped together, each restarting as soon as it ends.

use std::sync::Arc;

use crate::dispatch;
use crate::encode::{BadLogits, Format, draw_action, write_mask};
use crate::rules::{Action, ActionSet, Board, Illegal, NUM_ACTIONS, Referee};
use crate::runtime::Workers;
use crate::runtime::cpu::{Isa, prefetch};
use crate::runtime::random::{self, Rng};

/// Games that a thread takes at a time.
const CHUNK: usize = 64;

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

/// Everything about one game but its random stream, in a form that can be replayed.
#[derive(Clone, Default)]
pub struct GameState {
    pub actions: Vec<Action>,
    /// The index of the board it started from.
    pub start: usize,
    /// The same two for the latest game to finish here; no actions if none has.
    pub final_actions: Vec<Action>,
    pub final_start: usize,
}

#[derive(Clone)]
#[repr(C, align(64))]
struct Game {
    referee: Referee,
    /// The referee's count of turns at which the game is cut off.
    last_turn: u64,
    state: GameState,
}

/// What all games share.
#[derive(Clone)]
struct Rules {
    starts: Arc<[Board]>,
    max_turns: Option<u32>,
    games: usize,
    format: Format,
}

impl Rules {
    fn begin(&self, game: &mut Game, start: usize) {
        game.state.start = start % self.starts.len();
        game.state.actions.clear();
        game.referee.copy_from(self.starts[game.state.start].referee());
        let turns = u64::from(game.referee.turns());
        game.last_turn = self.max_turns.map_or(u64::MAX, |limit| turns + u64::from(limit));
    }

    #[cold]
    fn finish(&self, game: &mut Game) {
        let state = &mut game.state;
        std::mem::swap(&mut state.actions, &mut state.final_actions);
        state.final_start = state.start;
        self.begin(game, game.state.start + self.games);
    }

    /// Takes a legal action in each game that has one, and reports on every game.
    #[inline(always)]
    fn advance(
        &self,
        games: &mut [Game],
        legal: &mut [ActionSet],
        actions: &[Option<Action>],
        out: Outputs,
        isa: impl Isa,
    ) {
        out.reward.fill(0.0);
        out.terminated.fill(0);
        out.truncated.fill(0);
        out.winner.fill(-1);
        for i in 0..games.len() {
            if let (Some(near), Some(far)) = (games.get(i + 2), games.get(i + 6)) {
                prefetch(near.state.actions.as_ptr_range().end);
                for offset in (0..size_of::<Game>()).step_by(64) {
                    prefetch(std::ptr::from_ref(far).wrapping_byte_add(offset));
                }
            }
            let game = &mut games[i];
            let actor = game.referee.position().side();
            if let Some(action) = actions[i] {
                game.referee.act(action);
                game.state.actions.push(action);
            }
            out.discount[i] = if game.referee.position().side() == actor { 1.0 } else { -1.0 };
            let outcome = game.referee.outcome();
            if outcome.is_some() | (u64::from(game.referee.turns()) >= game.last_turn) {
                out.discount[i] = 0.0;
                out.reward[i] = outcome.map_or(0.0, |outcome| outcome.value_for(actor));
                out.winner[i] = outcome.map_or(-1, |outcome| outcome.winner as i8);
                out.terminated[i] = outcome.is_some().into();
                out.truncated[i] = outcome.is_none().into();
                self.finish(game);
            }
            out.to_move[i] = game.referee.position().side() as i8;
        }
        // A pass of its own: reading a position just stored would wait for the planes before it.
        let observations = out.observation.chunks_exact_mut(self.format.bytes());
        for (i, (game, observation)) in games.iter().zip(observations).enumerate() {
            legal[i] = *game.referee.legal();
            self.format.write(game.referee.position(), observation, isa);
            write_mask(game.referee.legal(), &mut out.action_mask[i], isa);
        }
    }
}

#[derive(Clone)]
pub struct VecEnv {
    rules: Rules,
    games: Vec<Game>,
    /// A copy of each game's legal actions, close together for the passes that one thread makes.
    legal: Vec<ActionSet>,
    streams: Vec<Rng>,
    workers: Workers,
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
        let rules = Rules { starts: starts.into(), max_turns, games, format };
        let game = |index| {
            let referee = Board::default().referee().clone();
            let mut game = Game { referee, last_turn: 0, state: GameState::default() };
            rules.begin(&mut game, index);
            game
        };
        let streams = (0..games as u64).map(|index| random::stream(seed, index)).collect();
        let games: Vec<Game> = (0..games).map(game).collect();
        let legal = games.iter().map(|game| *game.referee.legal()).collect();
        Self { games, legal, streams, rules, workers }
    }

    pub fn num_games(&self) -> usize {
        self.games.len()
    }

    pub fn format(&self) -> Format {
        self.rules.format
    }

    pub fn max_turns(&self) -> Option<u32> {
        self.rules.max_turns
    }

    pub fn starts(&self) -> &[Board] {
        &self.rules.starts
    }

    pub fn threads(&self) -> usize {
        self.workers.threads()
    }

    /// Restarts the selected games. A seed also takes them back to their first board.
    pub fn reset(&mut self, selected: Option<&[bool]>, seed: Option<u64>, out: Outputs) {
        for (index, game) in self.games.iter_mut().enumerate() {
            if selected.is_some_and(|selected| !selected[index]) {
                continue;
            } else if let Some(seed) = seed {
                self.streams[index] = random::stream(seed, index as u64);
                game.state.final_actions.clear();
                self.rules.begin(game, index);
            } else if !game.state.actions.is_empty() {
                self.rules.begin(game, game.state.start + self.rules.games);
            }
        }
        self.advance(&vec![None; self.games.len()], out);
    }

    /// Games without an action stand still. If any action is illegal, all do.
    pub fn step(
        &mut self,
        actions: &[Option<Action>],
        out: Outputs,
    ) -> Result<(), (usize, Illegal)> {
        for (index, (legal, action)) in self.legal.iter().zip(actions).enumerate() {
            if let Some(action) = action.filter(|&action| !legal.contains(action)) {
                self.games[index].referee.check(action).map_err(|illegal| (index, illegal))?;
            }
        }
        self.advance(actions, out);
        Ok(())
    }

    fn advance(&mut self, actions: &[Option<Action>], mut out: Outputs) {
        let rules = &self.rules;
        let chunks: Vec<_> = (self
            .games
            .chunks_mut(CHUNK)
            .zip(self.legal.chunks_mut(CHUNK))
            .zip(actions.chunks(CHUNK)))
        .map(|((games, legal), actions)| {
            (out.split_off(games.len(), rules.format), games, legal, actions)
        })
        .collect();
        self.workers.for_each(chunks.into_iter(), |(out, games, legal, actions)| {
            dispatch!(|isa| rules.advance(games, legal, actions, out, isa))
        });
    }

    pub fn sample_uniform(&mut self, out: &mut [i64]) {
        // A draw is a tenth of a step, so it takes more games to be worth a thread.
        let size = 8 * CHUNK;
        let chunks =
            self.legal.chunks(size).zip(self.streams.chunks_mut(size)).zip(out.chunks_mut(size));
        self.workers.for_each(chunks, |((legal, streams), out)| {
            dispatch!(|isa| {
                for ((legal, rng), out) in legal.iter().zip(streams).zip(out) {
                    *out = legal.draw(rng, isa).index() as i64;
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
            draws.chunks_mut(CHUNK).zip(self.legal.chunks(CHUNK)).zip(logits.chunks(CHUNK));
        self.workers.for_each(chunks, |((draws, legal), logits)| {
            for (((rng, drawn), legal), logits) in draws.iter_mut().zip(legal).zip(logits) {
                *drawn = draw_action(legal, logits, rng);
            }
        });
        for (index, (out, (_, drawn))) in out.iter_mut().zip(&draws).enumerate() {
            *out = drawn.map_err(|bad| (index, bad))?.index() as i64;
        }
        self.streams = draws.into_iter().map(|(rng, _)| rng).collect();
        Ok(())
    }

    fn replay(&self, start: usize, actions: &[Action]) -> Option<Board> {
        let mut board = self.rules.starts.get(start)?.clone();
        actions.iter().try_for_each(|&action| board.step(action)).ok()?;
        Some(board)
    }

    pub fn board(&self, index: usize) -> Board {
        let state = &self.games[index].state;
        self.replay(state.start, &state.actions).expect("every action was checked")
    }

    pub fn final_board(&self, index: usize) -> Option<Board> {
        let state = &self.games[index].state;
        self.replay(state.final_start, &state.final_actions)
            .filter(|_| !state.final_actions.is_empty())
    }

    pub fn save(&self) -> impl Iterator<Item = (u64, &GameState)> {
        self.streams.iter().zip(&self.games).map(|(rng, game)| (rng.get_seed(), &game.state))
    }

    /// Puts back one item of [`Self::save`]; `None` if it is no game that could be under way.
    pub fn restore(&mut self, index: usize, stream: u64, state: GameState) -> Option<()> {
        self.replay(state.final_start, &state.final_actions)?;
        let board = self.replay(state.start, &state.actions)?;
        let mut game = self.games.get(index)?.clone();
        self.rules.begin(&mut game, state.start);
        (game.referee, game.state) = (board.referee().clone(), state);
        let going =
            game.referee.outcome().is_none() && u64::from(game.referee.turns()) < game.last_turn;
        going.then(|| {
            (self.legal[index], self.streams[index]) =
                (*game.referee.legal(), Rng::with_seed(stream));
            self.games[index] = game;
        })
    }
}
