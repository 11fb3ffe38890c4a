import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from stepsign.cli import app
from stepsign.cli.loader import load_processes
from stepsign.core.errors import StepsignError
from tests.paths import ROOT
from tests.servers import START_SECONDS, Server

FLOW = """
from pydantic import BaseModel
from stepsign import Process, Signer
class Note(BaseModel):
    text: str
p = Process("flow")
a = p.ask("a", Note, title='<b>"x"] --> y', signers=[Signer("boss")])
with p.repeat(until=lambda case: case[a].text):
    with p.side_by_side():
        p.when(lambda case: case.id).ask("b", Note)
        p.ask("c", Note)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def stepsign(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).output


def test_a_new_process_passes_its_test_and_is_never_overwritten(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert "stepsign serve my_process.py --reload" in stepsign("new", "My-Process")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
    Path("my_process.py").unlink()
    with pytest.raises(StepsignError, match=r"test_my_process\.py exists"):
        stepsign("new", "my process.py")
    assert not Path("my_process.py").exists()


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("calendar", "module"),
        ("pydantic", "module"),
        ("expense", "built-in"),
        ("return", "keyword"),
        ("test-drive", "pytest"),
        ("請假", "a-z"),
        ("../up", "a-z"),
        ("x" * 60, "cannot name"),
    ],
)
def test_an_unfit_name_is_explained(name, why):
    with pytest.raises(StepsignError, match=why):
        stepsign("new", name)
    assert not list(Path().iterdir())


def test_check_draws_the_flow_and_opens_no_database():
    Path("flow.py").write_text(FLOW)
    shown = stepsign("check", "flow.py")
    assert "only if case.id; beside c; repeats until case[a].text" in shown
    assert "flow_b: text" in shown and "boss signs" in shown
    assert "<b>" not in shown and "#60;b#62;#34;x#34;#93;" in shown
    assert re.findall(r"(\w+) -->(?:\|\w+\|)? (\w+)", shown) == [
        *[("s1", "fork1"), ("fork1", "if2"), ("if2", "s2"), ("fork1", "s3")],
        *[("s2", "join1"), ("if2", "join1"), ("s3", "join1")],
        *[("join1", "until1"), ("until1", "fork1"), ("until1", "done")],
    ]
    assert not list(Path().glob("*.db"))


@pytest.mark.parametrize(
    ("example", "said"),
    [
        ("refunds", "agent's form, by support; manager signs"),
        ("refunds", "effect, with no gate"),
        ("refunds", "event, from provider; reminds after 3 days"),
        ("onboarding", "manager (hire.manager) signs"),
        ("onboarding", "form, by hr; visible to hr"),
        ("onboarding", "by it (case[system].owner); security signs; for each of case[hire]"),
        ("onboarding", "waits until case[hire].first_day"),
        ("onboarding", 'each2 --> s3\n  join2(["all items done"])\n  s3 --> join2'),
    ],
)
def test_check_names_each_kind_of_step(example, said):
    assert said in stepsign("check", str(ROOT / f"examples/{example}.py"))


def test_a_base_that_is_only_imported_is_not_served_and_a_called_process_is():
    shown = stepsign("check", str(ROOT / "examples/stock_check.py"))
    assert re.findall(r"(\w+) \(.*no mistakes", shown) == ["purchasing", "stock_check"]
    for said in ("derived from procurement", "opens on the schedule 0 9 1 * *", "clock0 --> s1"):
        assert said in shown
    Path("child.py").write_text(FLOW)
    Path("parent.py").write_text(
        "import child\nfrom stepsign import Process, Register\n"
        "notes = Register('notes', child.Note, key='text', role='clerk')\n"
        "parent = Process('parent')\nparent.ask('a', child.Note)\n"
        "parent.call('b', child.p, answer=lambda case: {})"
    )
    shown = stepsign("check", "parent.py")
    assert re.findall(r"(\w+) \(.*no mistakes", shown) == ["notes", "parent", "flow"]
    assert "calls flow, with no gate" in shown and "register, with the key text, by clerk" in shown


def test_a_base_that_the_file_declares_is_served_and_each_has_the_command():
    more = "@p.command\ndef greet() -> None: print('Hello')\nq = p.derive('other')"
    Path("flow.py").write_text(FLOW + more)
    assert [process.name for process in load_processes(["flow.py"])] == ["flow", "other"]
    assert stepsign("flow.py", "greet") == stepsign("flow.py", "other-greet") == "Hello\n"


def test_a_register_that_only_a_helper_imports_is_asked_for():
    Path("kept_notes.py").write_text(
        "from pydantic import BaseModel\nfrom stepsign import Register\n"
        "class Note(BaseModel):\n    text: str\n"
        "notes = Register('notes', Note, key='text', role='clerk')\n"
        "def known(case): return case.record(notes, 'x') is not None"
    )
    more = "import kept_notes\np.when(lambda case: kept_notes.known(case)).ask('d', Note)"
    Path("flow.py").write_text(FLOW + more)
    with pytest.raises(StepsignError, match="flow reads the register notes"):
        stepsign("check", "flow.py")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b"def (", "flow.py, line 12: invalid syntax"),
        (b"1 / 0", "flow.py, line 12: ZeroDivisionError"),
        (b"import nowhere", "flow.py, line 12: ModuleNotFoundError"),
        (b"p.ask('a', Note)", "flow.py, line 12: flow has two steps"),
        (b"import beside", "beside.py, line 2: NameError"),
        ("x = '請假'".encode("big5"), "flow.py, line 12: .*UTF-8"),
    ],
)
def test_a_mistake_has_its_file_and_line(line, said):
    Path("flow.py").write_bytes(FLOW.encode() + line)
    Path("beside.py").write_text("\nunknown")
    with pytest.raises(StepsignError, match=said):
        stepsign("check", "flow.py")


def test_reload_keeps_cases_through_bad_edits(tmp_path):
    stepsign("new", "chairs")
    file = Path("chairs.py")
    source, server = file.read_text(), Server(tmp_path, "chairs.py", "--reload")

    def save(text, until):
        seen, deadline = len(server.output), time.monotonic() + START_SECONDS
        file.write_text(text)
        while until not in server.output[seen:]:
            assert time.monotonic() < deadline, server.output
            time.sleep(0.05)
        return server.output[seen:]

    server.kill = server.stop  # a killed watcher could not end its child
    with server:
        token = re.search(r"does the work\) +(\S+)", server.output)[1]
        headers = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}
        rest = f"{server.url}/agents/chairs/rest"
        parts = [{"data": {"item": "Chair", "count": 2, "price": "120 EUR"}}]
        body = {"message": {"messageId": "1", "role": "ROLE_USER", "parts": parts}}
        with httpx.Client(headers=headers, trust_env=False, timeout=START_SECONDS) as client:
            case = client.post(f"{rest}/message:send", json=body).json()["task"]["id"]
            assert "chairs.py, line 1:" in save("def (", "Not serving")
            assert "order is gone" in save(source.replace('"order"', '"sum"'), "Not serving")
            said = save(source.replace("manager", "finance"), "Serving")
            assert "Chair" in client.get(f"{rest}/tasks/{case}").text
        command = re.search(r"Nobody holds finance.*: stepsign (.*)", said)[1]
        assert stepsign(*shlex.split(command)).split() == ["admin", "finance", "manager"]
    assert server.process.returncode == 0 and server.output.rstrip().endswith("Stopped.")
