//! A breadth-first search for the distinct boards within one turn.
//!
//! A push or pull counts as one edge of length two, so a node is just a board, and reaching it in
//! fewer steps is never worse. Each level lists its candidates, drops those already known, and
//! expands the rest. Hashes only find the boards to compare: equality is always checked in full.
//!
//! Most transpositions never become candidates. Say step `t` led from `P` to `X`. A step `s` at
//! `X` is skipped if it sorts before `t` and `P + s + t` is legal and gives the same board. That
//! loses nothing: of the steps that reach a board from the level before, the one that sorts last
//! is never skipped, since `t` would be a later one. Pushes, pulls and captures sort after all
//! quiet steps, and are never skipped.

use std::sync::Mutex;

use crate::dispatch;
use crate::rules::bits::{self, TRAPS, all_if, neighbours, squares};
use crate::rules::{Action, Direction, Path, Pieces, Position, Square, Step};
use crate::runtime::scramble;
use crate::simd::prelude::*;
use crate::simd::{Isa, Table};

/// Zobrist keys: a random word for each piece code and square.
static KEYS: [[u32; 64]; 16] = {
    let mut keys = [[0; 64]; 16];
    let mut i = 64;
    while i < 16 * 64 {
        keys[i / 64][i % 64] = scramble(i as u64) as u32;
        i += 1;
    }
    keys
};

/// The board after a step, and the change of its hash. It has no branch. A step captures one piece
/// at most, and without one the key is that of an empty square, which is zero.
#[inline(always)]
fn hashed_step(pieces: &Pieces, step: Step) -> (Pieces, u32) {
    let (keys, slid) = (&KEYS[pieces.code(step.from())], pieces.slid(step));
    let lost = slid.unguarded();
    let trap = Square::lowest(lost | step.from().bit() & all_if(lost == 0));
    let moved = keys[step.from().index()] ^ keys[step.to().index()];
    (slid.without(lost), moved ^ KEYS[slid.code(trap)][trap.index()])
}

/// The XOR of the Zobrist hashes of two boards.
#[inline(always)]
fn rehash(old: &Pieces, new: &Pieces) -> u32 {
    let key = |pieces: &Pieces, square: Square| KEYS[pieces.code(square)][square.index()];
    let mut hash = 0;
    for square in squares(old.difference(new)) {
        hash ^= key(old, square) ^ key(new, square);
    }
    hash
}

/// A board that has been reached, stored as the steps that lead to it.
#[derive(Clone, Copy)]
struct Found {
    hash: u32,
    path: Path,
    /// Twice the index of the node it came from, plus one if that took two steps.
    origin: u32,
}

/// A board that was reached with steps to spare, and so is expanded.
#[derive(Clone, Copy)]
struct Node {
    pieces: Pieces,
    /// Our own steps that capture nothing; set when the node is expanded.
    quiet: [u64; 4],
    threatened: u64,
    found: Found,
}

impl Node {
    fn new(pieces: Pieces, found: Found) -> Self {
        Self { pieces, quiet: [0; 4], threatened: 0, found }
    }
}

impl Found {
    /// The candidate that one more step makes, from this one's board.
    #[inline(always)]
    fn then(&self, pieces: &Pieces, step: Step, origin: u32) -> Self {
        Self { hash: self.hash ^ hashed_step(pieces, step).1, path: self.path.then(step), origin }
    }

    #[inline(always)]
    fn pieces(&self, nodes: &[Node]) -> Pieces {
        let mut pieces = nodes[self.origin as usize / 2].pieces;
        if let (1, Some(first)) = (self.origin & 1, self.path.earlier().last()) {
            pieces = pieces.after(first);
        }
        match self.path.last() {
            Some(step) => pieces.after(step),
            None => pieces,
        }
    }
}

#[derive(Default)]
struct Search {
    nodes: Vec<Node>,
    /// Distinct boards up to `distinct`, then this level's candidates.
    found: Vec<Found>,
    distinct: usize,
    /// Finds indices into `found`.
    table: Table,
}

/// The moves of a turn: one for each board on which it may end.
pub struct Ends<'a> {
    search: &'a Search,
    /// The indices in `found` of the boards on which it may not, in rising order.
    forbidden: Vec<usize>,
}

