"""The manual's recipe for arimaa.com, with AEI's `gameroom` against a stand-in on loopback."""

import os
import re
import subprocess
import sys
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

from helpers import ROOT

from arimaa import Board, Color, Game, RandomPlayer


class Gameroom(HTTPServer):
    """One table, at which a random player has gold and answers at once."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.board, self.requests = f"http://127.0.0.1:{self.server_port}", Board(), []
        self.has_resigned = False
        self.play_gold()

    def play_gold(self):
        if not self.board.outcome():
            self.board.play(RandomPlayer().play(self.board, seed=self.board.ply))

    def state(self):
        moves = re.sub(r"(?m)^(\d+)([gs])", self.old_label, str(Game.from_board(self.board)))
        outcome = self.board.outcome()
        result = f"{'wb'[outcome.winner]}g" if outcome else "wr" * self.has_resigned
        return {
            "auth": "a",
            "turn": "b",
            "position": "",
            "moves": f"{moves}{self.board.move_number}b ".replace("\n", "%13"),
            "plycount": self.board.ply,
            "result": result,
            "finishedId": 1,
            **{"wplayer": "guest", "wrating": 1400, "brating": 1500, "wpresent": 1},
            **{"tcmove": 1, "tcreserve": 30, "tcwreserve2": 30, "tcbreserve2": 30},
        }

    @staticmethod
    def old_label(label):
        return label[1] + {"g": "w", "s": "b"}[label[2]]

    def answer(self, asked):
        self.requests.append(asked)
        match asked.get("action"):
            case "login" | "sit":
                return {"sid": 1}
            case "newGame":
                return {"table": f"gid=1%13side={asked['side']}"}
            case "reserve":
                return {"base": self.url, "cgi": "table", "tid": 1, "grid": 1}
            case "move":
                self.board.play(asked["move"])
                self.play_gold()
            case "resign":
                self.has_resigned = True
            case None:
                return self.state()
        return {"ok": 1}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        body = "".join(f"{name}={value}\n" for name, value in self.server.answer(asked).items())
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def play_by_the_recipe(tmp_path, player):
    page = (ROOT / "docs/guides/play-elsewhere.md").read_text("utf-8")
    (recipe,) = re.findall(r"```ini\n(\[global\].*?)```", page, re.S)
    with Gameroom() as room:
        recipe, count = re.subn(r"(?m)^(gameroom_url = ).*", rf"\g<1>{room.url}", recipe)
        assert (count, recipe.count("://")) == (1, 1)
        recipe = recipe.replace("min_move_time = 5", "min_move_time = 0")
        recipe = recipe.replace("cmdline = arimaa aei", f"cmdline = arimaa aei {player}")
        (tmp_path / "gameroom.cfg").write_text(recipe)
        threading.Thread(target=room.serve_forever, daemon=True).start()
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        played = subprocess.run(
            [sys.executable, "-m", "pyrimaa.gameroom"],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=120,
        )
        room.shutdown()
    assert played.returncode == 0, played.stderr
    return room, played


def test_the_recipe_plays_a_whole_game(tmp_path):
    room, played = play_by_the_recipe(tmp_path, "engine:500")
    assert not re.search("Warning|Error", played.stderr, re.I), played.stderr
    assert room.board.outcome().winner == Color.SILVER
    assert room.requests[0] == {"action": "login", "username": "bot_name", "password": "secret"}


def test_a_failing_player_resigns(tmp_path):
    (tmp_path / "bot.py").write_text(
        "class Bot:\n  def choose(self, boards, *, seed): 1 / 0\n  def close(self): pass\n"
    )
    room, played = play_by_the_recipe(tmp_path, "bot.py:Bot")
    assert (room.has_resigned, room.board.ply) == (True, 1)
    assert 'bot.py", line 2' in played.stderr
