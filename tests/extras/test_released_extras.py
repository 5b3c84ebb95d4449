"""What each release promised of its optional modules."""

import importlib
import pickle
import shutil

import interface
import numpy as np
import pytest
import torch
from release import FIXTURES, RELEASES, broken, private_paths, promised, unpickled

import arimaa.torch


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """The file that a stored ONNX evaluator names. Its logits are the first 273 inputs."""
    from onnx import parser, save

    monkeypatch.chdir(tmp_path)
    text = """<ir_version: 8, opset_import: ["": 17]>
    first (float[N, 24, 8, 8] planes) => (float[N, 273] logits, float[N, 1] values)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] actions = {273}> {
        flat = Flatten(planes)
        logits = Slice(flat, zero, actions, one)
        values = Slice(flat, zero, one, one)
    }"""
    save(parser.parse_model(text), "model.onnx")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", interface.EXTRAS)
def test_names_parameters_and_defaults(release, name):
    module = importlib.import_module(f"arimaa.{name}")
    promises = promised(release, module.__name__)
    assert promises or (release, name) == ("v1", "onnx")
    assert broken(promises, interface.names(module)) == []


def test_a_stored_modules_run_resumes(tmp_path):
    shutil.unpack_archive(
        FIXTURES / "v3" / "module-run.tar.xz", run := tmp_path / "run", filter="data"
    )
    module, figures = unpickled("v3", "extras.pickle")["ResNet"], []
    assert torch.equal(module.ranks, arimaa.torch.ResNet(1, 2).ranks)
    with pytest.raises(ValueError, match="resume=True"):
        arimaa.train(run, 0, module)
    for resume in True, False:
        arimaa.train(run, 0, module, resume=resume, callback=figures.append)
    assert [each["round"] for each in figures] == [3, 4]


@pytest.mark.parametrize("release", RELEASES[1:])
def test_the_objects_since_the_second_release_go_on(release):
    stored = unpickled(release, "extras.pickle")
    logits, values = stored["onnx"](np.eye(2, 1536, dtype=np.float32).reshape(2, 24, 8, 8))
    assert (logits.argmax(1).tolist(), values.tolist()) == ([0, 1], [1, 0])
    first = next(iter(stored["Batches, named"]))
    assert (first.keys(), first["action"].shape) == ({"action", "valid"}, (3, 2))


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("again", [False, True])
def test_stored_objects_go_on(release, again):
    stored = unpickled(release, "extras.pickle")
    stored = pickle.loads(pickle.dumps(stored)) if again else stored
    for name in ("ArimaaEnv", "raw_env"):
        assert str(stored[name].board.steps_so_far) == "Ee2n"
        stored[name].step(272)
    assert (stored["ArimaaEnv"].board.ply, stored["raw_env"].board.ply) == (4, 3)
    observations, *_ = stored["ArimaaVectorEnv"].step([20, 20])
    assert observations[:, 5, 3, 4].tolist() == [1, 1]
    batches = list(stored["Batches"])
    assert (len(batches[0].action), batches[0].observation.dtype) == (5, torch.uint8)
    evaluate = stored["Evaluator"]
    evaluate.module.forward = lambda x: (
        x.flatten(1) @ torch.full((1536, 273), 1 / 3),
        x[:, 0, 0, 0],
    )
    logits, _ = evaluate(np.eye(1, 1536, dtype=np.float32).reshape(1, 24, 8, 8))
    assert logits[0, 0] == torch.tensor(1 / 3).bfloat16().item()
    assert private_paths(interface.extra_values()) == set()
