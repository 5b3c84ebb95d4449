//! Many games held compactly, and an index of the positions that they reach. A position and its
//! mirror image count as one. `docs/explorer.md` specifies the bytes of a game.

mod index;
mod packed;

pub use index::{Index, Pattern, Tally, Visit};
pub use packed::{BadGame, pack_moves};
