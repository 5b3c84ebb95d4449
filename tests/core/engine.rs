use std::sync::Arc;

use arimaa::eval::{Backend, Heuristic};
use arimaa::nnue::Network;
use arimaa::notation::parse_board;
use arimaa::rules::Board;
use arimaa::search::graph::{GraphConfig, Limits, Report};
use arimaa::search::{BadSearch, Engine};
use fastrand::Rng;
use proptest::prelude::*;

use crate::tactics::{cramped, has_won, wins};
use crate::walks::{self, config};

fn engine(bytes: usize, threads: usize) -> Engine {
    let config = GraphConfig { max_bytes: bytes, threads, ..GraphConfig::default() };
    Engine::with_backend(Backend::Native(Arc::new(Heuristic)), config)
}

pub fn think(engine: &mut Engine, board: &Board, nodes: u64) -> Report {
    engine.search(board, Limits::nodes(nodes)).unwrap()
}

proptest! {
    #![proptest_config(config(60))]

    /// The nodes go from turn to turn, through repetitions, and some are dropped for want of room.
    #[test]
    fn every_line_is_legal_and_a_proven_one_ends_as_it_says(seed: u64, threads in 1..3_usize) {
        let mut rng = Rng::with_seed(seed);
        let mut board = if rng.bool() { walks::game(&mut rng) } else { cramped(&mut rng, 6) };
        let mut engine = engine([1 << 17, 1 << 24][rng.usize(..2)], threads);
        for _ in 0..8 {
            if board.state().outcome().is_some() {
                break;
            }
            let report = think(&mut engine, &board, [1, 30, 3000, 12_000][rng.usize(..4)]);
            let (mut end, side) = (board.clone(), board.position().side());
            report.line.iter().for_each(|mv| drop(end.play(mv).unwrap()));
            prop_assert!(report.value.abs() <= 1.0);
            if let (Some(turns), Some(outcome)) = (report.win_in, end.state().outcome()) {
                prop_assert_eq!((outcome.winner == side, report.value), (turns > 0, turns.signum() as f32));
                prop_assert!(report.line.len() <= 2 * turns.unsigned_abs() as usize);
            }
            if rng.bool() {
                board.play(&report.line[0]).unwrap();
            }
            for _ in 0..rng.usize(..5) {
                walks::shuffling_action(&board, &mut rng).into_iter().for_each(|action| board.act(action));
            }
        }
    }

    #[test]
    fn proofs_are_true_and_the_shortest_win_is_taken(seed: u64) {
        let board = cramped(&mut Rng::with_seed(seed), 3);
        let report = think(&mut engine(1 << 24, 1), &board, [5, 5000][seed as usize % 2]);
        let shortest = (1..=2).find(|&turns| wins(&board, turns));
        let claimed = report.win_in.filter(|turns| (1..=2).contains(turns)).map(|n| n as u32);
        // The engine's solver may miss a win in two.
        prop_assert!(claimed == shortest || (claimed, shortest) == (None, Some(2)));
        prop_assert_eq!(report.win_in == Some(-1), has_won(&board, 1));
        let mut next = board.clone();
        next.play(&report.line[0]).unwrap();
        prop_assert!(claimed.is_none_or(|turns| has_won(&next, turns - 1)));
        let loses_at_once = next.state().outcome().is_none() && wins(&next, 1);
        prop_assert!(!loses_at_once || report.win_in == Some(-1));
    }
}

#[test]
fn at_its_cap_it_goes_on_searching() {
    let evaluator = Backend::Native(Arc::new(Network::untrained(0, crate::nnue::of_width(160))));
    let mut engine = Engine::with_backend(
        evaluator,
        GraphConfig { max_bytes: 1 << 20, threads: 2, ..GraphConfig::default() },
    );
    engine.begin(&Board::standard(), Limits::nodes(60_000), &[]).unwrap();
    let mut most = 0;
    while !engine.is_done() {
        engine.run().unwrap();
        most = engine.bytes().max(most);
    }
    assert!((1 << 18..=1 << 20).contains(&most), "{most}");
    assert!((60_000..60_300).contains(&engine.report().nodes));
}

#[test]
fn one_call_refuses_what_it_cannot_search() {
    let mut waiting = Engine::with_backend(Backend::CallerWithBoards, GraphConfig::default());
    let refused = waiting.search(&Board::standard(), Limits::nodes(10));
    assert!(matches!(refused, Err(BadSearch::NeedsCaller)));
    let won = parse_board(&format!("s [R{}r]", ".".repeat(62))).unwrap();
    let refused = Engine::with_model(Heuristic).search(&won, Limits::nodes(10));
    assert!(matches!(refused, Err(BadSearch::Illegal(_))));
}
