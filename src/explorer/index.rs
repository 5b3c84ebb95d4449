//! Finding the games that reach a position or a pattern, and counting the moves that they play.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hashbrown::HashMap;

use super::packed::{BadGame, PackedGame, Snapshot};
use crate::dispatch;
use crate::rules::{Color, Move, Pieces, Position};

/// The end of a chain of positions.
const NONE: u32 = u32::MAX;

/// Where a game reaches what was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visit {
    pub game: usize,
    pub ply: usize,
    /// Whether the game has the mirror image instead.
    pub mirrored: bool,
}

/// The games that play one move, with wins and losses for the side that plays it.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// The first game that plays the move in its fewest steps.
    pub example: Visit,
    pub games: usize,
    pub wins: usize,
    pub losses: usize,
    steps: usize,
    last_game: Option<usize>,
}

/// Some pieces on their squares, whatever stands on the others.
#[derive(Clone, Copy)]
pub struct Pattern(Pieces);

impl Pattern {
    /// Reads up to 16 placements on different squares, such as `ma3 Eb3`.
    pub fn parse(text: &str) -> Option<Self> {
        let Ok(Move::Setup(placements)) = text.parse() else { return None };
        let mut pieces = Pieces::NONE;
        for placed in &placements {
            pieces.put(placed.square.bit(), placed.piece.kind, placed.piece.color == Color::Gold);
        }
        (pieces.occupied().count_ones() as usize == placements.len()).then_some(Self(pieces))
    }

    #[inline(always)]
    fn is_in(&self, pieces: &Pieces) -> bool {
        pieces.difference(&self.0) & self.0.occupied() == 0
    }
}

struct Entry {
    start: Snapshot,
    bytes: std::ops::Range<usize>,
}

/// Games, and a chained hash table of their positions, which are numbered through all the games.
///
/// The table holds only those numbers. Each candidate is replayed and compared whole.
#[derive(Default)]
pub struct Index {
    games: Vec<Entry>,
    bytes: Vec<u8>,
    /// The number of each game's first position.
    firsts: Vec<u32>,
    positions: u32,
    /// For each bucket, its last position.
    lasts: Vec<u32>,
    /// For each position, the one before it in its bucket.
    earlier: Vec<u32>,
}

#[inline(always)]
fn bucket(position: Snapshot, buckets: usize) -> usize {
    let hash = FixedState::default().hash_one(position.canonical());
    ((u128::from(hash) * buckets as u128) >> 64) as usize
}

impl Index {
    /// Adds a game, whose positions are found once [`Self::build`] has been called.
    pub fn push(&mut self, start: &Position, moves: &[u8]) -> Result<(), BadGame> {
        let start = Snapshot::of(start);
        let plies = PackedGame { start, bytes: moves }.check()?;
        let positions = u32::try_from(self.positions as usize + plies + 1);
        let first = std::mem::replace(&mut self.positions, positions.or(Err(BadGame::TooMany))?);
        self.firsts.push(first);
        self.games.push(Entry { start, bytes: self.bytes.len()..self.bytes.len() + moves.len() });
        self.bytes.extend_from_slice(moves);
        Ok(())
    }

    /// Makes the hash table of all the games so far.
    pub fn build(&mut self) {
        let buckets = self.positions as usize / 2 + 1;
        let mut links = Vec::with_capacity(self.positions as usize);
        dispatch!(|| for game in 0..self.games.len() {
            for (position, _) in self.game(game).positions() {
                links.push(bucket(position, buckets) as u32);
            }
        });
        // Buckets become links in a loop of its own, which is short enough to overlap cache misses.
        self.lasts = vec![NONE; buckets];
        for (number, link) in links.iter_mut().enumerate() {
            *link = std::mem::replace(&mut self.lasts[*link as usize], number as u32);
        }
        self.earlier = links;
    }

    pub fn game_count(&self) -> usize {
        self.games.len()
    }