impl Ends<'_> {
    pub fn count(&self) -> usize {
        self.search.found.len() - self.forbidden.len()
    }

    /// The runs of moves between the forbidden ones.
    #[inline(always)]
    fn runs(&self) -> impl Iterator<Item = &[Found]> {
        let (found, mut first) = (&self.search.found, 0);
        let ends = self.forbidden.iter().copied().chain([found.len()]);
        ends.map(move |end| &found[std::mem::replace(&mut first, end + 1)..end])
    }

    pub fn paths(&self) -> Vec<Path> {
        let mut paths = Vec::with_capacity(self.count());
        self.runs().for_each(|run| paths.extend(run.iter().map(|found| found.path)));
        paths
    }

    /// Visits each move's steps and the board that it ends on, in the mover's frame.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(Path, Pieces)) {
        for run in self.runs() {
            for found in run {
                visit(found.path, found.pieces(&self.search.nodes));
            }
        }
    }
}

/// Generates the moves that finish a turn, and lends them to `read`.
pub fn with_ends<T>(position: &Position, banned: &[Pieces], read: impl FnOnce(Ends) -> T) -> T {
    /// A pool of buffers, kept between calls because fresh pages cost as much as the search itself.
    /// Each takes some megabytes, so threads share them. Nobody waits for the lock, which a `fork`
    /// may have left held.
    static IDLE: Mutex<Vec<Search>> = Mutex::new(Vec::new());
    let mut search = IDLE.try_lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_default();
    let forbidden = dispatch!(|isa| search.run(position, banned, isa));
    let result = read(Ends { search: &search, forbidden });
    if let Ok(mut idle) = IDLE.try_lock() {
        idle.push(search);
    }
    result
}

impl Search {
    /// Fills `found`, and returns the indices in it of the forbidden boards.
    #[inline(always)]
    fn run(&mut self, position: &Position, banned: &[Pieces], isa: impl Isa) -> Vec<usize> {
        let root = Found { hash: 0, path: Path::EMPTY, origin: 0 };
        self.nodes.clear();
        self.nodes.push(Node::new(*position.pieces(), root));
        self.found.clear();
        // In the middle of a push, the root is no place to stop or to start anything.
        let pushing = usize::from(position.is_pushing());
        self.found.extend((pushing == 0).then_some(root));
        self.distinct = self.found.len();
        // The search needs a level to fill its table, and would offer a pull as a fifth step.
        if position.steps_left() == 0 {
            return (0..self.distinct).filter(|_| !position.may_end_turn(banned)).collect();
        }
        for step in position.possible_actions().iter().filter_map(Action::step) {
            if step.from().is_in(position.followers()) && step.to().is_in(position.to_fill()) {
                self.found.push(root.then(position.pieces(), step, 0));
            }
        }

        let (mut two_back, mut one_back) = (0..0, pushing..1);
        for level in 1..=position.steps_left() {
            for index in one_back.clone() {
                self.add_steps(index, isa);
            }
            for index in two_back {
                self.add_displacements(index);
            }
            let known = self.distinct;
            self.drop_duplicates(isa);
            let first = self.nodes.len();
            if level < position.steps_left() {
                for found in &self.found[known..] {
                    self.nodes.push(Node::new(found.pieces(&self.nodes), *found));
                }
            }
            (two_back, one_back) = (one_back, first..self.nodes.len());
        }

        let mut forbidden: Vec<usize> = (banned.iter().chain([position.start()]))
            .filter_map(|board| {
                let is_same = |index: usize| self.found[index].pieces(&self.nodes) == *board;
                self.table.find(rehash(position.pieces(), board), is_same, isa).ok()
            })
            .collect();
        forbidden.sort_unstable();
        forbidden.dedup();
        forbidden
    }

