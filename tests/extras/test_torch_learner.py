"""`arimaa.torch.Learner`: a module with the user's loss, optimiser and schedule."""

import collections
import runpy
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ROOT, SMALL_RUN
from learners import copies_at_each_block, refused_settings
from torch.utils._python_dispatch import TorchDispatchMode

import arimaa
import arimaa.torch
from arimaa.torch import Learner

CONFIG = replace(
    SMALL_RUN, max_turns=3, max_round_rows=100, block_games=2, batch_size=16, warm_up_rows=1
)
FIELDS = ["observation", "action_mask", "policy", "policy_weight", "td_value", "value_weight"]


class Tiny(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.hidden, self.out = torch.nn.Linear(24, 16), torch.nn.Linear(16, 274)

    def forward(self, planes):
        out = self.out(self.hidden(planes.mean((2, 3))))
        return out[:, :273], out[:, 273].tanh()


def own_loss(outputs, batch):
    return arimaa.torch.loss(*outputs, batch)


def sgd(module, rate=0.1):
    return torch.optim.SGD(module.parameters(), rate, momentum=0.9)


def train(out, network, games=8, **options):
    options = {"config": CONFIG, "seed": 0, "threads": 1} | options
    return arimaa.train(out, network=network, games=games, **options)


def are_equal(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(ROOT / "examples" / "transformer.py"))


def small_transformer(example):
    torch.manual_seed(0)
    parts = "loss", "fields", "optimizer", "schedule"
    module = example["Transformer"](16, 1)
    return Learner(module, **{name: getattr(example["learner"], name) for name in parts})


def test_every_head_of_the_transformer_learns(tmp_path, example):
    assert len((ROOT / "examples" / "transformer.py").read_text().splitlines()) < 50
    config = arimaa.TrainConfig(max_rating_games=0, batch_size=64, reuse=4)
    given = small_transformer(example)
    trained = train(tmp_path, given, 60, config=config)
    held_out = arimaa.self_play(
        games=30, simulations=0, seed=1, start=arimaa.training_starts(30, seed=1), max_turns=200
    )
    arrays = next(held_out.arrays(1024, [*FIELDS, "moves_left"], td_lambda=0, seed=0))
    batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
    with torch.no_grad():
        before, after = (
            example["loss"](each.module(batch["observation"]), batch) for each in (given, trained)
        )
    assert [name for name in before if after[name] >= 0.99 * before[name]] == []


def test_the_transformer_ends_with_the_same_weights_after_a_kill(tmp_path, example):
    run = tmp_path / "run"
    unbroken, copies = copies_at_each_block(run, lambda: train(run, small_transformer(example)))
    assert len(copies) >= 3
    with pytest.raises(ValueError, match="resume=True"):
        train(copies[-1], small_transformer(example))
    for copy in copies:
        resumed = train(copy, small_transformer(example), resume=True)
        assert are_equal(resumed.module, unbroken.module)


def test_a_head_that_the_loss_leaves_out_is_refused(tmp_path, example):
    module = example["Transformer"](16, 1)
    with pytest.raises(ValueError, match=r"never train moves_left\.weight, moves_left\.bias\."):
        train(tmp_path / "run", module)
    assert not (tmp_path / "run").exists()
    module.moves_left.requires_grad_(False)
    train(tmp_path / "run", module, 1)


def test_a_bare_module_is_short_for_a_learner(tmp_path):
    learner = train(tmp_path / "a", Learner(Tiny()))
    assert are_equal(learner.module, train(tmp_path / "b", Tiny()))
    assert are_equal(learner.module, train(tmp_path / "a", Tiny()))
    assert isinstance(learner, arimaa.Learner)


def test_a_module_on_the_cpu_is_only_called_from_the_callers_thread(tmp_path):
    threads = set()

    class Watched(Tiny):
        def forward(self, planes):
            threads.add(threading.current_thread())
            return super().forward(planes)

    train(tmp_path, Watched(), config=replace(CONFIG, warm_up_rows=0))
    assert threads == {threading.current_thread()}


def test_the_schedule_scales_the_optimisers_present_rate(tmp_path):
    figures = []
    for games, rate in (4, np.float64(0.1)), (8, 0.01):
        learner = Learner(
            Tiny(), optimizer=lambda m, rate=rate: sgd(m, rate), schedule=lambda n: 1 / (1 + n)
        )
        train(tmp_path, learner, games, callback=figures.append, resume=True)
        assert figures[-1]["learning_rate"] == pytest.approx(
            rate / (1 + figures[-1]["rows_fitted"])
        )
    still = Learner(Tiny(), schedule=lambda rows: 0)
    assert are_equal(train(tmp_path / "still", still).module, Tiny())
    other = Learner(Tiny(), optimizer=lambda module: torch.optim.Adam(module.parameters()))
    with pytest.raises(ValueError, match="its optimiser is not this Adam"):
        train(tmp_path, other, resume=True)


def test_a_loss_may_divide_by_the_weights(tmp_path):
    def loss(outputs, batch):
        return own_loss(outputs, batch) / batch["value_weight"].mean()

    train(
        tmp_path,
        Learner(Tiny(), loss=loss, optimizer=sgd),
        1,
        config=replace(CONFIG, max_turns=400),
    )


def test_a_subclass_is_the_users_own_learner(tmp_path):
    class Doubtful(Learner):
        def evaluate(self, observations):
            logits, values = super().evaluate(observations)
            return logits, 0 * values

    train(tmp_path / "a", Doubtful(Tiny()))
    data = arimaa.Dataset(tmp_path / "a" / "games").filter(lambda g: g.tags["teacher"] == "self")
    assert np.median(np.abs(next(data.batches(999)).search_value)) == 0
    with pytest.raises(ValueError, match="learning_rate would have no effect"):
        train(tmp_path / "b", Doubtful(Tiny()), config=replace(CONFIG, learning_rate=1))


def test_precision_and_compilation_apply(tmp_path, monkeypatch):
    seen, compiled = set(), []

    class Watched(Tiny):
        def forward(self, planes):
            seen.add((self.training, (outputs := super().forward(planes))[0].dtype))
            return outputs

    monkeypatch.setattr(torch, "compile", lambda module: compiled.append(module) or module)
    learner = Learner(Watched(), precision="bfloat16", compile=True)
    trained = train(tmp_path, learner, callback=lambda figures: None)
    assert {(True, torch.bfloat16), (False, torch.bfloat16)} <= seen
    assert (trained.module.out.weight.dtype, len(compiled) > 0) == (torch.float32, True)


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"loss": lambda outputs, batch: outputs[1]}, "a tensor of one number"),
        ({"loss": own_loss, "fields": ["length"]}, "there is no field 'length'"),
        ({"fields": ["moves_left"]}, "fields are for a loss of your own"),
        ({"optimizer": lambda module: sgd(Tiny())}, "from the module that it is given"),
        ({"optimizer": lambda module: sgd(module.out)}, r"never train hidden\.weight"),
        ({"loss": lambda x, batch: own_loss(x, batch) + Tiny().out.bias.sum()}, "not fitted"),
        ({"optimizer": sgd(Tiny())}, "optimizer must be a function"),
        ({"schedule": lambda rows: -1}, r"schedule\(0\) must be"),
        ({"precision": "float16"}, "precision must be"),
    ],
)
def test_a_bad_part_is_named_before_any_file_is_made(tmp_path, parts, words):
    with pytest.raises((TypeError, ValueError), match=words):
        train(tmp_path / "run", Learner(Tiny(), **parts))
    assert not (tmp_path / "run").exists()


