//! The pieces on the board, and the rules that depend on nothing else: freezing, traps and pushes.

use std::hash::{Hash, Hasher};

use super::bits::{self, FILE_H, TRAPS, all_if, neighbours, sources, squares};
use super::{Color, Kind, Piece, Square, Step};

/// The board as one side sees it.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Pieces {
    own: u64,
    /// The three binary digits of each square's strength, which is zero where it is empty.
    strength: [u64; 3],
}

/// A piece on a square, in gold's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Placed {
    pub piece: Piece,
    pub square: Square,
}

/// The bitboards that follow from stronger pieces standing next to weaker enemies.
#[derive(Clone, Copy)]
pub struct Contact {
    /// Pieces of either side that stand next to a stronger enemy.
    pub threatened: u64,
    pub frozen: u64,
    /// Enemies that stand next to a stronger, unfrozen piece of ours.
    pub pushable: u64,
}

/// The squares where `a > b`. Each is the three bit planes of 64 numbers, lowest first.
#[inline(always)]
fn gt(a: [u64; 3], b: [u64; 3]) -> u64 {
    let low = a[0] & !b[0];
    let middle = low ^ ((a[1] ^ b[1]) & (a[1] ^ low));
    middle ^ ((a[2] ^ b[2]) & (a[2] ^ middle))
}

/// Like `neighbours`, but right only away from the edges, where the traps are.
#[inline(always)]
fn inner_neighbours(bits: u64) -> u64 {
    bits << 8 | bits >> 8 | bits << 1 | bits >> 1
}

impl Pieces {
    pub const NONE: Self = Self { own: 0, strength: [0; 3] };

    /// Inverts [`Self::words`]; `None` if they name an unknown kind or own an empty square.
    #[inline(always)]
    pub fn from_words([own, a, b, c]: [u64; 4]) -> Option<Self> {
        (a & b & c == 0 && own & !(a | b | c) == 0).then_some(Self::of_words([own, a, b, c]))
    }

    /// [`Self::from_words`] without the check.
    #[inline(always)]
    pub(super) fn of_words([own, a, b, c]: [u64; 4]) -> Self {
        Self { own, strength: [a, b, c] }
    }

    /// The bitboard of our pieces, and then the three bit planes of the strengths.
    #[inline(always)]
    pub fn words(&self) -> [u64; 4] {
        let [a, b, c] = self.strength;
        [self.own, a, b, c]
    }

    #[inline(always)]
    fn map(&self, f: impl Fn(u64) -> u64) -> Self {
        let [a, b, c] = self.strength;
        Self { own: f(self.own), strength: [f(a), f(b), f(c)] }
    }

    #[inline(always)]
    pub fn occupied(&self) -> u64 {
        self.strength[0] | self.strength[1] | self.strength[2]
    }

    #[inline(always)]
    pub fn own(&self) -> u64 {
        self.own
    }

    #[inline(always)]
    pub fn enemy(&self) -> u64 {
        self.occupied() ^ self.own
    }

    /// Both sides' pieces of this kind.
    #[inline(always)]
    pub fn of_kind(&self, kind: Kind) -> u64 {
        let digit = |i: usize| self.strength[i] ^ all_if(kind as usize >> i & 1 == 0);
        digit(0) & digit(1) & digit(2)
    }

    #[inline(always)]
    pub fn own_rabbits(&self) -> u64 {
        self.own & !(self.strength[1] | self.strength[2])
    }

    #[inline(always)]
    pub fn enemy_rabbits(&self) -> u64 {
        self.of_kind(Kind::Rabbit) & !self.own
    }

    /// The strength on a square, plus 8 if the piece is ours.
    #[inline(always)]
    pub fn code(&self, square: Square) -> usize {
        let digit = |bits: u64| square.is_in(bits) as usize;
        let [a, b, c] = self.strength;
        digit(a) | digit(b) << 1 | digit(c) << 2 | digit(self.own) << 3
    }

    /// The piece on a square, given that this is `viewer`'s frame.
    #[inline(always)]
    pub fn get(&self, square: Square, viewer: Color) -> Option<Piece> {
        let code = self.code(square);
        let kind = *Kind::ALL.get((code & 7).wrapping_sub(1))?;
        Some(Piece { color: if code & 8 != 0 { viewer } else { !viewer }, kind })
    }

    /// Puts pieces on empty squares.
    #[inline(always)]
    pub fn put(&mut self, squares: u64, kind: Kind, own: bool) {
        self.own |= squares & all_if(own);
        for (i, digit) in self.strength.iter_mut().enumerate() {
            *digit |= squares & all_if(kind as usize >> i & 1 == 1);
        }
    }

    #[inline(always)]
    pub fn without(&self, squares: u64) -> Self {
        self.map(|bits| bits & !squares)
    }

    /// The same board as the other side sees it.
    #[inline(always)]
    pub fn turned(&self) -> Self {
        Self { own: self.enemy(), strength: self.strength }.map(u64::swap_bytes)
    }

