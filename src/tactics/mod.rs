//! Exact answers about what a side can force.

mod goal;
