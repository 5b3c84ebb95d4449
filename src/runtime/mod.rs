//! Utilities that know nothing of the game: hashing, memory, random streams and threads.

mod hash;
mod memory;
pub mod random;
mod workers;

pub use hash::{digest, scramble, split_hash};
pub use memory::{HUGE_PAGE, prefer_huge_pages, release_freed_memory};
pub use workers::Workers;
