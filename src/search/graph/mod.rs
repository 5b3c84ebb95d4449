//! One search for a whole turn, under a limit of nodes or time. `docs/engine.md` describes it.

mod dag;
mod descent;
mod guard;
mod limits;
mod node;
mod priors;
mod proof;
mod report;
mod root;
mod store;
mod turn;

pub use limits::Limits;
pub use report::Report;
pub use turn::Engine;
