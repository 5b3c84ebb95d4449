//! Positions as text: the diagram, the one-line short form, and a list of pieces.

use super::moves::MoveBuilder;
use super::{Label, ReadError, is_invisible, lines, quoted, words};
use crate::rules::bits::{TRAPS, squares};
use crate::rules::{Board, Color, Move, Piece, Pieces, Position, Square, setup};

const BORDER: &str = " +-----------------+";

/// Squares in the order of reading: a8 to h8, down to a1 to h1.
fn reading_order() -> impl Iterator<Item = Square> {
    (0..64).map(|index| Square::new(index ^ 56))
}

/// The one-line form `g [...]`, with `empty` for a square without a piece.
pub fn short_form(position: &Position, empty: char) -> String {
    let pieces = position.written();
    let letter = |square| pieces.get(square, Color::Gold).map_or(empty, Piece::letter);
    format!("{} [{}]", position.side().letter(), reading_order().map(letter).collect::<String>())
}

pub fn diagram(board: &Board) -> String {
    let mut text = Label::of(board).to_string();
    if board.position().used() > 0 {
        text += &format!(" {}", board.move_at(board.ply()));
    }
    text += &format!("\n{BORDER}\n");
    let pieces = board.position().written();
    for row in (0..8).rev() {
        text += &format!("{}|", row + 1);
        for square in (0..8).map(|column| Square::new(8 * row + column)) {
            let empty = if square.is_in(TRAPS) { 'x' } else { '.' };
            text.extend([' ', pieces.get(square, Color::Gold).map_or(empty, Piece::letter)]);
        }
        text += " |\n";
    }
    text + BORDER + "\n   a b c d e f g h"
}

/// Reads a diagram, the short form or a list of pieces.
pub fn parse_board(text: &str) -> Result<Board, ReadError> {
    let plain = |c: char| if c.is_whitespace() && !matches!(c, '\n' | '\r') { ' ' } else { c };
    let text: String = text.chars().filter(|&c| !is_invisible(c)).map(plain).collect();
    if lines(&text).any(|(_, line)| split_rank(line).is_some()) {
        return parse_diagram(&text);
    }
    let is_short = text.contains('[');
    let mut positions = lines(&text).filter(|(_, line)| {
        if is_short { line.contains('[') } else { words(line).next().and_then(placement).is_some() }
    });
    let Some((number, line)) = positions.next() else {
        return Err(ReadError::new(
            "found neither a diagram, with ranks such as \"8| r r ... |\", nor a short form, \
             \"g [64 squares]\", nor a list of pieces, such as \"Ra1 ra8 g\"",
        ));
    };
    let parse = if is_short { parse_short } else { parse_piece_list };
    let board = parse(line).map_err(|error| error.at(number))?;
    match positions.next() {
        Some((number, _)) => Err(ReadError::new("a second position begins here").at(number)),
        None => Ok(board),
    }
}

/// The board with a piece, given by its letter, on each of these squares.
pub fn place_pieces(
    placed: impl IntoIterator<Item = (Square, char)>,
    side: Color,
) -> Result<Board, ReadError> {
    build(gather(placed)?, Label { number: 0, side })
}

fn gather(placed: impl IntoIterator<Item = (Square, char)>) -> Result<Pieces, ReadError> {
    let mut pieces = Pieces::default();
    for (square, letter) in placed {
        if square.is_in(pieces.occupied()) {
            return Err(ReadError::new(format!("{square} is given twice")));
        }
        put(&mut pieces, square, letter)?;
    }
    Ok(pieces)
}

fn put(pieces: &mut Pieces, square: Square, letter: char) -> Result<(), ReadError> {
    match (letter, u8::try_from(letter).ok().and_then(Piece::from_letter)) {
        (_, Some(piece)) => pieces.put(square.bit(), piece.kind, piece.color == Color::Gold),
        (' ' | '.', _) => {}
        ('x' | 'X' | '*', _) if square.is_in(TRAPS) => {}
        ('x' | 'X' | '*', _) => {
            return Err(ReadError::new(format!("{square} is marked as a trap but is none")));
        }
        _ => return Err(ReadError::new(format!("{letter:?} on {square} is not a piece letter"))),
    }
    Ok(())
}

fn parse_short(line: &str) -> Result<Board, ReadError> {
    let (before, rest) = line.split_once('[').unwrap_or_default();
    let side = before.trim().trim_start_matches("setposition ").trim_start();
    let label = Label::parse(side).ok_or_else(|| {
        ReadError::new(format!("expected the side to move, g or s, not {}", quoted(side)))
    })?;
    let Some(inside) = rest.trim_end().strip_suffix(']') else {
        return Err(ReadError::new("the short form must end with \"]\""));
    };
    let count = inside.chars().count();
    if count != 64 {
        return Err(ReadError::new(format!(
            "the short form has {count} squares, not 64; every space counts, or write \".\""
        )));
    }
    let mut pieces = Pieces::default();
    reading_order().zip(inside.chars()).try_for_each(|(square, c)| put(&mut pieces, square, c))?;
    build(pieces, label)
}

/// The square and the piece letter of a word such as `Ra1`.
fn placement(word: &str) -> Option<(Square, char)> {
    let letter = word.bytes().next().filter(|&letter| Piece::from_letter(letter).is_some())?;
    Some((word[1..].parse().ok()?, letter.into()))
}

/// The pieces and then the side to move, as in `Ra1 Ed4 ra8 s`.
fn parse_piece_list(line: &str) -> Result<Board, ReadError> {
    let mut pieces: Vec<&str> = words(line).collect();
    let Some(label) = pieces.pop().and_then(Label::parse) else {
        return Err(ReadError::new("a list of pieces must end with the side to move, g or s"));
    };
    let placed = pieces.into_iter().map(|word| {
        placement(word).ok_or_else(|| {
            ReadError::new(format!("{} is not a piece on a square, such as Ra1", quoted(word)))
        })
    });
    build(gather(placed.collect::<Result<Vec<_>, _>>()?)?, label)
}