    #[inline(always)]
    fn game(&self, game: usize) -> PackedGame<'_> {
        let Entry { start, bytes } = &self.games[game];
        PackedGame { start: *start, bytes: &self.bytes[bytes.clone()] }
    }

    /// A game's move list, without piece letters and captures.
    pub fn text(&self, game: usize) -> String {
        self.game(game).text()
    }

    /// The move that is played at a visit, as seen on the board that was asked about.
    pub fn move_at(&self, visit: Visit) -> Result<Move, BadGame> {
        let Some((position, Some(mv))) = self.game(visit.game).positions().nth(visit.ply) else {
            return Err(BadGame::Malformed);
        };
        position.write(mv).map(|mv| if visit.mirrored { mv.mirrored() } else { mv })
    }

    /// Each time that a game reaches this position, in order, with the move that it then plays.
    fn visits(&self, asked: Snapshot) -> impl Iterator<Item = (Visit, Option<&[u8]>)> {
        let linked = |&number: &u32| (number != NONE).then_some(number);
        let last = self.lasts.get(bucket(asked, self.lasts.len())).and_then(linked);
        let chain = std::iter::successors(last, |&number| linked(&self.earlier[number as usize]));
        let image = asked.mirrored();
        Vec::from_iter(chain).into_iter().rev().filter_map(move |number| {
            let game = self.firsts.partition_point(|&first| first <= number) - 1;
            let ply = (number - self.firsts[game]) as usize;
            let (position, mv) = self.game(game).positions().nth(ply)?;
            let visit = Visit { game, ply, mirrored: position != asked };
            (position == asked || position == image).then_some((visit, mv))
        })
    }

    /// The first visit of each game that reaches this position between two moves.
    pub fn reaching(&self, position: &Position) -> Vec<Visit> {
        let mut visits: Vec<_> = self.visits(Snapshot::of(position)).map(|(at, _)| at).collect();
        visits.dedup_by_key(|visit| visit.game);
        visits
    }

    /// The first visit of each game that has this pattern between two moves. It replays them all.
    pub fn matching(&self, pattern: Pattern) -> Vec<Visit> {
        let (image, mut visits) = (Pattern(pattern.0.mirrored()), Vec::new());
        dispatch!(|| for game in 0..self.games.len() {
            for (ply, (Snapshot { pieces, .. }, _)) in self.game(game).positions().enumerate() {
                if pattern.is_in(&pieces) | image.is_in(&pieces) {
                    visits.push(Visit { game, ply, mirrored: !pattern.is_in(&pieces) });
                    break;
                }
            }
        });
        visits
    }

    /// The moves that the `counted` games play from this position, the most played first.
    ///
    /// Moves that lead to one position are one move, and a game counts once for each that it plays.
    pub fn moves(
        &self,
        position: &Position,
        counted: impl Fn(usize) -> bool,
        winner: impl Fn(usize) -> Option<Color>,
    ) -> Vec<Tally> {
        let asked = Snapshot::of(position);
        let is_symmetric = asked == asked.mirrored();
        let (mut tallies, mut numbers) = (Vec::new(), HashMap::with_hasher(FixedState::default()));
        for (visit, mv) in self.visits(asked).filter(|(visit, _)| counted(visit.game)) {
            let Some(mv) = mv else { continue };
            let next = match visit.mirrored {
                true => asked.mirrored().after(mv).mirrored(),
                false if is_symmetric => asked.after(mv).canonical(),
                false => asked.after(mv),
            };
            let number = *numbers.entry(next.pieces).or_insert(tallies.len());
            if number == tallies.len() {
                let (example, steps) = (visit, mv.len());
                tallies.push(Tally {
                    example,
                    games: 0,
                    wins: 0,
                    losses: 0,
                    steps,
                    last_game: None,
                });
            }
            let tally = &mut tallies[number];
            if mv.len() < tally.steps {
                (tally.example, tally.steps) = (visit, mv.len());
            }
            if tally.last_game.replace(visit.game) != Some(visit.game) {
                tally.games += 1;
                tally.wins += usize::from(winner(visit.game) == Some(asked.side));
                tally.losses += usize::from(winner(visit.game) == Some(!asked.side));
            }
        }
        tallies.sort_by_key(|tally| Reverse(tally.games));
        tallies
    }
}
