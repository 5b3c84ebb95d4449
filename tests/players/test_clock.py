import pytest
from pyrimaa.util import TimeControl as Reference

from arimaa._players.clock import GameClock, TimeControl


@pytest.mark.parametrize(
    "text",
    ["15s/90s", "1:30/:45/50/2/1:30:15/4:30", "1h30/1d2h/100/0/60t", "0/5/0/0/8/1m30s", "2/2:"],
)
def test_time_controls_read_as_in_aei(text):
    theirs = Reference(text)
    assert TimeControl.parse(text) == (
        *(theirs.move, theirs.reserve, theirs.percent, theirs.max_reserve),
        *(theirs.time_limit, theirs.max_turntime, theirs.turn_limit),
    )


@pytest.mark.parametrize("text", ["30s5/1", "1:2:3/1", "1x/1", "1m2m/1"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(ValueError, match="not a time control"):
        TimeControl.parse(text)


@pytest.mark.parametrize(
    ("time", "seconds"), [("2m30", 150), ("1h30", 5400), ("1d2", 93600), ("24h5m10s", 86710)]
)
def test_a_number_after_a_unit_is_in_the_next_smaller_one(time, seconds):
    control = TimeControl.parse(f"{time}/0/100/0/{time}")
    assert (control.move, control.game) == (seconds, seconds)


@pytest.mark.parametrize(
    ("reserve", "taken", "after"), [(300, 1, 300), (300, 50, 280), (170, 1, 180), (100, 1, 129)]
)
def test_a_reserve_above_its_limit_only_cannot_grow(reserve, taken, after):
    assert TimeControl.parse("0:30/5/100/3").reserve_after(reserve, taken) == after


@pytest.mark.parametrize(
    ("control", "allowed", "reserves"),
    [("15s/90s", 150, [90, 75]), ("2/90s", 210, [90, 90]), ("15s/90s/100/0/0/30s", 60, [90, 75])],
)
def test_a_set_up_has_a_minute_and_then_uses_the_reserve(control, allowed, reserves):
    clock = GameClock(TimeControl.parse(control), (90, 90))
    assert clock.allowed(0, is_setup=True) == allowed
    after = [clock.after(0, taken, ends_turn=True, is_setup=True) for taken in (1, 75)]
    assert [clock.reserves[0] for clock in after] == reserves