/// The row of a line such as `8| r r |`, and what follows the first bar.
fn split_rank(line: &str) -> Option<(u8, &str)> {
    let (rank, rest) = line.split_once('|')?;
    match *rank.trim().as_bytes() {
        [digit @ b'1'..=b'8'] => Some((digit - b'1', rest)),
        _ => None,
    }
}

fn parse_rank(pieces: &mut Pieces, row: u8, rest: &str) -> Result<(), ReadError> {
    let (inside, closed) =
        rest.split_once('|').map_or((rest.trim_end(), false), |(i, _)| (i, true));
    let mut cells: Vec<char> = inside.chars().filter(|&c| c != ' ').collect();
    // Unless all eight squares are marked, only the columns tell where a piece stands.
    if cells.len() != 8 {
        let width = inside.chars().count();
        if width > 17 || closed && width < 17 {
            return Err(ReadError::new(format!(
                "rank {} is {width} characters wide, not 17, so its files are unclear",
                row + 1
            )));
        } else if let Some(stray) = inside.chars().step_by(2).find(|&c| c != ' ') {
            return Err(ReadError::new(format!(
                "{stray:?} on rank {} stands between two files",
                row + 1
            )));
        }
        cells = inside.chars().skip(1).step_by(2).collect();
    }
    (0..).zip(cells).try_for_each(|(column, c)| put(pieces, Square::new(8 * row + column), c))
}

fn parse_diagram(text: &str) -> Result<Board, ReadError> {
    let (mut pieces, mut rows_seen, mut header) = (Pieces::default(), 0u8, None);
    for (number, line) in lines(text) {
        if let Some((row, rest)) = split_rank(line) {
            if rows_seen >> row & 1 == 1 {
                return Err(ReadError::new(format!("rank {} appears twice", row + 1)).at(number));
            }
            rows_seen |= 1 << row;
            parse_rank(&mut pieces, row, rest).map_err(|error| error.at(number))?;
        } else if words(line).collect::<String>().eq_ignore_ascii_case("hgfedcba") {
            return Err(ReadError::new("files must run from a on the left to h").at(number));
        } else if let (0, Some(label)) = (rows_seen, words(line).next().and_then(Label::parse)) {
            header = Some((number, label, line));
        }
    }
    if rows_seen != 0xff {
        return Err(ReadError::new(format!(
            "the diagram lacks rank {}",
            rows_seen.trailing_ones() + 1
        )));
    }
    let Some((number, label, line)) = header else {
        return Err(ReadError::new(
            "the diagram needs a header, such as \"7g\", for the side to move",
        ));
    };
    let mut builder = MoveBuilder::default();
    words(line).skip(1).try_for_each(|word| builder.add(word)).map_err(|error| error.at(number))?;
    let so_far = builder.finish().map(Move::try_from).transpose();
    match so_far.map_err(|error| error.at(number))? {
        None => build(pieces, label),
        Some(so_far) => build_mid_turn(pieces, label, &so_far)
            .map_err(|error| error.within("the steps in the header").at(number)),
    }
}

/// The board with these pieces, which are in gold's frame, at the start of a move.
fn build(pieces: Pieces, label: Label) -> Result<Board, ReadError> {
    if let Some(trap) = squares(pieces.unguarded()).next() {
        return Err(ReadError::new(format!(
            "the piece on {trap} stands on a trap with no friend beside it"
        )));
    }
    let in_setup = match label.side {
        Color::Gold => pieces.occupied() == 0,
        // Fewer than 16 gold pieces are a handicap set-up only if the label is `1s`.
        Color::Silver => {
            let whole = pieces.own().count_ones() == 16;
            pieces.enemy() == 0 && setup::is_arranged(&pieces) && (whole || label.number == 1)
        }
    };
    let begin = if in_setup { Position::setting_up } else { Position::new };
    Ok(Board::new(begin(pieces.seen_by(label.side), label.side), label.number))
}

/// The board of a diagram whose header lists the steps `so_far`. It undoes them to find the start
/// of the turn, and replays them under the rules.
fn build_mid_turn(pieces: Pieces, label: Label, so_far: &Move) -> Result<Board, ReadError> {
    let mismatch = || ReadError::new("they do not lead to the position in the diagram");
    let mut start = pieces;
    match so_far {
        Move::Setup(placements) => {
            placements.iter().for_each(|placed| start = start.without(placed.square.bit()));
        }
        Move::Steps(steps) => {
            for written in steps.iter().rev() {
                if let Some(lost) = written.capture.filter(|c| !c.square.is_in(start.occupied())) {
                    start.put(lost.square.bit(), lost.piece.kind, lost.piece.color == Color::Gold);
                }
                let (step, occupied) = (written.step, start.occupied());
                if !step.stays_on_board()
                    || step.from().is_in(occupied)
                    || !step.to().is_in(occupied)
                {
                    return Err(mismatch());
                }
                start = start.slid(step.reversed());
            }
        }
    }
    let mut board = build(start, label)?;
    let mut so_far = so_far.clone();
    match &mut so_far {
        Move::Setup(placements) => {
            placements.sort_by_key(|placed| std::cmp::Reverse(placed.piece.kind))
        }
        Move::Steps(steps) => drop(board.position().follow(steps)?),
    }
    for action in board.position().actions_of(&so_far) {
        if action != crate::rules::Action::END_TURN {
            board.step(action)?;
        }
    }
    if board.position().written() == pieces { Ok(board) } else { Err(mismatch()) }
}
