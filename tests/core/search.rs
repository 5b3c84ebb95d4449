use std::sync::Arc;

use arimaa::encode::ObservationKey;
use arimaa::eval::{Backend, EvalRequest, Evaluator, Heuristic, Logits};
use arimaa::rules::{Board, Line, NUM_ACTIONS};
use arimaa::runtime::Workers;
use arimaa::search::graph::{GraphConfig, Limits, Teacher};
use arimaa::search::tree::{Algorithm, Mcts, TreeConfig};
use arimaa::search::{
    BadParam, Decision, Driver, DriverConfig, Engine, PARAMS, Queries, SearchParams, Searcher,
    Source,
};
use arimaa::self_play::{Opponent, Plan, SelfPlay};
use fastrand::Rng;
use proptest::prelude::*;

use crate::walks::{self, config};

fn tree(is_puct: bool) -> TreeConfig {
    let puct = Algorithm::Puct { cpuct: 1.0, dirichlet_alpha: 0.3, dirichlet_fraction: 0.25 };
    TreeConfig::new(if is_puct { puct } else { Algorithm::Gumbel { max_considered: 16 } }, 1)
}

/// Its solver does little, so that the tests are quick.
fn graph() -> SearchParams {
    SearchParams { solver_boards: 2000.0, teacher_solver_nodes: 100.0, ..SearchParams::default() }
}

fn live_games(rng: &mut Rng, count: usize) -> Vec<Board> {
    let games = std::iter::repeat_with(|| walks::game(rng));
    games.filter(|board| board.state().outcome().is_none()).take(count).collect()
}

/// Runs a source to its end. If the backend is the caller, this answers as the heuristic would.
fn run<S: Source>(source: S, backend: Backend, (coroutines, threads): (usize, usize)) -> S {
    let sizes = DriverConfig {
        coroutines,
        batch_size: coroutines.min(3),
        coroutines_per_batch: coroutines.min(3),
    };
    let mut driver = Driver::new(source, vec![backend], sizes, Workers::new(Some(threads)));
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
    driver.source
}

fn search<S: Searcher>(
    boards: &[Board],
    config: S::Config,
    (simulations, temperature): (u32, f32),
    backend: Backend,
    sizes: (usize, usize),
) -> Vec<Decision> {
    let states = boards.iter().map(|board| board.state().clone()).collect();
    let queries = Queries::<S>::new(states, config, simulations, temperature, 7);
    run(queries, backend, sizes).results.into_iter().map(|(_, decision)| decision).collect()
}

/// What every searcher's decision must satisfy.
fn check(board: &Board, decision: &Decision) {
    let legal = board.state().legal();
    let chosen = legal.iter().position(|action| action == decision.action).unwrap();
    assert!(decision.policy[chosen] > 0.0);
    assert_eq!([decision.policy.len(), decision.visits.len(), decision.q.len()], [legal.len(); 3]);
    assert!((decision.policy.iter().sum::<f32>() - 1.0).abs() < 1e-4);
    assert!(decision.value.abs() <= 1.0);
    assert!(!decision.proof.is_known() || decision.value == decision.proof.value());
}

/// The actions of four short games, which are checked to be legal.
fn self_play<S: Searcher>(
    config: S::Config,
    backend: Backend,
    sizes: (usize, usize),
) -> Vec<Vec<i16>> {
    let plan = Plan {
        simulations: 24,
        temperatures: vec![1.0],
        full_search_share: 1.0,
        cheap_simulations: 0,
        max_turns: Some(6),
        learner_is_player: false,
        opponent: Opponent::Itself,
        keeps_boards: false,
        resign_below: f32::NEG_INFINITY,
        played_out_share: 0.0,
        seed: 3,
        first_id: 0,
    };
    let mut games =
        run(SelfPlay::<S>::new(plan, config, vec![Board::default()], 0..4), backend, sizes)
            .finished;
    games.make_contiguous().sort_by_key(|game| game.index);
    let replayed = games.iter().map(|game| {
        let (mut board, actions) =
            (Board::default(), (0..game.rows.len()).map(|row| game.rows.get(row).0.action));
        actions
            .clone()
            .for_each(|action| board.step(arimaa::rules::Action::new(action).unwrap()).unwrap());
        assert_eq!(board.ply(), 8);
        actions.collect()
    });
    replayed.collect()
}

