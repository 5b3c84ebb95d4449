"""Bad arguments give a clear exception and change nothing. A panic would not be an Exception."""

from contextlib import suppress

import numpy as np

import arimaa
from arimaa import Board, VecEnv

JUNK = {
    **{repr(value): value for value in (None, -1, 0, 1.5, float("nan"), "", b"x", [], [None], {})},
    **{"2**31": 2**31, "2**64": 2**64, "-2**200": -(2**200), "text": "\0\ud800"},
    **{"object": object(), "class": Board, "nested": (1, (2, "x")), "empty": np.zeros(0)},
    **{"complex": np.zeros((4, 273), complex), "huge": np.full(4, 2**63, np.uint64)},
    **{"scalar": np.array(None), "deep": np.zeros((2,) * 9), "letters": np.array(["a"] * 4)},
}
# What among those is no junk, by the name of the argument or the call.
SOUND = {
    "evaluate out where logits policy heatmap start threads dtype": "None",
    "boards choose": "'' [] {} empty",
    "seed": "None -1 0 -2**200 [] 2**31 2**64",
    "max_turns": "None 2**31",
    "VecEnv.max_turns": "2**64",
    "simulations split": "0",
    "temperature": "0 1.5",
    "self_play.temperature": "b'x'",  # a sequence of numbers
    "cache_size": "0 2**31",
    "window rows": "2**31",
    "Game.parse": "''",
    "moves[] env.board final_board game.board": "-1 0",
}


def sound_for(*names):
    entries = (labels for key, labels in SOUND.items() if set(names) & set(key.split()))
    return set(" ".join(entries).split())


def test_junk_in_every_argument():
    board, env = Board.standard(), VecEnv(4)
    data = arimaa.self_play(games=1, simulations=0)
    game, moves, player = next(data.games()), board.legal_moves(), arimaa.RandomPlayer()
    thinking = "simulations seed temperature algorithm batch_size dtype cache_size threads"
    with_keywords = {
        "VecEnv": (
            lambda **o: VecEnv(**{"num_envs": 2} | o).reset(),
            "num_envs seed threads dtype max_turns start",
        ),
        "step": (lambda **o: env.step(**{"actions": env.sample()} | o), "actions where out"),
        "reset": (env.reset, "where seed out"),
        "sample": (env.sample, "logits"),
        "to_numpy": (lambda **o: arimaa.to_numpy(**{"boards": [board]} | o), "boards dtype out"),
        "search": (
            lambda **o: arimaa.search(**{"boards": board} | o),
            f"boards evaluate {thinking}",
        ),
        "self_play": (
            lambda **o: arimaa.self_play(games=1, **{"simulations": 1} | o),
            f"start max_turns {thinking}",
        ),
        "batches": (lambda rows=4, **o: next(data.batches(rows, **o)), "rows seed dtype window"),
        "play_match": (
            lambda **o: arimaa.play_match(player, player, **{"games": 1} | o),
            "games seed start",
        ),
        "svg": (board.svg, "size style policy heatmap"),
    }
    calls = [
        *(
            (f"{owner}.{name}", lambda x, call=call, name=name: call(**{name: x}))
            for owner, (call, names) in with_keywords.items()
            for name in names.split()
        ),
        *((call.__name__, call) for call in (Board.parse, arimaa.Move, arimaa.Game.from_board)),
        *((call.__name__, call) for call in (arimaa.planes_svg, arimaa.rows_to_batch, data.split)),
        *((call.__name__, call) for call in (board.play, board.__getitem__, board.__setstate__)),
        *((call.__name__, call) for call in (board.actions_to_move, board.move_to_actions)),
        *((call.__name__, call) for call in (moves.index, env.final_board, player.choose)),
        *{"step": lambda x: board.copy().step(x), "Game.parse": arimaa.Game.parse}.items(),
        *{"moves[]": moves.__getitem__, "env.board": env.board, "game.board": game.board}.items(),
    ]
    wrong = []
    for name, call in calls:
        accepted = set()
        for label, junk in JUNK.items():
            with suppress(TypeError, ValueError, IndexError, OverflowError):
                call(junk)
                accepted.add(label)
        if differ := accepted ^ sound_for(name, name.rpartition(".")[2]):
            wrong.append((name, differ))
    assert wrong == []
    assert board == Board.standard()
