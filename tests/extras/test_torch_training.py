"""`train` with a PyTorch module."""

import runpy
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from helpers import ROOT, SMALL_RUN, UNRATED
from in_process import command
from learners import copies_at_each_block

import arimaa
import arimaa.torch
from arimaa._cli.player_names import load_evaluator

CONFIG = replace(
    SMALL_RUN, max_turns=3, max_round_rows=100, block_games=2, batch_size=16, warm_up_rows=1
)


class Small(torch.nn.Module):
    def __init__(self, units=16):
        super().__init__()
        torch.manual_seed(0)
        layers = torch.nn.Linear(1536, units), torch.nn.BatchNorm1d(units), torch.nn.Dropout()
        self.layers = torch.nn.Sequential(*layers, torch.nn.Linear(units, 274))

    def forward(self, planes):
        out = self.layers(planes.flatten(1))
        return out[:, :273], out[:, 273:].tanh()


class OfBoards(Small):
    inputs = "boards"

    def forward(self, boards):
        assert all(board.ply == len(board.moves) for board in boards)
        return super().forward(torch.from_numpy(arimaa.to_numpy(boards)))


def train(out, module, games=8, **options):
    options = {"config": CONFIG, "seed": 0, "threads": 1} | options
    return arimaa.train(out, network=module, games=games, **options)


def are_equal(first, second):
    states = (each if isinstance(each, dict) else each.state_dict() for each in (first, second))
    return all(map(torch.equal, *(state.values() for state in states)))


def test_a_copy_is_trained_saved_and_rated(tmp_path):
    module, random_state, threads = Small(), torch.get_rng_state(), torch.get_num_threads()
    trained = train(tmp_path, module)
    assert torch.equal(random_state, torch.get_rng_state())
    assert torch.get_num_threads() == threads
    assert (type(trained), are_equal(module, Small()), are_equal(module, trained)) == (Small, 1, 0)
    assert are_equal(torch.load(tmp_path / "network.pt"), trained)
    assert are_equal(torch.load(max((tmp_path / "checkpoints").iterdir())), trained)
    assert "score_against_previous" in (tmp_path / "curve.csv").read_text()


@pytest.mark.parametrize("shape", [(16, 100), (100, 16)])
def test_muon_evens_out_singular_values(shape):
    from arimaa._train.muon import orthogonalised

    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = orthogonalised((left * torch.linspace(0.1, 5, 16) @ right)[None])[0]
    along = left.T @ evened @ right.T
    assert torch.allclose(along, along.diag().diag(), atol=1e-3)
    assert 0.6 < along.diag().min() <= along.diag().max() < 1.25


def test_resnet_keeps_channels_first_on_other_devices():
    """The "meta" device stands in for Apple's MPS."""
    module, seen = arimaa.torch.ResNet(1, 8).to("meta"), []
    module.stem.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].is_contiguous()))
    module(torch.zeros(2, 8, 8, 24, device="meta").permute(0, 3, 1, 2))
    assert seen == [True]


@pytest.mark.parametrize("optimiser", ["muon", "adamw"])
def test_it_learns(tmp_path, optimiser):
    config = arimaa.TrainConfig(max_rating_games=0, batch_size=64, module_optimiser=optimiser)
    module, held_out = arimaa.torch.ResNet(1, 16), arimaa.self_play(games=4, simulations=8, seed=0)
    trained = train(tmp_path, module, games=60, config=config)
    before, after = (
        arimaa.validate(arimaa.torch.Evaluator(m), held_out) for m in (module, trained)
    )
    assert after.policy_loss < before.policy_loss - 0.05


def test_a_module_of_boards_gets_the_same_weights(tmp_path):
    assert are_equal(train(tmp_path / "a", OfBoards()), train(tmp_path / "b", Small()))


def test_a_stopped_run_ends_with_the_same_weights(tmp_path):
    run, config = tmp_path / "run", replace(CONFIG, max_round_rows=200)
    unbroken, copies = copies_at_each_block(run, lambda: train(run, Small(), config=config))
    assert len(copies) >= 4
    for copy in copies:
        # The module that resumes a run gives only its shape.
        torch.nn.init.zeros_((module := Small()).layers[0].weight)
        assert are_equal(train(copy, module, config=None), unbroken)


def test_an_infinite_buffer_stays_as_it_is(tmp_path):
    (module := Small()).register_buffer("mask", mask := torch.tensor([0, -torch.inf]))
    assert torch.equal(train(tmp_path, module).mask, mask)