def test_it_fits_a_dataset_outside_a_run(tmp_path):
    data = arimaa.self_play(games=4, simulations=0, seed=0, max_turns=20)
    learner, twin = (Learner(Tiny(), loss=own_loss, optimizer=sgd) for _ in range(2))
    losses = [learner.fit(data.arrays(32, FIELDS, seed=n))["total"] for n in range(3)]
    assert losses[2] < losses[0]
    learner.save(tmp_path / "saved")
    twin.load(tmp_path / "saved")
    for each in learner, twin:
        each.fit(data.arrays(32, FIELDS, seed=3))
    assert are_equal(learner.module, twin.module)


@pytest.mark.skipif(torch.__version__ < "2.4", reason="AdamW has no fused kernel for the CPU")
def test_a_step_of_the_default_resnet_takes_few_operators():
    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            counts[str(operator)] += 1
            return operator(*args, **kwargs or {})

    data = arimaa.self_play(games=1, simulations=0, seed=0, max_turns=4)
    batch, learner, totals = next(data.arrays(4, FIELDS)), Learner(arimaa.torch.ResNet()), []
    for steps in 1, 1, 2:
        counts = collections.Counter()
        with Counting():
            learner.fit([batch] * steps)
        totals.append(counts)
    assert (step := totals[2] - totals[1]).total() <= 400, step.most_common(12)


def test_every_setting_changes_a_modules_run_or_is_refused(tmp_path):
    assert refused_settings(Tiny(), tmp_path) == {"auxiliary_loss_weight", "policy_optimism"}


def test_every_setting_changes_a_learners_run_or_is_refused(tmp_path):
    refused = "value_loss_weight auxiliary_loss_weight module_optimiser learning_rate beta epsilon"
    refused += " sqrt_decay_rows linear_decay_rows weight_decay policy_optimism"
    learner = Learner(Tiny(), loss=own_loss, optimizer=sgd)
    assert refused_settings(learner, tmp_path) == set(refused.split())
