import dataclasses
import json
import pickle

import pytest
from helpers import SMALL_RUN
from in_process import command

import arimaa
from arimaa import Network, TrainConfig, _core
from arimaa._train.config import ByNetwork, resolved

SMALL = [f"--set={name}={value}" for name, value in [("simulations", 2), ("max_turns", 2)]]
SMALL += ["--set", "max_rating_games=0", "--threads", 1]


def history(folder):
    return json.loads((folder / "state.json").read_text())["history"]


def test_a_config_is_a_frozen_value():
    config = TrainConfig(simulations=16, td_lambda=0.5, engine_params={"cpuct": 0.5})
    assert (
        repr(config) == "TrainConfig(simulations=16, engine_params={'cpuct': 0.5}, td_lambda=0.5)"
    )
    assert pickle.loads(pickle.dumps(config)) == eval(repr(config)) == config != TrainConfig()
    assert hash(config) == hash(TrainConfig(**dataclasses.asdict(config)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.simulations = 8


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"simulation": 8}, "simulation"),
        ({"simulations": -1}, "simulations must be at least 0"),
        ({"simulations": 2.5}, "simulations must be an integer"),
        ({"simulations": None}, "simulations must be an integer"),
        ({"td_lambda": 1.5}, "td_lambda must be from 0 to 1"),
        ({"td_lambda": "high"}, "td_lambda must be a number"),
        ({"td_lambda": float("nan")}, "td_lambda must be from 0 to 1"),
        ({"reuse": True}, "reuse must be a number"),
        ({"algorithm": "alphabeta"}, "algorithm must be 'engine' or"),
        ({"engine_params": {"cpuckt": 1}}, "no search parameter .cpuckt"),
        ({"engine_params": {"cpuct": 1}, "algorithm": "puct"}, "engine_params need"),
        ({"min_round_rows": 1e6}, "min_round_rows is above max_round_rows"),
        ({"cheap_simulations": 999}, "cheap_simulations must be at most simulations"),
        ({n: 0 for n in vars(TrainConfig()) if n.endswith("starts")}, "one kind of start"),
    ],
)
def test_a_bad_setting_is_named(settings, words):
    with pytest.raises((TypeError, ValueError), match=words):
        TrainConfig(**settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_toml_file_is_utf_8(tmp_path, encoding):
    text = "# café\r\nwarm_up_rows = 4e6\r\nreuse = 3\r\n[engine_params]\r\ncpuct = 0.5\r\n"
    (path := tmp_path / "recipe.toml").write_bytes(text.encode(encoding))
    wanted = TrainConfig(warm_up_rows=4_000_000, reuse=3.0, engine_params={"cpuct": 0.5})
    assert repr(TrainConfig.load(path)) == repr(wanted)
    path.write_bytes(text.encode("utf-16"))
    with pytest.raises(ValueError, match=r"recipe\.toml: 'utf-8' codec"):
        TrainConfig.load(path)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--set", "td_lamda=0.5"], "no training setting 'td_lamda'; did you mean td_lambda?"),
        (["--set", "td_lambda=high"], "td_lambda must be a number"),
        (["--set", "td_lambda"], "--set takes NAME=VALUE"),
        (["--set", "engine_params.cpuct=99"], "cpuct must be from 0 to 10"),
        (["--config", "bad.toml"], "cannot load the config bad.toml: reuse must be a number"),
        (["--config", "torn.toml"], "cannot load the config torn.toml"),
        (["--width", 100], "width must be a multiple of 32"),
        (["--games", 0], "games must be at least 1"),
    ],
)
def test_the_command_refuses_before_it_touches_a_file(tmp_path, monkeypatch, flags, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.toml").write_text("reuse = 'twice'")
    (tmp_path / "torn.toml").write_text("reuse = ")
    finished = command("train", "--out", "run", *flags)
    assert (finished.returncode, words in finished.stderr) == (1, True), finished.stderr
    assert not (tmp_path / "run").exists()


def test_the_commands_flags_give_the_calls_weights(tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text("td_lambda = 0.5\nreuse = 9\n")
    flags = ["--config", recipe, "--set", "reuse=3", "--set", "engine_params.cpuct=1", *SMALL]
    line = "train", "--out", tmp_path / "a", "--games", 3, "--width", 32, *flags
    assert [command(*line).returncode for _ in range(2)] == [0, 0]
    seed = json.loads((tmp_path / "a" / "state.json").read_text())["seed"]
    settings = {"td_lambda": 0.5, "reuse": 3, "engine_params": {"cpuct": 1}}
    config = TrainConfig(simulations=2, max_turns=2, max_rating_games=0, **settings)
    network = arimaa.train(
        tmp_path / "b", network=Network(seed, width=32), seed=seed, games=3, config=config
    )
    assert network == Network.load(tmp_path / "a" / "network.safetensors")


def test_an_unset_setting_keeps_its_value_when_its_default_changes(tmp_path, monkeypatch):
    def train(games, **settings):
        config = dataclasses.replace(SMALL_RUN, **settings)
        arimaa.train(tmp_path, network=Network(0, width=32), games=games, config=config)

    train(1, reuse=3)
    monkeypatch.setattr(ByNetwork, "on", lambda default, device: default.module)
    train(2, reuse=3)
    assert TrainConfig.load(tmp_path).batch_size == _core.fit_defaults()["batch_size"]
    with pytest.raises(ValueError, match=r"with reuse 3\.0, not "):
        train(3)


def test_fit_and_train_share_their_constants():
    config, constants = resolved(TrainConfig(), "core"), _core.fit_defaults()
    assert {name: getattr(config, name) for name in constants} == pytest.approx(constants)


def test_a_run_keeps_its_config_until_another_is_asked_for(tmp_path):
    arimaa.train(tmp_path, network=Network(0, width=32), games=2, config=SMALL_RUN)
    arimaa.train(tmp_path, games=4)
    first = dataclasses.asdict(resolved(SMALL_RUN, "core"))
    assert history(tmp_path) == [{"games": 0, "version": arimaa.__version__, "config": first}]
    with pytest.raises(ValueError, match=r"with simulations 2, not 3\. .* give no config"):
        arimaa.train(tmp_path, games=6, config=dataclasses.replace(SMALL_RUN, simulations=3))
    line = "train", "--out", tmp_path, "--games", 6, "--set", "simulations=3"
    assert "simulations 2, not 3" in command(*line).stderr
    assert command(*line, "--reconfigure").returncode == 0
    assert [(each["games"], each["config"]) for each in history(tmp_path)] == [
        (0, first),
        (4, first | {"simulations": 3}),
    ]


def test_the_command_chooses_an_untrained_networks_architecture(tmp_path):
    line = "train", "--games", 1, "--activation", "screlu", "--features", "goals", *SMALL
    assert command(*line, "--out", tmp_path / "a", "--width", 32).returncode == 0
    network = Network.load(tmp_path / "a" / "network.safetensors")
    assert (network.width, network.activation, list(network.features)) == (32, "screlu", ["goals"])
    assert "not for --from" in command(*line, "--out", tmp_path / "b", "--from", "builtin").stderr
