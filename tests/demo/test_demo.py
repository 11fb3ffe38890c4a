import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from io import StringIO

import httpx
import pytest
from rich.console import Console

from stepsign.core.errors import StepsignError
from stepsign.demo.play import play
from stepsign.demo.script import Script, load_script
from stepsign.demo.signing import Signers, sample_signers
from stepsign.demo.stage import staged
from stepsign.processes.procurement import procurement
from tests.servers import STEPSIGN

SCRIPT = load_script("procurement")
SAMPLES = sample_signers(SCRIPT.signing_roles)
QUESTION = b"[y/n]: "


def run(*args, **options):
    return subprocess.run(
        [*STEPSIGN, "demo", *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **options,
    )


def played(script, signers=SAMPLES):
    console = Console(file=StringIO(), width=80)
    play(script, [procurement], signers, console)
    return console.file.getvalue()


@contextmanager
def attended(folder):
    """The demo with a terminal for its input, and a function that types at it."""
    keyboard, terminal = pytest.importorskip("pty").openpty()
    with subprocess.Popen(
        [*STEPSIGN, "demo"],
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"TMPDIR": str(folder)},
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        try:
            yield demo, lambda keys: os.write(keyboard, keys)
        finally:
            demo.kill()
            os.close(keyboard)
            os.close(terminal)


def until_asked(demo):
    seen = b""
    while not seen.endswith(QUESTION):
        byte = demo.stdout.read(1)
        assert byte, seen.decode()
        seen += byte
    return seen.decode()


def test_unattended_pays_the_order_whatever_the_users_settings(tmp_path):
    (tmp_path / "stepsign.toml").write_text('people_only = ["s01_requisition"]')
    ambient = {"STEPSIGN_DB": "mine.db", "HTTP_PROXY": "nonsense://", "TMPDIR": str(tmp_path)}
    done = run("--unattended", cwd=tmp_path, env=os.environ | ambient)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"Paid +36056\.04 CNY", done.stdout)
    assert re.findall(r"Refused, (\w+)", done.stdout) == [
        turn.refused for turn in SCRIPT.turns if turn.refused
    ]
    signed = re.findall(r"Signed by sample (\w+) signer", done.stdout)
    assert signed == ["manager", "manager", "finance"]
    assert "scripted" in done.stdout and "invented" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["stepsign.toml"]


def test_the_user_sees_each_proposal_and_signs_it(tmp_path):
    with attended(tmp_path) as (demo, press):
        assert "To sign: Award" in until_asked(demo)
        press(b"\n")  # Enter alone signs nothing
        assert "Signed" not in until_asked(demo)
        for proposal in ("驗收後 30 日付款", "INV-0001"):
            press(b"y\n")
            assert proposal in until_asked(demo)
        press(b"y\n")
        assert re.search(r"Paid +36056\.04 CNY", demo.stdout.read().decode())
        assert demo.wait() == 0


@pytest.mark.parametrize("how", ["end of input", "Ctrl-C"])
def test_stopping_at_a_question_leaves_nothing(tmp_path, how):
    with attended(tmp_path) as (demo, press):
        until_asked(demo)
        if how == "Ctrl-C":
            demo.send_signal(signal.SIGINT)
        else:
            press(b"\x04")
        assert demo.stdout.read().decode().strip() == "Stopped. The demo has kept nothing."
        assert demo.wait() == 130
    assert not list(tmp_path.iterdir())


def test_a_rejection_ends_the_case():
    shown = played(SCRIPT, Signers({"you": SCRIPT.signing_roles}, lambda case, part: False))
    assert "Rejected" in shown
    assert "Purchase order" not in shown and "Paid" not in shown


def test_the_sum_follows_the_order():
    cheaper = SCRIPT.model_dump_json().replace("5.15 CNY", "5 CNY").replace("36056.04", "35005.87")
    assert re.search(r"Paid +35005\.87 CNY", played(Script.model_validate_json(cheaper)))


def test_a_refusal_that_does_not_come_fails_the_demo():
    opening, requisition = SCRIPT.turns[:2]
    turns = [opening, requisition.model_copy(update={"refused": "missing"})]
    with pytest.raises(StepsignError, match="left its script at s01_requisition"):
        played(SCRIPT.model_copy(update={"turns": turns}))


def test_the_quotes_stand_on_pages_that_say_they_are_invented():
    with staged([procurement], SCRIPT, {}) as stage:
        turn = next(t for t in SCRIPT.staged(stage.site).turns if "four prices" in t.does)
        for quote in turn.send["quotes"]:
            page = httpx.get(quote["source"], trust_env=False).text
            assert quote["excerpt"] in page and "invented" in page


@pytest.mark.parametrize(("args", "fix"), [([], "--unattended"), (["steel"], "procurement")])
def test_a_demo_that_cannot_start_says_what_to_do(args, fix):
    done = run(*args)
    assert (done.returncode, done.stdout) == (1, "")
    assert fix in done.stderr and "Traceback" not in done.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "stepsign", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "demo" in done.stdout
    assert not re.findall(r"\| +(a2a|httpx|sqlalchemy|uvicorn|stepsign\.demo)$", done.stderr, re.M)
