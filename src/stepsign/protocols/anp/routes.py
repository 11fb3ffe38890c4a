"""Each process as an ANP agent, and the list by which they are found."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.did import own_did
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url
from stepsign.protocols.anp.description import WELL_KNOWN, agent_description, collection
from stepsign.protocols.anp.jsonrpc import respond


def anp_routes(engine: Engine) -> list[Route]:
    processes = engine.processes.values()

    async def listed(request: Request) -> Response:
        return JSONResponse(collection(processes, base_url(request, engine.settings)))

    agents = (route for process in processes for route in _agent_routes(engine, process))
    return [Route(WELL_KNOWN, listed), *agents]


def _agent_routes(engine: Engine, process: ConfiguredProcess) -> list[Route]:
    async def described(request: Request) -> Response:
        url = base_url(request, engine.settings)
        return JSONResponse(agent_description(process, url, own_did(engine.key, url)))

    async def called(request: Request) -> Response:
        return await respond(engine, process, request)

    root = f"/agents/{process.name}"
    return [Route(f"{root}/ad.json", described), Route(f"{root}/anp", called, methods=["POST"])]