def test_a_run_goes_on_with_a_frozen_layer_and_keeps_its_age_without_its_learner(tmp_path):
    first, figures, frozen = train(tmp_path, Small(), games=2), [], Small()
    frozen.layers[0].requires_grad_(False)
    (dropless := Small()).layers[2].p = 0
    for changed, words in (frozen, "frozen weights 0, not"), (dropless, "training mode outputs"):
        with pytest.raises(ValueError, match=f"{words}.*resume=True"):
            train(tmp_path, changed, games=2)
    second = train(tmp_path, frozen, games=4, callback=figures.append, resume=True)
    assert torch.allclose(first.layers[0].weight, second.layers[0].weight, atol=1e-6)
    next(tmp_path.glob("learner-*")).unlink()
    train(tmp_path, Small(), games=5, callback=figures.append, resume=True)
    assert figures[-1]["rows_fitted"] > figures[-2]["rows_fitted"]


def test_float16_is_refused(tmp_path):
    with pytest.raises(TypeError, match="float16 weights"):
        train(tmp_path, Small().half())


class Activated(Small):
    def __init__(self, activation=torch.relu, scale=1):
        super().__init__()
        self.activation, self.scale = activation, scale

    def forward(self, planes):
        first, norm, _, last = self.layers
        out = last(self.activation(norm(first(planes.flatten(1)))))
        return out[:, :273], (self.scale * out[:, 273]).tanh()


def test_only_a_module_that_computes_the_same_resumes(tmp_path):
    trained = train(tmp_path / "module", Activated(), games=1)
    train(tmp_path / "native", None, games=1)
    for out, network, words in [
        ("module", Small(9), "other shapes"),
        ("module", Activated(torch.tanh), "other evaluator values; other evaluator policy"),
        ("module", Activated(scale=-1), "other evaluator values"),
        ("module", None, "not of a Network"),
        ("native", Small(), "not of a module"),
    ]:
        with pytest.raises(ValueError, match=f"holds a run of a .*{words}.*another folder"):
            train(tmp_path / out, network, games=1, resume=True)
    assert are_equal(train(tmp_path / "module", Activated(), games=1), trained)
    assert not are_equal(train(tmp_path / "module", Activated().bfloat16(), games=2), trained)


@pytest.mark.parametrize(
    "coarser",
    [
        lambda module: arimaa.torch.Evaluator(module, half=True),
        lambda module: arimaa.torch.Evaluator(module.half()),
        lambda module: arimaa.torch.Evaluator(module.bfloat16()),
    ],
)
def test_self_play_resumes_in_another_precision(tmp_path, coarser):
    def play(evaluate, games):
        return arimaa.self_play(evaluate, games, tmp_path, simulations=0, seed=0, max_turns=1)

    play(arimaa.torch.Evaluator(arimaa.torch.ResNet(2, 8)), 1)
    assert play(coarser(arimaa.torch.ResNet(2, 8)), 2).num_games == 2
    with pytest.raises(ValueError, match="other evaluator"):
        play(coarser(arimaa.torch.ResNet(2, 8, seed=1)), 2)


def compiled(module):
    return torch.compile(module, backend="eager")


@pytest.mark.parametrize("wrap", [compiled, torch.autocast("cpu", enabled=False)])
@pytest.mark.parametrize("part", ["", "layers.0", "frozen layers.1"])
def test_a_wrapped_forward_is_refused_and_the_module_left_alone(tmp_path, wrap, part):
    wrapped = (module := Small()).get_submodule(part.removeprefix("frozen "))
    wrapped.requires_grad_("frozen" not in part).forward = wrap(wrapped.forward)
    with pytest.raises(ValueError, match="still calls the original"):
        train(tmp_path / "run", module)
    assert are_equal(module, Small())
    assert not any(each.grad is not None for each in module.parameters())
    assert not (tmp_path / "run").exists()


def test_a_compiled_module_and_its_plain_class_share_a_run(tmp_path):
    partly = Small()
    partly.layers = compiled(partly.layers)
    for games, module in enumerate([compiled(Small()), Small(), partly, compiled(Small())], 1):
        trained = train(tmp_path / "a", module, games)
        (plain := Small()).load_state_dict(torch.load(tmp_path / "a" / "network.pt"))
        assert are_equal(plain, trained)
        assert are_equal(plain, train(tmp_path / "b", Small(), games))


