use std::collections::HashSet;

use arimaa::notation::{diagram, parse_board};
use arimaa::rules::{Action, Board, Color, GameState, Move, NUM_ACTIONS};
use arimaa::simd::Level;
use fastrand::Rng;
use proptest::prelude::*;

use crate::model::{self, Grid, grid};
use crate::walks::{self, config};

fn is_gold(board: &Board) -> bool {
    board.position().side() == Color::Gold
}

fn after(board: &Board, mv: &Move) -> Grid {
    grid(&board.state().resolve(mv).unwrap().1)
}

/// Compares everything about a board with the model's turns from the start of its turn.
fn compare(board: &Board, turns: &[(model::Steps, Grid)]) {
    let (side, gold, here) = (board.position().side(), is_gold(board), grid(board.position()));
    let steps = board.position().path().steps().map(|step| step.seen_by(side));
    let so_far: model::Steps = steps.map(|step| (step.from().index(), step.to().index())).collect();
    let shown = diagram(board);

    let mask: HashSet<usize> = board.state().legal().iter().map(Action::index).collect();
    assert_eq!(mask, model::mask(turns, &so_far, gold), "{shown}");
    for action in (0..NUM_ACTIONS).filter_map(Action::new) {
        assert_eq!(board.state().check(action).is_ok(), mask.contains(&action.index()));
    }

    let reachable = turns.iter().filter(|(steps, _)| steps.starts_with(&so_far));
    let expected: HashSet<Grid> = reachable.map(|(_, end)| *end).collect();
    let moves = board.legal_moves();
    let ends: Vec<Grid> = (0..moves.len()).map(|i| after(board, &moves.get(i).unwrap())).collect();
    assert_eq!(ends.len(), expected.len(), "{shown}");
    assert!(ends.into_iter().collect::<HashSet<_>>() == expected, "{shown}");

    let scores = expected.iter().any(|end| model::has_scored(end, gold));
    assert_eq!(board.position().can_goal(), scores, "{shown}");
    for square in (0..64).map(arimaa::rules::Square::new) {
        let frozen = square.seen_by(side).is_in(board.position().frozen());
        assert_eq!(frozen, model::is_frozen(&here, square.index()), "{shown}");
    }
}

/// Walks a game beside the model, and returns how many of its turns had a repetition to avoid.
fn walk(
    mut board: Board,
    length: usize,
    mut choose: impl FnMut(&Board) -> Option<Action>,
) -> usize {
    let (mut earlier, mut turns, mut banned) = (Vec::new(), Vec::new(), 0);
    for _ in 0..length {
        if board.position().used() == 0 {
            let now = (grid(board.position()), is_gold(&board));
            assert_eq!(board.position().is_repeated(), earlier.contains(&now));
            earlier.push(now);
            turns = model::turns(&earlier);
            banned += usize::from(turns.len() < model::turns(&[now]).len());
            let outcome =
                board.state().outcome().map(|o| (o.winner == Color::Gold, o.termination.name()));
            assert_eq!(outcome, model::outcome(&now.0, now.1, !turns.is_empty()));
            if outcome.is_some() {
                assert!(board.state().legal().is_empty() && board.legal_moves().get(0).is_none());
                break;
            }
        }
        compare(&board, &turns);
        board.act(choose(&board).unwrap());
    }
    banned
}

#[test]
fn the_mask_is_exact_on_walks_that_provoke_repetition() {
    let mut rng = Rng::with_seed(1);
    let walks = (0..config(500).cases).map(|_| {
        walk(walks::crowd(&mut rng, 4), 60, |board| walks::shuffling_action(board, &mut rng))
    });
    let banned: usize = walks.sum();
    assert!(banned > 200, "only {banned} turns met the repetition rule");
}

