"""Who is calling, by bearer token or by signature."""

from starlette.requests import HTTPConnection, Request

from stepsign.auth.authenticator import Authenticator
from stepsign.auth.did.keys import BadDid, BadSignature
from stepsign.auth.signed_requests import signer
from stepsign.core.actors import Caller
from stepsign.core.errors import Unauthenticated
from stepsign.http.base_url import is_local, is_own_host
from stepsign.http.body import read_body
from stepsign.http.rate_limit import charged


async def bearer(request: HTTPConnection, auth: Authenticator) -> Caller:
    header = request.headers.get("authorization")
    if header is None and "signature-input" in request.headers:
        try:
            return charged(request, await signer(request, auth))
        except (BadDid, BadSignature) as error:
            raise Unauthenticated(str(error)) from None
    if header is None and auth.settings.open and from_this_machine(request, auth):
        return charged(request, auth.anonymous)
    scheme, _, token = (header or "").partition(" ")
    if scheme.lower() == "bearer" and (caller := await auth.identify(token.strip())):
        return charged(request, caller)
    raise Unauthenticated


async def caller_and_body(request: Request, auth: Authenticator) -> tuple[Caller, bytes]:
    """A stranger's body is never read, and access may end while a caller's is on its way."""
    await bearer(request, auth)
    body = await read_body(request)
    return await bearer(request, auth), body


def from_this_machine(request: HTTPConnection, auth: Authenticator) -> bool:
    """A local program, and not some site's page in a local browser."""
    origin = request.headers.get("origin")
    same_origin = origin is None or origin.partition("://")[2] == request.headers.get("host")
    return is_local(request) and is_own_host(request, auth.settings) and same_origin
