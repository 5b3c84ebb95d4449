//! The rules once more, as slowly and literally as possible, to check the real ones against.
//!
//! It shares no code with them: a board is 64 letters in gold's frame, and a turn is built from
//! single steps, whole pushes and whole pulls.

use std::collections::HashSet;

use arimaa::rules::{Color, Position, Square};

pub type Grid = [u8; 64];
pub type Steps = Vec<(usize, usize)>;

pub fn grid(position: &Position) -> Grid {
    let letter = |i| position.written().get(Square::new(i as u8), Color::Gold).map(|p| p.letter());
    std::array::from_fn(|i| letter(i).unwrap_or('.') as u8)
}

pub fn beside(square: usize) -> impl Iterator<Item = usize> {
    let (row, column) = (square / 8, square % 8);
    let around = [
        (row + 1, column),
        (row, column + 1),
        (row.wrapping_sub(1), column),
        (row, column.wrapping_sub(1)),
    ];
    around
        .into_iter()
        .filter(|&(row, column)| row < 8 && column < 8)
        .map(|(row, column)| 8 * row + column)
}

fn owner(letter: u8) -> Option<bool> {
    (letter != b'.').then(|| letter.is_ascii_uppercase())
}

fn beats(a: u8, b: u8) -> bool {
    let strength = |letter: u8| "RCDHME".find(letter.to_ascii_uppercase() as char);
    b != b'.' && owner(a) != owner(b) && strength(a) > strength(b)
}

fn has_friend(grid: &Grid, square: usize) -> bool {
    beside(square).any(|other| owner(grid[other]) == owner(grid[square]))
}

pub fn is_frozen(grid: &Grid, square: usize) -> bool {
    beside(square).any(|other| beats(grid[other], grid[square])) && !has_friend(grid, square)
}

pub fn clear_traps(grid: &mut Grid) {
    for trap in [18, 21, 42, 45] {
        if !has_friend(grid, trap) {
            grid[trap] = b'.';
        }
    }
}

fn options(grid: &Grid, gold: bool) -> Vec<Steps> {
    let empty = |square| beside(square).filter(|&other| grid[other] == b'.');
    let mut options = Vec::new();
    for from in (0..64).filter(|&from| owner(grid[from]) == Some(gold) && !is_frozen(grid, from)) {
        for to in empty(from) {
            if !matches!((grid[from], to as i32 - from as i32), (b'R', -8) | (b'r', 8)) {
                options.push(vec![(from, to)]);
            }
        }
        for victim in beside(from).filter(|&victim| beats(grid[from], grid[victim])) {
            options.extend(empty(victim).map(|to| vec![(victim, to), (from, victim)]));
            options.extend(empty(from).map(|to| vec![(from, to), (victim, from)]));
        }
    }
    options
}

/// Every legal turn. `earlier` has each position that began a turn, with whether gold was to move.
pub fn turns(earlier: &[(Grid, bool)]) -> Vec<(Steps, Grid)> {
    let (start, gold) = earlier[earlier.len() - 1];
    let (mut open, mut turns) = (vec![(Steps::new(), start)], Vec::new());
    while let Some((steps, grid)) = open.pop() {
        for option in if steps.len() < 4 { options(&grid, gold) } else { Vec::new() } {
            let mut next = grid;
            for &(from, to) in &option {
                next.swap(from, to);
                clear_traps(&mut next);
            }
            if steps.len() + option.len() <= 4 {
                open.push(([steps.clone(), option].concat(), next));
            }
        }
        if grid != start && earlier.iter().filter(|&&seen| seen == (grid, !gold)).count() < 2 {
            turns.push((steps, grid));
        }
    }
    turns
}

pub fn has_scored(grid: &Grid, gold: bool) -> bool {
    if gold { grid[56..].contains(&b'R') } else { grid[..8].contains(&b'r') }
}

/// Whether gold won, and how, at the start of a turn with these legal turns.
pub fn outcome(grid: &Grid, gold: bool, can_move: bool) -> Option<(bool, &'static str)> {
    let lacks_rabbits = |gold| !grid.contains(if gold { &b'R' } else { &b'r' });
    let endings = [
        (has_scored(grid, !gold), !gold, "goal"),
        (has_scored(grid, gold), gold, "goal"),
        (lacks_rabbits(gold), !gold, "elimination"),
        (lacks_rabbits(!gold), gold, "elimination"),
        (!can_move, !gold, "immobilization"),
    ];
    endings.into_iter().find(|ending| ending.0).map(|(_, winner, how)| (winner, how))
}

/// The numbers of the actions with which some legal turn goes on from these steps.
pub fn mask(turns: &[(Steps, Grid)], so_far: &[(usize, usize)], gold: bool) -> HashSet<usize> {
    let number = |&(from, to): &(usize, usize)| {
        let (from, to) = if gold { (from, to) } else { (from ^ 56, to ^ 56) };
        64 * [8, 1, -8, -1].iter().position(|&by| by == to as i32 - from as i32).unwrap() + from
    };
    let rests = turns.iter().filter_map(|(steps, _)| steps.strip_prefix(so_far));
    rests.map(|rest| rest.first().map_or(272, number)).collect()
}
