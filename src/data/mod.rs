//! Training rows: packing them for storage, and decoding them into batches. `docs/data.md`
//! specifies the bytes. The files themselves are written and read by pyarrow.

mod chunk;
mod columns;
mod derived;
mod ending;
mod fields;
mod packed;
mod portable;
mod recorded;
mod replay;
mod rows;
mod validation;
mod window;

pub use chunk::{ChunkExtras, SamplerConfig, ShuffledChunk};
pub use columns::{COLUMNS, Column, FORMAT_VERSION, Row};
pub use derived::{Derived, GameFacts};
pub use ending::Ending;
pub use fields::{Element, Field, Sample};
pub use packed::{PackedState, unpack_legal};
pub use portable::{PORTABLE_BYTES, pack, unpack};
pub use recorded::{BadTargets, Targets};
pub use replay::{RowHistory, replay_rows};
pub use rows::{Rows, Stored};
pub use validation::{Validation, WeightedSums};
pub use window::Window;
