"""Puts a worker together from the settings, runs it, and says what it used."""

from collections.abc import Callable, Collection

import httpx

from stepsign.agent.connection import Connection
from stepsign.agent.research import Research
from stepsign.agent.worker import Orders, Worker
from stepsign.core.errors import StepsignError
from stepsign.http.base_url import is_loopback
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.outbound.llm.providers import chat_model
from stepsign.outbound.llm.spans import LanguageModel
from stepsign.outbound.mcp.client import Tools
from stepsign.settings.model import Settings

MODEL_SECONDS = 120  # unless it is set: no caller waits, and an answer may be long
CALL_SECONDS = 300  # the server reads each source of an answer


async def work(
    url: httpx.URL,
    token: str,
    settings: Settings,
    orders: Orders,
    chosen_tools: Collection[str],
    say: Callable[[str], None],
) -> Worker:
    model, tools = _model(settings), Tools(settings.mcp_servers)
    secrets = [
        token,
        *(each for server in settings.mcp_servers.values() for each in server.secrets),
    ]
    http = httpx.AsyncClient(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=httpx.Timeout(CALL_SECONDS, connect=10),
        trust_env=not is_loopback(url.host),
    )
    try:
        research = Research(SafeHttpClient(settings.allow_hosts), tools)
        await research.connect(settings.mcp_servers, chosen_tools)
        say(f"Tools: {', '.join(tool['name'] for tool in research.offered)}")
        server = Connection(http, url, say, forever=orders.watch)
        worker = Worker(server, model, research, list(filter(None, secrets)), orders, say)
        try:
            await worker.run()
        finally:
            for case_id, budget in worker.budgets.items():
                say(f"{case_id} used {budget}.")
            say(f"Steps done: {worker.done}. Left for a person: {len(worker.left)}.")
        return worker
    finally:
        await http.aclose()
        await tools.close()


def _model(settings: Settings) -> LanguageModel:
    is_set = "model_timeout" in settings.model_fields_set
    chat, seconds = settings.model, settings.model_timeout if is_set else MODEL_SECONDS
    if chat is None:
        raise StepsignError("Name a model with --model, such as gemini-2.5-flash.")
    if isinstance(chat, str):
        url = str(settings.model_url) if settings.model_url else None
        chat = chat_model(chat, url, settings.model_key, seconds)
    return LanguageModel(chat, seconds)
