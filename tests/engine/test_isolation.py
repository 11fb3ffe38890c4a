"""`case.isolate`, with real child processes."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from stepsign import Prepare, Process
from stepsign.engine.isolation.pool import AT_ONCE, Isolation
from stepsign.testing import Harness
from stepsign.values import Money, ValueProblem
from tests.engine.isolated import never_end, refuse
from tests.ops.waiting import eventually

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Other systems lack the means.")

SCRIPT = """
import os, re, sys
from pydantic import BaseModel
from stepsign import Prepare, Process
from stepsign.testing import Harness
from stepsign.values import Money

class Sum(BaseModel):
    amount: Money

def double(given):
    if given.amount.amount > 5:
        print(os.getpid(), flush=True)
        re.match("(a+)+b", "a" * 99)
    return Sum(amount=given.amount + given.amount)

@Prepare
async def doubled(case, answer: Sum) -> Sum:
    return await case.isolate(double, answer, seconds=600)

sums = Process("sums")

@sums.compute("sum", needs=[doubled])
def total(case, answer: Sum) -> Sum:
    return case[doubled]
"""
RUN = """
with Harness(sums) as harness:
    print(harness.agent("bot").open({"amount": sys.argv[1]}).results["sum"]["amount"])
"""


class Note(BaseModel):
    words: str


def isolating(work, **settings):
    """The reply of a process whose one step awaits `work(case)`."""

    @Prepare
    async def done(case, answer: Note) -> str:
        return str(await work(case))

    process = Process("notes")

    @process.compute("note", needs=[done])
    def note(case, answer: Note) -> Note:
        return Note(words=case[done])

    with Harness(process, **settings) as harness:
        return harness.agent("bot").open({"words": "x"})


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_child_is_reused_by_the_next_harness():
    first, second = (isolating(lambda case: case.isolate(os.getpid)) for _ in range(2))
    assert first.results == second.results != {"note": {"words": str(os.getpid())}}


def test_errors_and_texts_come_back_whole():
    async def work(case):
        with pytest.raises(ValueProblem) as there:
            await case.isolate(Money.parse, "much")
        with pytest.raises(ValueProblem) as here:
            Money.parse("much")
        assert there.value.code == here.value.code
        assert there.value.message.source == here.value.message.source
        await case.isolate(refuse, case)

    [problem] = isolating(work).errors
    assert (problem.field, problem.code) == ("words", "invalid")
    assert problem.message.source["id"] == "Give {what}."


@pytest.mark.parametrize(
    ("call", "seconds", "cause"),
    [
        ((never_end,), 0.2, "more than 0.2 s"),
        ((os.abort,), 30, "crashes"),
        pytest.param((bytearray, 2**31), 30, "memory", marks=on_linux),
    ],
)
def test_past_a_limit_the_answer_is_refused(call, seconds, cause):
    [problem] = isolating(lambda case: case.isolate(*call, seconds=seconds)).errors
    assert cause in problem.message


@on_linux
@pytest.mark.more
def test_a_busy_caller_leaves_room_and_cancelling_kills(tmp_path):
    async def work(isolation):
        marks = [tmp_path / str(number) for number in range(AT_ONCE + 1)]
        calls = (isolation.run("busy", str(m), (never_end, [m], None), 600) for m in marks)
        busy = asyncio.gather(*calls, return_exceptions=True)
        await asyncio.to_thread(eventually, lambda: marks[0].exists() and marks[0].read_text())
        assert (await isolation.run("other", "case", (len, ["ab"], None), 30))[0] == 2
        busy.cancel()
        await asyncio.wait([busy])
        return marks[0].read_text()

    pid = asyncio.run(work(Isolation()))
    eventually(lambda: not is_running(pid))


@pytest.mark.more
@pytest.mark.parametrize("loaded", [False, True])
def test_a_script_needs_no_guard_and_a_process_file_no_package(tmp_path, loaded):
    (tmp_path / "sums.py").write_text(SCRIPT if loaded else SCRIPT + RUN)
    load = (
        "import sys\nfrom stepsign.cli.loader import load_processes\n"
        "from stepsign.testing import Harness\n[sums] = load_processes(['sums.py'])"
    )
    program = ["-c", load + RUN] if loaded else ["sums.py"]
    command = [sys.executable, *program, "2 EUR"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "4.00 EUR\n"


@on_linux
@pytest.mark.more
def test_a_busy_child_dies_with_its_parent(tmp_path):
    (tmp_path / "sums.py").write_text(SCRIPT + RUN)
    command = [sys.executable, "sums.py", "9 EUR"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
        pid = int(parent.stderr.readline())
        parent.kill()
    eventually(lambda: not is_running(pid))
