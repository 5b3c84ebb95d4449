//! Rows held in memory to be shuffled.

use super::fields::Drawn;
use super::{Field, Manner, ShuffledChunk};
use crate::encode::Format;
use crate::nnue::Example;
use crate::runtime::random::Rng;
use crate::simd::Isa;

/// Rows that are decoded together, field by field, while the next as many are fetched.
const GROUP: usize = 16;

/// Gives out each row that it is given once, in order or at random.
///
/// A draw takes the top row of a deck, each as likely as it is large. As the decks are shuffled,
/// that is a uniform shuffle.
pub struct Window {
    decks: Vec<ShuffledChunk>,
    /// `tickets[drawn..]` has a deck's number for each row that is left.
    tickets: Vec<u32>,
    drawn: usize,
    manner: Manner,
    rng: Rng,
}

impl Window {
    pub fn new(manner: Manner, rng: Rng) -> Self {
        Self { decks: Vec::new(), tickets: Vec::new(), drawn: 0, manner, rng }
    }

    pub fn manner(&self) -> Manner {
        self.manner
    }

    pub fn remaining(&self) -> usize {
        self.tickets.len() - self.drawn
    }

    /// The deck must be of this window's manner.
    pub fn push(&mut self, deck: ShuffledChunk) {
        if std::mem::take(&mut self.drawn) > 0 {
            self.tickets.clear();
            for old in std::mem::take(&mut self.decks).iter().filter(|old| !old.left.is_empty()) {
                self.push(old.rest(self.manner.unroll));
            }
        }
        self.tickets.extend(std::iter::repeat_n(self.decks.len() as u32, deck.left.len()));
        self.decks.push(deck);
    }

    /// The next rows, each as its deck's number and its index there.
    fn take(&mut self, count: usize) -> Vec<(usize, usize)> {
        if self.drawn == 0 && self.manner.shuffle {
            self.rng.shuffle(&mut self.tickets);
        }
        let places = self.drawn..self.drawn + count;
        self.drawn = places.end;
        let decks = self.tickets[places].iter().map(|&deck| deck as usize);
        decks.map(|deck| (deck, self.decks[deck].left.pop().unwrap_or_default())).collect()
    }

    /// Takes `count` rows, at most [`Self::remaining`], as examples by their index. The manner
    /// must have a `lambda`.
    pub fn examples(&mut self, count: usize) -> impl Fn(usize) -> Example + Sync {
        let (taken, decks) = (self.take(count), &self.decks);
        move |index| decks[taken[index].0].get(taken[index].1, false).example()
    }

    /// Decodes `count` rows, at most [`Self::remaining`], into an array for each field and each of
    /// the user's columns. What an unroll has past the end of a game is zero.
    pub fn draw(
        &mut self,
        count: usize,
        format: Format,
        out: &mut [(Field, &mut [u8])],
        own: &mut [&mut [u8]],
    ) {
        let (taken, Manner { unroll, mirror, .. }) = (self.take(count), self.manner);
        let (mut picks, mut gaps) = (Vec::with_capacity(count * unroll), Vec::new());
        for (deck, index) in taken.into_iter().map(|(deck, index)| (&self.decks[deck], index)) {
            let (run, mirror) = (deck.run_from(index, unroll), mirror && self.rng.bool());
            gaps.extend(picks.len() + run.len()..picks.len() + unroll);
            picks.extend((0..unroll).map(|k| (deck, (run.start + k).min(run.end - 1), mirror)));
        }
        let drawn: Vec<_> =
            picks.iter().map(|&(deck, row, mirror)| deck.get(row, mirror)).collect();
        crate::dispatch!(|isa| decode(&drawn, format, out, isa));
        for (column, out) in own.iter_mut().enumerate() {
            let width = out.len() / picks.len().max(1);
            for (&(deck, row, _), out) in picks.iter().zip(out.chunks_exact_mut(width.max(1))) {
                out.copy_from_slice(deck.own(column, row));
            }
        }
        let fields = out.iter_mut().map(|(_, out)| &mut **out);
        for out in fields.chain(own.iter_mut().map(|out| &mut **out)) {
            let width = out.len() / picks.len().max(1);
            gaps.iter().for_each(|gap| out[gap * width..][..width].fill(0));
        }
    }
}

#[inline(always)]
fn decode(drawn: &[Drawn], format: Format, out: &mut [(Field, &mut [u8])], isa: impl Isa) {
    for (number, group) in drawn.chunks(GROUP).enumerate() {
        drawn.iter().skip((number + 1) * GROUP).take(GROUP).for_each(Drawn::prefetch);
        for (field, out) in &mut *out {
            let first = number * GROUP * (out.len() / drawn.len());
            field.decode(group, format, &mut out[first..], isa);
        }
    }
}
