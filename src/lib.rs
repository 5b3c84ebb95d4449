//! Arimaa's rules, solvers, searches and a small network: the core of the `arimaa` Python package.
//!
//! ```
//! use arimaa::nnue::Network;
//! use arimaa::rules::Board;
//! use arimaa::search::Engine;
//! use arimaa::search::graph::Limits;
//!
//! let mut board = Board::standard();
//! board.play(&"Ee2n Ee3n Ee4n Hb2n".parse()?)?;
//!
//! let mut engine = Engine::with_model(Network::builtin());
//! let report = engine.search(&board, Limits::seconds(0.05))?;
//! println!("{} has the value {:+.2}", report.line[0], report.value);
//! board.play(&report.line[0])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The modules are layers, listed in the source from the bottom up: each uses only those before it.
//! `docs/architecture.md` gives the purpose of each.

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
