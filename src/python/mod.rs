//! The extension module `arimaa._core`. It converts arguments and results, and decides nothing.

mod args;
mod arrays;
mod batch;
mod batch_methods;
mod batch_pickle;
mod board;
mod board_pickle;
mod boards;
mod drawing;
mod driver;
mod engine;
mod env;
mod env_pickle;
mod errors;
mod evaluator;
mod explorer;
mod geometry;
mod learner;
mod legal_moves;
mod motifs;
mod moves;
mod network;
mod options;
mod params;
mod players;
mod predictions;
mod queries;
mod reanalysis;
mod record;
mod rows;
mod search;
mod selection;
mod self_play;
mod solutions;
mod steps;
mod values;
mod window;
mod words;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        args::{count_threads, seed_key},
        batch::PyBoardBatch,
        batch_pickle::restore_batch,
        board::PyBoard,
        boards::{game_keys, seen_by, start_boards, to_numpy, turns_played},
        driver::{PyDriver, PyEvalRequest},
        engine::PyEngine,
        env::{PyVecEnv, restore_env},
        evaluator::PyModel,
        explorer::{PyGameIndex, pack_moves},
        geometry::{action_squares, mirror_actions},
        learner::{PyLearner, fit_defaults, learning_rate_after},
        legal_moves::PyLegalMoves,
        motifs::{motifs, must_lose_piece},
        moves::{PyMove, swapped_move},
        network::PyWeights,
        options::PySearchOptions,
        params::{PySearchParams, search_params},
        players::{greedy_actions, random_actions},
        predictions::{PyMoveProbabilities, PyValidation, checked_outputs},
        reanalysis::PyReanalysis,
        record::PyRecord,
        rows::{PyRows, begin_turns, boards_of_rows, columns, split_hashes},
        search::PySearch,
        self_play::{PySelfPlay, start_shares, training_starts},
        solutions::{defence_to_win_in_two, solutions, solves, win_in_two},
        steps::{broken_rule, is_pushing, legal_steps},
        window::{PyChunk, PyWindow},
    };

    /// Refuses a bad `ARIMAA_SIMD` at import, before any kernel can run.
    #[pymodule_init]
    fn name_simd_level(module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        let level = crate::simd::Level::chosen();
        let level =
            level.map_err(|bad| pyo3::exceptions::PyValueError::new_err(bad.to_string()))?;
        pyo3::types::PyModuleMethods::add(module, "SIMD", level.name())
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const FORMAT_VERSION: u32 = crate::data::FORMAT_VERSION;

    #[pymodule_export]
    const MAX_FITTING_THREADS: usize = crate::train::MAX_FITTING_THREADS;
}
