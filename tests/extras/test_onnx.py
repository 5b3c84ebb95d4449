import pickle
import re

import numpy as np
import pytest
import torch
from helpers import command, random_board

import arimaa
import arimaa.onnx
import arimaa.torch

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
PLANES = arimaa.to_numpy([random_board(seed) for seed in range(7)], np.uint8)


class Small(torch.nn.Module):
    def __init__(self, channels_last=False):
        super().__init__()
        self.layer, self.channels_last = torch.nn.Linear(1536, 274), channels_last

    def forward(self, planes):
        out = self.layer((planes.permute(0, 3, 1, 2) if self.channels_last else planes).flatten(1))
        return out[:, :273], out[:, 273:].tanh(), out.sum(1)


def exported(module, path, shape, **options):
    torch.onnx.export(
        module.eval(), (torch.zeros(shape),), path, verbose=False, dynamo=True, **options
    )
    return path


@pytest.mark.parametrize(
    ("shape", "options"),
    [((2, 24, 8, 8), {"dynamic_shapes": ({0: "batch"},)}), ((3, 8, 8, 24), {})],
    ids=["any batch", "a fixed batch, channels last"],
)
def test_an_export_answers_as_its_module_does(tmp_path, shape, options):
    module = Small(channels_last=shape[1] == 8)
    path = exported(module, tmp_path / "a net.onnx", shape, **options)
    module.channels_last = False
    evaluate, wanted = arimaa.onnx.Evaluator(path), arimaa.torch.Evaluator(module)(PLANES)
    for found in (
        evaluate(PLANES),
        pickle.loads(pickle.dumps(evaluate))(PLANES.transpose(0, 2, 3, 1)),
    ):
        for mine, theirs in zip(found, wanted, strict=True):
            assert mine.shape == theirs.shape
            assert np.allclose(mine, theirs, atol=1e-5)
    played = command("match", path, f"engine:8:{path}", "--games", 2, "--max-turns", 2)
    assert re.match(
        r"SearchPlayer\((network \w{8}), simulations=32\) against Engine\(\1", played.stdout
    )
    few = "--games", 1, "--simulations", 0, "--max-turns", 2, "--out", tmp_path / "games"
    assert "played 1 games" in command("self-play", "--network", path, *few).stdout


def test_other_files_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError):
        arimaa.onnx.Evaluator(tmp_path / "none.onnx")
    (text := tmp_path / "text.onnx").write_text("hello")
    with pytest.raises(ValueError, match=r"cannot load the ONNX model .*text.onnx"):
        arimaa.onnx.Evaluator(text)
    with pytest.raises(ValueError, match=r"\[1, 3\].*must map observations"):
        arimaa.onnx.Evaluator(exported(torch.nn.ReLU(), tmp_path / "other.onnx", (1, 3)))


def test_threads_default_to_the_cores_of_the_process_that_loads_it(tmp_path, monkeypatch):
    path = exported(Small(), tmp_path / "net.onnx", (2, 24, 8, 8))
    default, given = arimaa.onnx.Evaluator(path), arimaa.onnx.Evaluator(path, threads=5)

    def threads(evaluate):
        return evaluate._session.get_session_options().intra_op_num_threads

    assert threads(default) == arimaa._core.count_threads(None)
    stored = pickle.dumps([default, given])
    monkeypatch.setattr(arimaa._core, "count_threads", lambda threads: 7)
    assert list(map(threads, pickle.loads(stored))) == [7, 5]
