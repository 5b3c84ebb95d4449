//! Training rows: packing them for storage, and decoding them into batches. `docs/data.md`
//! specifies the bytes. The files themselves are written and read by pyarrow.

mod columns;
mod deck;
mod ending;
mod fields;
mod packed;
mod recorded;
mod rows;
mod targets;
mod window;

pub use columns::{COLUMNS, Column, FORMAT_VERSION, Row};
pub use deck::{Context, Manner, ShuffledChunk};
pub use ending::Ending;
pub use fields::{Element, Field};
pub use packed::{PackedState, unpack_legal};
pub use recorded::{BadLesson, Lesson};
pub use rows::{Rows, Stored};
pub use targets::{GameFacts, NETWORK_LAMBDA};
pub use window::Window;
