//! Numbers and lists of actions as the bytes of a pickle, with a checksum at the end.

use crate::rules::Action;
use crate::runtime::digest;

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().copied().map(u64::from_le_bytes);
    digest(words.chain(rest.iter().copied().map(u64::from))).to_le_bytes()
}

#[derive(Default)]
pub struct Writer(Vec<u8>);

impl Writer {
    pub fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    pub fn actions(&mut self, actions: &[Action]) {
        self.number(actions.len() as u64);
        self.0.extend(actions.iter().flat_map(|action| (action.index() as u16).to_le_bytes()));
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.extend(checksum(&self.0));
        self.0
    }
}

/// Reads what a [`Writer`] wrote. Each method gives `None` if the bytes are damaged.
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (content, sum) = bytes.split_last_chunk()?;
        (checksum(content) == *sum).then_some(Self(content))
    }

    pub fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

    pub fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    pub fn actions(&mut self) -> Option<Vec<Action>> {
        let size = usize::try_from(self.number()?).ok()?.checked_mul(2)?;
        let pairs = self.0.split_off(..size)?.as_chunks().0;
        pairs.iter().map(|&pair| Action::new(u16::from_le_bytes(pair))).collect()
    }
}
