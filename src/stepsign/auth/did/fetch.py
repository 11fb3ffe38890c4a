"""Fetching the document of a did:wba or did:web."""

from stepsign.auth.did.documents import document_url, keys_in
from stepsign.auth.did.keys import BadDid
from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.client import SafeHttpClient

MAX_BYTES = 64_000
SECONDS = 5


class Withdrawn(BadDid):
    """Its host says that the document is gone, which is how such a DID is ended."""


async def fetch_document(http: SafeHttpClient, did: str) -> bytes:
    try:
        reply = await http.request(
            "GET",
            document_url(did),
            headers={"Accept": "application/did+json, application/json"},
            max_bytes=MAX_BYTES,
            timeout=SECONDS,
            follow_redirects=False,
        )
    except FetchError as error:
        raise BadDid(f"The document of {did} could not be fetched. {error}") from None
    if reply.status != 200:
        kind = Withdrawn if reply.status in (404, 410) else BadDid
        raise kind(f"The host of {did} replied HTTP {reply.status} for its document.")
    keys_in(did, reply.content)
    return reply.content
