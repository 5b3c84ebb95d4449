//! The core of the `arimaa` Python package. The modules are layers, listed from the bottom up: each
//! uses only those before it. `docs/architecture.md` gives the job of each.

pub mod runtime;

pub mod simd;

pub mod rules;

pub mod tactics;

pub mod notation;

pub mod explorer;

pub mod encode;

pub mod env;

pub mod nnue;

pub mod eval;

pub mod search;

pub mod data;

pub mod train;

pub mod self_play;

#[cfg(feature = "python")]
mod python;
