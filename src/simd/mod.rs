//! Vector types and the run-time choice of instruction set. No other module names one.
//!
//! [`dispatch!`](crate::dispatch) compiles its body once for AVX2 and once as portable code.
//! Whatever is inlined into the AVX2 copy also gains `popcnt`, `andn` and `tzcnt`, which is why
//! the hot functions of the rules are `#[inline(always)]`.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod bytewise;
mod dispatch;
mod isa;
mod lanes;
mod prefetch;

pub use bytewise::LANES;
#[cfg(target_arch = "x86_64")]
pub use dispatch::Avx2;
pub use dispatch::Portable;
pub use isa::{Isa, expansion_table};
pub use lanes::Lanes;
pub use prefetch::{prefetch, prefetch_all, prefetch_span};