    /// Converts between gold's frame and `side`'s, in either direction.
    #[inline(always)]
    pub fn seen_by(&self, side: Color) -> Self {
        std::hint::select_unpredictable(side == Color::Gold, *self, self.turned())
    }

    #[inline(always)]
    pub fn mirrored(&self) -> Self {
        self.map(bits::mirror)
    }

    /// The squares whose content differs.
    #[inline(always)]
    pub fn difference(&self, other: &Self) -> u64 {
        let (a, b) = (self.words(), other.words());
        (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])
    }

    /// The strength of the piece on `square`, repeated on all 64 squares.
    #[inline(always)]
    fn strength_everywhere(&self, square: Square) -> [u64; 3] {
        self.map(|bits| all_if(square.is_in(bits))).strength
    }

    /// The squares that are empty or hold something weaker than the piece on `square`.
    #[inline(always)]
    pub fn weaker_than(&self, square: Square) -> u64 {
        gt(self.strength_everywhere(square), self.strength)
    }

    #[inline(always)]
    pub fn stronger_than(&self, square: Square) -> u64 {
        gt(self.strength, self.strength_everywhere(square))
    }

    /// Pieces on a trap with no friend beside them.
    #[inline(always)]
    pub fn unguarded(&self) -> u64 {
        let alone = |side: u64| side & !inner_neighbours(side);
        TRAPS & (alone(self.own) | alone(self.enemy()))
    }

    /// Moves a piece to an empty square and leaves the traps alone.
    #[inline(always)]
    pub fn slid(&self, step: Step) -> Self {
        let both = step.from().bit() | step.to().bit();
        self.map(|bits| bits ^ (both & all_if(step.from().is_in(bits))))
    }

    /// Moves a piece to an empty square and removes whatever that leaves unguarded.
    #[inline(always)]
    pub fn after(&self, step: Step) -> Self {
        let slid = self.slid(step);
        slid.without(slid.unguarded())
    }

    /// Compares each square with the one `by` bits above it, where the two hold enemies. Returns
    /// the lower squares whose piece is the stronger, and those whose piece is the weaker.
    #[inline(always)]
    fn compare_adjacent(&self, by: u32, on_board: u64) -> (u64, u64) {
        let above = self.map(|bits| bits >> by);
        let enemy = self.enemy();
        let opposed = ((self.own & enemy >> by) | (enemy & above.own)) & on_board;
        let (a, b) = (self.strength, above.strength);
        let unequal = opposed & ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]));
        let wins = unequal & gt(a, b);
        (wins, unequal ^ wins)
    }

    #[inline(always)]
    pub fn contact(&self) -> Contact {
        let (beats_north, loses_north) = self.compare_adjacent(8, !0);
        let (beats_east, loses_east) = self.compare_adjacent(1, !FILE_H);
        let threatened = loses_north | loses_east | beats_north << 8 | beats_east << 1;
        let alone = |side: u64| side & !neighbours(side);
        let frozen = threatened & (alone(self.own) | alone(self.enemy()));
        let free = self.own & !frozen;
        let pushable = (loses_north & free >> 8)
            | (loses_east & free >> 1)
            | (beats_north & free) << 8
            | (beats_east & free) << 1;
        Contact { threatened, frozen, pushable }
    }

    /// For each direction, which of `movers` can step that way: the square there is empty, and
    /// our own rabbits do not retreat.
    #[inline(always)]
    pub fn steps_of(&self, movers: u64) -> [u64; 4] {
        let [n, e, s, w] = sources(!self.occupied());
        [n & movers, e & movers, s & movers & !self.own_rabbits(), w & movers]
    }

    /// For each direction, the squares from which a step by one of `side`'s pieces loses a piece
    /// of that side in a trap. `side` is [`Self::own`] or [`Self::enemy`].
    #[inline(always)]
    pub fn fatal_steps(&self, side: u64) -> [u64; 4] {
        let (a, b, c, d) = (side << 8, side >> 8, side << 1, side >> 1);
        let weak_traps = TRAPS & !((a & b) | (c & d) | ((a | b) & (c | d)));
        let last_guards = inner_neighbours(weak_traps & side);
        let [n, e, s, w] = sources(weak_traps);
        [n | last_guards, e | last_guards, s | last_guards, w | last_guards]
    }

    /// Visits the two steps of every push and pull whose victim is among `victims`.
    #[inline(always)]
    pub fn displacements(
        &self,
        contact: &Contact,
        victims: u64,
        mut visit: impl FnMut(Step, Step),
    ) {
        let empty = !self.occupied();
        for victim in squares(contact.pushable & victims) {
            let around = neighbours(victim.bit());
            for mover in squares(around & self.own & !contact.frozen & self.stronger_than(victim)) {
                for to in squares(around & empty) {
                    visit(Step::between(victim, to), Step::between(mover, victim));
                }
                for to in squares(neighbours(mover.bit()) & empty) {
                    visit(Step::between(mover, to), Step::between(victim, mover));
                }
            }
        }
    }
}

impl PartialEq for Pieces {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.difference(other) == 0
    }
}

impl Hash for Pieces {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.words().into_iter().for_each(|word| state.write_u64(word));
    }
}
