"""`self_play`, and its job, whose finished work is the indices of the games from its seed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from numpy.typing import DTypeLike

from arimaa._base import checks
from arimaa._base.errors import DatasetError
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.resuming import Fingerprint
from arimaa._base.types import Evaluator, Path, Seed
from arimaa._core import Board
from arimaa._data.dataset import Dataset, collecting, written_by
from arimaa._evaluators.evaluators import AnyEvaluator
from arimaa._mcts.options import MAX_TURNS, PUCT, SELF_PLAY, Gumbel, Options
from arimaa._network.network import Network
from arimaa._players.players import Player
from arimaa._selfplay.ranges import Ranges, indices_in, ranges_of, size_of, without
from arimaa._selfplay.run import Run
from arimaa._shards import jobs, storage
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard import Footer
from arimaa._shards.shard_writer import ShardWriter, seed_mark


def _shards_of_seed(folder: str, mark: str) -> dict[str, Footer]:
    """The footers of the folder's shards from one seed. File names rule most others out unread."""
    candidates = []
    for source in storage.written_shards(folder):
        name = storage.NAME.fullmatch(storage.shard_name(source))
        if name is None or name["mark"] == mark:  # a renamed shard may be from any seed
            candidates.append(source)
    footers = jobs.read_footers(candidates)
    return {source: about for source, about in footers.items() if seed_mark(about.seed) == mark}


def _indices(source: str, about: Footer) -> Ranges:
    """The indices of a shard's games, from its footer."""
    stored = about.job.get("indices")
    ranges: Ranges = []
    for pair in stored if isinstance(stored, list) else ():
        match pair:
            case [int(first), int(end)] if 0 <= first < end:
                ranges.append((first, end))
    if size_of(ranges) != about.games:
        raise DatasetError(f"cannot read {source}: its footer is damaged")
    return ranges


class SelfPlayJob(jobs.ShardJob):
    def __init__(self, run: Run, writer: ShardWriter, *, resume: bool = False) -> None:
        subject = f"games from seed {run.seed}"
        super().__init__(writer, "self-play", subject, "seed or folder", resume=resume)
        self._run = run

    @contextmanager
    def resuming(self) -> Iterator[Ranges]:
        """Locks other runs with this seed out of the folder, and gives the games that it holds."""
        folder, mark, starts = self.writer.folder, seed_mark(self._run.seed), self._run.starts
        with self.locked(mark):
            held: Ranges = []
            for source, about in _shards_of_seed(folder, mark).items() if folder else ():
                if not self.adopt(about):
                    raise self.resumption.refusal(f"{self.subject} without their settings")
                held += (ranges := _indices(source, about))
                starts.read_up_to(ranges[-1][1])
                if starts.checksum(indices_in(ranges)) != about.job.get("starts"):
                    raise self.resumption.changed(f"{self.subject} with another start")
            yield held

    def begin(self, fingerprint: Fingerprint) -> None:
        """Checks the fingerprint, and has it stored with each shard's indices and starts."""

        def describe(games: list[GameEntry]) -> dict[str, Any]:
            indices = sorted(game.game_id - self._run.first_id for game in games)
            return {"indices": ranges_of(indices), "starts": self._run.starts.checksum(indices)}

        self.sign(fingerprint, describe)


