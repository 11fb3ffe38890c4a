"""A child process: it takes one pickled call at a time on stdin, and answers on stdout."""

import ctypes
import faulthandler
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO

from stepsign.engine.isolation.pickling import dumps

MAX_MEMORY = 1024**3
NICENESS = 5
TIMED_OUT = 1  # the status with which faulthandler exits
FAILED = 2
_PR_SET_PDEATHSIG = 1


def main() -> None:
    _confine()
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    server_gone = suppress(EOFError, BrokenPipeError)
    with Path(os.devnull).open("r+b") as nothing, server_gone:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)  # what a function prints must not mix with the answers
        while True:
            sys.path[:], seconds, call = pickle.load(calls)
            pickle.dump(_answer(call, seconds, nothing), answers)
            answers.flush()


def _answer(call: bytes, seconds: float, nothing: IO[bytes]) -> bytes:
    """The result, the error, and what the function noted in its case."""
    notes = None
    try:
        function, arguments, notes = pickle.loads(call)  # its imports are not timed
        # This timer needs no GIL, so it also ends a parser that is stuck in C.
        faulthandler.dump_traceback_later(seconds, exit=True, file=nothing)
        return dumps((function(*arguments), None, notes))
    except MemoryError:
        os._exit(FAILED)
    except Exception as error:
        error.add_note(f"In the child process:\n{traceback.format_exc()}")
        return dumps((None, error, notes))
    finally:
        faulthandler.cancel_dump_traceback_later()


def _confine() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to handle
    if sys.platform != "win32":
        os.nice(NICENESS)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        traceback.print_exc()
        os._exit(FAILED)