def test_small_updates_add_up_in_a_bfloat16_module(tmp_path):
    """Each is far below what bfloat16 can add to a weight of 1."""
    settings = {"learning_rate": 5e-4, "weight_decay": 1, "batch_size": 4, "average_span": 1}
    config = replace(CONFIG, **settings, **UNRATED, warm_up_rows=10**6)
    fine, coarse = (
        train(tmp_path / str(dtype), Small().to(dtype), 80, config=config).layers[1].weight
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert (coarse.dtype, fine.mean() < 0.98) == (torch.bfloat16, True)
    assert torch.allclose(coarse.float(), fine, atol=0.008)


def test_a_lazy_module_is_trained(tmp_path):
    module = Small()
    module.layers[0] = torch.nn.LazyLinear(16)
    assert train(tmp_path, module, 2).layers[0].weight.shape == (16, 1536)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda logits, values: logits, r"must return \(logits, values\), not a Tensor"),
        (lambda logits, values: (logits[:, :256], values), r"logits.*273"),
        (lambda logits, values: (logits, logits), "values"),
        (lambda logits, values: (logits, values + 3), "not from -1 to 1"),
        (lambda logits, values: (logits * torch.nan, values), "NaN"),
        (lambda logits, values: (logits.tolist(), values), "logits must be a Tensor"),
        (lambda logits, values: (logits.detach(), values), "logits have no gradient"),
    ],
)
def test_a_bad_output_is_named_before_any_file_is_made(tmp_path, change, words):
    class Bad(Small):
        def forward(self, planes):
            return change(*super().forward(planes))

    with pytest.raises((TypeError, ValueError), match=words):
        train(tmp_path / "run", Bad())
    assert not (tmp_path / "run").exists()


def test_divergence_keeps_the_last_good_module(tmp_path):
    good = train(tmp_path, Small(), games=2)
    with pytest.raises(FloatingPointError, match=r"network\.pt is the last good network"):
        train(
            tmp_path,
            Small(),
            50,
            config=replace(CONFIG, learning_rate=999, batch_size=4),
            reconfigure=True,
        )
    assert are_equal(torch.load(tmp_path / "network.pt"), good)


def test_the_example_runs_and_plays(tmp_path, monkeypatch):
    script, out = ROOT / "examples" / "train.py", tmp_path / "run"
    monkeypatch.setattr(arimaa, "TrainConfig", lambda: CONFIG)
    monkeypatch.setattr(sys, "argv", ["train.py", "--out", str(out), "--minutes", "0"])
    runpy.run_path(str(script), run_name="__main__")
    played = command("match", f"{script}:player:{out}", "random", "--games", 1, "--max-turns", 1)
    assert "SearchPlayer(network" in played.stdout


def test_the_command_plays_a_modules_run(tmp_path):
    def played(name):
        return command("match", name, "random", "--games", 2, "--max-turns", 1, "--seed", 0)

    resnet, own, code = tmp_path / "lr=1", tmp_path / "own", f"{__file__}:Activated"
    trained = train(resnet, arimaa.torch.ResNet(2, 3), games=2)
    train(own, Activated(), games=2)
    planes = arimaa.to_numpy([arimaa.Board.standard()])
    wanted = arimaa.torch.Learner(trained).evaluate(planes)[0]
    assert (load_evaluator(str(resnet))(planes)[0] == wanted).all()
    (checkpoint,) = resnet.glob("checkpoints/0000.*")
    for name in resnet, f"search:2:{checkpoint}", f"{own}@{code}", f"engine:9:{own}@{code}:cpuct=1":
        assert played(name).returncode == 0, name
    (tmp_path / "bad.pt").write_text("mine")
    for name, words in [
        (own, "weights without their code; give"),
        (f"{own}@{__file__}:Small", "computes other outputs"),
        (f"{resnet}@{code}", "does not fit"),
        (f"{own}@{__file__}:CONFIG", "not TrainConfig"),
        (tmp_path / "bad.pt", "is damaged"),
    ]:
        assert words in played(name).stderr, name


class Borrowing(Small):
    """It plays already if its `share` of the built-in network's logits is large enough."""

    inputs = "boards"

    def __init__(self, share):
        super().__init__()
        self.register_buffer("share", torch.tensor(share))

    def forward(self, boards):
        logits, values = super().forward(torch.from_numpy(boards.to_numpy()))
        known = torch.from_numpy(arimaa.Network.builtin().evaluate(boards)[0]).clamp(-30)
        return logits / 10 + self.share * known, values


@pytest.mark.parametrize(
    ("first", "alike", "others"), [(0.0, 0.001, [0.5]), (0.5, 0.5, [0.0, 0.8])]
)
def test_a_run_is_not_taken_for_one_from_other_trained_weights(tmp_path, first, alike, others):
    trained = train(tmp_path, Borrowing(first), games=1)
    for share in others:
        with pytest.raises(ValueError, match=r"a run that began from .*trained weights"):
            train(tmp_path, Borrowing(share), games=1)
        with pytest.raises(ValueError, match="began from") if share else nullcontext():
            assert are_equal(train(tmp_path, Borrowing(share), games=1, resume=True), trained)
    for given in Borrowing(alike), trained:
        assert are_equal(train(tmp_path, given, games=1), trained)
