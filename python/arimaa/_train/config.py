"""`TrainConfig`: every constant of the training recipe."""

# ruff: noqa: RUF009 (`_setting` makes a field)

from __future__ import annotations

import difflib
import json
import math
import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import Versioned, public
from arimaa._base.types import Path
from arimaa._data.streaming import TD_LAMBDA
from arimaa._mcts.options import MAX_SIMULATIONS, PUCT, Gumbel, changed_params

_MAX_ROWS = 2**40
_MAX_FILE_BYTES = 2**20
_INF = math.inf
# Thinned and scattered starts soon show a young network what wins. A teacher that values every
# position needs them less, so a distilled round multiplies their weights by this.
_DISTILLED_ODD_STARTS = 0.2
# Stands for None in the type of a field, which is None only until `resolved` fills it in.
_Unset: TypeAlias = Any


STATE_FILE = "state.json"
# The settings that a loss, a schedule or an optimiser of the user's own takes the place of.
LOSS_SETTINGS = "policy_optimism", "value_loss_weight", "auxiliary_loss_weight"
SCHEDULE_SETTINGS = "sqrt_decay_rows", "linear_decay_rows"
OPTIMISER_SETTINGS = (
    *SCHEDULE_SETTINGS,
    "module_optimiser",
    "learning_rate",
    "beta",
    "epsilon",
    "weight_decay",
)
PUCT_SETTINGS = tuple(each.name for each in fields(PUCT))


def _short(number: float) -> float:
    """One of the core's 32-bit floats, rounded to the digits that its source has."""
    return number if isinstance(number, int) else float(f"{number:.6g}")


_FIT = {name: _short(value) for name, value in _core.fit_defaults().items()}
_STARTS = [_short(share) for share in _core.start_shares()]


# Where a learner computes. A Network does in the core, and for a user's own learner it is unknown.
Device: TypeAlias = Literal["core", "cpu", "gpu", "unknown"]


class ByNetwork(NamedTuple):
    """A default that depends on what is trained. A module on a GPU may have one of its own."""

    native: Any
    module: Any
    on_gpu: Any = None

    def on(self, device: Device) -> Any:
        if device == "gpu" and self.on_gpu is not None:
            return self.on_gpu
        return self.native if device == "core" else self.module


