import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import ray
from helpers import ROOT, network, texts

import arimaa.ray
from arimaa._selfplay.run import Run
from arimaa._shards import shard_writer, storage
from arimaa.ray._self_play import _Actor


def test_the_library_never_starts_ray(tmp_path):
    with pytest.raises(RuntimeError, match="connect to a Ray cluster first"):
        arimaa.ray.self_play(None, 1, tmp_path)
    with pytest.raises(RuntimeError, match="connect to a Ray cluster first"):
        arimaa.ray.train(tmp_path)
    assert not ray.is_initialized()


def test_an_actor_loses_no_game_that_ends_while_a_shard_is_written(tmp_path, monkeypatch):
    stage = storage.stage_shard
    monkeypatch.setattr(storage, "stage_shard", lambda *shard: (time.sleep(0.03), stage(*shard)))
    monkeypatch.setattr(shard_writer, "FIRST_INTERVAL", 0.001)
    monkeypatch.setattr(shard_writer, "LONGEST_INTERVAL", 0.001)
    options = {"simulations": 0, "max_turns": 1, "batch_size": 64, "seed": 0}
    run, actor, games = Run.of(**options), _Actor(), 3000
    run.starts.settle(games)
    actor.prepare(lambda: lambda x: (time.sleep(0.001), network(x))[1], run, str(tmp_path))
    report, reported, reports = actor.play(list(range(games))), [], 0
    while report.shards:
        assert report.error is None
        for name, indices in report.shards:
            storage.publish_shard(str(tmp_path), name)
            reported += indices
        report, reports = actor.play(None), reports + 1
    assert report.error is None
    assert reports > 1
    assert sorted(reported) == list(range(games))
    assert texts(arimaa.Dataset(tmp_path)) == texts(arimaa.self_play(network, games, **options))


@pytest.mark.parametrize("scenarios", ["self_play", "train"])
def test_a_real_cluster(tmp_path, scenarios):
    """Ray contacts outside addresses as it starts, so it runs where there is only loopback."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(
            [str(ROOT / "tests" / "support"), str(Path(arimaa.__file__).parents[1])]
        ),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    script = [sys.executable, Path(__file__).with_name("ray_scenarios.py"), tmp_path, scenarios]
    line = [*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *script]
    finished = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=280)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_bad_setting_is_refused_before_the_folder_is_made(tmp_path, monkeypatch):
    """No cluster is started."""
    from arimaa.ray import _self_play

    monkeypatch.setattr(_self_play, "check_connected", lambda: None)
    monkeypatch.setattr(_self_play, "count_workers", lambda *_: 1)
    with pytest.raises(ValueError, match="cheap_simulations"):
        _self_play.self_play(None, 1, tmp_path / "games", simulations=4, cheap_simulations=5)
    assert not (tmp_path / "games").exists()


def test_an_actor_plays_with_a_bare_module(tmp_path):
    """No cluster is started."""
    from arimaa.torch import Evaluator, ResNet

    options = {"simulations": 2, "max_turns": 2, "seed": 0}
    run, actor = Run.of(**options), _Actor()
    run.starts.settle(2)
    actor.prepare(lambda: ResNet(0, 2), run, str(tmp_path))
    report = actor.play([0, 1])
    while report.shards:
        for name, _ in report.shards:
            storage.publish_shard(str(tmp_path), name)
        report = actor.play(None)
    wanted = arimaa.self_play(Evaluator(ResNet(0, 2)), 2, **options)
    assert texts(arimaa.Dataset(tmp_path)) == texts(wanted)
