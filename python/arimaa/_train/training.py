"""`train`: its arguments, and beginning or resuming a run with them."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.imports import is_instance_in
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
from arimaa._train import reports
from arimaa._train.config import TrainConfig, differences, resolved, unset
from arimaa._train.folder import Folder, State
from arimaa._train.learner import RoundBatches
from arimaa._train.loop import Budget, Callback, Trainer
from arimaa._train.replay import Mix
from arimaa._train.settings import check_settings, plays_already, warn_if_unsearched
from arimaa._train.students import NATIVE, NativeStudent, OwnStudent, Student
from arimaa._train.workers import LocalWorkers, Workers

_DEFAULT_MINUTES = 10

if TYPE_CHECKING:
    import torch
    from typing_extensions import TypeVar

    from arimaa._train.learner import Learner

    _Trained = TypeVar("_Trained", bound=Network | torch.nn.Module | Learner, default=Network)


def student_of(network: Any) -> Student:
    """A copy of the network, to train. None gives one that only holds the place of the run's."""
    if isinstance(network, Network | None):
        return NativeStudent(network or Network(0, width=32))
    # Our own Learner cannot exist unless its module, which needs PyTorch, has been imported.
    learner_class: Any = getattr(sys.modules.get("arimaa._train.module_learner"), "Learner", ())
    names = "fields", "evaluate", "fit", "save", "load"
    missing = [name for name in names if getattr(network, name, None) is None]
    # A subclass of ours may override anything, so it is the user's own.
    if not missing and type(network) is not learner_class:
        return OwnStudent(network)
    if missing and (missing == ["fields"] or not is_instance_in("torch.nn", "Module", network)):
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


@dataclass(kw_only=True)
class Training:
    """One call of `train`, with its arguments as fields. Making it checks them."""

    out: Path
    minutes: float | None = None
    network: Any = None
    threads: int | None = None
    seed: Seed = None
    games: int | None = None
    config: TrainConfig | None = None
    mix: tuple[Dataset, float] | None = None
    validation: Dataset | None = None
    reconfigure: bool = False
    resume: bool = False
    callback: Callback | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        games = math.inf if self.games is None else checks.count("games", self.games, 1)
        minutes = _DEFAULT_MINUTES if self.games is None else math.inf
        if self.minutes is not None:
            minutes = checks.real("minutes", self.minutes, 0, math.inf)
        self._budget, self.cores = Budget(60 * minutes, games), _core.count_threads(self.threads)
        self.seed = None if self.seed is None else checks.plain_seed(self.seed)
        checks.instance("config", self.config, TrainConfig | None, "a TrainConfig or None")
        checks.instance("callback", self.callback, Callable | None, "a function or None")
        self._mix = None if self.mix is None else Mix(self.mix)
        if self.validation is not None:
            check_has_rows("validation", self.validation)

    def _open(self, stack: ExitStack) -> tuple[Folder, State, Student]:
        """Begins or resumes the run, and holds its folder until the stack closes."""
        network, seed = self.network, self.seed
        with _trying(network):
            student = student_of(network)
        if student.device in ("cpu", "gpu"):
            from arimaa._train.module_student import torch_threads

            stack.enter_context(torch_threads(self.threads))
        origin = None if network is None else student.checksum()
        folder = Folder(checks.path(self.out), student.suffixes, resume=self.resume)
        if earlier := folder.stored():
            _check_same_run(folder, earlier, seed, student)
        stored = earlier.config if earlier and earlier.history else None
        given = self.config or stored or TrainConfig()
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
        _adopt_config(folder, state, config, self._mix, reconfigure=self.reconfigure)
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
        return folder, state, student

    def run(self, workers: Workers | None = None) -> Any:
        """Trains, with the self-play done by `workers`, or by default in this process."""
        with ExitStack() as stack:
            folder, state, student = self._open(stack)
            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            done = min(state.games / self._budget.games, 1)
            bar = progress_bar(self.progress, 1, "train", bar_format=layout, initial=done)
            workers = workers or LocalWorkers(self.cores, needs_all_cores=student.device == "cpu")
            with bar, closing(workers):
                trainer = Trainer(
                    folder, state, student, workers, self._budget, bar, self._mix, self.validation
                )
                trainer.run(self.callback)
            warn_if_unsearched(state.config, student, trainer.last_teacher)
            result = student.result()
        if isinstance(result, Network) and state.points:
            html = reports.as_html(repr(result).strip("<>"), state.points)
            return network_with(weights_of(result), html)
        return result


@public
def train(
    out: Path,
    minutes: float | None = None,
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
    """Train a `Network`, a PyTorch module or any `Learner` by self-play.

    Args:
        out: The run's folder. It gets the network, rounds.csv, curve.csv, curve.svg, and the newest
            games as a dataset in games. If it holds a run, that one goes on, however it was
            stopped.
        minutes: About how long this call takes. `None` is 10 minutes, or no limit if `games` is
            given.
        network: Where a new run begins: a `Network`, a PyTorch module or a `Learner`, which is left
            unchanged. `None` is an untrained `Network`. A module is trained on its own device. To
            resume its run, give one that computes the same from the run's weights, and is untrained
            if the first one was.
        threads: How many threads to use. `None` is one for each core. A `Network`'s weights do not
            depend on it.
        seed: An integer, or a tuple of integers, that decides the run. `None` resumes with the
            run's own, or else draws one.
        games: The run ends when it has played this many games in all. The same games, seed and
            config give the same weights, also if the run is killed and resumed. Games that an
            earlier call has played already are kept, even beyond this number.
        config: The recipe. `None` is the run's own, or for a new run `TrainConfig()`.
        mix: A dataset to learn from too, and its share of each fit's rows.
        validation: A dataset on which `validate` measures the network after each round.
        reconfigure: Whether a run may go on with another `config` or `mix`.
        resume: Says that the network is the run's own where that cannot be known: if it has a loss
            or an optimiser of yours, if its outputs are random, or if the run is from before
            release 0.3.
        callback: A function that is called after each round has been saved, with a dict of the
            round's figures.
        progress: Whether to show a progress bar and each rating. `None` shows them in a terminal or
            a notebook.

    Returns:
        The trained copy of `network`.

    Raises:
        ValueError: `out` holds a run with another seed, network, config or mix, or a setting would
            have no effect.
        FloatingPointError: The loss diverged. The folder keeps the last good network.
    """
    trained: _Trained = Training(
        out=out,
        minutes=minutes,
        network=network,
        threads=threads,
        seed=seed,
        games=games,
        config=config,
        mix=mix,
        validation=validation,
        reconfigure=reconfigure,
        resume=resume,
        callback=callback,
        progress=progress,
    ).run()
    return trained
