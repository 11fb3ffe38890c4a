"""A step's `read=` and a process's own commands."""

import pytest
from pydantic import BaseModel

from stepsign import DefinitionError, Problem, Process, Refused, Signer
from stepsign.testing import Harness
from tests.servers import run_command


class Note(BaseModel):
    words: str


def test_read_gives_the_answer_that_is_stored_and_signed():
    calls = []

    async def read(case, given, text):
        calls.append(text)
        if text == "no":
            raise Refused(Problem("words", "invalid", "Say more."))
        if case.files:
            return {"words": (await case.read(case.files[0])).decode()}
        return {"words": text[4:]} if text.startswith("say ") else given

    notes = Process("notes")
    notes.ask("first", Note, read=read)
    notes.ask("second", Note, read=read, signers=[Signer("manager")])
    with Harness(notes) as harness:
        agent, boss = harness.agent("bot"), harness.person("boss", "manager")
        reply = agent.open("hello")
        assert (reply.step, reply.errors) == ("first", ())
        case = reply.case_id
        assert agent.send(case, "hello").errors[0].code == "missing"
        assert agent.send(case, "no").errors[0].message == "Say more."
        assert agent.send(case, "say one").step == "second"
        agent.send(case, {}, files={"note.txt": b"two"})
        assert boss.sign(case).results == {"first": {"words": "one"}, "second": {"words": "two"}}
    assert len(calls) == 5


def test_read_must_be_async():
    with pytest.raises(DefinitionError, match="async def"):
        Process("notes").ask("first", Note, read=lambda case, given, text: given)


COMMANDS = """
from stepsign import Database, Process
from stepsign.values import Conventions, Money

notes = Process("notes")

@notes.command
def echo_money(amount: str, conventions: Conventions, times: int = 1) -> None:
    print(Money.parse(amount, conventions) * times)

@notes.command
def who(db: Database, role: str) -> None:
    print(*(holder.name for holder in db.holders(role)))
"""


def test_a_process_file_brings_commands(tmp_path):
    def run(*words):
        done = run_command(*words, cwd=tmp_path)
        return done.returncode, done.stdout.strip(), done.stderr

    (tmp_path / "notes.py").write_text(COMMANDS)
    (tmp_path / "stepsign.toml").write_text('currency = "TWD"')
    assert run("notes.py", "echo-money", "$5", "--times", "2") == (0, "10.00 TWD", "")
    code, _, error = run("notes.py", "echo-money", "five")
    assert (code, error.count("\n")) == (1, 1)
    assert error.startswith("stepsign: Cannot read 'five'")
    run("user", "add", "boss", "--role", "manager", "--db", "own.db")
    assert run("notes.py", "who", "manager", "--db", "own.db") == (0, "boss", "")
    assert "procurement" in run("--help")[1]
