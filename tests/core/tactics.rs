//! The solvers against searches that try everything.

use std::collections::BTreeMap;
use std::time::Duration;

use arimaa::rules::bits::{GOAL_ROW, TRAPS, squares};
use arimaa::rules::{Action, Board, Line, Path, Position, Square, Termination};
use arimaa::runtime::Workers;
use arimaa::tactics::{Effort, WinInTwo};
use fastrand::Rng;

use crate::nnue::live_board;
use crate::walks::{self, config};

pub fn after(board: &Board, path: Path) -> Board {
    let mut next = board.clone();
    board.position().turn_of(path).for_each(|action| next.step(action).unwrap());
    next
}

fn successors(board: &Board) -> impl Iterator<Item = Board> {
    let paths: Vec<_> = board.legal_moves().ends().map(|(path, _)| path).collect();
    paths.into_iter().map(|path| after(board, path))
}

/// Whether the side that has just moved has won, or wins within `turns` more.
pub fn has_won(board: &Board, turns: u32) -> bool {
    match board.state().outcome() {
        Some(outcome) => outcome.winner != board.position().side(),
        None => {
            turns > 0
                && successors(board).all(|next| match next.state().outcome() {
                    Some(outcome) => outcome.winner == next.position().side(),
                    None => wins(&next, turns),
                })
        }
    }
}

pub fn wins(board: &Board, turns: u32) -> bool {
    successors(board).any(|next| has_won(&next, turns - 1))
}

/// A few pieces packed together, perhaps mid-turn and with positions repeated. One side often has
/// nothing elsewhere, so it can be shut in or lose its last rabbit.
pub fn cramped(rng: &mut Rng, most: usize) -> Board {
    loop {
        let (mut grid, size) = ([b'.'; 64], rng.usize(3..=5));
        let (row, column) = (rng.usize(..=8 - size), rng.usize(..=8 - size));
        let extra: Vec<_> =
            (0..rng.usize(..most)).map(|_| b"RRCDHMErrcdh"[rng.usize(..12)]).collect();
        for letter in [b'R', b'r', b'M'].into_iter().chain(extra) {
            grid[8 * (row + rng.usize(..size)) + column + rng.usize(..size)] = letter;
        }
        crate::model::clear_traps(&mut grid);
        let mut board = walks::board_of(&grid, rng.u8(..4) > 0);
        for _ in 0..[0, 0, 3, 30][rng.usize(..4)] {
            let action = walks::shuffling_action(&board, rng).filter(|_| rng.u8(..4) > 0);
            action.into_iter().for_each(|action| board.act(action));
        }
        // A trap may have taken the only piece, and an empty board is a game's start.
        if board.state().outcome().is_none() && grid != [b'.'; 64] {
            return board;
        }
    }
}

fn boards(count: u32, most: usize) -> impl Iterator<Item = Board> {
    (0..config(count).cases).map(move |seed| cramped(&mut Rng::with_seed(seed.into()), most))
}

#[test]
fn a_win_in_one_is_found_exactly() {
    let mut endings = Vec::new();
    for board in boards(4000, 8) {
        let path =
            board.position().winning_path(&Line::after(board.state().history()), Effort::Exact);
        assert_eq!(path.is_some(), wins(&board, 1), "{}", arimaa::notation::diagram(&board));
        if let Some(end) = path.map(|path| after(&board, path)) {
            assert!(has_won(&end, 0));
            endings.extend(end.state().outcome().map(|outcome| outcome.termination));
        }
    }
    for kind in [Termination::Goal, Termination::Elimination, Termination::Immobilization] {
        assert!(endings.iter().filter(|&&ending| ending == kind).count() > 100, "{kind:?}");
    }
}

#[test]
fn a_win_in_two_is_found_exactly() {
    let mut found = [0; 3];
    for board in boards(1200, 4).filter(|board| !wins(board, 1)) {
        let [exact, quick] = [Effort::Exact, Effort::Quick].map(|effort| {
            let mut search = WinInTwo::new(board.state(), &[], effort);
            assert!(search.advance_for(board.state(), Duration::MAX));
            search.found()
        });
        assert_eq!(exact.is_some(), wins(&board, 2), "{}", arimaa::notation::diagram(&board));
        assert!(exact.into_iter().chain(quick).all(|path| has_won(&after(&board, path), 1)));
        found[usize::from(exact.is_some()) + usize::from(quick.is_some())] += 1;
    }
    let [none, missed, both] = found;
    assert!(none > 30 && both > 30 && 8 * missed < both, "{found:?}");
}

