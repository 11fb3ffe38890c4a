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
from stepsign.demo import runner, threads
from stepsign.demo.display import Display
from stepsign.demo.script import Script, load_script
from tests.servers import STEPSIGN
from tests.web.site import submit

SCRIPT = load_script("procurement")


def run(*args, **options):
    return subprocess.run(
        [*STEPSIGN, "demo", *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **options,
    )


def played(script):
    console = Console(file=StringIO(), width=80)
    runner.run(script, Display(console), unattended=True)
    return console.file.getvalue()


@contextmanager
def attended(folder, **env):
    """The demo, with no terminal."""
    with subprocess.Popen(
        [*STEPSIGN, "demo"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=os.environ | {"TMPDIR": str(folder), "BROWSER": "true"} | env,
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        try:
            yield demo
        finally:
            demo.kill()


def next_link(demo, label="Sign it in the inbox"):
    seen = []
    for line in demo.stdout:
        if line.startswith(label):
            return demo.stdout.readline().strip()
        seen.append(line)
    raise AssertionError("".join(seen))


def decide(demo, decision, **more):
    """Follows the printed link, and submits the form that it leads to."""
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        page = browser.get(next_link(demo)).raise_for_status()
        assert page.url.path.startswith("/inbox/")
        submit(browser, page, "digest", decision=decision, **more).raise_for_status()
    return page.text


def test_unattended_pays_the_order_whatever_the_users_settings(tmp_path):
    (tmp_path / "stepsign.toml").write_text('people_only = ["s01_requisition"]')
    ambient = {"STEPSIGN_DB": "mine.db", "HTTP_PROXY": "nonsense://", "TMPDIR": str(tmp_path)}
    done = run("--unattended", cwd=tmp_path, env=os.environ | ambient)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"Paid +36056\.04 CNY", done.stdout)
    assert re.findall(r"Refused, (\w+)", done.stdout) == [
        turn.refused for turn in SCRIPT.turns if turn.refused
    ]
    assert "the excerpt is not on it" in " ".join(done.stdout.split())
    signed = re.findall(r"Signed by sample (\w+) signer", done.stdout)
    assert signed == ["manager", "manager", "finance"]
    assert "scripted" in done.stdout and "invented" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["stepsign.toml"]


@pytest.mark.more
def test_the_user_sends_back_and_signs_in_the_inbox(tmp_path):
    with attended(tmp_path) as demo:
        decide(demo, "send_back", to="s04_quotes", comment="Ask again.")
        decide(demo, "approve")
        assert "驗收後 30 日付款" in decide(demo, "approve")
        decide(demo, "send_back", to="s15_payment", comment="Once more.")
        assert "INV-0001" in decide(demo, "approve")
        ending = demo.stdout.read()
        assert re.search(r"Paid +36056\.04 CNY", ending) and re.search(r"Signatures +3", ending)
        assert demo.wait() == 0


@pytest.mark.more
def test_a_rejection_ends_the_case(tmp_path):
    with attended(tmp_path) as demo:
        decide(demo, "reject", comment="Too dear.")
        shown = demo.stdout.read()
        assert "Rejected" in shown and "Paid" not in shown
        assert demo.wait() == 0


@pytest.mark.more
def test_the_board_opens_and_stopping_leaves_nothing(tmp_path, tmp_path_factory):
    opened = tmp_path_factory.mktemp("browser") / "opened"
    browser = f"""sh -c 'echo "$0" > "{opened}"' %s"""
    with attended(tmp_path, BROWSER=browser) as demo:
        printed = next_link(demo, "Watch the board")
        next_link(demo)
        for link in (printed, opened.read_text().strip()):
            board = httpx.get(link, follow_redirects=True, trust_env=False, timeout=60)
            assert board.status_code == 200 and board.url.path.startswith("/ui/")
        demo.send_signal(signal.SIGINT)
        assert demo.stdout.read().strip() == "Stopped. The demo has kept nothing."
        assert demo.wait() == 130
    assert not list(tmp_path.iterdir())


def test_the_sum_follows_the_order():
    cheaper = SCRIPT.model_dump_json().replace("5.15 CNY", "5 CNY").replace("36056.04", "35005.87")
    assert re.search(r"Paid +35005\.87 CNY", played(Script.model_validate_json(cheaper)))


def test_a_refusal_that_does_not_come_fails_the_demo():
    opening, requisition = SCRIPT.turns[:2]
    turns = [opening, requisition.model_copy(update={"refused": "missing"})]
    with pytest.raises(StepsignError, match="left its script at s01_requisition"):
        played(SCRIPT.model_copy(update={"turns": turns}))


def test_the_quotes_stand_on_pages_that_say_they_are_invented():
    with threads.vendor_site(SCRIPT.pages) as site:
        turn = next(t for t in SCRIPT.filled(site).turns if "four prices" in t.does)
        for quote in turn.send["quotes"]:
            page = httpx.get(quote["source"], trust_env=False).text
            assert quote["excerpt"] in page and "invented" in page


def test_an_unknown_demo_says_which_there_are():
    done = run("steel")
    assert (done.returncode, done.stdout) == (1, "")
    assert "procurement" in done.stderr and "Traceback" not in done.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "stepsign", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "demo" in done.stdout
    assert not re.findall(r"\| +(a2a|httpx|sqlalchemy|uvicorn|stepsign\.demo)$", done.stderr, re.M)
