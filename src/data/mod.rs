//! Training rows: packing them for storage, and decoding them into batches. `docs/data.md`
//! specifies the bytes. The files themselves are written and read by pyarrow.

mod packed;
mod rows;
mod window;

pub use packed::{LEGAL_BYTES, PackedState, STATE_BYTES};
pub use rows::{Columns, Rows};
pub use window::{BatchOut, Window};
