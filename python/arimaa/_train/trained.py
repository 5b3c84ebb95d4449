"""The network of a run, to play with."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

from arimaa._base.imports import needing
from arimaa._base.resuming import difference
from arimaa._evaluators.evaluators import AnyEvaluator
from arimaa._network.network import Network
from arimaa._train.folder import State, state_file
from arimaa._train.training import student_of


def _resnet_for(file: Path) -> Any:
    """The ResNet that these weights are for, if any. It is on a GPU if there is one."""
    with needing("torch", "a .pt file"):
        import torch

    from arimaa._torch.resnet import ResNet

    weights = torch.load(file, "cpu", weights_only=True)
    if not (isinstance(weights, dict) and {"ranks", "by_square.bias"} <= weights.keys()):
        return None
    blocks = {name.split(".")[1] for name in weights if name.startswith("blocks.")}
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return ResNet(len(blocks), len(weights["ranks"])).to(device)


def trained_evaluator(path: Path, network: Any = None) -> AnyEvaluator:
    """The evaluator of a run's folder or of one of its networks' files.

    `network` is as for `train`. Only a module or a learner of the user's own needs it.
    """
    file = path
    if path.is_dir():
        names = (path / f"network{suffix}" for suffix in (".safetensors", ".pt", ".bin"))
        file = next(filter(Path.exists, names), path / "network.safetensors")
    if network is None and file.suffix == ".safetensors":
        return Network.load(file)
    try:
        network = _resnet_for(file) if network is None and file.suffix == ".pt" else network
        if network is None:
            raise ValueError(f"{path} holds weights without their code; give {path}@FILE.py:NAME")
        student = student_of(network)
        if file.suffix != student.suffixes[0]:
            raise ValueError(f"{file} is not the file of a {student.architecture}")
        student.load(file, 0)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(f"{file} is damaged, or does not fit the network: {error}") from None
    # The run's own record shows whether this is the code that was trained.
    fingerprints = State.read(state_file(path)).fingerprints.values() if path.is_dir() else []
    if any(fingerprints):
        now = {k: x for k, x in student.fingerprint().items() if k.startswith("evaluator")}
        if all(difference({name: each.get(name) for name in now}, now) for each in fingerprints):
            raise ValueError(f"this network computes other outputs than the one trained in {path}")
    return student.evaluator()