fn snapshot(board: &Board) -> impl PartialEq + std::fmt::Debug + use<> {
    let state = board.state();
    let history = (state.history().banned().to_vec(), state.score(), state.turns());
    (*board.position(), *state.legal(), state.outcome(), history, diagram(board))
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn crowds_agree_with_the_model(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        walk(walks::crowd(&mut rng, 16), 8, |board| walks::any_action(board, &mut rng));
    }

    #[test]
    fn the_goal_solver_agrees_with_the_move_list(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..50 {
            let mut board = walks::crowd(&mut rng, 24);
            for _ in 0..rng.usize(..3) {
                walks::any_action(&board, &mut rng).into_iter().for_each(|action| board.act(action));
            }
            if board.state().outcome().is_none() {
                let moves = board.legal_moves();
                let goals = moves.ends().filter(|(_, end)| end.own_rabbits() >> 56 != 0);
                let shortest = goals.map(|(path, _)| path.steps().count()).min();
                let found = board.position().goal_path();
                prop_assert_eq!(found.map(|path| path.steps().count()), shortest, "{}", diagram(&board));
                if let Some(path) = found {
                    let mv = board.position().write(path.steps().map(Action::from));
                    prop_assert!(model::has_scored(&after(&board, &mv), is_gold(&board)));
                }
            }
        }
    }

    #[test]
    fn undo_restores_everything(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut board = walks::game(&mut rng);
        for _ in 0..60 {
            match rng.u8(..6) {
                0 => drop(board.undo()),
                1 => drop(board.undo_step()),
                _ => walks::shuffling_action(&board, &mut rng).into_iter().for_each(|a| board.act(a)),
            }
            let mut replayed = board.root();
            board.actions().iter().for_each(|&action| replayed.act(action));
            prop_assert_eq!(snapshot(&board), snapshot(&replayed));
        }
    }

    #[test]
    fn playing_moves_equals_taking_their_actions(seed: u64) {
        let board = walks::game(&mut Rng::with_seed(seed));
        let mut replayed = board.root();
        for ply in 0..board.ply() {
            let text = board.move_at(ply).to_string();
            prop_assert_eq!(replayed.play(&text.parse().unwrap()).unwrap().to_string(), text);
        }
        let mut whole = board.clone();
        if board.position().used() > 0 {
            whole.undo();
        }
        prop_assert_eq!(snapshot(&replayed), snapshot(&whole));
    }

    #[test]
    fn a_diagram_round_trips_at_any_moment(seed: u64) {
        let board = walks::game(&mut Rng::with_seed(seed));
        let read = parse_board(&diagram(&board)).unwrap();
        prop_assert_eq!(diagram(&read), diagram(&board));
        prop_assert_eq!(read.position().key(), board.position().key());
        prop_assert_eq!(read.position().legal_actions(&[]), board.position().legal_actions(&[]));
    }

    #[test]
    fn mirroring_commutes_with_play(seed: u64) {
        let board = walks::game(&mut Rng::with_seed(seed));
        let mirrored = board.mirrored();
        prop_assert_eq!(*mirrored.position(), board.position().mirrored());
        prop_assert_eq!(*mirrored.state().legal(), board.state().legal().mirrored());
        prop_assert_eq!(mirrored.state().outcome(), board.state().outcome());
        for ply in 0..board.ply() {
            prop_assert_eq!(mirrored.move_at(ply), board.move_at(ply).mirrored());
        }
    }

    #[test]
    fn swapping_colours_commutes_with_play(seed: u64) {
        let swap = |grid: Grid| -> Grid {
            std::array::from_fn(|i| grid[i ^ 56] ^ if grid[i ^ 56] == b'.' { 0 } else { 32 })
        };
        let mut rng = Rng::with_seed(seed);
        let mut board = walks::crowd(&mut rng, 16);
        let mut other = walks::board_of(&swap(grid(board.position())), !is_gold(&board));
        for _ in 0..100 {
            prop_assert_eq!(swap(grid(board.position())), grid(other.position()));
            prop_assert_eq!(board.state().legal(), other.state().legal());
            let winner = |board: &Board| board.state().outcome().map(|outcome| outcome.winner);
            prop_assert_eq!(winner(&board), winner(&other).map(|winner| !winner));
            let Some(action) = walks::shuffling_action(&board, &mut rng) else { break };
            board.act(action);
            other.act(action);
        }
    }
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn a_position_that_was_passed_through_can_be_completed(seed: u64) {
        let (mut rng, mut board) = (Rng::with_seed(seed), Board::default());
        let mut passing = *board.position();
        while let Some(action) = walks::any_action(&board, &mut rng) {
            board.act(action);
            passing = passing.passing_through(action);
            let mut completed = passing;
            completed.complete();
            completed.set_repeated(board.position().is_repeated());
            prop_assert_eq!(completed, *board.position());
        }
    }

    #[test]
    fn games_that_act_together_end_up_as_they_would_alone(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let level = rng.choice(Level::available().collect::<Vec<_>>()).unwrap();
        let count = [rng.usize(1..GameState::BATCH_SIZE), GameState::BATCH_SIZE][rng.usize(..2)];
        let mut boards: Vec<_> = (0..count).map(|_| walks::game(&mut rng)).collect();
        let mut together: Vec<_> = boards.iter().map(|board| board.state().clone()).collect();
        let choose = if rng.bool() { walks::any_action } else { walks::shuffling_action };
        for _ in 0..40 {
            let actions: Vec<_> =
                boards.iter().map(|board| choose(board, &mut rng).filter(|_| rng.u8(..8) > 0)).collect();
            let ended: Vec<_> =
                arimaa::dispatch!(level => |_| GameState::act_each(&mut together, &actions).collect());
            for (i, (board, state)) in boards.iter_mut().zip(&together).enumerate() {
                let ply = board.ply();
                actions[i].into_iter().for_each(|action| board.act(action));
                prop_assert_eq!(ended.contains(&i), board.ply() > ply);
                let facts = |r: &GameState| (*r.position(), *r.legal(), r.outcome(), r.turns(), r.leader());
                prop_assert_eq!(facts(state), facts(board.state()));
            }
        }
    }
}
