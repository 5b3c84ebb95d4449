import copy
import itertools
import pickle
from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from helpers import everything, named

import arimaa
import arimaa.torch


class Tiny(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layers = torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(1536, 274)
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, planes):
        assert not torch.is_grad_enabled()
        out = self.layers(planes)
        return out[:, :273], out[:, 273:].tanh()


def test_the_evaluator():
    module, planes = Tiny(), arimaa.to_numpy([arimaa.Board.standard()] * 2, np.uint8)
    module.layers[0].eval()
    logits, values = arimaa.torch.Evaluator(module, "cpu")(planes)
    assert (logits.shape, values.shape) == ((2, 273), (2,))
    assert np.allclose(*logits, atol=1e-6), "dropout was on"
    assert (module.training, module.layers[0].training) == (True, False)
    half = arimaa.torch.Evaluator(module, half=True)
    assert 0 < np.abs(half(planes)[0] - logits).max() < 0.02
    assert arimaa.self_play(half, games=2, simulations=2, max_turns=2).num_games == 2


def test_the_evaluator_restores_modes_through_train():
    class Merging(torch.nn.Identity):
        is_merged = False

        def train(self, mode=True):
            self.is_merged = not mode
            return super().train(mode)

    module, learning, frozen, shared = Tiny(), Merging(), Merging(), Merging()
    module.layers.extend([shared, learning, torch.nn.Sequential(frozen, shared).eval()])
    shared.train()
    before = [part.training for part in module.modules()]
    arimaa.torch.Evaluator(module)(arimaa.to_numpy([arimaa.Board.standard()]))
    assert [part.training for part in module.modules()] == before
    assert [part.is_merged for part in (learning, frozen, shared)] == [False, True, False]


def test_batches_mirror_own_columns_and_follow_shuffle():
    source = arimaa.self_play(games=1, simulations=0, seed=0)
    masks = everything(source).action_mask
    with arimaa.Writer(mirror={"a": "actions"}) as writer:
        writer.add(next(source.games()), extra={"a": masks, "b": masks})
    data, fields = writer.dataset, ["a", "b", "action_mask"]
    with pytest.raises(ValueError, match=r"Pass mirror={'b': RULE}"):
        arimaa.torch.Batches(data, 999, fields)
    for options in ({"shuffle": False}, {"shuffle": False, "mirror": {"b": "actions"}}):
        batches = copy.deepcopy(arimaa.torch.Batches(data, 9999, fields, **options))
        a, b, mask = next(iter(batches)).values()
        assert np.array_equal(a, mask)
        assert np.array_equal(b, mask)
        assert np.array_equal(mask, masks) == ("mirror" not in options)


def test_a_module_that_is_built_on_its_first_call_still_learns(monkeypatch):
    class Lazy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.LazyLinear(274)

        def forward(self, planes):
            out = self.layer(planes.flatten(1))
            return out[:, :273], out[:, 273].tanh(), "a further output"

    # Some devices have no autocast, not even a disabled one.
    monkeypatch.delattr(torch, "autocast")
    module, planes = Lazy(), arimaa.to_numpy([arimaa.Board.standard()], np.float32)
    before = arimaa.torch.Evaluator(module)(planes)[1]
    module(torch.from_numpy(planes))[1].sum().backward()
    torch.optim.SGD(module.parameters(), 0.01).step()
    assert arimaa.torch.Evaluator(module)(planes)[1] < before - 0.1
    with pytest.raises(TypeError, match=r"must return \(logits, values\), not a Tensor"):
        arimaa.torch.Evaluator(torch.nn.Flatten())(planes)


def identities(batch):
    planes = np.packbits(np.asarray(batch.observation).reshape(len(batch.ply), -1), 1)
    return zip(batch.game_id.tolist(), batch.ply.tolist(), map(bytes, planes), strict=True)


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_each_row_once_across_workers_and_ranks(tmp_path, context):
    data = arimaa.self_play(games=150, out=tmp_path, simulations=0, seed=0, threads=2)
    epochs = [[], []]
    for rank in range(2):
        batches = arimaa.torch.Batches(
            data, 999, mirror=False, dtype=np.uint8, window=5000, rank=rank, world_size=2
        )
        loader = torch.utils.data.DataLoader(
            batches,
            batch_size=None,
            num_workers=2,
            multiprocessing_context=context,
            persistent_workers=True,
        )
        for epoch, rows in enumerate(epochs):
            batches.set_epoch(epoch)
            found = list(loader)
            assert len(found) == len(loader) == len(batches)
            rows += [row for batch in found for row in identities(batch)]
    assert Counter(epochs[0]) == Counter(epochs[1]) == Counter(identities(everything(data)))
    assert epochs[0] != epochs[1]


