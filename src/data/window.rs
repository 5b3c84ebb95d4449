//! Rows held in memory to be shuffled.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::fields::{Derived, Drawn};
use super::targets::{GameFacts, derive};
use super::{Field, Rows};
use crate::encode::Format;
use crate::network::Example;
use crate::runtime::cpu::{Isa, prefetch, prefetch_span};
use crate::runtime::random::Rng;

/// Rows that are decoded together, field by field.
const GROUP: usize = 32;

/// How rows come out of a window.
#[derive(Clone, Copy)]
pub struct Manner {
    pub shuffle: bool,
    /// Each row is mirrored with probability one half.
    pub mirror: bool,
    /// With a `td_lambda`, rows get what they take from their games, which must be pushed whole.
    pub lambda: Option<f32>,
    /// How many consecutive rows come out for each that is drawn. More than one needs `lambda`.
    pub unroll: usize,
}

/// What comes with stored rows.
#[derive(Default)]
pub struct Context<'a> {
    /// Those that are to be drawn, if not all.
    pub wanted: Option<Range<usize>>,
    pub games: &'a [GameFacts],
    /// A user's columns, the same in every push, each with its values end to end.
    pub own: &'a [&'a [u8]],
}

/// Gives out each row that it is given once, in order or at random.
///
/// Each push is a deck, which is shuffled while it is in the cache. A draw takes the top row of a
/// deck, each as likely as it is large. That is a uniform shuffle which reads memory in sequence.
pub struct Window {
    rows: Rows,
    derived: Vec<Derived>,
    own: Vec<Vec<u8>>,
    /// The decks' rows, one deck after another, and where each one's top now is.
    decks: Vec<usize>,
    tops: Vec<usize>,
    /// `tickets[drawn..]` has a deck's number for each row that is left.
    tickets: Vec<u32>,
    drawn: usize,
    manner: Manner,
    rng: Rng,
}

impl Window {
    pub fn new(manner: Manner, rng: Rng) -> Self {
        let (rows, derived, own) = (Rows::default(), Vec::new(), Vec::new());
        let (decks, tops, tickets) = (Vec::new(), Vec::new(), Vec::new());
        Self { rows, derived, own, decks, tops, tickets, drawn: 0, manner, rng }
    }

    pub fn remaining(&self) -> usize {
        self.tickets.len() - self.drawn
    }

    /// The rows from this one on that come out with it.
    #[inline(always)]
    fn run_from(&self, index: usize) -> Range<usize> {
        let most = self.manner.unroll - 1;
        let after = if most == 0 { 0 } else { most.min(self.derived[index].rows_after as usize) };
        index..index + 1 + after
    }

    pub fn push(&mut self, rows: &Rows, context: &Context) {
        if self.drawn > 0 {
            self.drop_drawn();
        }
        let mut derived = Vec::new();
        if let Some(lambda) = self.manner.lambda {
            derive(&rows.rows, context.games, lambda, &mut derived);
        }
        let wanted = context.wanted.clone().unwrap_or(0..usize::MAX);
        let mut deck: Vec<_> = (0..rows.len()).take(wanted.end).skip(wanted.start).collect();
        if self.manner.shuffle {
            self.rng.shuffle(&mut deck);
        }
        // An unroll needs a game's rows side by side. Otherwise they lie as they will be drawn.
        let (before, all) = (self.rows.len(), 0..rows.len());
        let copied = match self.manner.unroll {
            1 => {
                let in_sequence = (0..deck.len()).collect();
                std::mem::replace(&mut deck, in_sequence)
            }
            _ => all.collect(),
        };
        self.rows.extend_from(rows, &copied);
        self.derived.extend(copied.iter().filter_map(|&index| derived.get(index)));
        self.own.resize(context.own.len(), Vec::new());
        for (values, new) in self.own.iter_mut().zip(context.own) {
            let width = new.len() / rows.len().max(1);
            copied.iter().for_each(|index| values.extend(&new[index * width..][..width]));
        }
        self.add_deck(deck.iter().map(|index| before + index));
    }

