"""An engine's process, from the controller's side of the Arimaa Engine Interface."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress

import psutil

from arimaa._base import system
from arimaa._base.errors import ForfeitError

_MAX_MESSAGE = 2**16
# Called with the kind and text of each message before the answer. True stops the engine.
_Listener = Callable[[str, str], bool]


def _start_guard(process: subprocess.Popen[bytes]) -> subprocess.Popen[bytes] | None:
    """Starts a watchdog shell that kills the engine when our process ends, even by SIGKILL."""
    if sys.platform == "win32":
        return None
    return subprocess.Popen(
        f"read line; kill -s KILL -- -{process.pid}",
        shell=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _kill(
    process: subprocess.Popen[bytes], guard: subprocess.Popen[bytes] | None, owner: int
) -> None:
    """Ends the process and any that it started. A forked child leaves them to its parent."""
    if owner != os.getpid():
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    if guard is not None:
        with guard:
            guard.kill()
    process.wait()


class Process:
    """A running engine. All I/O is on threads, with a deadline, as even a write can block."""

    def __init__(self, command: list[str], cwd: str | None) -> None:
        self._process: subprocess.Popen[bytes] = subprocess.Popen(
            [system.program_in(cwd, command[0]), *command[1:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            **system.own_process_group(),
        )
        guard = _start_guard(self._process)
        self.kill = weakref.finalize(self, _kill, self._process, guard, os.getpid())
        self._name = os.path.basename(command[0])
        self._seconds = 0.0
        self._reader: threading.Thread | None = None

    def processor_seconds(self) -> float:
        """What it and the processes that it started have used so far, as last seen alive."""
        with suppress(psutil.Error):
            if self._process.returncode is None:
                engine = psutil.Process(self._process.pid)
                family = [engine, *engine.children(recursive=True)]
                # The four times are its own and those of the children that it has waited for.
                self._seconds = max(self._seconds, sum(sum(p.cpu_times()[:4]) for p in family))
        return self._seconds

    def _send(self, *messages: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write("".join(f"{message}\n" for message in messages).encode())
            self._process.stdin.flush()

    def _exchange(
        self, messages: list[str], awaited: str, answer: list[str], listen: _Listener | None
    ) -> None:
        """Sends the messages, and reads until the awaited one, whose text goes into `answer`."""
        assert self._process.stdout
        self._send(*messages)
        stopped = False
        while message := self._process.stdout.readline(_MAX_MESSAGE):
            kind, rest, *_ = *message.decode(errors="replace").strip().split(None, 1), "", ""
            if kind == awaited:
                answer.append(rest)
                return
            if kind == "log" and rest.startswith(("Warning", "Error")):
                logging.getLogger("arimaa").warning("%s: %s", self._name, rest[:200])
            if listen is not None and listen(kind, rest) and not stopped:
                self._send("stop")
                stopped = True

    def ask(
        self,
        messages: list[str],
        awaited: str,
        timeout: float,
        hurry: float | None = None,
        listen: _Listener | None = None,
    ) -> str:
        """Sends messages and returns the rest of the first message of the awaited kind.

        After `hurry` seconds the engine is told to stop. Raises ForfeitError.
        """
        answer: list[str] = []
        deadline = time.monotonic() + timeout
        self._reader = threading.Thread(
            target=self._exchange, args=(messages, awaited, answer, listen), daemon=True
        )
        self._reader.start()
        if hurry is not None and not self._wait(time.monotonic() + hurry):
            threading.Thread(target=self._send, args=("stop",), daemon=True).start()
        if not self._wait(deadline):
            raise ForfeitError(f"the engine sent no {awaited} within {timeout:g} s")
        if not answer:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            if self._process.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM):
                # A job scheduler may be about to signal us too. Wait, so as to record no forfeit.
                time.sleep(1)
            raise ForfeitError(f"the engine died (exit status {self._process.returncode})")
        return answer[0]

    def _wait(self, deadline: float) -> bool:
        """Waits for the reader thread, and returns whether it ended before the deadline."""
        assert self._reader
        # The waits are short, because on Windows Ctrl-C cannot interrupt one.
        while self._reader.is_alive() and (left := deadline - time.monotonic()) > 0:
            self._reader.join(min(left, 0.2))
        return not self._reader.is_alive()

    def close(self, *, politely: bool) -> None:
        """Kills the engine. With `politely`, it is first sent `quit` and given a second."""
        try:
            if politely:
                threading.Thread(target=self._send, args=("quit",), daemon=True).start()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)
        finally:
            self.kill()
        if self._reader is None or self._wait(time.monotonic() + 0.5):
            for stream in filter(None, [self._process.stdin, self._process.stdout]):
                with suppress(OSError):
                    stream.close()