def test_every_rank_gets_as_many_batches():
    data = arimaa.self_play(games=1, simulations=0, seed=0)
    for ranks in (2, 3, 7):
        for size in range(1, 40):
            sizes = [
                [
                    len(batch.ply)
                    for batch in arimaa.torch.Batches(data, size, rank=rank, world_size=ranks)
                ]
                for rank in range(ranks)
            ]
            repeated = -len(data) % ranks if size == 1 else 0
            assert (len(set(map(len, sizes))), sum(map(sum, sizes))) == (1, len(data) + repeated)
            whole = (
                [
                    len(b.ply)
                    for b in arimaa.torch.Batches(
                        data, size, rank=r, world_size=ranks, drop_last=True
                    )
                ]
                for r in range(ranks)
            )
            assert list(whole) == [[size] * (len(data) // ranks // size)] * ranks


def test_batches_are_tensors():
    data = arimaa.self_play(games=1, simulations=0, seed=0, max_turns=2)
    (batch,) = arimaa.torch.Batches(data, 999, shuffle=False)
    for found, wanted in zip(batch, next(data.batches(999, shuffle=False)), strict=True):
        np.testing.assert_array_equal(found.numpy(), wanted, strict=True)
    (batch,) = arimaa.torch.Batches(data, 999, ["td_value", "board"])
    assert (type(batch["td_value"]), type(batch["board"][0])) == (torch.Tensor, arimaa.Board)


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("ranks", [1, 2, 3, 7, 50])
def test_the_length_is_true_for_any_number_of_workers(ranks, drop_last, monkeypatch):
    data = arimaa.self_play(games=1, simulations=0, seed=0, max_turns=2)
    every_row, worker = Counter(identities(everything(data))), SimpleNamespace()
    assert 7 < len(data) < 50
    monkeypatch.setattr(torch.utils.data, "get_worker_info", lambda: worker)
    for size, workers in itertools.product([1, 2, 3, 5, 16, 99], [1, 2, 5]):
        rows, lengths = Counter(), set()
        for rank in range(ranks):
            options = {"mirror": False, "drop_last": drop_last, "rank": rank, "world_size": ranks}
            batches, found = arimaa.torch.Batches(data, size, dtype=np.uint8, **options), []
            for index in range(workers):
                worker.id, worker.num_workers = index, workers
                found += batches
            assert all((size if drop_last else 1) <= len(each.ply) <= size for each in found)
            lengths |= {len(found), len(batches)}
            rows.update(row for each in found for row in identities(each))
        (length,) = lengths
        if drop_last:
            assert (length, rows <= every_row) == (len(data) // ranks // size, True)
        elif size == 1 or ranks > len(data):
            assert (rows >= every_row, rows.total()) == (True, len(data) + -len(data) % ranks)
        else:
            assert rows == every_row


def test_named_fields_and_unrolls_across_ranks():
    data, fields = arimaa.self_play(games=3, simulations=0, seed=0), ["td_value", "reply", "ply"]
    options = {"td_lambda": 0.5, "unroll": 4, "shuffle": False, "mirror": False}
    ranks = (
        arimaa.torch.Batches(data, 50, fields, rank=r, world_size=7, **options) for r in range(7)
    )
    found = [
        batch for rank in ranks for batch in torch.utils.data.DataLoader(rank, batch_size=None)
    ]
    for name, wanted in named(data, fields, **options).items():
        assert np.array_equal(torch.cat([batch[name] for batch in found]), wanted)


def test_the_loss_is_masked_and_weighted():
    data = arimaa.self_play(games=1, simulations=4, max_turns=6, seed=0, full_search_share=0.5)
    batch = everything(data)
    logits = torch.where(torch.from_numpy(batch.action_mask), 0.0, 99.0).requires_grad_()
    uniform = (batch.policy_weight * np.log(batch.action_mask.sum(axis=1))).mean()
    values = torch.full((len(data), 1), 0.5)
    for fields, target in [
        (batch, batch.value),
        (batch._asdict() | {"td_value": torch.zeros(len(data))}, 0),
    ]:
        fields = fields if isinstance(fields, dict) else fields._replace(value_weight=batch.ply % 2)
        weight = fields["value_weight"] if isinstance(fields, dict) else fields.value_weight
        found = arimaa.torch.loss(logits, values, fields, value_loss_weight=3)
        wanted = uniform + 3 * (weight * (0.5 - target) ** 2).mean()
        assert found.item() == pytest.approx(wanted, rel=1e-5)
    found.backward()
    assert not logits.grad[~batch.action_mask | (batch.policy_weight == 0)[:, None]].any()
    with pytest.raises(ValueError, match="values must have shape"):
        arimaa.torch.loss(logits, values.expand(-1, 2), batch)
    with pytest.raises(ValueError, match="needs the field 'action_mask'"):
        arimaa.torch.loss(logits, values, {"policy": batch.policy})


def test_a_resnet_has_its_own_seed():
    state = torch.get_rng_state()
    first, same, other = (arimaa.torch.ResNet(1, 4, seed=seed) for seed in (0, 0, 1))
    assert torch.equal(state, torch.get_rng_state())
    assert (torch.equal(first.ranks, same.ranks), torch.equal(first.ranks, other.ranks)) == (1, 0)
    logits, values = pickle.loads(pickle.dumps(first))(torch.zeros(3, 24, 8, 8))
    assert (logits.shape, values.shape) == ((3, 273), (3,))


def test_another_default_device_changes_nothing(monkeypatch):
    """The "meta" device stands in for CUDA, whose tensors cannot be pinned either."""
    from arimaa._evaluators.torch_module import _to_host

    class OnCuda(torch.Tensor):
        is_cuda = True

    def empty(*shape, pin_memory, **options):
        tensor = real_empty(*shape, **options)
        assert tensor.device.type == "cpu"
        return tensor

    data = arimaa.self_play(games=1, simulations=0, seed=0, max_turns=2)
    outputs, real_empty = torch.ones(3).as_subclass(OnCuda), torch.empty
    with torch.device("meta"):
        (batches := arimaa.torch.Batches(data, 1000)).set_epoch(1)
        assert sum(len(batch.action) for batch in batches) == len(data)
        monkeypatch.setattr(torch, "empty", empty)
        monkeypatch.setattr(torch, "cuda", Mock())
        assert _to_host(outputs).tensors[0].tolist() == [1, 1, 1]


def _one_rank(rank, folder):
    store = f"file://{folder}/store"
    torch.distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
    data = arimaa.Dataset(folder / "games")
    rows = sum(len(batch.action) for batch in arimaa.torch.Batches(data, 64))
    assert abs(2 * rows - len(data)) <= 1
    if rank:
        alone = arimaa.torch.Batches(data, 64, rank=0, world_size=1)
        assert sum(len(batch.action) for batch in alone) == len(data)
    fewer = data.filter(lambda game: game.tags["index"] != "0")
    for rows, options in (fewer if rank else data, {}), (data, {"seed": rank}):
        with pytest.raises(ValueError, match="the ranks differ"):
            arimaa.torch.Batches(rows, 64, **options)
    torch.distributed.destroy_process_group()


def test_ranks_that_see_different_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    arimaa.self_play(games=3, out=tmp_path / "games", simulations=0, max_turns=10, seed=0)
    torch.multiprocessing.start_processes(_one_rank, (tmp_path,), nprocs=2, start_method="fork")


def test_a_loaders_workers_need_no_function_for_added_columns():
    data = arimaa.self_play(games=2, simulations=0, seed=0)
    labelled = data.with_columns(label=lambda game, color: game.game_id // 2 + color)
    weighted = labelled.weighted(value=lambda game, color: color + 2)
    fields = ["game_id", "to_move", "label", "value_weight"]
    batches = arimaa.torch.Batches(weighted, 9999, fields, mirror={"label": "none"})
    (rows,) = torch.utils.data.DataLoader(pickle.loads(pickle.dumps(batches)), None, num_workers=1)
    assert torch.equal(rows["label"], rows["game_id"] // 2 + rows["to_move"])
    assert torch.equal(rows["value_weight"], rows["to_move"] + 2.0)