    fn add_deck(&mut self, deck: impl ExactSizeIterator<Item = usize>) {
        self.tickets.extend(std::iter::repeat_n(self.tops.len() as u32, deck.len()));
        self.tops.push(self.decks.len());
        self.decks.extend(deck);
    }

    fn drop_drawn(&mut self) {
        let mut left = self.take(self.remaining());
        left.sort_unstable();
        let mut kept = Vec::<usize>::new();
        for index in &mut left {
            let (run, end) = (self.run_from(*index), kept.last().map_or(0, |i| i + 1));
            *index = kept.len() - end.saturating_sub(run.start);
            kept.extend(run.start.max(end)..run.end);
        }
        for values in &mut self.own {
            let width = values.len() / self.rows.len();
            *values = kept.iter().flat_map(|i| &values[i * width..][..width]).copied().collect();
        }
        let derived: Vec<_> = kept.iter().filter_map(|&i| self.derived.get(i).copied()).collect();
        self.derived.clone_from(&derived);
        self.rows.keep(&kept);
        if self.manner.shuffle {
            self.rng.shuffle(&mut left);
        }
        self.decks.clear();
        self.tops.clear();
        self.tickets.clear();
        self.drawn = 0;
        self.add_deck(left.into_iter());
    }

    /// The indices of the next rows.
    fn take(&mut self, count: usize) -> Vec<usize> {
        let places = self.drawn..self.drawn + count;
        self.drawn = places.end;
        for place in places.clone().filter(|_| self.manner.shuffle) {
            let other = self.rng.usize(place..self.tickets.len());
            self.tickets.swap(place, other);
        }
        let top = |&deck: &u32| {
            self.tops[deck as usize] += 1;
            self.decks[self.tops[deck as usize] - 1]
        };
        self.tickets[places].iter().map(top).collect()
    }

    /// Takes `count` rows, at most [`Self::remaining`], as examples by their index. The manner
    /// must have a `lambda`.
    pub fn examples(&mut self, count: usize) -> impl Fn(usize) -> Example + Sync {
        let (order, rows, derived) = (self.take(count), &self.rows, &self.derived);
        move |index| {
            let (row, weights) = rows.get(order[index]);
            Drawn { row, weights, derived: &derived[order[index]], mirror: false }.example()
        }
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
        for index in taken {
            let (run, mirror) = (self.run_from(index), mirror && self.rng.bool());
            gaps.extend(picks.len() + run.len()..picks.len() + unroll);
            picks.extend((0..unroll).map(|k| ((run.start + k).min(run.end - 1), mirror)));
        }
        crate::dispatch!(|isa| self.decode(&picks, format, out, isa));
        for (values, out) in self.own.iter().zip(&mut *own) {
            let width = values.len() / self.rows.len().max(1);
            for (&(index, _), out) in picks.iter().zip(out.chunks_exact_mut(width.max(1))) {
                out.copy_from_slice(&values[index * width..][..width]);
            }
        }
        let fields = out.iter_mut().map(|(_, out)| &mut **out);
        for out in fields.chain(own.iter_mut().map(|out| &mut **out)) {
            let width = out.len() / picks.len().max(1);
            gaps.iter().for_each(|gap| out[gap * width..][..width].fill(0));
        }
    }

    #[inline(always)]
    fn decode(
        &self,
        picks: &[(usize, bool)],
        format: Format,
        out: &mut [(Field, &mut [u8])],
        isa: impl Isa,
    ) {
        let (rows, none) = (&self.rows, Derived::default());
        for (number, group) in picks.chunks(GROUP).enumerate() {
            let drawn: ArrayVec<_, GROUP> = (group.iter())
                .map(|&(index, mirror)| {
                    let ((row, weights), derived) = (rows.get(index), self.derived.get(index));
                    prefetch_span(row, 1);
                    prefetch(weights.as_ptr());
                    Drawn { row, weights, derived: derived.unwrap_or(&none), mirror }
                })
                .collect();
            for (field, out) in &mut *out {
                let first = number * GROUP * (out.len() / picks.len());
                field.decode(&drawn, format, &mut out[first..], isa);
            }
        }
    }
}
