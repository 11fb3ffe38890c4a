"""OAuth's routes for programs. The page on which a person consents is in `web/account/`."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.login_throttle import Throttle
from stepsign.auth.oauth import addresses
from stepsign.auth.oauth.assistants import load_sdk
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url, is_own_host
from stepsign.http.body import TooLarge, read_body, replayed

MAX_BODY = 16_000
REGISTRATIONS_A_MINUTE = 30
FORM = "application/x-www-form-urlencoded"
NO_STORE = {"Cache-Control": "no-store"}

Handler = Callable[[Request, str], Awaitable[Response]]


def oauth_routes(engine: Engine) -> list[Route]:
    throttle = Throttle(REGISTRATIONS_A_MINUTE)

    def route(path: str, handler: Handler, method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            if not (engine.settings.public_url or is_own_host(request, engine.settings)):
                return _error(421, "Unknown host. An admin can set --public-url.")
            if method == "POST":
                try:
                    request = replayed(request, await read_body(request, MAX_BODY))
                except TooLarge:
                    return _error(413, f"Send at most {MAX_BODY:,} bytes.")
            response = await handler(request, base_url(request, engine.settings))
            response.headers.update(NO_STORE)
            return response

        return Route(path, endpoint, methods=[method])

    async def register(request: Request, base: str) -> Response:
        address, now = request.client.host if request.client else "", engine.clock()
        if wait := throttle.wait(address, now):
            response = _error(429, f"Too many registrations. Try again in {wait} s.")
            response.headers["Retry-After"] = str(wait)
            return response
        throttle.failed(address, now)  # each one counts
        await load_sdk()
        from stepsign.auth.oauth import provider

        return await provider.register(engine.assistants, base, request)

    async def token(request: Request, base: str) -> Response:
        if not request.headers.get("content-type", "").lower().startswith(FORM):
            return _error(400, f"Send the body as {FORM}.")
        await load_sdk()
        from stepsign.auth.oauth import provider

        handle = provider.revoke if request.url.path.endswith(addresses.REVOKE) else provider.token
        return await handle(engine.assistants, base, request)

    return [
        route(addresses.RESOURCE_METADATA, _resource_metadata("")),
        route(f"{addresses.RESOURCE_METADATA}/mcp", _resource_metadata("/mcp")),
        route(addresses.RESOURCE_METADATA + "/agents/{path:path}", _resource_metadata("/agents/")),
        route(addresses.SERVER_METADATA, _server_metadata),
        # Of the places where an MCP client looks, only this one lies under a prefix.
        route("/.well-known/openid-configuration", _server_metadata),
        route(addresses.REGISTER, register, "POST"),
        route(addresses.TOKEN, token, "POST"),
        route(addresses.REVOKE, token, "POST"),
    ]


def _resource_metadata(path: str) -> Handler:
    async def document(request: Request, base: str) -> Response:
        return JSONResponse(
            {
                "resource": base + path + request.path_params.get("path", ""),
                "resource_name": "stepsign",
                "authorization_servers": [base],
                "bearer_methods_supported": ["header"],
            }
        )

    return document


async def _server_metadata(_: Request, base: str) -> Response:
    """The SDK's own has fixed paths, and one address for all requests."""
    methods = ["client_secret_post", "client_secret_basic", "none"]
    return JSONResponse(
        {
            "issuer": base,
            "authorization_endpoint": base + addresses.AUTHORIZE,
            "token_endpoint": base + addresses.TOKEN,
            "registration_endpoint": base + addresses.REGISTER,
            "revocation_endpoint": base + addresses.REVOKE,
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": methods,
            "revocation_endpoint_auth_methods_supported": methods,
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
    )


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": "invalid_request", "error_description": message}, status)
