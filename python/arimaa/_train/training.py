"""`train`: its arguments, and beginning or resuming a run with them."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.resuming import Fingerprint, difference
from arimaa._base.types import Path, Seed
from arimaa._data import epochs
from arimaa._data.dataset import Dataset, check_has_rows, selection_of
from arimaa._evaluators.evaluators import weights_of
from arimaa._mcts.fingerprints import evaluator_fingerprint
from arimaa._mcts.options import DEFAULT
from arimaa._network.network import Network, network_with
from arimaa._selfplay.self_play import self_play
from arimaa._train import curve
from arimaa._train.config import TrainConfig, differences, resolved, unset
from arimaa._train.folder import Folder
from arimaa._train.learner import RoundBatches
from arimaa._train.loop import Budget, Callback, Trainer
from arimaa._train.mixing import Mix
from arimaa._train.own_student import OwnStudent
from arimaa._train.settings import check_settings, plays_already, warn_if_unsearched
from arimaa._train.state import State
from arimaa._train.students import NATIVE, NativeStudent, Student
from arimaa._train.workers import LocalWorkers, Workers

if TYPE_CHECKING:
    import torch
    from typing_extensions import TypeVar

    from arimaa._train.learner import Learner

    _Trained = TypeVar("_Trained", bound=Network | torch.nn.Module | Learner, default=Network)


class _DefaultMinutes(int):
    """The type of the default `minutes`, which gives way to a budget of games."""


DEFAULT_MINUTES = _DefaultMinutes(10)


def _budget(minutes: float, games: int | None) -> Budget:
    seconds = 60 * checks.real("minutes", minutes, 0, math.inf)
    if games is None:
        return Budget(seconds, math.inf)
    return Budget(
        math.inf if minutes is DEFAULT_MINUTES else seconds, checks.count("games", games, 1)
    )


def student_of(network: Any) -> Student:
    """A copy of the network, to train. None gives one that only holds the place of the run's."""
    if isinstance(network, Network | None):
        return NativeStudent(network or Network(0, width=32))
    # Neither can exist unless its file has been imported.
    module_class: Any = getattr(sys.modules.get("torch.nn"), "Module", ())
    learner_class: Any = getattr(sys.modules.get("arimaa._train.module_learner"), "Learner", ())
    names = "fields", "evaluate", "fit", "save", "load"
    missing = [name for name in names if getattr(network, name, None) is None]
    # A subclass of ours may override anything, so it is the user's own.
    if not missing and type(network) is not learner_class:
        return OwnStudent(network)
    if missing and (missing == ["fields"] or not isinstance(network, module_class)):
        raise TypeError(
            "network must be a Network, a torch.nn.Module, a Learner or None, not "
            f"{type(network).__name__}, which has no {', '.join(missing)}"
        )
    from arimaa._train.module_student import ModuleStudent

    return ModuleStudent(network)


