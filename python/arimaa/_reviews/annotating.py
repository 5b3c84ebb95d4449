"""Which of a game's annotations the engine wrote, so that a later run replaces only those.

The engine repeats what it wrote on a move in a command in that move's comment, such as
`[%auto value=-0.412,mark=?]`. Whatever differs from that command is a person's. On the first move
of the engine's variation, `line` is a checksum of the variation's moves, and `played` is the mark
that the engine gave to the move that was played instead. `text` is the length and checksum of the
engine's sentences, in a move's comment or in the game's.
"""

from __future__ import annotations

import copy
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence

from arimaa import _core
from arimaa._base import checks
from arimaa._core import Move
from arimaa._formats import comments
from arimaa._formats.plies import labelled
from arimaa._formats.tagging import JOB_TAG
from arimaa._games.annotation import Annotation, overwrite_comment
from arimaa._games.game import Game, annotation_at, has_annotations, moves_from, new_variation
from arimaa._reviews.pv import Search, boards_along
from arimaa._reviews.verdicts import Verdict, for_gold, review, reviewed_plies, summaries

# The engine's part of the Annotator tag, which follows any person's name.
_ENGINE_NAME = re.compile(r"(?:^|; )arimaa \d\S* \([^()]*\)")


def _signature(comment: str) -> dict[str, str]:
    """The fields of the `[%auto ...]` command in a comment; empty if there is none."""
    found = comments.SIGNATURE.search(comment)
    return dict(re.findall(r"(\w+)=([^,]+)", found[1])) if found else {}


def _value_text(note: Annotation) -> str:
    return "" if note.value is None else f"{note.value:+.3f}"


def _checksum(variation: Game, ply: int) -> str:
    """A checksum of a variation's moves from this ply on."""
    moves = (labelled.partition(" ")[2] for labelled in moves_from(variation, ply))
    return f"{zlib.crc32(','.join(moves).encode()):08x}"


def _signed(comment: str, **fields: str) -> str:
    """A comment with an `[%auto ...]` command for the fields that are not empty."""
    text = ",".join(f"{name}={value}" for name, value in fields.items() if value)
    return f"{comment} [%auto {text}]".strip() if text else comment


def _text_field(text: str) -> str:
    """A text's length and checksum, which stay the same if an editor breaks its lines anew."""
    joined = text.replace("\n", " ").encode(errors="replace")
    return text and f"{len(text)}.{zlib.crc32(joined):08x}"


def _unsigned(comment: str) -> str:
    """A comment without its signature, or the engine's sentences unless they were edited."""
    signature = _signature(comment)
    if not signature:
        return comment
    comment = comments.SIGNATURE.sub("", comment)
    if length := re.fullmatch(r"([0-9]{1,4})\.\w+", signature.get("text", "")):
        for start in (capital.start() for capital in re.finditer("[A-Z]", comment)):
            end = start + int(length[1])
            if _text_field(comment[start:end]) == length[0]:
                return f"{comment[:start].rstrip()} {comment[end:].lstrip()}".strip()
    return comment.strip()


def engine_name(settings: Iterable[str]) -> str:
    """The engine's name in the Annotator tag, such as "arimaa 1.0.0 (2,000 nodes)"."""
    return f"arimaa {_core.VERSION} ({', '.join(settings)})"


def _annotator_tag(game: Game) -> str:
    """The tag's name, in the letter case that the game has."""
    return next((name for name in game.tags if str(name).lower() == "annotator"), "Annotator")


def add_summary(game: Game, text: str, name: str) -> None:
    """Adds to the game's comment, and names the engine in a tag. `name` is from `engine_name`."""
    game.comment = _signed(f"{game.comment}\n{text}".strip(), text=_text_field(text))
    tag = _annotator_tag(game)
    game.tags[tag] = f"{game.tags[tag]}; {name}" if game.tags.get(tag) else name


