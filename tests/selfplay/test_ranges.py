import random

from arimaa._selfplay import ranges


def test_ranges_agree_with_sets():
    rng = random.Random(0)
    for _ in range(200):
        kept, *gone = (set(rng.sample(range(20), rng.randrange(20))) for _ in range(3))
        removed = [each for indices in gone for each in ranges.ranges_of(indices)]
        left = ranges.without(ranges.ranges_of(kept), removed)
        assert left == ranges.ranges_of(kept.difference(*gone))
        assert list(ranges.indices_in(left)) == sorted(kept.difference(*gone))