@contextmanager
def _trying(network: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This {type(network).__name__} was tried before training began.")
        raise


def _trial_batch(config: TrainConfig) -> RoundBatches:
    """One batch of rows like those of a run."""
    data = self_play(games=2, simulations=0, seed=0, threads=1, progress=False)
    spans = epochs.sample(selection_of(data).parts, config.batch_size, np.random.default_rng(0))
    return RoundBatches(spans, config, 0)


def _check_same_run(folder: Folder, state: State, seed: Seed, student: Student) -> None:
    if seed is not None and seed != state.seed:
        raise folder.resumption.refusal(f"a run with seed {state.seed}, not {seed}", "give no seed")
    if student.architecture.split()[0] != state.architecture.split()[0]:
        kinds = f"a run of a {state.architecture}, not of a {student.architecture}"
        raise folder.resumption.refusal(kinds, "give one like it as network")


def _prior(student: Student) -> Fingerprint:
    """What a learner knows before its run. Untrained weights are as good as any others."""
    return evaluator_fingerprint(student.evaluator(), DEFAULT) if plays_already(student) else {}


def _check_same_start(folder: Folder, state: State, prior: Fingerprint, loaded: Student) -> None:
    """Raises unless the learner that was given is the one that the run began with, or has now."""
    if state.prior is None or not difference(state.prior, prior):
        return
    if prior and difference(evaluator_fingerprint(loaded.evaluator(), DEFAULT), prior):
        began = "other trained weights" if state.prior else "untrained weights"
        raise folder.resumption.changed(f"a run that began from {began}")
    if not prior and not folder.resumption.is_vouched:
        way_on = "give those, or say by resume=True that these untrained ones only hold their place"
        raise folder.resumption.refusal("a run that began from trained weights", way_on)


def _adopt_config(
    folder: Folder, state: State, config: TrainConfig, mix: Mix | None, *, reconfigure: bool
) -> None:
    """Adds the config, the mix and this release to the history, unless they are its latest."""
    stored = state.config if state.history else None
    if stored and not reconfigure and (names := differences(stored, config)):
        changes = (f"{name} {getattr(stored, name)}, not {getattr(config, name)}" for name in names)
        way_on = "give no config, or ask to reconfigure it"
        raise folder.resumption.refusal(f"a run with {'; '.join(changes)}", way_on)
    latest, mixed = (state.history or [{}])[-1], mix and mix.description()
    if stored and not reconfigure and latest.get("mix") != mixed:
        mixes = f"a run that mixes in {latest.get('mix') or 'nothing'}, not {mixed or 'nothing'}"
        raise folder.resumption.refusal(mixes, "give the same mix, or ask to reconfigure it")
    if (stored, latest.get("version"), latest.get("mix")) != (config, _core.VERSION, mixed):
        entry = {"games": state.games, "version": _core.VERSION, "config": asdict(config)}
        state.history.append(entry | {"mix": mixed} if mixed else entry)


def run_training(
    workers: Workers | None,
    /,
    out: Path,
    minutes: float = DEFAULT_MINUTES,
    network: Any = None,
    threads: int | None = None,
    seed: Seed = None,
    *,
    games: int | None = None,
    config: TrainConfig | None = None,
    mix: tuple[Dataset, float] | None = None,
    validation: Dataset | None = None,
    reconfigure: bool = False,
    resume: bool = False,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Any:
    """`train`, with its self-play done by `workers`, or with None in this process."""
    budget, cores = _budget(minutes, games), _core.count_threads(threads)
    seed = None if seed is None else checks.plain_seed(seed)
    if not isinstance(config, TrainConfig | None):
        raise TypeError(f"config must be a TrainConfig or None, not {type(config).__name__}")
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function or None, not {type(callback).__name__}")
    mixed = None if mix is None else Mix(mix)
    if validation is not None:
        check_has_rows("validation", validation)
    with ExitStack() as stack:
        with _trying(network):
            student = student_of(network)
        if student.device in ("cpu", "gpu"):
            from arimaa._train.module_student import torch_threads

            stack.enter_context(torch_threads(threads))
        origin = None if network is None else student.checksum()
        folder = Folder(checks.paths([out])[0], student.suffixes, resume=resume)
        if earlier := folder.stored():
            _check_same_run(folder, earlier, seed, student)
        stored = earlier.config if earlier and earlier.history else None
        given = config or stored or TrainConfig()
        config = earlier.completed(given) if earlier else given
        prior = {} if network is None or origin else _prior(student)
        check_settings(config, stored, student, is_trained=bool(prior))
        config = resolved(config, student.device)
        if student.architecture != NATIVE:
            with _trying(network):
                student.try_out(_trial_batch(config))
        state = stack.enter_context(folder.claimed())
        state = state or State(checks.plain_seed(seed), origin, student.architecture)
        _check_same_run(folder, state, seed, student)
        _adopt_config(folder, state, config, mixed, reconfigure=reconfigure)
        if config != stored:
            state.unset = unset(given)
        if not folder.network.exists():
            state.origin, state.prior = origin, prior
            if network is None:
                student = NativeStudent(Network(state.seed))
        folder.load(state, student)
        if origin not in (None, state.origin, student.checksum()):
            raise folder.resumption.refusal("a run that began from another network", "give none")
        if not (origin or network is None):
            _check_same_start(folder, state, prior, student)
        folder.save_network(state, student, student.fingerprint())
        folder.write_curve(state)  # a kill may have left it short
        stack.callback(folder.write_state, state)
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        done = min(state.games / budget.games, 1)
        bar = stack.enter_context(
            progress_bar(progress, 1, "train", bar_format=layout, initial=done)
        )
        workers = workers or LocalWorkers(cores, needs_all_cores=student.device == "cpu")
        with closing(workers):
            trainer = Trainer(folder, state, student, workers, budget, bar, mixed, validation)
            trainer.run(callback)
        warn_if_unsearched(state.config, student, trainer.last_teacher)
        result = student.result()
        if isinstance(result, Network) and state.points:
            return network_with(
                weights_of(result), curve.as_html(repr(result).strip("<>"), state.points)
            )
        return result


@public
def train(
    out: Path,
    minutes: float = DEFAULT_MINUTES,
    network: _Trained | None = None,
    threads: int | None = None,
    seed: Seed = None,
    *,
    games: int | None = None,
    config: TrainConfig | None = None,
    mix: tuple[Dataset, float] | None = None,
    validation: Dataset | None = None,
    reconfigure: bool = False,
    resume: bool = False,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> _Trained:
    """Train a Network, a PyTorch module or any Learner by self-play, and return the trained copy.

    out: the run's folder. It gets the network, rounds.csv, curve.csv, curve.svg, and the newest
        games as a dataset in games. If it holds a run, that one goes on, however it was stopped.
    minutes: about how long this call takes. With `games`, it is no limit unless it is given too.
    network: where a new run begins; by default an untrained Network. It is left unchanged. A module
        is trained on its own device. To resume its run, give one that computes the same from the
        run's weights, and is untrained if the first one was.
    threads: by default one for each core. A Network's weights do not depend on it.
    seed: None draws one, or resumes with the run's own. A run with another is refused.
    games: the run ends when it has played this many in all. The same games, seed and config give
        the same weights, also if the run is killed and resumed.
    config: the recipe; by default the run's own, or for a new one `TrainConfig()`. A run with
        another is refused, unless `reconfigure` is true. So is a setting that would have no effect.
    mix: a dataset to learn from too, and its share of each fit's rows. A run with another is
        refused, unless `reconfigure` is true.
    validation: a dataset on which `validate` measures the network after each round.
    resume: says that the network is the run's own where that cannot be known: if it has a loss or
        an optimiser of yours, if its outputs are random, or if the run is from before 0.3.
    callback: called after each round has been saved, with a dict of its figures.
    progress: whether to show a bar and each rating; by default, in a terminal or notebook.

    If the loss diverges, FloatingPointError is raised, and the folder keeps the last good network.
    """
    return run_training(None, **locals())  # type: ignore[no-any-return]
