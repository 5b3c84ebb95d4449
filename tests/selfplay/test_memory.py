"""A long or wide job needs no more memory than a short one."""

import subprocess
import sys

import pytest

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and file names")


@posix
@pytest.mark.parametrize(
    "evaluate", ["None", "lambda x: (np.zeros((len(x), 273)), np.zeros(len(x)))"]
)
def test_a_huge_batch_size_fits_in_memory(evaluate):
    code = f"""
import resource, signal, arimaa, numpy as np
from arimaa._shards.shard_writer import ShardWriter
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
add = ShardWriter.add
ShardWriter.add = lambda *given: (add(*given), signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    arimaa.self_play({evaluate}, 2**20, batch_size=2**20, simulations=0, max_turns=1, threads=2)
except KeyboardInterrupt as error:
    print(error.dataset.num_games)
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) > 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory as Linux reports it")
@pytest.mark.parametrize(
    "job",
    [
        "arimaa.self_play(games=n, out=out, simulations=0, batch_size=32, threads=2)",
        "arimaa.Dataset.from_games([next(arimaa.self_play(games=1, seed=0).games())] * n, out)",
    ],
)
def test_memory_stays_flat(tmp_path, job):
    code = f"""
import sys, arimaa
from arimaa._shards import shard_writer
shard_writer.SHARD_ROWS = 2**13
for n in (300, 1500):
    out = f"{{sys.argv[1]}}/{{n}}"
    {job}
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    short, long = map(int, subprocess.check_output([sys.executable, "-c", code, tmp_path]).split())
    # Were the rows kept, the longer run would need 40 MB more.
    assert long - short < 12_000
