"""Self-play and training over a Ray cluster that you have connected to. Needs the `ray` extra."""

from arimaa._base.imports import needing

with needing("ray", "arimaa.ray"):
    from arimaa.ray._self_play import self_play
    from arimaa.ray._training import train

__all__ = ["self_play", "train"]
self_play.__module__ = train.__module__ = __name__
