"""The child processes, and whose turn it is to use one.

multiprocessing does not fit: it imports the author's script anew, and cannot kill a single call.
"""

import asyncio
import atexit
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from stepsign.core.errors import Refused, refusal
from stepsign.engine.isolation import child
from stepsign.engine.isolation.pickling import dumps
from stepsign.i18n.text import Text

AT_ONCE = 8
FOR_A_CALLER = 3
MAX_IDLE = 3
START_SECONDS = 120  # for the imports, on top of a call's own limit


class Isolation:
    """One call at a time for each case, and few for each caller, so that others get a turn."""

    def __init__(self) -> None:
        self._all = asyncio.Semaphore(AT_ONCE)
        self._callers = WeakValueDictionary[str, asyncio.Semaphore]()
        self._cases = WeakValueDictionary[str, asyncio.Lock]()

    async def run(self, caller: str, case_id: str, call: object, seconds: float) -> Any:
        """The child's answer to a call. Raises `Refused` if it passes a limit."""
        own = self._callers.setdefault(caller, asyncio.Semaphore(FOR_A_CALLER))
        async with self._cases.setdefault(case_id, asyncio.Lock()), own, self._all:
            return await _pool.run(call, seconds)


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", child.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )

    def exchange(self, call: object, seconds: float) -> Any:
        assert self.process.stdin and self.process.stdout
        message = sys.path, seconds, dumps(call)
        try:
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
            answer = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            timed_out = self.process.wait() == child.TIMED_OUT
            raise (_too_slow(seconds) if timed_out else _too_large()) from None
        return pickle.loads(answer)

    def close(self) -> None:
        with suppress(OSError), self.process:  # closes the pipes, and waits
            self.process.kill()


class _Pool:
    """Shared by all apps and harnesses of this process, since a child's imports are slow."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._idle: list[_Child] = []
        self._threads = ThreadPoolExecutor(8 * AT_ONCE, "isolation")

    async def run(self, call: object, seconds: float) -> Any:
        taken = self._take()
        try:
            async with asyncio.timeout(seconds + START_SECONDS):
                exchange = self._threads.submit(taken.exchange, call, seconds)
                answer = await asyncio.wrap_future(exchange)
        except BaseException as error:
            taken.process.kill()
            exchange.add_done_callback(lambda _: taken.close())
            if isinstance(error, TimeoutError):
                raise _too_slow(seconds) from None
            raise
        if len(self._idle) < MAX_IDLE:
            self._idle.append(taken)
        else:
            self._threads.submit(taken.close)
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> _Child:
        with suppress(IndexError):
            while (idle := self._idle.pop()).process.poll() is not None:
                idle.close()
            return idle
        # Linux kills a child when the thread that started it ends, and these threads last.
        return self._threads.submit(_Child).result()


def _too_slow(seconds: float) -> Refused:
    message = Text(
        "Reading this takes more than {seconds} s. Give a smaller or simpler file.",
        seconds=f"{seconds:g}",
    )
    return refusal("", "invalid", message)


def _too_large() -> Refused:
    message = Text(
        "Reading this takes too much memory, or crashes the reader. Give a smaller or simpler file."
    )
    return refusal("", "invalid", message)


_pool = _Pool()
atexit.register(_pool.close)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.reset)
