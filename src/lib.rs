//! The core of the `arimaa` Python package. Each module uses only those listed before it.

pub mod cpu;

pub mod rules;

pub mod notation;

pub mod encode;

pub mod batch;

pub mod search;

pub mod data;

pub mod play;

#[cfg(feature = "python")]
mod python;
