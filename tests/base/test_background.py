import subprocess
import sys
import threading

import pytest

from arimaa._base.background import BackgroundQueue


def test_results_and_errors_come_in_order():
    with BackgroundQueue("test") as queue:
        queue.submit(threading.current_thread)
        queue.submit(divmod, 1, 0)
        queue.run_here(threading.current_thread)
        worker = queue.take()
        with pytest.raises(ZeroDivisionError):
            queue.take()
        assert (worker.name, queue.take(), len(queue)) == ("test", threading.current_thread(), 0)
    assert not worker.is_alive()


def test_a_waiting_caller_steals_later_calls_and_keeps_their_errors():
    released = threading.Event()
    with BackgroundQueue("test") as queue:
        queue.submit(released.wait, 20)
        queue.submit(divmod, 1, 0)
        queue.submit(released.set)
        queue.steal_work()
        assert queue.take() is True
        with pytest.raises(ZeroDivisionError):
            queue.take()


def test_a_finished_call_is_announced_and_cancelled_calls_never_run():
    released, done, ran = threading.Event(), threading.Event(), []
    with BackgroundQueue("slow") as slow, BackgroundQueue("quick", done.set) as quick:
        slow.submit(released.wait, 20)
        slow.submit(ran.append, 1)
        quick.submit(int)
        assert done.wait(20)
        assert (slow.is_ready(), quick.is_ready()) == (False, True)
        slow.cancel()
        released.set()
    assert ran == []


def test_a_stuck_call_does_not_keep_python_from_exiting():
    code = """
import time
from arimaa._base import background
background._CLOSE_SECONDS = 0.01
background.BackgroundQueue("stuck").submit(time.sleep, 600)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
