//! The extension module `arimaa._core`. It converts arguments and results, and decides nothing.

mod args;
mod arrays;
mod board;
mod driver;
mod env;
mod errors;
mod legal_moves;
mod moves;
mod record;
mod rows;
mod values;
mod window;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        args::{seed_key, start_boards},
        board::{PyBoard, to_numpy},
        driver::{PyDriver, greedy_actions, mirror_actions, random_actions},
        env::{PyVecEnv, restore_env},
        legal_moves::PyLegalMoves,
        moves::PyMove,
        record::PyRecord,
        rows::{PyRows, boards_of_rows, lots},
        window::PyWindow,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
