//! Training rows: packing them for storage, and decoding them into batches. `docs/data.md`
//! specifies the bytes. The files themselves are written and read by pyarrow.

mod columns;
mod ending;
mod fields;
mod packed;
mod rows;
mod targets;
mod window;

pub use columns::{COLUMNS, Column, FORMAT_VERSION, Row};
pub use ending::Ending;
pub use fields::{Element, Field};
pub use packed::PackedState;
pub use rows::{Rows, Stored};
pub use window::Window;
