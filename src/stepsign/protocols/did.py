"""The server's DID document, at the addresses where did:wba looks for it."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.did.documents import own_document
from stepsign.auth.did.keys import fingerprint, own_did
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url, is_own_address


def did_routes(engine: Engine) -> list[Route]:
    ours, started, settings = fingerprint(engine.key.public_key()), engine.clock(), engine.settings

    async def document(request: Request) -> Response:
        if (asked := request.path_params.get("thumbprint")) and f"e1_{asked}" != ours:
            raise HTTPException(404)
        url = base_url(request, settings) if is_own_address(request, settings) else settings.url
        descriptions = {name: f"{url}/agents/{name}/ad.json" for name in engine.processes}
        did = own_did(engine.key, url)
        return JSONResponse(own_document(engine.key, did, descriptions, started))

    return [Route("/.well-known/did.json", document), Route("/e1_{thumbprint}/did.json", document)]