#[test]
fn either_searcher_plays_whole_games_whatever_the_batching() {
    fn plays<S: Searcher>(config: S::Config) {
        for backend in [native(), Backend::Caller { cache_size: 0 }] {
            let games = self_play::<S>(config.clone(), backend.clone(), (1, 1));
            assert_eq!((games.len(), games[0] != games[1]), (4, true));
            assert_eq!(self_play::<S>(config.clone(), backend, (4, 2)), games);
        }
    }
    plays::<Mcts>(tree(false));
    plays::<Teacher>(graph());
}

#[test]
fn every_parameter_is_safe_at_both_ends_of_its_range() {
    let boards = live_games(&mut Rng::with_seed(0), 3);
    for param in PARAMS {
        let mut params = SearchParams::default();
        params.set(param.name, param.default).unwrap();
        assert_eq!(params, SearchParams::default());
        for bad in [param.min - 1e-3, 2.0 * param.max + 1.0, f64::NAN] {
            assert!(matches!(params.set(param.name, bad), Err(BadParam::OutOfRange { .. })));
        }
        for value in [param.min, param.max] {
            let mut params = graph();
            params.set(param.name, value).unwrap();
            let mut engine =
                Engine::with_backend(native(), GraphConfig { params, ..Default::default() });
            for board in &boards {
                let report = engine.search(board, Limits::nodes(200)).unwrap();
                board.clone().play(&report.line[0]).unwrap();
            }
            let decisions = search::<Teacher>(&boards, params, (200, 0.0), native(), (1, 1));
            boards.iter().zip(&decisions).for_each(|(board, decision)| check(board, decision));
        }
    }
    assert_eq!(SearchParams::default().set("cpuckt", 1.0), Err(BadParam::Unknown("cpuckt".into())));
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
        for (board, decision) in boards.iter().zip(search::<Mcts>(&boards, tree(puct), (50, 1.0), native(), (8, 1))) {
            check(board, &decision);
            if board.state().legal().len() > 1 && !decision.proof.is_known() {
                prop_assert_eq!(decision.visits.iter().sum::<u32>(), 50);
            }
        }
        let backend = if puct { native() } else { Backend::Caller { cache_size: 100 } };
        for (board, decision) in boards.iter().zip(search::<Teacher>(&boards, graph(), (50, 1.0), backend, (8, 1))) {
            check(board, &decision);
            prop_assert!(decision.evaluations <= 23);
        }
    }

    #[test]
    fn neither_the_kind_of_evaluator_nor_the_batching_matters(seed: u64, puct: bool) {
        let boards = live_games(&mut Rng::with_seed(seed), 6);
        // As text, in which NaN equals itself.
        let search = |backend, sizes| format!("{:?}", search::<Mcts>(&boards, tree(puct), (40, 1.0), backend, sizes));
        let expected = search(native(), (1, 1));
        prop_assert_eq!(&search(native(), (6, 2)), &expected);
        for cache_size in [0, 1000] {
            prop_assert_eq!(&search(Backend::Caller { cache_size }, (4, 2)), &expected);
        }
    }

    #[test]
    fn a_win_in_this_turn_is_proven_and_kept(seed: u64, is_graph: bool) {
        let mut rng = Rng::with_seed(seed);
        let crowds = std::iter::repeat_with(|| walks::crowd(&mut rng, 4));
        let mut board = { crowds }.find(|board| wins_this_turn(board) && board.position().can_goal()).unwrap();
        let side = board.position().side();
        while board.state().outcome().is_none() && board.position().side() == side {
            let boards = [board.clone()];
            let decision = match is_graph {
                true => search::<Teacher>(&boards, graph(), (4, 0.0), native(), (1, 1)),
                false => search::<Mcts>(&boards, tree(false), (4, 0.0), native(), (1, 1)),
            }.remove(0);
            prop_assert_eq!((decision.value, decision.proof.win_in()), (1.0, Some(1)));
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
