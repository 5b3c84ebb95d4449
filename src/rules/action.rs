//! One decision of the side to move, and sets of them.

use super::{Square, Step, bits};
use crate::runtime::random::Rng;
use crate::simd::Isa;

pub const NUM_ACTIONS: usize = 273;

/// A step (0-255), a placement (256-271) or the end of the turn (272), in the mover's frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Action(u16);

impl Action {
    pub const END_TURN: Self = Self(272);

    #[inline(always)]
    pub fn new(number: impl TryInto<u16>) -> Option<Self> {
        number.try_into().ok().filter(|&n| usize::from(n) < NUM_ACTIONS).map(Self)
    }

    /// The placement on `square`, which is in row 0 or 1.
    pub const fn place(square: Square) -> Self {
        Self(256 + square.index() as u16 % 16)
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub const fn step(self) -> Option<Step> {
        if self.0 < 256 { Some(Step(self.0 as u8)) } else { None }
    }

    #[inline(always)]
    pub const fn placement(self) -> Option<Square> {
        if self.0 >> 4 == 16 { Some(Square::new(self.0 as u8)) } else { None }
    }

    /// Where the piece comes from and where it goes, for those of the two that are on the board.
    pub fn squares(self) -> (Option<Square>, Option<Square>) {
        match self.step() {
            Some(step) => (Some(step.from()), step.stays_on_board().then(|| step.to())),
            None => (None, self.placement()),
        }
    }

    #[inline(always)]
    pub fn mirrored(self) -> Self {
        match (self.step(), self.placement()) {
            (Some(step), _) => step.mirrored().into(),
            (_, Some(square)) => Self::place(square.mirrored()),
            _ => self,
        }
    }
}

impl From<Step> for Action {
    #[inline(always)]
    fn from(step: Step) -> Self {
        Self(step.0.into())
    }
}

/// A set of actions, with a bit for each: a bitboard of steps for each direction, and then a word
/// for the 16 placements and the end of the turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ActionSet([u64; 5]);

impl ActionSet {
    pub const EMPTY: Self = Self([0; 5]);

    #[inline(always)]
    pub fn from_steps([n, e, s, w]: [u64; 4], end_turn: bool) -> Self {
        Self([n, e, s, w, u64::from(end_turn) << 16])
    }

    #[inline(always)]
    pub fn from_placements(squares: u64) -> Self {
        Self([0, 0, 0, 0, squares & bits::HOME_ROWS])
    }

    /// Inverts [`Self::words`]; `None` if a bit lies past the last action.
    pub fn from_words(words: [u64; 5]) -> Option<Self> {
        (words[4] >> (NUM_ACTIONS - 256) == 0).then_some(Self(words))
    }

    #[inline(always)]
    pub fn words(&self) -> &[u64; 5] {
        &self.0
    }

    #[inline(always)]
    pub fn contains(&self, action: Action) -> bool {
        self.0[(action.index() / 64).min(4)] >> (action.index() % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn remove(&mut self, action: Action) {
        self.0[action.index() / 64] &= !(1 << (action.index() % 64));
    }

    /// The intersection of the two sets.
    #[inline(always)]
    pub fn among(self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    /// How many of the set's actions have a lower number than `action`.
    #[inline(always)]
    pub fn count_below(&self, action: Action) -> usize {
        let (word, bit) = ((action.index() / 64).min(4), action.index() % 64);
        let whole: u32 = self.0[..word].iter().map(|bits| bits.count_ones()).sum();
        (whole + (self.0[word] & !(!0 << bit)).count_ones()) as usize
    }

    /// The `n`th action in rising order, for `n` below [`Self::len`].
    #[inline(always)]
    pub fn nth(&self, n: u32, isa: impl Isa) -> Action {
        let (mut word, mut skipped, mut total) = (0, 0, 0);
        for bits in &self.0[..4] {
            total += bits.count_ones();
            word += usize::from(total <= n);
            skipped = std::hint::select_unpredictable(total <= n, total, skipped);
        }
        Action(64 * word as u16 + isa.nth_bit(self.0[word], n - skipped) as u16)
    }

    /// A uniformly random action of the set. The bias, under 2^-55, is too small to observe.
    #[inline(always)]
    pub fn draw(&self, rng: &mut Rng, isa: impl Isa) -> Action {
        let n = (u128::from(rng.u64(..)) * self.len() as u128) >> 64;
        self.nth(n as u32, isa)
    }

    /// The actions in rising order.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Action> + use<> {
        let (words, mut word) = (self.0, 0);
        let mut rest = words[0];
        std::iter::from_fn(move || {
            while rest == 0 {
                word += 1;
                rest = *words.get(word)?;
            }
            let bit = rest.trailing_zeros();
            rest &= rest - 1;
            Some(Action(64 * word as u16 + bit as u16))
        })
    }

    /// The actions' numbers in rising order. It mispredicts fewer branches than [`Self::iter`], as
    /// it writes eight at a time, which is why `out` has eight spare entries.
    #[inline(always)]
    pub fn list<'a>(&self, out: &'a mut [u16; NUM_ACTIONS + 8]) -> &'a [u16] {
        let mut count = 0;
        for (first, mut rest) in (0..).step_by(64).zip(self.0) {
            let end = count + rest.count_ones() as usize;
            while rest != 0 {
                for index in &mut out[count..count + 8] {
                    *index = first + rest.trailing_zeros() as u16;
                    rest &= rest.wrapping_sub(1);
                }
                count += 8;
            }
            count = end;
        }
        &out[..count]
    }

    #[inline(always)]
    pub fn mirrored(&self) -> Self {
        let [n, e, s, w, other] = self.0;
        let other = bits::mirror(other & bits::HOME_ROWS) | other & !bits::HOME_ROWS;
        Self([bits::mirror(n), bits::mirror(w), bits::mirror(s), bits::mirror(e), other])
    }
}
