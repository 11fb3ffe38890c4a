"""A person's session in a browser: its cookie, and the proof that a form is our own."""

import hashlib
import hmac

from starlette.requests import HTTPConnection
from starlette.responses import Response

from stepsign.auth.accounts import SESSION_LIFETIME
from stepsign.auth.authenticator import Authenticator
from stepsign.auth.bearer import bearer
from stepsign.core.actors import Caller
from stepsign.http.base_url import MOUNT_PATH, base_url, is_own_host
from stepsign.http.rate_limit import charged


def session_token(request: HTTPConnection) -> str:
    return request.cookies.get(_cookie_name(request), "")


async def session_holder(request: HTTPConnection, auth: Authenticator) -> Caller | None:
    token = session_token(request)
    if not token or not is_own_host(request, auth.settings):
        return None
    holder = await auth.identify(token, "session")
    holder = holder and await auth.company.confirmed(request, holder)
    return holder and charged(request, holder)


async def reader(request: HTTPConnection, auth: Authenticator) -> Caller:
    """Who is reading: a token if one is sent, else the session, else the caller of `--open`."""
    holder = None if "authorization" in request.headers else await session_holder(request, auth)
    return holder or await bearer(request, auth)


def set_cookie(
    response: Response, request: HTTPConnection, auth: Authenticator, token: str
) -> None:
    """An empty token removes the cookie."""
    response.set_cookie(
        _cookie_name(request),
        token,
        max_age=int(SESSION_LIFETIME.total_seconds()) if token else 0,
        path=request.scope[MOUNT_PATH] or "/",
        secure=base_url(request, auth.settings).startswith("https:"),
        httponly=True,
        samesite="lax",  # a link in a mail must arrive logged in
    )


def csrf_token(request: HTTPConnection) -> str:
    return hashlib.sha256(f"csrf {session_token(request)}".encode()).hexdigest()


def is_own_form(request: HTTPConnection, sent: object) -> bool:
    expected = csrf_token(request).encode()
    return isinstance(sent, str) and hmac.compare_digest(sent.encode(), expected)


def is_same_origin(request: HTTPConnection) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


def _cookie_name(request: HTTPConnection) -> str:
    # Browsers share cookies between ports, and a demo must not log anyone out of a real server.
    host = request.headers.get("host", "")
    return f"stepsign_{hashlib.sha256(host.encode()).hexdigest()[:8]}"
