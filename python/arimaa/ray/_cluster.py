"""What the cluster has room for."""

from __future__ import annotations

import ray

from arimaa._base import checks


def check_connected() -> None:
    if not ray.is_initialized():
        raise RuntimeError("connect to a Ray cluster first, with ray.init(...)")


def count_workers(workers: int | None, num_cpus: float, num_gpus: float) -> int:
    """The number given, or else as many workers of this size as the cluster now has room for."""
    needs = {
        "CPU": checks.real("num_cpus", num_cpus, 0, 1024),
        "GPU": checks.real("num_gpus", num_gpus, 0, 1024),
    }
    if workers is None:
        has = ray.cluster_resources()
        workers = int(
            min((has.get(name, 0) / need for name, need in needs.items() if need), default=1)
        )
        if workers == 0:
            raise ValueError(f"the cluster has no room for a worker that needs {needs}")
    return checks.count("workers", workers, 1, 2**20)
