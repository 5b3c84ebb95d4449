//! The shuffle buffer between stored rows and batches.

use super::fields::Sample;
use super::{Field, SamplerConfig, ShuffledChunk};
use crate::encode::Format;
use crate::rules::Board;
use crate::runtime::random::{self, Rng};
use crate::simd::Isa;

/// How many rows are decoded together, field by field, while the next group is prefetched.
const GROUP: usize = 16;

/// A shuffle buffer. Each row that is pushed comes out once, in order or at random.
///
/// A draw picks a chunk with a probability proportional to its remaining rows, and takes its next
/// row. As each chunk is shuffled already, that is a uniform shuffle of all the rows.
pub struct Window {
    chunks: Vec<ShuffledChunk>,
    /// A chunk's index for each row. `tickets[drawn..]` are those of the rows still to be drawn.
    tickets: Vec<u32>,
    drawn: usize,
    config: SamplerConfig,
    rng: Rng,
    /// The source of each chunk's own random stream.
    chunk_seeds: Rng,
}

impl Window {
    pub fn new(config: SamplerConfig, seed: u64) -> Self {
        Self {
            chunks: Vec::new(),
            tickets: Vec::new(),
            drawn: 0,
            config,
            rng: random::stream(seed, 0),
            chunk_seeds: random::stream(seed, 1),
        }
    }

    /// The random stream that shuffles the next chunk. It depends only on how many came before, so
    /// chunks can be filled in any thread and in any order.
    pub fn next_chunk_rng(&mut self) -> Rng {
        self.chunk_seeds.fork()
    }

    pub fn config(&self) -> SamplerConfig {
        self.config
    }

    pub fn remaining(&self) -> usize {
        self.tickets.len() - self.drawn
    }

    /// Adds a chunk that was made with this window's configuration, and frees the rows drawn so
    /// far.
    pub fn push(&mut self, chunk: ShuffledChunk) {
        if std::mem::take(&mut self.drawn) > 0 {
            self.tickets.clear();
            for old in std::mem::take(&mut self.chunks).iter().filter(|old| !old.pending.is_empty())
            {
                self.push(old.compacted(self.config.unroll));
            }
        }
        self.tickets.extend(std::iter::repeat_n(self.chunks.len() as u32, chunk.pending.len()));
        self.chunks.push(chunk);
    }

    /// Takes the next `count` rows, each as its chunk's index and its own index in that chunk.
    fn take(&mut self, count: usize) -> Vec<(usize, usize)> {
        if self.drawn == 0 && self.config.shuffle {
            self.rng.shuffle(&mut self.tickets);
        }
        let places = self.drawn..self.drawn + count;
        self.drawn = places.end;
        let chunks = self.tickets[places].iter().map(|&chunk| chunk as usize);
        chunks.map(|chunk| (chunk, self.chunks[chunk].pending.pop().unwrap_or_default())).collect()
    }

    /// Takes `count` rows, at most [`Self::remaining`], and neither mirrors nor decodes them. The
    /// result looks each one up by its index, in any thread.
    pub fn samples<'a>(&'a mut self, count: usize) -> impl Fn(usize) -> Sample<'a> + Sync {
        let taken = self.take(count);
        let chunks = &self.chunks;
        move |index| {
            let (chunk, row) = taken[index];
            chunks[chunk].get(row, false)
        }
    }

    /// Takes `count` rows, at most [`Self::remaining`], and decodes them into an array for each
    /// field and for each of the user's columns. An unroll is padded with zeros past its game's
    /// end. If the chunks have histories, it gives each row's board, and `None` for padding.
    pub fn draw(
        &mut self,
        count: usize,
        format: Format,
        out: &mut [(Field, &mut [u8])],
        own: &mut [&mut [u8]],
    ) -> Vec<Option<Board>> {
        let unroll = self.config.unroll;
        let mut picks = Vec::with_capacity(count * unroll);
        // The padded rows are decoded as copies of their game's last, and zeroed afterwards.
        let mut padding = Vec::new();
        for (chunk, index) in self.take(count) {
            let chunk = &self.chunks[chunk];
            let run = chunk.unroll_from(index, unroll);
            let mirror = self.config.mirror && self.rng.bool();
            padding.extend(picks.len() + run.len()..picks.len() + unroll);
            picks.extend((0..unroll).map(|k| (chunk, (run.start + k).min(run.end - 1), mirror)));
        }
        let samples: Vec<_> =
            picks.iter().map(|&(chunk, row, mirror)| chunk.get(row, mirror)).collect();
        crate::dispatch!(|isa| decode(&samples, format, out, isa));
        for (column, out) in own.iter_mut().enumerate() {
            let width = out.len() / picks.len().max(1);
            for (&(chunk, row, _), out) in picks.iter().zip(out.chunks_exact_mut(width.max(1))) {
                out.copy_from_slice(chunk.own(column, row));
            }
        }
        let fields = out.iter_mut().map(|(_, out)| &mut **out);
        for out in fields.chain(own.iter_mut().map(|out| &mut **out)) {
            let width = out.len() / picks.len().max(1);
            padding.iter().for_each(|row| out[row * width..][..width].fill(0));
        }
        let boards = picks
            .iter()
            .map_while(|&(chunk, row, mirror)| Some(chunk.histories.get(row)?.board(mirror)));
        let mut boards: Vec<_> = boards.map(Some).collect();
        if !boards.is_empty() {
            padding.iter().for_each(|&row| boards[row] = None);
        }
        boards
    }
}

#[inline(always)]
fn decode(samples: &[Sample], format: Format, out: &mut [(Field, &mut [u8])], isa: impl Isa) {
    for (number, group) in samples.chunks(GROUP).enumerate() {
        samples.iter().skip((number + 1) * GROUP).take(GROUP).for_each(Sample::prefetch);
        for (field, out) in &mut *out {
            let first = number * GROUP * (out.len() / samples.len());
            field.decode(group, format, &mut out[first..], isa);
        }
    }
}
