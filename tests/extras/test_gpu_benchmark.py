"""`benches/gpu.py`, on the CPU and at a tiny size."""

import re
import subprocess
import sys

import pytest
import torch
from helpers import ROOT

sys.path.append(str(ROOT / "benches"))
import gpu


def test_it_tests_trains_and_measures():
    options = "--device cpu --minutes 0 --seconds 0 --batch-size 8 --blocks 0 --channels 2"
    line = [sys.executable, gpu.__file__, *options.split(), "--tests", "evaluators_games"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"1 passed.*\nTests: passed\nTraining: .* [1-9][\d,]* games", done.stdout)
    found = re.findall(r"^(.+): [\d,]+ (\w+)/s, busy share (\d+)%$", done.stdout, re.M)
    assert [each[:2] for each in found] == [("Self-play", "evaluations"), ("Fitting", "rows")]
    assert all(int(share) <= 100 for *_, share in found)


def test_overlapping_work_counts_once():
    assert gpu.covered([(7, 8), (0, 4), (1, 2), (3, 5)]) == 6


def test_it_never_falls_back_to_the_cpu(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    with pytest.raises(SystemExit):
        gpu.main()
    assert "no CUDA device" in capsys.readouterr().err
