//! What knows nothing of the game: processor dispatch, hashing, random streams and threads.

pub mod cpu;
mod hash;
pub mod lanes;
mod memory;
mod processors;
pub mod random;
mod workers;

pub use hash::{digest, scramble};
pub use memory::release_freed_memory;
pub use workers::Workers;
