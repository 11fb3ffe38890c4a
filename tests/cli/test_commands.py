import re
import sys
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from stepsign.cli import main
from stepsign.cli.identity.accounts import agent as agent_commands
from tests.paths import ROOT
from tests.protocols.a2a.wire import PROCEED, TRIP, Wire, part, state
from tests.servers import Server

TRIP_FILE = str(ROOT / "tests/protocols/a2a/trip.py")
LOGIN = b'[login]\nissuer = "https://id.example.com"\nclient_id = "stepsign"\n'


@pytest.fixture
def stepsign(monkeypatch, capsys, tmp_path):
    """Runs a command in an empty folder. Gives its output, or the error that it ends with."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["stepsign", *args])
        with pytest.raises(SystemExit) as ended:
            main()
        output = capsys.readouterr()
        return f"failed: {ended.value.code} {output.err}" if ended.value.code else output.out

    return run


@pytest.fixture
def served(stepsign, monkeypatch):
    """Gives the settings with which `serve` would listen."""

    def run(*args):
        found = []
        monkeypatch.setattr("stepsign.server.run", lambda _, settings, __: found.append(settings))
        assert stepsign("serve", *args) == ""
        return found[0]

    return run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), TRIP_FILE) as server:
        server.tokens = dict(re.findall(r"^  (owner|agent) .* (\S+)$", server.output, re.MULTILINE))
        yield server


def test_the_first_start_prints_tokens_that_are_not_stored(server):
    assert list(server.tokens) == ["owner", "agent"]
    assert f"{server.url}/.well-known/agent-card.json" in server.output
    stored = b"".join(path.read_bytes() for path in server.folder.glob("stepsign.db*"))
    assert not any(token.encode() in stored for token in server.tokens.values())


def test_sign_shows_the_proposal_and_signs_it(server, stepsign):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        agent = Wire(http, server.tokens["agent"])
        task = agent.send(PROCEED, taskId=agent.send(TRIP)["id"])

        def sign(token, *more):
            return stepsign(
                "sign", task["id"][:8], "--url", server.url, f"--token={token}", "-y", *more
            )

        assert "failed" in sign(server.tokens["agent"])
        assert "not a token" in sign("“ss_x”")
        assert "valid token" in sign("wrong")
        assert "Choose a --step: cost" in sign(server.tokens["owner"], "--step", "request")
        assert state(agent.get(task)) == "auth-required"
        manager = stepsign("user", "add", "經理", "--role", "trip:manager", "--db", server.db)
        assert "240.30 EUR" in sign(manager)
        assert part(agent.get(task))["step"]["name"] == "receipt"
        assert "Nothing in this case waits" in sign(manager)
    assert "Check --url" in stepsign("sign", "x", "--url", f"{server.url}/x", "--token", "x")


def test_a_deputy_is_named_and_a_leavers_cases_are_handed_over(server, stepsign):
    leaver = stepsign("user", "add", "王 小明", "--role", "manager", "--db", server.db).strip()
    stepsign("user", "add", "heir", "--db", server.db)
    own, admin = (["--url", server.url, f"--token={t}"] for t in (leaver, server.tokens["owner"]))
    day = str(datetime.now(UTC).date() + timedelta(days=5))
    assert "--until" in stepsign("deputy", "heir", *own)
    named = stepsign("deputy", "heir", "--until", day, *own)
    assert f"to {day}.\nWarning: heir cannot answer or sign as: manager" in named
    assert stepsign("deputy", *own) == named
    assert stepsign("deputy", "--end", *own) == "You have no deputy.\n"

    with httpx.Client(base_url=server.url, trust_env=False) as http:
        Wire(http, leaver).send(TRIP)
    assert "Only an admin" in stepsign("hand-over", "王 小明", "heir", *own)
    revoked = stepsign("user", "revoke", "王 小明", "--db", server.db)
    assert "stepsign hand-over '王 小明' SUCCESSOR" in revoked
    for count in (1, 0):
        assert stepsign("hand-over", "王 小明", "heir", *admin) == f"Cases handed over: {count}\n"


def test_the_version_is_printed(stepsign):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert stepsign("--version") == f"stepsign {project['version']}\n"


def test_a_taken_port_is_named(server, stepsign):
    assert "Choose another --host or --port" in stepsign("serve", f"--port={server.port}")


def test_only_the_first_start_prints_tokens(server):
    server.restart()
    assert server.output == f"Serving trip at {server.url}\n"


def test_adding_a_caller_prints_only_the_token(stepsign):
    assert re.fullmatch(r"\S{32,}\n", stepsign("user", "add", "buyer", "--role", "manager"))
    assert re.fullmatch(r"\S{32,}\n", stepsign("agent", "add", "bot", "--for", "buyer"))
    assert "is taken" in stepsign("agent", "add", "Buyer")
    assert "no person bot" in stepsign("agent", "add", "second", "--for", "bot")
    assert "--role" in stepsign("user", "add", "third", "--role", "a b")


def test_a_flag_beats_a_variable_beats_dotenv_beats_toml(served, monkeypatch):
    assert (served().host, served().port) == ("127.0.0.1", 10002)
    Path("stepsign.toml").write_text('port = 1\nlanguage = "de"\nopen = true')
    assert (served().port, served().language, served().open) == (1, "de", True)
    Path(".env").write_text("STEPSIGN_PORT=2\nOTHER=x\n")
    assert served().port == 2
    monkeypatch.setenv("PORT", "3")
    monkeypatch.setenv("HOST", "127.0.0.2")
    assert (served().host, served().port) == ("127.0.0.2", 3)
    monkeypatch.setenv("STEPSIGN_PORT", "4")
    assert served().port == 4
    flagged = served("--port", "5", "--language", "zh-TW", "--allow-hosts=a,b")
    assert (flagged.port, flagged.language, flagged.allow_hosts) == (5, "zh-TW", ["a", "b"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("stepsign.toml", "db = 'D:\\採購.db'\nlanguage = 'zh_TW'\n"),
        (".env", "STEPSIGN_DB=D:\\採購.db\nSTEPSIGN_LANGUAGE=zh-tw\n"),
    ],
)
def test_settings_are_read_as_notepad_saves_them(served, name, text):
    Path(name).write_text(text, "utf-8-sig", newline="\r\n")
    assert (served().db, served().language) == ("D:\\採購.db", "zh-TW")


def test_a_misspelt_table_or_variable_is_warned_of(served, monkeypatch, caplog):
    Path("stepsign.toml").write_text("[procurment]\ninvoice_required = true\n[leave]\n[travel]")
    Path(".env").write_text("STEPSIGN_PEOPLE_ONY=s09_award\nSTEPSIGN_TOKEN=t\nSTEPSIGN_LEAVE__A=1")
    monkeypatch.setenv("STEPSIGN_PROCUREMENT_INVOICE_REQUIRED", "true")
    monkeypatch.setenv("STEPSIGN_LOGIN_CLIENT_SECRET", "s")
    served("procurement")
    assert [(line.split()[0], line.split()[-1]) for line in caplog.messages] == [
        ("[procurment]", "procurement?"),
        ("STEPSIGN_PROCUREMENT_INVOICE_REQUIRED", "procurement__invoice_required?"),
        ("STEPSIGN_LOGIN_CLIENT_SECRET", "login__client_secret?"),
        ("STEPSIGN_PEOPLE_ONY", "people_only?"),
    ]


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["--langauge", "de"], "Did you mean language?"),
        (["--language", "xx"], "language"),
        (["--language"], "lacks its value"),
        (["--language", "de", "--language.x", "y"], "--language.x"),
        (["--port", "70000"], "port"),
        (["--timezone", "Mars/Base"], "timezone"),
        (["--public-url", "mill"], "public_url"),
        (["--signing", "passkey", "--public-url", "http://mill.example"], "setting public_url: "),
        (["--signing", "passkey", "--public-url", "https://192.0.2.1"], "at a host name"),
        (["--procurement.nothing", "1"], "procurement.nothing"),
        (["--open", "--host", "0.0.0.0"], "--open"),
        (["--port", "0", "--db", "."], "database"),
        (["--port", "0", "--db", "nothing://x"], "sqlite|SQLite|postgres"),
        (["nothing"], "procurement"),
    ],
)
def test_a_bad_setting_is_named(stepsign, args, named):
    assert re.match(f"failed: stepsign: .*({named})", stepsign("serve", *args))


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("stepsign.toml", b"prot = 1", "Did you mean port?"),
        ("stepsign.toml", b"port = ", "stepsign.toml"),
        ("stepsign.toml", rb'db = "C:\Users\a.db"', "backslashes in 'single' ones"),
        ("stepsign.toml", LOGIN + b"require_group = true", "would let no one in"),
        ("stepsign.toml", LOGIN + b'[login.roles]\nsigning = "passkey"', "above the first table"),
        ("stepsign.toml", LOGIN + b"[login.roles]\nhours = 8", "above [login.roles]"),
        ("mine.py", b"", "declares no process"),
        ("mine.py", b"from stepsign import Process\nProcess('A b')", "mine.py, line 2"),
        (".env", "STEPSIGN_DB=採購.db".encode("big5"), ".env"),
    ],
)
def test_a_bad_file_is_named(stepsign, name, content, named):
    Path(name).write_bytes(content)
    assert named in stepsign("serve", *([name] if name.endswith(".py") else []))


def test_adding_an_agent_tells_of_a_role_that_its_person_lacks(stepsign):
    stepsign("user", "add", "clerk")
    added = CliRunner().invoke(agent_commands, ["add", "bot", "--for", "clerk", "--role", "buyer"])
    assert (len(added.stdout.split()), added.stderr) == (
        1,
        "Limited, because clerk lacks it: buyer\n",
    )