def add_engine_notes(
    game: Game,
    ply: int,
    value: float,
    mark: str = "",
    sentence: str = "",
    lines: Iterable[tuple[Game, str]] = (),
) -> None:
    """Gives a move the engine's sentence and lines, and the value and mark that it lacks.

    Each line comes with the words for its first move.
    """
    note = game._notes[ply]
    note.comment = f"{note.comment}\n{sentence}".strip()
    value_text = ""
    if note.value is None:
        note.value = value
        value_text = _value_text(note)
    mark = "" if note.mark else mark
    note.mark = note.mark or mark
    note.comment = _signed(note.comment, value=value_text, mark=mark, text=_text_field(sentence))
    for line, words in lines:
        first = line._notes[ply]
        # The mark is signed here too, in case a person writes over the played move's comment.
        fields = {"value": _value_text(first), "line": _checksum(line, ply), "played": mark}
        first.comment = _signed(
            f"{words} {first.comment}".strip(), **fields, text=_text_field(words)
        )
        note.variations.append(line)


def remove_engine_notes(game: Game, judged: range) -> None:
    """Removes the engine's annotations. `judged` are the plies that the engine gives values."""
    game.tags.pop(JOB_TAG, None)
    if _ENGINE_NAME.search(names := str(game.tags.get(tag := _annotator_tag(game), ""))):
        game.tags[tag] = _ENGINE_NAME.sub("", names).removeprefix("; ")
        if not game.tags[tag]:
            del game.tags[tag]
    notes = [game._notes[ply] for ply in judged]
    # Unsigned values may be a person's, or those of release 0.1, which signed nothing. They make
    # way for the new values, but stay in the comments.
    if not any(_signature(note.comment) for note in notes):
        for note in notes:
            overwrite_comment(note, comments.with_value_set_aside(note.comment))
    game.comment = _unsigned(game.comment)
    _remove_signed(game)


def _remove_signed(line: Game) -> None:
    """Removes from a line and its variations whatever still agrees with the engine's signature."""
    for ply, note in line._notes.items():
        signature = _signature(note.comment)
        signed_marks = [signature.get("mark")]
        kept = []
        for other in note.variations:
            other_signature = _signature(other._notes[ply].comment)
            signed_marks.append(other_signature.get("played"))
            _remove_signed(other)
            if has_annotations(other) or other_signature.get("line") != _checksum(other, ply):
                kept.append(other)
        note.variations = kept
        if note.mark in signed_marks:
            note.mark = ""
        overwrite_comment(note, _unsigned(note.comment))
        if signature.get("value") == _value_text(note):
            note.value = None


def _is_new(game: Game, verdict: Verdict, moves: Sequence[Move]) -> bool:
    """Whether none of a person's variations on this move begins like these moves."""
    end, board = verdict.ply + len(moves), boards_along(verdict.board, moves)[-1]
    others = annotation_at(game, verdict.ply).variations
    return not any(len(other.moves) >= end and other.board(end) == board for other in others)


def _variations(game: Game, verdict: Verdict) -> Iterator[tuple[Game, str]]:
    """The better line and the refutation, each with the words on its first move."""
    ply, board = verdict.ply, verdict.board
    if verdict.better and _is_new(game, verdict, verdict.better[:1]):
        line = new_variation(game, ply, [*labelled(board, verdict.better)])
        annotation_at(line, ply).value = for_gold(verdict.before, verdict.side)
        yield line, "Better."
    is_played = tuple(verdict.refutation) == game.moves[ply : ply + len(verdict.refutation)]
    if not is_played and _is_new(game, verdict, verdict.refutation[:2]):
        yield new_variation(game, ply, [*labelled(board, verdict.refutation)]), "The refutation."


def annotate(game: Game, search: Search, annotator: str, progress: bool | None) -> Game:
    """An annotated copy of the game, in which an engine's earlier notes are replaced."""
    checks.instance("game", game, Game)
    game, plies = copy.copy(game), reviewed_plies(game)
    remove_engine_notes(game, range(max(plies.start - 1, 0), plies.stop))
    if not (verdicts := review(game, search, progress)):
        return game
    if plies.start:
        value = for_gold(verdicts[0].before, verdicts[0].side)
        add_engine_notes(game, plies.start - 1, value)
    for verdict in verdicts:
        value, lines = for_gold(verdict.after, verdict.side), [*_variations(game, verdict)]
        add_engine_notes(game, verdict.ply, value, verdict.mark, verdict.text, lines)
    add_summary(game, "\n".join(map(str, summaries(verdicts))), annotator)
    return game
