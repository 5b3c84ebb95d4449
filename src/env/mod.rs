//! Many games stepped together, each restarting as soon as it ends.

use std::sync::Arc;

use arrayvec::ArrayVec;

use crate::dispatch;
use crate::encode::{BadLogits, Format, draw_action, write_mask};
use crate::rules::{Action, ActionSet, Board, Illegal, NUM_ACTIONS, Referee};
use crate::runtime::Workers;
use crate::runtime::cpu::{Isa, prefetch_span};
use crate::runtime::random::{self, Rng};

/// Games that a thread takes at a time.
const CHUNK: usize = Referee::AT_ONCE;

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

/// What a game has besides its referee.
#[derive(Clone, Default)]
#[repr(C, align(64))]
struct Game {
    /// The referee's count of turns at which the game is cut off.
    last_turn: u64,
    /// The actions since those in `state`, which lie far away in memory.
    latest: ArrayVec<Action, 26>,
    state: GameState,
}

impl Game {
    fn file_latest(&mut self) {
        self.state.actions.extend_from_slice(&self.latest);
        self.latest.clear();
    }

    fn state(&self) -> GameState {
        let mut state = self.state.clone();
        state.actions.extend_from_slice(&self.latest);
        state
    }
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
    fn begin(&self, game: &mut Game, referee: &mut Referee, start: usize) {
        game.state.start = start % self.starts.len();
        game.state.actions.clear();
        game.latest.clear();
        referee.copy_from(self.starts[game.state.start].referee());
        let turns = u64::from(referee.turns());
        game.last_turn = self.max_turns.map_or(u64::MAX, |limit| turns + u64::from(limit));
    }

    #[cold]
    fn finish(&self, game: &mut Game, referee: &mut Referee) {
        game.file_latest();
        let state = &mut game.state;
        std::mem::swap(&mut state.actions, &mut state.final_actions);
        state.final_start = state.start;
        self.begin(game, referee, game.state.start + self.games);
    }

    /// Takes a legal action in each game that has one, and reports on every game.
    #[inline(always)]
    fn advance(&self, chunk: Chunk, isa: impl Isa) {
        let Chunk { games, referees, legal, actions, out } = chunk;
        out.reward.fill(0.0);
        out.terminated.fill(0);
        out.truncated.fill(0);
        out.winner.fill(-1);
        Referee::act_each(referees, actions);
        for (i, ((game, referee), &action)) in
            games.iter_mut().zip(&mut *referees).zip(actions).enumerate()
        {
            let side = referee.position().side();
            let has_changed = action.is_some() & (referee.position().used() == 0);
            out.discount[i] = f32::from(1 - 2 * i8::from(has_changed));
            if let Some(action) = action {
                if game.latest.is_full() {
                    game.file_latest();
                }
                game.latest.push(action);
            }
            let outcome = referee.outcome();
            if outcome.is_some() | (u64::from(referee.turns()) >= game.last_turn) {
                out.discount[i] = 0.0;
                out.reward[i] = outcome.map_or(0.0, |outcome| outcome.value_for(!side));
                out.winner[i] = outcome.map_or(-1, |outcome| outcome.winner as i8);
                out.terminated[i] = outcome.is_some().into();
                out.truncated[i] = outcome.is_none().into();
                self.finish(game, referee);
            }
            out.to_move[i] = referee.position().side() as i8;
            legal[i] = *referee.legal();
        }
        // A pass of its own: reading a position just stored would wait for the planes before it.
        let format = self.format;
        let observations = out.observation.chunks_exact_mut(format.bytes());
        for ((referee, observation), mask) in referees.iter().zip(observations).zip(out.action_mask)
        {
            prefetch_span(std::ptr::from_ref(referee).wrapping_add(CHUNK), 1);
            format.write(referee.position(), observation, isa);
            write_mask(referee.legal(), mask, isa);
        }
    }
}

/// Up to [`CHUNK`] games.
struct Chunk<'a> {
    games: &'a mut [Game],
    referees: &'a mut [Referee],
    legal: &'a mut [ActionSet],
    actions: &'a [Option<Action>],
    out: Outputs<'a>,
}

#[derive(Clone)]
pub struct VecEnv {
    rules: Rules,
    games: Vec<Game>,
    referees: Vec<Referee>,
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
        let streams = (0..games as u64).map(|index| random::stream(seed, index)).collect();
        let mut referees = vec![Board::default().referee().clone(); games];
        let mut games = vec![Game::default(); games];
        for (index, (game, referee)) in games.iter_mut().zip(&mut referees).enumerate() {
            rules.begin(game, referee, index);
        }
        let legal = referees.iter().map(|referee| *referee.legal()).collect();
        Self { games, referees, legal, streams, rules, workers }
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
        for (index, (game, referee)) in self.games.iter_mut().zip(&mut self.referees).enumerate() {
            if selected.is_some_and(|selected| !selected[index]) {
                continue;
            } else if let Some(seed) = seed {
                self.streams[index] = random::stream(seed, index as u64);
                game.state.final_actions.clear();
                self.rules.begin(game, referee, index);
            } else if game.state.actions.len() + game.latest.len() > 0 {
                self.rules.begin(game, referee, game.state.start + self.rules.games);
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
                self.referees[index].check(action).map_err(|illegal| (index, illegal))?;
            }
        }
        self.advance(actions, out);
        Ok(())
    }

    fn advance(&mut self, actions: &[Option<Action>], mut out: Outputs) {
        let rules = &self.rules;
        let states = self.games.chunks_mut(CHUNK).zip(self.referees.chunks_mut(CHUNK));
        let chunks: Vec<_> = (states.zip(self.legal.chunks_mut(CHUNK).zip(actions.chunks(CHUNK))))
            .map(|((games, referees), (legal, actions))| {
                let out = out.split_off(games.len(), rules.format);
                Chunk { games, referees, legal, actions, out }
            })
            .collect();
        self.workers
            .for_each(chunks.into_iter(), |chunk| dispatch!(|isa| rules.advance(chunk, isa)));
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
        let state = self.games[index].state();
        self.replay(state.start, &state.actions).expect("every action was checked")
    }

    pub fn final_board(&self, index: usize) -> Option<Board> {
        let state = &self.games[index].state;
        self.replay(state.final_start, &state.final_actions)
            .filter(|_| !state.final_actions.is_empty())
    }

    pub fn save(&self) -> impl Iterator<Item = (u64, GameState)> {
        self.streams.iter().zip(&self.games).map(|(rng, game)| (rng.get_seed(), game.state()))
    }

    /// Puts back one item of [`Self::save`]; `None` if it is no game that could be under way.
    pub fn restore(&mut self, index: usize, stream: u64, state: GameState) -> Option<()> {
        self.replay(state.final_start, &state.final_actions)?;
        let board = self.replay(state.start, &state.actions)?;
        let (mut game, mut referee) = (Game::default(), self.referees.get(index)?.clone());
        self.rules.begin(&mut game, &mut referee, state.start);
        (referee, game.state) = (board.referee().clone(), state);
        let going = referee.outcome().is_none() && u64::from(referee.turns()) < game.last_turn;
        going.then(|| {
            (self.legal[index], self.streams[index]) = (*referee.legal(), Rng::with_seed(stream));
            (self.games[index], self.referees[index]) = (game, referee);
        })
    }
}
