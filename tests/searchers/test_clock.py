import pytest
from pyrimaa.util import TimeControl as Reference

from arimaa._searchers.clock import TimeControl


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


@pytest.mark.parametrize("text", ["1m30/1", "1:2:3/1", "1x/1"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(ValueError, match="not a time control"):
        TimeControl.parse(text)
