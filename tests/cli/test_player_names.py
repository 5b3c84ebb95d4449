import re

import pytest
from helpers import texts
from in_process import command

from arimaa import Dataset, Engine, Network, self_play
from arimaa._cli.player_names import make_player


def test_networks_on_the_command_line(tmp_path):
    file = tmp_path / "a:b.safetensors"
    Network(seed=0).save(file)
    options = "--games", 2, "--seed", 0, "--max-turns", 5
    assert (
        command("self-play", "--network", file, "--out", tmp_path / "a", *options).returncode == 0
    )
    assert texts(Dataset(tmp_path / "a")) == texts(self_play(Network(0), 2, seed=0, max_turns=5))
    shown = command("match", "search:16", f"search:2:{file}", "--games", 4, "--seed", 0).stdout
    assert re.search(r"=16\) against SearchPlayer\(network \w{8}, simulations=2\): 4-0", shown)
    assert "No such file" in command("match", "search:absent.safetensors", "random").stderr


def test_a_path_is_not_taken_for_parameters_nor_a_folder_for_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "seed=1", "make":
        (tmp_path / folder).mkdir()
    for path in "seed=1/network.safetensors", "lr=0.1.safetensors":
        (network := Network(seed=0, width=32)).save(path)
        assert repr(make_player(f"engine:100:{path}")) == repr(Engine(network, nodes=100))
    (tmp_path / "bot.py").write_text("import arimaa\ndef make(text): return arimaa.RandomPlayer()")
    assert repr(make_player("bot.py:make:w.pt@x:y")) == "RandomPlayer()"
    with pytest.raises(ValueError, match="not a player"):
        make_player("search:make")
