"""`run`, `sign` and `show` on a case with items, and on steps that no one answers."""

import re

import pytest
from typer.testing import CliRunner

from stepsign.cli import app
from stepsign.cli.terminal import conversation
from stepsign.core.errors import StepsignError
from tests.servers import Server

PROCESS = """
from datetime import date
from pydantic import BaseModel
from stepsign import Process, Signer
class Note(BaseModel):
    text: str
p = Process("flow")
p.ask("start", Note)
with p.for_each(lambda case: ["a", "b"]):
    draft = p.ask("draft", Note)
    p.ask("grant", Note, signers=[Signer("manager")], show=[draft])
p.wait("later", until=lambda case: date(2099, 1, 1))
"""


def stepsign(*words, typed=()):
    lines = "".join(f"{line}\n" for line in typed)
    return CliRunner().invoke(app, words, lines, catch_exceptions=False).output


def interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.more
def test_an_item_is_named_by_its_round_and_a_wait_asks_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(conversation, "time", type("Clock", (), {"sleep": interrupt}))
    (tmp_path / "flow.py").write_text(PROCESS)
    with Server(tmp_path, "flow.py", "--timezone", "UTC") as server:
        run = ["run", server.url, "--token", server.add_agent("bot")]
        typed = ["", "Go", "1", "Draft A", "1", "Draft B", "1", "Grant A", "Grant B"]
        shown = stepsign(*run, typed=typed)
        assert "1) 2/4 Draft, round 1\n  2) 2/4 Draft, round 2" in shown, shown
        case = re.search(r"--case (\S+)", shown)[1]
        assert "grant, round 1 waits for a signature" in server.run("show", case)

        token = server.add_user("manager", "manager")
        sign = ["sign", case, "--url", server.url, f"--token={token}", "-y"]
        with pytest.raises(StepsignError, match="Choose a --round: 1, 2"):
            stepsign(*sign)
        shown = stepsign(*sign, "--round", "1")
        assert re.findall(r"(?:Draft|Grant) [AB]", shown) == ["Draft A", "Grant A"], shown
        assert "working, at later" in stepsign(*sign, "--reject", "--comment", "No")

        assert "later waits until 2099-01-01 00:00 UTC" in server.run("show", case)
        shown = stepsign(*run, "--case", case)
        assert "Waits until" in shown and "Proceed?" not in shown, shown
