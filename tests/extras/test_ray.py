import os
import subprocess
import sys
from pathlib import Path

import pytest
import ray
from helpers import ROOT

import arimaa.ray


def test_the_library_never_starts_ray(tmp_path):
    with pytest.raises(RuntimeError, match="connect to a Ray cluster first"):
        arimaa.ray.self_play(None, 1, tmp_path)
    assert not ray.is_initialized()


def test_a_real_cluster(tmp_path):
    """Ray contacts outside addresses as it starts, so it runs where there is only loopback."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT / "tests"),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    script = [sys.executable, Path(__file__).with_name("ray_scenarios.py"), tmp_path]
    line = [*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *script]
    finished = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=280)
    assert finished.returncode == 0, finished.stdout + finished.stderr
