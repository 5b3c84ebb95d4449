//! From the mover's frame, which arrays and actions use, to the names of squares.

use pyo3::prelude::*;

use super::{args, values};
use crate::rules::{Action, NUM_ACTIONS, Square};

/// Where an action's piece comes from and goes to. Either is None where there is no square.
#[pyfunction]
pub fn action_squares(
    action: &Bound<PyAny>,
    mover: usize,
) -> PyResult<(Option<String>, Option<String>)> {
    let ((origin, target), mover) = (args::action(action)?.squares(), values::read_color(mover)?);
    let name = |square: Square| square.seen_by(mover).to_string();
    Ok((origin.map(name), target.map(name)))
}

#[pyfunction]
pub fn mirror_actions() -> Vec<usize> {
    (0..NUM_ACTIONS).filter_map(Action::new).map(|action| action.mirrored().index()).collect()
}
