"""Other agent frameworks finish an expense claim on a real server. Their models are scripted.

Each runs as a script of this folder, in the frameworks' own environment, and prints what it saw.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.paths import ROOT
from tests.servers import Server

pytestmark = pytest.mark.more

PYTHON = ROOT / ".venv-frameworks" / "bin" / "python"
HERE = Path(__file__).parent
# No key or proxy is passed on, and nothing reports home.
ENVIRONMENT = {
    "PYTHONIOENCODING": "utf-8",
    "OTEL_SDK_DISABLED": "true",
    "ENABLE_INSTRUMENTATION": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
} | {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    if not PYTHON.exists():
        pytest.skip("The frameworks are missing. Run: make frameworks")
    with Server(tmp_path_factory.mktemp("expense"), "expense", "--open") as server:

        def printed(script, *arguments):
            command = [PYTHON, script, server.url, *arguments]
            done = subprocess.run(
                command, capture_output=True, encoding="utf-8", timeout=300, env=ENVIRONMENT
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        yield printed
        server.run("audit", "verify")


def approved(text, amount):
    return f'"{amount}"' in text and '"approved"' in text


def test_the_adk_example_fills_in_the_form(run):
    form, _, outcome = run(ROOT / "examples" / "adk_client.py").partition("Done: claim")
    assert "Still needed: date" in form and approved(outcome, "18.00 USD")


def test_an_adk_coordinators_words_are_no_part_of_the_claim(run):
    _, asked, done = json.loads(run(HERE / "with_adk.py"))
    assert "Still needed: amount" in asked and approved(done, "21.00 USD")


def test_microsoft_agent_framework_shows_each_state(run):
    saw = json.loads(run(HERE / "with_agent_framework.py"))
    assert "Still needed: amount" in saw["asked"] and approved(saw["done"], "22.00 USD")
    assert "/inbox/" in saw["waits"] and "/inbox/" in saw["streamed"]
    assert "Words do not change" in saw["amended"] and "600.00 USD" in saw["amended"]
    assert "canceled" in saw["canceled"]
    assert approved(saw["next"], "23.00 USD")
    assert "/inbox/" in saw["news"] and "500.00 USD" in saw["news"]


@pytest.mark.parametrize(
    ("script", "days_ago"), [("langgraph", "3"), ("openai_agents", "5"), ("google_genai", "7")]
)
def test_an_mcp_client_mends_a_refusal_and_finishes(run, script, days_ago):
    for opened, refused, done in json.loads(run(HERE / f"with_{script}.py", days_ago)):
        assert "amount" in opened and "amount" in refused and not approved(refused, "24.00 USD")
        assert approved(done, "24.00 USD")
