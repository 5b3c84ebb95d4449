import re

from helpers import texts
from in_process import command

from arimaa import Dataset, Network, self_play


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
