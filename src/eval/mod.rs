//! Evaluating positions for a search: natively, or in batches by the caller.

mod batch;
pub mod cache;
mod evaluator;
pub mod heuristic;
mod nnue;

pub use batch::{BadEvaluation, EvalBatch, EvalRequest, checked_value, legal_log_policy};
pub use evaluator::{Backend, Evaluation, Evaluator, Logits, Model, NativeEvaluator, softmax};
pub use heuristic::Heuristic;