@public
def self_play(
    evaluate: Evaluator | Network | Player | None = None,
    games: int = 100,
    out: Path | None = None,
    *,
    simulations: int = SELF_PLAY.simulations,
    seed: Seed = None,
    start: Board | Iterable[Board] | None = None,
    max_turns: int | None = MAX_TURNS,
    temperature: float | Sequence[float] = Run.temperature,
    algorithm: str | Gumbel | PUCT = Options.algorithm,
    full_search_share: float = Run.full_search_share,
    cheap_simulations: int = Run.cheap_simulations,
    opponent: Evaluator | Network | Player | None = None,
    names: tuple[str, str] | None = None,
    resign: float | None = None,
    played_out_share: float = Run.played_out_share,
    batch_size: int = Options.batch_size,
    pad: bool = Options.pad,
    dtype: DTypeLike = Options.dtype,
    channels_last: bool = Options.channels_last,
    cache_size: int = Options.cache_size,
    threads: int | None = Options.threads,
    resume: bool = False,
    progress: bool | None = None,
) -> Dataset:
    """Play games, and record a training row for each decision.

    If anything is raised, Ctrl-C included, the finished games are kept, and the exception's
    `dataset` attribute holds them.

    Args:
        evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8) to
            logits (N, 273) and values (N,) from -1 to 1. `None` is the built-in network. An
            `Engine` with a limit of nodes plays with its own evaluator and search, in place of
            `simulations` and `algorithm`. Any other player, or an `Engine` with a level or a time,
            plays as in a match, and each of its actions is its own policy target. A search's
            settings are then refused, unless `opponent` is an evaluator, to which they apply.
        games: How many games to play.
        out: A folder or URI to add the games to. The same call again, with the same seed, plays
            only the games that it lacks. `None` keeps them in memory.
        simulations: How many simulations each decision gets. With 0, actions are drawn from the
            masked policy.
        seed: An integer, or a tuple of integers, that decides the games. `None` draws one, which
            the dataset records.
        start: A `Board` or several to begin the games from, in turn, in place of set-up. An
            iterator is read as the games need it.
        max_turns: A game this long, counting each side's turns, is judged by the score rule. `None`
            is no limit.
        temperature: Scales the noise in the choice of actions, and 0 always plays the best. A list
            has a value for each turn from the start, and its last holds from then on.
        algorithm: The tree search: "gumbel", "puct", or a `Gumbel` or `PUCT` with other constants.
        full_search_share: The share of decisions that are searched in full. The others get
            `cheap_simulations`, and a policy weight of 0.
        cheap_simulations: How many simulations a decision gets if it is not searched in full.
        opponent: Another evaluator, which searches alike, or a player. `evaluate` has gold in games
            0, 2, 4 and so on, and the opponent's rows get a policy weight of 0. A game that a
            player forfeits is kept as far as it went, with a value weight of 0.
        names: What the games' tags call `evaluate` and its opponent.
        resign: A side resigns when a full search at the start of its turn gives less than this
            value. `None` is never.
        played_out_share: The share of games that are played out although a side would resign.
            `Dataset.info` tells how often resigning would have been wrong.
        batch_size: The most positions that `evaluate` gets in one call.
        pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
        dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        cache_size: How many answers of `evaluate` are remembered, so that a position that comes
            again is not evaluated again. With 0, none are.
        threads: How many threads to use. `None` is one for each core. The games do not depend on
            it.
        resume: Says that what cannot be known is the same as when `out` got this seed's games: your
            own player, an outside engine, or an evaluator with random outputs.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

    Returns:
        All that `out` then holds, or without one the games played.

    Raises:
        ValueError: `out` holds games from the same seed with another evaluator or setting.
    """
    options = Options(
        simulations=simulations,
        algorithm=algorithm,
        batch_size=batch_size,
        pad=pad,
        dtype=dtype,
        channels_last=channels_last,
        cache_size=cache_size,
        threads=threads,
    )
    run = Run(
        options=options,
        seed=seed,
        start=start,
        max_turns=max_turns,
        temperature=temperature,
        full_search_share=full_search_share,
        cheap_simulations=cheap_simulations,
        opponent=opponent,
        names=names,
        resign=resign,
        played_out_share=played_out_share,
    )
    return record_games(run, evaluate, games, out, progress, resume=resume)[0]


def record_games(
    run: Run,
    teacher: AnyEvaluator | Player,
    games: int,
    out: Path | None,
    progress: bool | None,
    *,
    resume: bool,
) -> tuple[Dataset, int]:
    """Plays the games that `out` lacks. Returns all that it then holds, and how many were added."""
    games = checks.count("games", games, 0, 2**40)
    run, evaluate = run.taught_by(teacher)
    writer, played = ShardWriter(out, run.seed), 0
    job = SelfPlayJob(run, writer, resume=resume)
    with job.resuming() as held:
        if writer.folder is not None:
            with collecting(writer):
                fingerprint = run.fingerprint(evaluate)
            job.begin(fingerprint)
        missing = without([(0, games)], held)
        with (
            collecting(writer),
            progress_bar(progress, size_of(missing), "self-play") as bar,
            closing(run.play(evaluate, missing, writer)) as play,
        ):
            for finished in play:
                played += finished
                bar.update(finished)
    return written_by(writer), played
