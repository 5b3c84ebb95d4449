"""What the first release promised of its optional modules."""

import importlib
import pickle

import interface
import numpy as np
import pytest
import torch
from release import STORED, broken, private_paths, promised


@pytest.mark.parametrize("name", interface.EXTRAS)
def test_names_parameters_and_defaults(name):
    module = importlib.import_module(f"arimaa.{name}")
    assert promised(module.__name__)
    assert broken(promised(module.__name__), interface.names(module)) == []


@pytest.mark.parametrize("again", [False, True])
def test_stored_objects_go_on(again):
    stored = pickle.loads((STORED / "extras.pickle").read_bytes())
    stored = pickle.loads(pickle.dumps(stored)) if again else stored
    for name in ("ArimaaEnv", "raw_env"):
        assert str(stored[name].board.steps_so_far) == "Ee2n"
        stored[name].step(272)
    assert (stored["ArimaaEnv"].board.ply, stored["raw_env"].board.ply) == (4, 3)
    observations, *_ = stored["ArimaaVectorEnv"].step([20, 20])
    assert observations[:, 5, 3, 4].tolist() == [1, 1]
    batches = list(stored["Batches"])
    assert (len(batches[0].action), batches[0].observation.dtype) == (5, np.uint8)
    evaluate = stored["Evaluator"]
    evaluate.module.forward = lambda x: (
        x.flatten(1) @ torch.full((1536, 273), 1 / 3),
        x[:, 0, 0, 0],
    )
    logits, _ = evaluate(np.eye(1, 1536, dtype=np.float32).reshape(1, 24, 8, 8))
    assert logits[0, 0] == torch.tensor(1 / 3).bfloat16().item()
    assert private_paths(interface.extra_values()) == set()
