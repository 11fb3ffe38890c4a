"""Who is calling, by the signature on the request."""

from datetime import timedelta
from urllib.parse import quote

from starlette.requests import HTTPConnection, Request

from stepsign.auth.authenticator import Authenticator
from stepsign.auth.did.documents import checked
from stepsign.auth.did.keys import BadSignature
from stepsign.core.actors import Caller
from stepsign.core.errors import StepsignError
from stepsign.extras import require
from stepsign.http.base_url import MOUNT_PATH, base_url, is_own_address
from stepsign.http.body import read_body

MAX_HEADER = 4_000
NONCE_MARGIN = timedelta(minutes=10)  # past a signature's life, as replicas' clocks differ

_PROVED = "stepsign.did"


async def signer(request: HTTPConnection, auth: Authenticator) -> Caller:
    """A stream asks again. Its signature was proved once, so only its access is then looked up."""
    if did := request.scope.get(_PROVED):
        return await _admitted(auth, did)
    try:
        require("http_message_signatures", "anp")
    except StepsignError as missing:
        raise BadSignature(f"This server cannot check signatures. {missing}") from None
    from stepsign.auth.did import http_signatures

    header = ", ".join(request.headers.getlist("signature-input"))
    if len(header) > MAX_HEADER:
        raise BadSignature(f"Signature-Input has at most {MAX_HEADER:,} characters.")
    claim = http_signatures.claim_in(header)
    caller = await _admitted(auth, did := checked(claim.key_id.partition("#")[0]))
    received = http_signatures.Received(
        request.scope["method"], _target(request, auth), request.headers
    )
    assert isinstance(request, Request)
    body = await read_body(request)
    claim.check_fresh(auth.clock())  # after the body, which could outlast the nonce's record
    http_signatures.verify(received, body, claim, await auth.resolver.key(did, claim.key_id))
    until = claim.created + http_signatures.LIFETIME + NONCE_MARGIN
    if not await auth.spend_nonce(did, claim.nonce, until):
        raise BadSignature("This nonce has been used. Sign each request anew, also a retry.")
    request.scope[_PROVED] = did
    return caller


async def _admitted(auth: Authenticator, did: str) -> Caller:
    if caller := await auth.identify_did(did):
        return caller
    raise BadSignature(
        f"This DID has no access. An admin gives it with `stepsign agent add NAME --did {did}`."
    )


def _target(request: HTTPConnection, auth: Authenticator) -> str:
    """The URL that must have been signed, so that a call to another server is no use here."""
    if not is_own_address(request, auth.settings):
        raise BadSignature(
            "This server does not know the address in the Host header as its own. An admin "
            "names it with --public-url."
        )
    scope = request.scope
    path = scope["raw_path"].decode("latin-1") if scope.get("raw_path") else quote(scope["path"])
    url = base_url(request, auth.settings) + path.removeprefix(quote(scope[MOUNT_PATH]))
    return f"{url}?{query.decode('latin-1')}" if (query := scope["query_string"]) else url
