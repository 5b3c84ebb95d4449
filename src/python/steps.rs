//! What the rules say of single steps, for a person who plays one at a time.

use pyo3::prelude::*;

use super::args;
use super::board::PyBoard;

/// Whether a push has begun and must be finished.
#[pyfunction]
pub fn is_pushing(board: &PyBoard) -> bool {
    board.0.position().is_pushing()
}

/// The rule that an action breaks, or None if it is legal.
#[pyfunction]
pub fn broken_rule(board: &PyBoard, action: &Bound<PyAny>) -> PyResult<Option<String>> {
    Ok(board.0.state().check(args::action(action)?).err().map(|rule| rule.to_string()))
}

/// Each legal step's origin, its target, and its kind: "step", "push" or "pull".
#[pyfunction]
pub fn legal_steps(board: &PyBoard) -> Vec<(String, String, &'static str)> {
    let position = board.0.position();
    let steps = board.0.state().legal().iter().filter_map(|action| action.step());
    let described = steps.map(|step| {
        let written = step.seen_by(position.side());
        (written.from().to_string(), written.to().to_string(), position.kind_of(step).name())
    });
    described.collect()
}
