"""Who is calling, by bearer token or by signature."""

from starlette.requests import HTTPConnection

from stepsign.auth.accounts import anonymous
from stepsign.auth.did.keys import BadDid, BadSignature
from stepsign.auth.signed_requests import signer
from stepsign.core.actors import Caller
from stepsign.core.errors import StepsignError
from stepsign.engine.engine import Engine
from stepsign.http.base_url import is_local, is_own_host
from stepsign.http.rate_limit import charged

CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Unauthenticated(StepsignError):
    def __init__(self, reason: str = "") -> None:
        super().__init__(
            reason
            or "Send a valid token as `Authorization: Bearer TOKEN`. An admin makes one with "
            "`stepsign agent add NAME`."
        )


async def bearer(request: HTTPConnection, engine: Engine) -> Caller:
    header = request.headers.get("authorization")
    if header is None and "signature-input" in request.headers:
        try:
            return charged(request, await signer(request, engine))
        except (BadDid, BadSignature) as fault:
            raise Unauthenticated(str(fault)) from None
    if header is None and engine.settings.open and from_this_machine(request, engine):
        return charged(request, anonymous(engine.processes.values()))
    scheme, _, token = (header or "").partition(" ")
    if scheme.lower() == "bearer" and (caller := await engine.identify(token.strip())):
        return charged(request, caller)
    raise Unauthenticated


def from_this_machine(request: HTTPConnection, engine: Engine) -> bool:
    """A local program, and not some site's page in a local browser."""
    origin = request.headers.get("origin")
    same_origin = origin is None or origin.partition("://")[2] == request.headers.get("host")
    return is_local(request) and is_own_host(request, engine.settings) and same_origin
