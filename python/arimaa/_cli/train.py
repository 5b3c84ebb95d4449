"""`arimaa train`."""

from __future__ import annotations

import os
import tomllib
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from arimaa._base import checks
from arimaa._cli.player_names import load_network
from arimaa._network.network import Network
from arimaa._train.config import TrainConfig, from_dict
from arimaa._train.folder import State, state_file
from arimaa._train.training import train


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the run's folder")
    longer = "how much longer (default: 10, or no limit with --games)"
    add("--minutes", type=float, metavar="N", help=longer)
    add("--games", type=int, metavar="N", help="stop when the run has played this many in all")
    origin = "a network to begin from, or builtin (default: an untrained one)"
    add("--from", dest="network", metavar="FILE", help=origin)
    add("--width", type=int, metavar="N", help="widens that network (default: its own, or 160)")
    add("--activation", metavar="NAME", help="of an untrained network: crelu or screlu")
    add("--features", nargs="*", metavar="GROUP", help="its optional inputs (default: all)")
    add("--config", metavar="FILE", help="a TOML file with settings of TrainConfig")
    setting = "one more setting, such as td_lambda=0.85; it may be repeated"
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=setting)
    add("--reconfigure", action="store_true", help="let a run go on with other settings")
    add("--threads", type=int, metavar="N", help="default: one for each core")
    add("--seed", type=int, metavar="N", help="default: a fresh one")


def _value(text: str) -> Any:
    """A TOML value. A word needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _config(args: Namespace, state: State | None) -> TrainConfig | None:
    """`--set` changes the file's settings, or else the run's own."""
    config = None if args.config is None else TrainConfig.load(args.config)
    if not args.set:
        return config
    settings = asdict(config or (state.config if state and state.history else TrainConfig()))
    for item in args.set:
        name, equals, text = (part.strip() for part in item.partition("="))
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {item!r}")
        if (param := name.removeprefix("engine_params.")) != name:
            settings["engine_params"] = {**settings["engine_params"], param: _value(text)}
        else:
            settings[name] = _value(text)
    try:
        return from_dict(settings)
    except TypeError as error:
        raise ValueError(str(error)) from None


def run(args: Namespace) -> None:
    """Train a network by self-play, or go on with a run."""
    out = checks.path(args.out)
    state = State.read(state_file(out)) if state_file(out).exists() else None
    config, seed = _config(args, state), args.seed
    start = None if args.network is None else load_network(args.network)
    given = {name: getattr(args, name) for name in ("width", "activation", "features")}
    settings = {name: value for name, value in given.items() if value is not None}
    if start is not None and settings.keys() - {"width"}:
        raise ValueError("--activation and --features are for an untrained network, not for --from")
    if start is not None and settings:
        start = start.widened(args.width)
    elif settings:
        if seed is None:
            seed = checks.plain_seed(state.seed if state else None)
        start = Network(seed, **settings)
    options = {"games": args.games, "config": config, "reconfigure": args.reconfigure}
    network = train(out, args.minutes, start, args.threads, seed, progress=True, **options)
    print(f"{os.path.join(args.out, 'network.safetensors')} holds {network}")
