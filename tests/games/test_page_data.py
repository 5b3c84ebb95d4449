"""What a game's web page holds, and the work of making it."""

import json
import random
import re

from arimaa import Board, Game
from arimaa._drawing.board import missing_pieces, missing_svg


def test_one_walk_draws_every_position(monkeypatch):
    end, rng = Board(), random.Random(0)
    while end.ply < 80 and not end.outcome():
        end.step(rng.choice(end.legal_actions()))
    game = Game.from_board(end)
    last = len(game.moves) - 1
    other = game.board(last)
    other.play(other.legal_moves()[0])
    game.annotations[last].variations.append(Game.from_board(other))
    replayed, board = [], Game.board
    with monkeypatch.context() as patch:
        patch.setattr(Game, "board", lambda self, ply: replayed.append(ply) or board(self, ply))
        data = json.loads(re.search(r'id="game">(.*?)</script>', game.html())[1])
    assert replayed == [0, last]

    def text(numbers):
        return "".join(data["fragments"][number] for number in numbers)

    views = [*data["lines"][0]["views"], data["lines"][1]["views"][-1]]
    boards = [*map(game.board, range(last + 2)), other]
    for view, shown in zip(views, boards, strict=True):
        assert text(view["pictures"][1]) == shown.svg(size=480, flipped=True)
        assert text(view["captured"]) == missing_svg(missing_pieces(shown), 480, "animals")
    assert "nothing" not in text(views[-1]["captured"])


def test_the_pieces_off_the_board_need_no_history():
    board = Board.standard()
    board.play("Cc2n")
    assert [str(piece) for piece in missing_pieces(Board.parse(board.short()))] == ["C"]
    assert missing_pieces(Board()) == missing_pieces(Board.standard()) == ()
