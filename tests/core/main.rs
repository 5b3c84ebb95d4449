//! Seeded property tests of the Rust core.

mod arrays;
mod model;
mod network;
mod rules;
mod search;
mod walks;
mod window;
