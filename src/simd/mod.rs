//! Vector types and the run-time choice of instruction set. No other module names one.
//!
//! Each kernel is written once, over the portable vectors of the `fearless_simd` crate, and
//! [`dispatch!`](crate::dispatch) compiles it for every [`Level`]. Whatever is inlined into such a
//! copy also gains `popcnt`, `andn` and `tzcnt`, which is why the hot functions of the rules are
//! `#[inline(always)]`.

mod dispatch;
mod isa;
mod lanes;
mod level;
mod prefetch;
mod table;

pub use fearless_simd::prelude;
pub use fearless_simd::{f32x16, i16x32, i32x16, u16x32};
pub use isa::{Isa, expansion_table};
pub use lanes::{LANES, Lanes};
pub use level::{BadLevel, Level, PORTABLE};
pub use prefetch::{prefetch, prefetch_all, prefetch_span};
pub use table::Table;