#[test]
fn threads_find_the_win_in_two_that_one_finds_however_often_they_stop() {
    let (mut pools, mut found) = ([2, 5].map(|threads| Workers::new(Some(threads))), [0; 2]);
    for (index, board) in boards(600, 8).enumerate() {
        let (state, effort) = (board.state(), [Effort::Exact, Effort::Quick][index % 2]);
        let mut alone = WinInTwo::new(state, &[], effort);
        alone.advance_for(state, Duration::MAX);
        for time in [Duration::ZERO, Duration::MAX] {
            let mut shared = WinInTwo::new(state, &[], effort);
            (0..).find(|call| shared.advance_on(state, time, &mut pools[call % 2]));
            assert_eq!(shared.found(), alone.found(), "{}", arimaa::notation::diagram(&board));
        }
        found[usize::from(alone.found().is_some())] += 1;
    }
    assert!(found.iter().all(|&count| count > 30), "{found:?}");
}

/// For each enemy, by its first square, the fewest steps of a whole turn that takes it.
fn note_captures(
    board: &Board,
    steps: usize,
    origins: &BTreeMap<Square, Square>,
    found: &mut BTreeMap<Square, usize>,
) {
    let position = board.position();
    for step in board.state().legal().iter().filter_map(Action::step) {
        let (next, mut origins) = (position.stepped(step), origins.clone());
        origins.remove(&step.from()).and_then(|origin| origins.insert(step.to(), origin));
        for (_, &origin) in origins.iter().filter(|(now, _)| !now.is_in(next.pieces().enemy())) {
            let length = steps + 1 + usize::from(next.is_pushing());
            found.entry(origin).and_modify(|least| *least = length.min(*least)).or_insert(length);
        }
        origins.retain(|now, _| now.is_in(next.pieces().enemy()));
        if next.steps_left() > 0 {
            let mut board = board.clone();
            board.act(step.into());
            note_captures(&board, steps + 1, &origins, found);
        }
    }
}

#[test]
fn captures_are_found_exactly() {
    let mut count = 0;
    for board in boards(500, 9) {
        let origins = squares(board.position().pieces().enemy()).map(|at| (at, at)).collect();
        let (mut expected, captures) = (BTreeMap::new(), board.position().captures());
        note_captures(&board, 0, &origins, &mut expected);
        let lengths = captures.iter().map(|(square, path)| (*square, path.steps().count()));
        assert_eq!(lengths.collect::<BTreeMap<_, _>>(), expected);
        let enemies = board.position().pieces().enemy().count_ones();
        for (_, path) in captures {
            assert!(after(&board, path).position().pieces().own().count_ones() < enemies);
            count += 1;
        }
    }
    assert!(count > 100);
}

/// Positions as training meets them, and cramped ones, each at the start of a turn.
fn turn_starts(count: u32) -> impl Iterator<Item = Position> {
    let played = (0..config(count).cases).map(|seed| live_board(&mut Rng::with_seed(seed.into())));
    let positions = played.chain(boards(count, 9)).map(|board| *board.position());
    positions.filter(|position| position.begins_turn())
}

/// The position after these steps, each of which must be possible.
fn replayed(position: &Position, path: Path) -> Position {
    path.steps().fold(*position, |position, step| {
        assert!(position.possible_actions().contains(step.into()));
        position.stepped(step)
    })
}

#[test]
fn each_threat_to_capture_is_real_and_few_are_missed() {
    let (mut found, mut missed) = (0, 0);
    for position in turn_starts(1500) {
        let pieces = position.pieces();
        let threats = pieces.capture_threats(&pieces.contact());
        for (threat, trap) in threats.iter().zip(squares(TRAPS)) {
            let Some(threat) = threat else { continue };
            assert!(!replayed(&position, threat.path).is_pushing());
            let steps: Vec<_> = threat.path.steps().collect();
            let is_victim = |count: usize| {
                let before = steps[..count].iter().fold(*pieces, |at, &step| at.after(step));
                let slid = before.slid(steps[count]);
                trap.is_in(slid.unguarded()) && slid.code(trap) == usize::from(threat.victim)
            };
            assert!((0..steps.len()).any(is_victim), "{position:?}");
        }
        let fewest = threats.iter().flatten().map(|threat| threat.path.len()).min();
        let exact = position.captures().first().map(|(_, path)| path.len());
        found += usize::from(exact.is_some());
        missed += usize::from(fewest != exact);
    }
    assert!(found > 300 && 100 * missed < found, "{missed} of {found}");
}

#[test]
fn each_threat_to_goal_is_real_and_few_are_missed() {
    let (mut found, mut missed) = (0, 0);
    for position in turn_starts(1500) {
        let threat = position.pieces().goal_threat();
        if let Some(end) = threat.map(|path| replayed(&position, path)) {
            assert!(end.pieces().own_rabbits() & GOAL_ROW != 0 && !end.is_pushing());
        }
        found += usize::from(position.can_goal());
        missed += usize::from(position.can_goal() && threat.is_none());
    }
    assert!(found > 300 && 25 * missed < found, "{missed} of {found}");
}
