//! Stable hashes. Users store their values, so they never change.

/// SplitMix64's finaliser: a bijection in which every bit affects every other.
#[inline(always)]
pub const fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// A hash of several words that is the same on every platform and in every release.
pub fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |state, word| scramble(scramble(state) ^ word))
}

/// A 32-bit hash of a seed and a number, by which a dataset's games are split into training and
/// held-out ones. It never changes, so a held-out game stays held out in every release.
pub fn split_hash(seed: u64, number: i64) -> u64 {
    digest([seed, number as u64]) >> 32
}