def _setting(default: Any, allowed: tuple[Any, ...]) -> Any:
    """A field. `allowed` is its choices, or its bounds, whose type is the field's."""
    about = {"default": default, "allowed": allowed}
    return field(default=None if isinstance(default, ByNetwork) else default, metadata=about)


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class TrainConfig(Versioned):
    """The recipe of `train`. It is frozen, and `dataclasses.replace` changes a copy.

    A setting that is `None` takes a default which depends on whether a `Network` or a PyTorch
    module is trained, and on its device. An unknown name or a bad value is an error.

    A network's age is its rows fitted, divided by `reuse`. After n rows fitted, the learning rate
    is `learning_rate / sqrt((1 + n / sqrt_decay_rows) * (1 + n / linear_decay_rows))`.

    Attributes:
        algorithm: The search of self-play: "engine" for an `Engine` as teacher, or "gumbel" or
            "puct" for a tree search. A `Gumbel(...)` or a `PUCT(...)` also sets that search's
            settings.
        simulations: The simulations of a full search for one step. An engine gets four times as
            many nodes for each turn.
        engine_params: The `params` of the teaching engine, such as `teacher_root_actions`.
        max_considered: How many of the likeliest actions Gumbel search visits at the root.
        exploration: How much PUCT weighs the priors against the values.
        noise_alpha: The parameter of the Dirichlet noise at PUCT's root.
        noise_fraction: The share of Dirichlet noise in the priors at PUCT's root.
        temperature: Scales the noise in the choice of actions. A list has a value for each turn,
            and its last holds from then on.
        full_search_share: The share of steps that get the full search, and train the policy.
        cheap_simulations: The simulations of a step that does not get the full search.
        max_turns: A game this long, counting each side's turns, is judged by the score rule.
        resign: A side resigns when its value is below this. At -1 it never does.
        played_out_share: The share of games that are played out although a side would resign.
        empty_starts: The weight, among the starting positions, of the empty board.
        greedy_setup_starts: The weight, among the starting positions, of boards after
            `GreedyPlayer`'s set-ups.
        random_setup_starts: The weight, among the starting positions, of boards after random
            set-ups.
        thinned_starts: The weight, among the starting positions, of set-ups with pieces removed.
        scattered_starts: The weight, among the starting positions, of pieces scattered over the
            board.
        blockaded_starts: The weight, among the starting positions, of set-ups with an elephant
            blockaded, or nearly so.
        warm_up_teacher: What plays in place of a young network: a search with the "handwritten"
            score, a search with the "builtin" network, or for "distilled" the built-in network
            alone, whose outputs are then the targets.
        warm_up_rows: The warm-up teacher plays each round that begins before the network has been
            fitted to this many rows.
        distilled_surplus: How many times as many games a distilled round plays for the rows that it
            fits, as such games are cheap.
        block_games: How many games of a round are played and stored at a time.
        round_share: The new rows of a round, as a share of the network's age.
        min_round_rows: The fewest new rows of a round.
        max_round_rows: The most new rows of a round.
        window_share: The size of the replay buffer, which holds the newest rows, as a share of the
            network's age.
        min_window_rows: The fewest rows of the replay buffer.
        max_window_rows: The most rows of the replay buffer.
        reuse: How often a row is learnt from, on average.
        td_lambda: How the value target is blended: at 0 it is the search's value, and at 1 the
            game's result.
        setup_policy_power: The power to which a set-up's policy target is raised, which keeps
            set-ups varied.
        policy_optimism: From 0 to 1, how far a `Network`'s policy learns from the rows that turned
            out better than its value expected, rather than from all alike.
        value_loss_weight: How much the value loss counts beside the policy loss.
        auxiliary_loss_weight: How much the loss of each auxiliary output of a `Network` counts
            beside the policy loss. They predict the game's length, the value's error and captures.
        module_optimiser: The optimiser of a module's wide linear and convolutional layers: "muon"
            or "adamw". Its other weights learn by AdamW.
        batch_size: The rows of one step of the optimiser.
        learning_rate: The learning rate before any decay. The formula is above.
        sqrt_decay_rows: From about so many rows fitted, the learning rate falls as one over their
            square root.
        linear_decay_rows: From about so many rows fitted, the learning rate falls as one over the
            rows.
        beta: The decay of the optimiser's average of squared gradients.
        epsilon: A small number that keeps the optimiser from dividing by almost zero.
        weight_decay: Decoupled weight decay, as in AdamW.
        average_span: The network that plays and is saved is a moving average of the weights, over
            this share of its life.
        rating_simulations: The simulations for each step in the games that rate a checkpoint.
        min_rating_games: The fewest games against each opponent in a rating. They grow with the
            time since the last rating.
        max_rating_games: The most games against each opponent in a rating. With 0, nothing is rated
            and there is no curve.
        min_rating_seconds: The shortest time between two ratings. Above it, that time is the run's
            time so far.
        max_rating_seconds: The longest time between two ratings.
        keep_checkpoints: How many of the newest rated networks stay in the run's folder.
        keep_games: How many of the newest games stay in the run's folder, even after they have left
            the replay buffer.
    """

    algorithm: str | Gumbel | PUCT = _setting("engine", ("engine", "gumbel", "puct"))
    simulations: int = _setting(14, (0, MAX_SIMULATIONS // 4))
    engine_params: Mapping[str, float] = field(default_factory=dict, hash=False)
    max_considered: int = _setting(8, (2, 273))
    exploration: float = _setting(PUCT.exploration, (0.0, 1e6))
    noise_alpha: float = _setting(PUCT.noise_alpha, (1e-6, 1e4))
    noise_fraction: float = _setting(PUCT.noise_fraction, (0.0, 1.0))
    temperature: float | Sequence[float] = _setting(1.0, (0.0, 1e6))
    full_search_share: float = _setting(1.0, (0.0, 1.0))
    cheap_simulations: int = _setting(0, (0, MAX_SIMULATIONS // 4))
    max_turns: int = _setting(200, (1, 2**20))
    resign: float = _setting(-1.0, (-1.0, 0.0))
    played_out_share: float = _setting(0.1, (0.0, 1.0))
    empty_starts: float = _setting(_STARTS[0], (0.0, 1e6))
    greedy_setup_starts: float = _setting(_STARTS[1], (0.0, 1e6))
    random_setup_starts: float = _setting(_STARTS[2], (0.0, 1e6))
    thinned_starts: float = _setting(_STARTS[3], (0.0, 1e6))
    scattered_starts: float = _setting(_STARTS[4], (0.0, 1e6))
    blockaded_starts: float = _setting(_STARTS[5], (0.0, 1e6))
    warm_up_teacher: str | _Unset = _setting(
        ByNetwork("handwritten", "distilled"), ("handwritten", "builtin", "distilled")
    )
    warm_up_rows: int | _Unset = _setting(ByNetwork(250_000, 4_000_000, 16_000_000), (0, _MAX_ROWS))
    distilled_surplus: float = _setting(4.0, (1.0, 100.0))
    block_games: int | _Unset = _setting(ByNetwork(128, 256, 1024), (1, 2**14))

    round_share: float = _setting(0.04, (0.0, 1e3))
    min_round_rows: int = _setting(20_000, (1, _MAX_ROWS))
    max_round_rows: int = _setting(200_000, (1, 10**8))
    window_share: float = _setting(0.1, (0.0, 1e3))
    min_window_rows: int = _setting(50_000, (1, _MAX_ROWS))
    max_window_rows: int = _setting(3_000_000, (1, _MAX_ROWS))
    reuse: float | _Unset = _setting(ByNetwork(1.3, 2.0), (0.001, 1e3))

    td_lambda: float | _Unset = _setting(ByNetwork(TD_LAMBDA, 0.6), (0.0, 1.0))
    setup_policy_power: float = _setting(_FIT["setup_policy_power"], (0.01, 1.0))
    policy_optimism: float = _setting(_FIT["policy_optimism"], (0.0, 1.0))
    value_loss_weight: float | _Unset = _setting(
        ByNetwork(_FIT["value_loss_weight"], 6.0), (0.0, 100.0)
    )
    auxiliary_loss_weight: float = _setting(_FIT["auxiliary_loss_weight"], (0.0, 100.0))
    module_optimiser: str = _setting("muon", ("muon", "adamw"))
    batch_size: int | _Unset = _setting(ByNetwork(_FIT["batch_size"], 256, 1024), (2, 2**14))
    learning_rate: float | _Unset = _setting(ByNetwork(_FIT["learning_rate"], 0.012), (1e-9, 1e3))
    sqrt_decay_rows: float | _Unset = _setting(
        ByNetwork(_FIT["sqrt_decay_rows"], 1e5, 4e5), (1.0, _INF)
    )
    linear_decay_rows: float = _setting(_FIT["linear_decay_rows"], (1.0, _INF))
    beta: float = _setting(_FIT["beta"], (0.0, 0.99999))
    epsilon: float | _Unset = _setting(ByNetwork(_FIT["epsilon"], 1e-8), (1e-20, 1e3))
    weight_decay: float | _Unset = _setting(ByNetwork(_FIT["weight_decay"], 0.05), (0.0, 10.0))
    average_span: float = _setting(_FIT["average_span"], (0.0, 1.0))

    rating_simulations: int | _Unset = _setting(ByNetwork(32, 0), (0, MAX_SIMULATIONS))
    min_rating_games: int = _setting(10, (0, 2**20))
    max_rating_games: int = _setting(400, (0, 2**20))
    min_rating_seconds: float = _setting(30.0, (0.0, _INF))
    max_rating_seconds: float = _setting(1800.0, (0.0, _INF))

    keep_checkpoints: int = _setting(3, (2, _MAX_ROWS))
    keep_games: int = _setting(0, (0, _MAX_ROWS))

    def __post_init__(self) -> None:
        if isinstance(search := self.algorithm, Gumbel | PUCT):
            object.__setattr__(self, "algorithm", "puct" if isinstance(search, PUCT) else "gumbel")
            for name, value in vars(search).items():
                if getattr(self, name) not in (value, getattr(TrainConfig, name)):
                    raise ValueError(f"{name} is {getattr(self, name)}, but {value} in {search}")
                object.__setattr__(self, name, value)
        for each in fields(self):
            value = getattr(self, each.name)
            if each.name == "engine_params":
                value = changed_params(value)
            elif each.name == "temperature" and isinstance(value, Iterable):
                value = tuple(_checked(each.name, one, each.metadata) for one in value)
                if not value:
                    raise ValueError("temperature is empty")
            else:
                value = _checked(each.name, value, each.metadata)
            object.__setattr__(self, each.name, value)
        if self.cheap_simulations > self.simulations:
            raise ValueError("cheap_simulations must be at most simulations")
        for least in (each for each in fields(self) if each.name.startswith("min_")):
            # A maximum may be set below the default minimum, and is then the bound that holds.
            most, value = least.name.replace("min_", "max_"), getattr(self, least.name)
            if value > max(getattr(self, most), least.metadata["default"]):
                raise ValueError(f"{least.name} is above {most}; raise that too")
        if not sum(start_shares(self)) >= 1e-9:
            raise ValueError("one kind of start, such as empty_starts, must have a weight above 0")
        if self.engine_params and self.algorithm != "engine":
            raise ValueError(f"engine_params need the algorithm 'engine', not {self.algorithm!r}")

    @staticmethod
    def load(path: Path) -> TrainConfig:
        """Read a config. The settings that a file leaves out have their defaults.

        Args:
            path: A UTF-8 TOML file of `name = value` lines, or a run's folder for its latest
                config.

        Raises:
            ValueError: A name is unknown, a value is bad, or the file is no config.
        """
        name = checks.path(path)
        if os.path.isdir(name):
            with open(os.path.join(name, STATE_FILE), "rb") as file:
                try:
                    return from_dict(json.load(file)["history"][-1]["config"])
                except (ValueError, TypeError, LookupError) as error:
                    raise ValueError(f"{file.name} holds no config that can be read") from error
        with open(name, "rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        try:
            if len(data) > _MAX_FILE_BYTES:
                raise ValueError("it is larger than a megabyte")
            return from_dict(tomllib.loads(data.decode("utf-8-sig")))
        except (ValueError, TypeError, RecursionError) as error:
            raise ValueError(f"cannot load the config {name}: {error}") from None

    def __repr__(self) -> str:
        changed = differences(self, TrainConfig())
        return f"TrainConfig({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"


def _checked(name: str, value: Any, about: Mapping[str, Any]) -> Any:
    low, high, *_ = allowed = about["allowed"]
    if value is None and isinstance(about["default"], ByNetwork):
        return None
    if isinstance(low, str):
        return checks.choice(name, value, *allowed)
    if isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value}")
    if isinstance(low, float):
        return checks.real(name, value, low, high)
    # Counts of rows are easiest to write as 4e6.
    is_whole = isinstance(value, float) and value.is_integer()
    return checks.count(name, int(value) if is_whole else value, low, high)


def from_dict(settings: Mapping[str, Any]) -> TrainConfig:
    """A config from a file's settings, with a hint for a name that is unknown."""
    names = [each.name for each in fields(TrainConfig)]
    if unknown := [name for name in settings if name not in names]:
        near = difflib.get_close_matches(unknown[0], names, 1)
        hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(names)}"
        raise ValueError(f"there is no training setting {unknown[0]!r}; {hint}")
    return TrainConfig(**settings)


def differences(config: TrainConfig, other: TrainConfig) -> list[str]:
    names = (each.name for each in fields(config))
    return [name for name in names if getattr(config, name) != getattr(other, name)]


def unset(config: TrainConfig) -> list[str]:
    return [name for name, value in vars(config).items() if value is None]


def resolved(config: TrainConfig, device: Device) -> TrainConfig:
    """The config with each None replaced by its default for this kind of network."""
    defaults = {each.name: each.metadata for each in fields(config)}
    return replace(config, **{name: defaults[name]["default"].on(device) for name in unset(config)})


def start_shares(config: TrainConfig) -> list[float]:
    """The weights of the kinds of start, in the core's order."""
    setups = config.greedy_setup_starts, config.random_setup_starts
    altered = config.thinned_starts, config.scattered_starts, config.blockaded_starts
    return [config.empty_starts, *setups, *altered]


def distilling(config: TrainConfig) -> TrainConfig:
    """The config of a round in which the teacher's own policy and value are the targets."""
    return replace(
        config,
        algorithm="gumbel",
        simulations=0,
        full_search_share=1,
        cheap_simulations=0,
        engine_params={},
        td_lambda=0,
        thinned_starts=_DISTILLED_ODD_STARTS * config.thinned_starts,
        scattered_starts=_DISTILLED_ODD_STARTS * config.scattered_starts,
    )