    /// For each direction, the steps at this node that can be skipped if they are quiet, because
    /// another order of steps reaches the same board.
    #[inline(always)]
    fn covered(&self, pieces: &Pieces, found: &Found) -> [u64; 4] {
        let Some(last) = found.path.last() else { return [0; 4] };
        let parent = &self.nodes[found.origin as usize / 2];
        let from = last.from().bit();
        if found.origin & 1 == 1 || parent.quiet[last.direction() as usize] & from == 0 {
            return Self::covered_after_non_quiet(parent, pieces, found);
        }
        // Steps sort by square. A friend that kept the piece unfrozen could not have left first.
        let earlier = (from - 1) & !neighbours(from & parent.threatened);
        // The same piece turning a corner could have gone round the other way, unless it would
        // have frozen there. That way's last step sorts later if it begins on a higher square.
        let to = last.to().bit();
        let safe = !neighbours(pieces.enemy() & pieces.stronger_than(last.to())) & !(to | (to - 1));
        let (corners, back) = (bits::sources(safe), last.reversed().direction() as usize);
        std::array::from_fn(|d| {
            let other_way = parent.quiet[d] & from & corners[d] != 0;
            parent.quiet[d] & earlier | to & all_if(other_way | (d == back))
        })
    }

    /// [`Self::covered`] after a push, pull or capture, which is never skipped and so can come
    /// last.
    #[inline(always)]
    fn covered_after_non_quiet(parent: &Node, pieces: &Pieces, found: &Found) -> [u64; 4] {
        let steps = found.path.steps().rev().take(1 + (found.origin & 1) as usize);
        let left = steps.fold(0, |left, step| left | step.from().bit());
        // A pull that began before this search has no mover here, and cannot be put off.
        let mover = left & parent.pieces.own();
        let captured = pieces.occupied().count_ones() < parent.pieces.occupied().count_ones();
        let traps = TRAPS & neighbours(left) & all_if(captured);
        let guards = traps | neighbours(traps);
        let apart = !(guards | neighbours(mover & parent.threatened)) & all_if(mover != 0);
        let joining = bits::sources(guards);
        std::array::from_fn(|d| parent.quiet[d] & apart & !joining[d])
    }

    /// Adds the candidates that one step of our own makes.
    #[inline(always)]
    fn add_steps(&mut self, index: usize, isa: impl Isa) {
        let Node { pieces, found, .. } = self.nodes[index];
        let contact = pieces.contact();
        let steps = pieces.steps_of(pieces.own() & !contact.frozen);
        let fatal = pieces.fatal_steps(pieces.own());
        let covered = self.covered(&pieces, &found);
        let quiet = std::array::from_fn(|direction| steps[direction] & !fatal[direction]);
        self.nodes[index].quiet = quiet;
        self.nodes[index].threatened = contact.threatened;
        let ([own, a, b, c], origin) = (pieces.words(), 2 * index as u32);
        let codes = isa.numbers_of([a, b, c, own]).to_array();
        for direction in Direction::ALL {
            let d = direction as usize;
            for from in squares(quiet[d] & !covered[d]) {
                let step = Step::new(from, direction);
                let keys = &KEYS[usize::from(codes[from.index()] & 15)];
                let hash = found.hash ^ keys[from.index()] ^ keys[step.to().index()];
                self.found.push(Found { hash, path: found.path.then(step), origin });
            }
            for from in squares(steps[d] & fatal[d]) {
                self.found.push(found.then(&pieces, Step::new(from, direction), origin));
            }
        }
    }

    /// Adds the candidates that a push or a pull makes.
    #[inline(always)]
    fn add_displacements(&mut self, index: usize) {
        let Node { pieces, found, .. } = self.nodes[index];
        pieces.displacements(
            &pieces.contact(),
            !0,
            #[inline(always)]
            |a, b| {
                let (between, first_key) = hashed_step(&pieces, a);
                let hash = found.hash ^ first_key ^ hashed_step(&between, b).1;
                let origin = 2 * index as u32 + 1;
                self.found.push(Found { hash, path: found.path.then(a).then(b), origin });
            },
        );
    }

    #[inline(always)]
    fn drop_duplicates(&mut self, isa: impl Isa) {
        self.table.reset(self.found.len());
        let mut kept = 0;
        for index in 0..self.found.len() {
            let found = self.found[index];
            if let Some(later) = self.found.get(index + 12) {
                self.table.prefetch(later.hash);
            }
            let known = self.table.find(
                found.hash,
                #[inline(always)]
                |other| self.found[other].pieces(&self.nodes) == found.pieces(&self.nodes),
                isa,
            );
            if let Err(vacancy) = known {
                self.table.insert(vacancy, found.hash, kept);
                self.found[kept] = found;
                kept += 1;
            }
        }
        self.found.truncate(kept);
        self.distinct = kept;
    }
}
