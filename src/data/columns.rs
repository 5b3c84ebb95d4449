//! The one table of a row's columns. Rows in memory, shards and the Python schema all follow it.
//!
//! To add a column, list it with the next format version and the value that older shards give it,
//! set it in [`Rows`](super::Rows), and decode it as a [`Field`](super::Field).

use bytemuck::{bytes_of, bytes_of_mut};

use super::packed::{LEGAL_BYTES, STATE_BYTES};

/// A column of fixed width. The policy, whose width varies, is kept beside the rows.
pub struct Column {
    pub name: &'static str,
    /// The column's type as NumPy names it. `V36` is 36 raw bytes.
    pub dtype: &'static str,
    /// The first format version that has this column.
    pub since: u32,
    pub(super) get: fn(&Row) -> &[u8],
    /// Fills this column of each row from values that lie end to end.
    pub(super) fill: fn(&mut [Row], &[u8]),
}

macro_rules! columns {
    ($($name:ident: $type:ty = $default:expr, $dtype:literal since $since:literal;)*) => {
        /// One decision in a game: the position, the action taken and the training targets.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Row {
            $(pub $name: $type,)*
        }

        impl Default for Row {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        pub const COLUMNS: &[Column] = &[$(Column {
            name: stringify!($name),
            dtype: $dtype,
            since: $since,
            get: |row| bytes_of(&row.$name),
            fill: |rows, values| {
                for (row, value) in rows.iter_mut().zip(values.chunks_exact(size_of::<$type>())) {
                    bytes_of_mut(&mut row.$name).copy_from_slice(value);
                }
            },
        },)*];
    };
}

/// The newest dataset format that can be read. Version 2 adds users' own columns, which Python
/// handles.
pub const FORMAT_VERSION: u32 = 2;

columns! {
    game_id: i64 = 0, "int64" since 1;
    ply: i32 = 0, "int32" since 1;
    to_move: i8 = 0, "int8" since 1;
    action: i16 = 0, "int16" since 1;
    value: f32 = 0.0, "float32" since 1;
    policy_weight: f32 = 0.0, "float32" since 1;
    value_weight: f32 = 0.0, "float32" since 1;
    search_value: f32 = 0.0, "float32" since 1;
    state: [u8; STATE_BYTES] = [0; STATE_BYTES], "V36" since 1;
    legal: [u8; LEGAL_BYTES] = [0; LEGAL_BYTES], "V35" since 1;
}

impl Column {
    /// The size of one value in bytes.
    pub fn width(&self) -> usize {
        (self.get)(&Row::default()).len()
    }
}
