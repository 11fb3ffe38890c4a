"""Each provider is built as intended. None is called: a test fails if it opens a connection."""

import os
import socket
import subprocess
import sys

import pytest

from stepsign.app import language_model
from stepsign.core.errors import StepsignError
from stepsign.settings.model import load_settings
from tests.outbound.llm.scripted import Scripted

pytestmark = pytest.mark.more  # LangChain's providers are slow to import


@pytest.fixture(autouse=True)
def chosen(monkeypatch, tmp_path):
    """Gives the chat model that these variables choose."""
    monkeypatch.chdir(tmp_path)
    for name in os.environ.copy():
        if name.startswith(("GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_", "LANGSMITH_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("Looked up a host."))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("Opened a connection."))

    def choose(name, **variables):
        for variable, value in {"STEPSIGN_MODEL": name, **variables}.items():
            monkeypatch.setenv(variable, value)
        return language_model(load_settings([], {})).chat

    return choose


@pytest.mark.parametrize("name", ["gemini-2.5-flash", "google_genai:gemini-2.5-flash"])
def test_gemini(chosen, name):
    chat = chosen(name, GOOGLE_API_KEY="g", STEPSIGN_MODEL_TIMEOUT="15")
    assert (chat.model, chat.timeout, chat.client.vertexai) == ("gemini-2.5-flash", 15, False)
    assert chat.client._api_client.api_key == "g"


def test_vertex_with_a_project_from_dotenv(chosen, tmp_path):
    (tmp_path / ".env").write_text(
        "GOOGLE_GENAI_USE_VERTEXAI=TRUE\r\nGOOGLE_CLOUD_PROJECT=mill\r\n"
        "GOOGLE_CLOUD_LOCATION=europe-west4\r\n",
        "utf-8-sig",
    )
    client = chosen("gemini-2.5-flash").client._api_client
    assert (client.vertexai, client.project, client.location) == (True, "mill", "europe-west4")


def test_vertex_with_a_key(chosen):
    chat = chosen("gemini-2.5-flash", GOOGLE_GENAI_USE_VERTEXAI="1", GOOGLE_API_KEY="g")
    assert (chat.client.vertexai, chat.client._api_client.api_key) == (True, "g")


def test_anthropic_with_a_key_from_dotenv(chosen, tmp_path):
    (tmp_path / ".env").write_text('ANTHROPIC_API_KEY="a"\n')
    chat = chosen("claude-haiku-4-5")
    assert (chat.model, chat.anthropic_api_key.get_secret_value()) == ("claude-haiku-4-5", "a")
    assert (chat.default_request_timeout, chat.max_retries) == (20, 0)


@pytest.mark.parametrize("name", ["gpt-5-mini", "openai:ft:gpt-4.1:mill"])
def test_openai(chosen, name):
    chat = chosen(name, OPENAI_API_KEY="o")
    assert chat.model_name == name.removeprefix("openai:")
    assert (chat.root_client.base_url.host, chat.root_client.api_key) == ("api.openai.com", "o")


@pytest.mark.parametrize(("key", "sent"), [("", "none"), ("own", "own")])
def test_a_compatible_server_is_never_given_the_openai_key(chosen, key, sent):
    url = "http://127.0.0.1:8080/v1/"
    chat = chosen("qwen3:8b", STEPSIGN_MODEL_URL=url, STEPSIGN_MODEL_KEY=key, OPENAI_API_KEY="o")
    client = chat.root_async_client
    assert (chat.model_name, str(client.base_url), client.api_key) == ("qwen3:8b", url, sent)


@pytest.mark.parametrize(
    ("name", "variables", "fix"),
    [
        ("gemini-2.5-flash", {}, "GOOGLE_API_KEY"),
        ("gemini-2.5-flash", {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, "GOOGLE_CLOUD_PROJECT"),
        ("gemini-2.5-flash", {"GOOGLE_GENAI_USE_VERTEXAI": "perhaps"}, "true or false"),
        ("claude-haiku-4-5", {"OPENAI_API_KEY": "o"}, "ANTHROPIC_API_KEY"),
        ("gpt-5-mini", {"OPENAI_API_KEY": ""}, "OPENAI_API_KEY"),
        ("qwen3:8b", {}, "STEPSIGN_MODEL_URL"),
        ("", {"STEPSIGN_MODEL_URL": "http://127.0.0.1:8080/v1"}, "needs STEPSIGN_MODEL"),
        ("qwen3:8b", {"STEPSIGN_MODEL_URL": "127.0.0.1:8080"}, "model_url"),
    ],
)
def test_a_mistake_gets_one_line_with_the_fix(chosen, name, variables, fix):
    with pytest.raises(StepsignError, match=rf"\A.*{fix}.*\Z"):
        chosen(name, **variables)


def test_a_missing_extra_gets_the_install_command(chosen, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    with pytest.raises(StepsignError, match=r"pip install 'stepsign\[llm\]'"):
        chosen("claude-haiku-4-5", ANTHROPIC_API_KEY="a")


def test_a_chat_model_may_be_given_as_an_object():
    chat = Scripted("")
    assert language_model(load_settings([], {"model": chat})).chat is chat
    with pytest.raises(StepsignError, match="LangChain chat model"):
        load_settings([], {"model": 3})


def test_langchain_is_not_imported_without_a_model():
    code = "import sys, stepsign.app; sys.exit('langchain_core' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
