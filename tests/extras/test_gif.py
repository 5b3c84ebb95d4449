"""`Game.gif`, read back frame by frame."""

import base64
import io

import numpy as np
from helpers import position
from PIL import Image, ImageSequence

from arimaa import Game


def pixels(image):
    # Without the corners, which are transparent in a PNG.
    return np.asarray(image.convert("RGB"), int)[8:-8]


def test_each_frame_is_the_picture_of_its_board():
    game = Game.from_board(position("Ed4 Ra6 cc4 rh8 eg5 Dg3"))
    game.extend("cc4s cc3x Ed4w", "eg5s", "Ra8")
    gif = game.gif(seconds=0.5, flipped=True)
    frames = [frame.copy() for frame in ImageSequence.Iterator(Image.open(io.BytesIO(gif)))]
    assert [frame.info["duration"] for frame in frames] == [500, 500, 500, 1500]
    assert frames[0].info["loop"] == 0
    for ply, frame in enumerate(frames):
        expected = Image.open(io.BytesIO(game.board(ply).png(flipped=True)))
        assert np.abs(pixels(frame) - pixels(expected)).max() < 48
    assert f'"data:image/gif;base64,{base64.b64encode(gif).decode()}"' in gif._repr_html_()
    assert len(repr(gif)) < 30


def test_a_part_of_a_game_and_its_recorded_result():
    game = Game.from_board(position("Ra2 rh7"))
    game.extend("Ra2n", "rh7s")
    assert Image.open(io.BytesIO(game.gif(start=1, size=100))).n_frames == 2
    first, last = game.gif(end=0, size=100), game.gif(start=-1, size=100)
    game.tags.update(result="w", termination="r")
    assert game.gif(end=0, size=100) == first
    assert game.gif(start=-1, size=100) != last
