"""Modules on each device that the machine has. `benches/gpu.py` runs this file."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import SMALL_RUN, everything

import arimaa
import arimaa.torch


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def data():
    return arimaa.self_play(games=2, simulations=0, max_turns=4, seed=0)


class Strict(torch.nn.Linear):
    """Fails unless it is run as an evaluator should be."""

    def __init__(self):
        super().__init__(1536, 274)

    def forward(self, planes):
        assert not self.training
        assert not torch.is_grad_enabled()
        assert (planes.device, planes.dtype) == (self.weight.device, self.weight.dtype)
        out = super().forward(planes.flatten(1))
        return out[:, :273], out[:, 273:].tanh(), "a further output"


class OfBoards(Strict):
    inputs = "boards"

    def forward(self, boards):
        assert isinstance(boards, arimaa.BoardBatch)
        return super().forward(torch.from_numpy(boards.to_numpy()).to(self.weight))


BOARD = arimaa.Board.standard()
# Few moves, so that all of them are soon ranked.
SPARSE = arimaa.Board.parse("Ra1 rh8 g")
SHORT = {"games": 2, "simulations": 2, "max_turns": 2, "seed": 0}
USES = {
    "self_play": lambda it, _: everything(arimaa.self_play(it, **SHORT)).policy,
    "opponent": lambda it, _: everything(arimaa.self_play(opponent=it, **SHORT)).action,
    "search": lambda it, _: arimaa.search([BOARD], it, simulations=4, seed=0).policy,
    "SearchPlayer": lambda it, _: arimaa.SearchPlayer(it, 4).choose([BOARD], seed=0),
    "Engine": lambda it, _: arimaa.Engine(it, nodes=50, threads=1).analyse(BOARD).value,
    "validate": lambda it, data: arimaa.validate(it, data).policy_loss,
    "move_probabilities": lambda it, _: arimaa.move_probabilities(SPARSE, it),
    "reanalyse": lambda it, data: everything(data.reanalyse(it, simulations=2)).policy,
}


@pytest.mark.parametrize("kind", [Strict, OfBoards])
@pytest.mark.parametrize("use", USES)
def test_a_bare_module_is_an_evaluator(use, kind, device, data):
    module = kind().to(device, torch.float64)
    wanted = USES[use](arimaa.torch.Evaluator(module), data)
    assert np.array_equal(USES[use](module, data), wanted)
    assert module.training


def test_a_bare_module_resumes_its_evaluators_games(device, tmp_path):
    module = Strict().to(device)
    arimaa.self_play(arimaa.torch.Evaluator(module), out=tmp_path, **SHORT)
    assert arimaa.self_play(module, out=tmp_path, **SHORT | {"games": 3}).num_games == 3
    with pytest.raises(ValueError, match="evaluator"):
        arimaa.self_play(Strict().to(device), out=tmp_path, **SHORT)
    assert b"arimaa.torch" in pickle.dumps(arimaa.torch.Evaluator(module))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("wrap", [arimaa.torch.Evaluator, lambda module: module])
def test_fields_become_tensors(wrap, dtype, device):
    class Told(Strict):
        def forward(self, planes, *, device, ply, policy, board):
            found = [(x.device, x.dtype) for x in (device, ply, policy)]
            assert found == [(planes.device, x) for x in (dtype, torch.int32, dtype)]
            assert isinstance(board, arimaa.BoardBatch)
            assert ([b.ply for b in board], set(device.tolist())) == (ply.tolist(), {0.25})
            return 99 * policy, super().forward(planes)[1]

    # A player's policy is all on one action, so that no rounding makes a tie.
    data = arimaa.self_play(arimaa.GreedyPlayer(), games=2, max_turns=4, seed=0)
    # A column may have any name, even that of an argument on the way.
    rows, fields = data.with_columns(device=lambda *_: 0.25), ["device", "ply", "policy", "board"]
    metrics = arimaa.validate(wrap(Told().to(device, dtype)), rows, fields=fields, batch_size=24)
    assert metrics.policy_accuracy == 1


@pytest.mark.parametrize("half", [False, True])
def test_outputs_are_those_of_the_cpu(half, device, data):
    planes = everything(data).observation
    wanted = arimaa.torch.Evaluator(arimaa.torch.ResNet(1, 8))(planes)
    found = arimaa.torch.Evaluator(arimaa.torch.ResNet(1, 8), device, half=half)(planes)
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, atol=0.05)


@pytest.mark.parametrize("precision", [None, "float32", "bfloat16"])
def test_a_learner_answers_any_number_of_rows_from_few_sizes_of_batch(precision, device, data):
    planes, module, sizes = everything(data).observation, arimaa.torch.ResNet(1, 8), set()
    wanted = arimaa.torch.Evaluator(module)(planes)
    learner = arimaa.torch.Learner(module.to(device), precision=precision)
    module.register_forward_pre_hook(lambda _, inputs: sizes.add(len(inputs[0])))
    for rows in range(33, 65):
        for ours, theirs in zip(learner.evaluate(planes[:rows]), wanted, strict=True):
            np.testing.assert_allclose(ours, theirs[:rows], atol=0.05)
    assert len(sizes) == 8 or (device == "cpu" and precision != "bfloat16")


def test_a_run_under_a_default_device(device, tmp_path):
    class WithConstant(arimaa.torch.ResNet):
        def forward(self, planes):
            return super().forward(planes + torch.zeros(8))

    config = replace(SMALL_RUN, warm_up_rows=0, max_turns=2, max_round_rows=50, batch_size=16)
    with torch.device(device):
        trained = arimaa.train(tmp_path, network=WithConstant(1, 4), games=4, config=config)
    assert trained.ranks.device.type == device
    assert arimaa.TrainConfig.load(tmp_path).block_games == {"cpu": 256, "cuda": 1024}[device]


def test_a_loop_over_batches_learns(device, data):
    module, losses = arimaa.torch.ResNet(1, 8).to(device), []
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    batches = arimaa.torch.Batches(data, len(data), mirror=False)
    loader = torch.utils.data.DataLoader(batches, batch_size=None, pin_memory=device == "cuda")
    for _ in range(10):
        (batch,) = loader
        loss = arimaa.torch.loss(*module(batch.observation.to(device)), batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_run_trains_and_resumes(precision, device, tmp_path):
    config, rounds = replace(SMALL_RUN, warm_up_rows=0, max_turns=2), []
    module = arimaa.torch.ResNet(1, 4).to(device)
    options = {"seed": 0, "config": config, "callback": rounds.append}
    weights = [module.ranks]
    for games in 2, 4:
        learner = arimaa.torch.Learner(module, precision=precision)
        weights.append(arimaa.train(tmp_path, network=learner, games=games, **options).module.ranks)
        assert (rounds[-1]["games"], weights[-1].device.type) == (games, device)
        assert not torch.equal(*weights[-2:])


def test_a_function_imports_no_torch():
    code = """if True:
        import sys, numpy, arimaa
        arimaa.search([arimaa.Board()], lambda x: (numpy.zeros((len(x), 273)), numpy.zeros(len(x))))
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
