//! Seeded property tests of the Rust core.

mod arrays;
mod engine;
mod model;
mod nnue;
mod rules;
mod search;
mod simd;
mod tactics;
mod walks;
mod window;
