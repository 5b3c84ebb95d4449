use std::sync::Arc;

use arimaa::encode::ObservationKey;
use arimaa::eval::{Backend, EvalRequest, Evaluator, Heuristic, Logits};
use arimaa::rules::{Board, Line, NUM_ACTIONS};
use arimaa::runtime::Workers;
use arimaa::search::{Algorithm, Decision, Driver, Queries, Settings};
use fastrand::Rng;
use proptest::prelude::*;

use crate::walks::{self, config};

const PUCT: Algorithm =
    Algorithm::Puct { exploration: 1.0, noise_alpha: 0.3, noise_fraction: 0.25 };

fn live_games(rng: &mut Rng, count: usize) -> Vec<Board> {
    let games = std::iter::repeat_with(|| walks::game(rng));
    games.filter(|board| board.state().outcome().is_none()).take(count).collect()
}

/// If the evaluator is the caller, this answers as the heuristic would.
fn search(
    boards: &[Board],
    settings: Settings,
    evaluator: Backend,
    (width, threads): (usize, usize),
) -> Vec<Decision> {
    let states = boards.iter().map(|board| board.state().clone()).collect();
    let queries = Queries::new(states, settings, 7);
    let mut driver =
        Driver::new(queries, vec![evaluator], (width, width.min(3)), Workers::new(Some(threads)));
    while !driver.is_done() {
        driver.run().unwrap();
        let (mut rows, mut values, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for position in driver.batch() {
            assert!(!keys.contains(&ObservationKey::new(position)), "asked twice in a batch");
            keys.push(ObservationKey::new(position));
            let (mut logits, mut row) = (Logits::new(), [0.0; NUM_ACTIONS]);
            let evaluation = Heuristic.evaluate(position, &mut logits);
            for (action, &logit) in position.possible_actions().iter().zip(evaluation.logits) {
                row[action.index()] = logit;
            }
            rows.push(row);
            values.push(evaluation.value);
        }
        driver.answer(EvalRequest::new(driver.batch()).read(&rows, &values).unwrap());
    }
    driver.source.results.into_iter().map(|(_, decision)| decision).collect()
}

fn native() -> Backend {
    Backend::Native(Arc::new(Heuristic))
}

/// Whether the mover can win before this turn is over, by trying everything.
fn wins_this_turn(board: &Board) -> bool {
    board.state().legal().iter().any(|action| {
        let mut next = board.clone();
        next.act(action);
        match next.state().outcome() {
            Some(outcome) => outcome.winner == board.position().side(),
            None => next.ply() == board.ply() && wins_this_turn(&next),
        }
    })
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn a_decision_is_legal_and_accounts_for_its_simulations(seed: u64, puct: bool) {
        let boards = live_games(&mut Rng::with_seed(seed), 8);
        let algorithm = if puct { PUCT } else { Algorithm::default() };
        let settings = Settings { algorithm, simulations: 50, temperature: 1.0, is_blind: false };
        for (board, decision) in boards.iter().zip(search(&boards, settings, native(), (8, 1))) {
            let legal = board.state().legal();
            let chosen = legal.iter().position(|action| action == decision.action);
            prop_assert!(decision.policy[chosen.unwrap()] > 0.0);
            prop_assert_eq!((decision.policy.len(), decision.visits.len()), (legal.len(), legal.len()));
            prop_assert!((decision.policy.iter().sum::<f32>() - 1.0).abs() < 1e-4);
            if legal.len() > 1 && decision.value.abs() < 1.0 {
                prop_assert_eq!(decision.visits.iter().sum::<u32>(), 50);
            }
        }
    }

    #[test]
    fn neither_the_kind_of_evaluator_nor_the_batching_matters(seed: u64, puct: bool) {
        let boards = live_games(&mut Rng::with_seed(seed), 6);
        let algorithm = if puct { PUCT } else { Algorithm::default() };
        let settings = Settings { algorithm, simulations: 40, temperature: 1.0, is_blind: false };
        // As text, in which NaN equals itself.
        let search = |boards, settings, evaluator, sizes| {
            format!("{:?}", search(boards, settings, evaluator, sizes))
        };
        let expected = search(&boards, settings, native(), (1, 1));
        prop_assert_eq!(&search(&boards, settings, native(), (6, 2)), &expected);
        for cache_size in [0, 1000] {
            let caller = Backend::Caller { cache_size };
            prop_assert_eq!(&search(&boards, settings, caller, (4, 2)), &expected);
        }
    }

    #[test]
    fn a_win_in_this_turn_is_proven_and_kept(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let crowds = std::iter::repeat_with(|| walks::crowd(&mut rng, 4));
        let mut board = { crowds }.find(|board| wins_this_turn(board) && board.position().can_goal()).unwrap();
        let (side, settings) = (board.position().side(), Settings { simulations: 4, ..Settings::default() });
        while board.state().outcome().is_none() && board.position().side() == side {
            let decision = search(&[board.clone()], settings, native(), (1, 1)).remove(0);
            prop_assert_eq!(decision.value, 1.0);
            board.act(decision.action);
        }
        prop_assert_eq!(board.state().outcome().map(|outcome| outcome.winner), Some(side));
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_line_bans_what_a_game_would(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let root = walks::game(&mut rng);
        let (history, mut line, mut board) = (root.state().history(), Line::default(), root.clone());
        line.follow(history);
        for _ in 0..150 {
            if rng.u8(..12) == 0 && board.ply() > root.ply() + 1 && board.position().begins_turn() {
                board.undo();
                prop_assert!(line.pop());
            } else if let Some(action) = walks::shuffling_action(&board, &mut rng) {
                let mut position = board.position().after(action);
                if position.begins_turn() {
                    line.push(history, &mut position);
                }
                board.act(action);
                prop_assert_eq!(position, *board.position());
            }
            let (position, state) = (board.position(), board.state());
            let judged = position.judge(line.banned_for(position.side()));
            prop_assert_eq!(judged, (*state.legal(), state.outcome()));
            if board.position().in_setup() || board.ply() == 2 && root.position().in_setup() {
                break;
            }
        }
    }
}
