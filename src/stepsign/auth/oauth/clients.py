"""What a client may say of itself, when it registers or in a document at its id."""

from urllib.parse import urlsplit

from mcp.server.auth.errors import stringify_pydantic_error
from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl, ValidationError

from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.client import SafeHttpClient

MAX_BYTES = 16_000
MAX_NAME = 80
MAX_REDIRECTS = 10
MAX_URL = 1_000
SECONDS = 5

_KEPT = {"client_id", "client_name", "redirect_uris", "grant_types", "token_endpoint_auth_method"}


class Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """A scope gives nothing here: the person chooses the roles."""
        return requested_scope.split() if requested_scope else None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the person's computer listens on whichever port is free (RFC 8252, 7.3)."""
        if redirect_uri and is_on_loopback(redirect_uri):
            registered = [_without_port(each) for each in self.redirect_uris or ()]
            if _without_port(redirect_uri) in registered:
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def is_on_loopback(url: AnyUrl) -> bool:
    return url.host in ("localhost", "127.0.0.1", "[::1]")


def stored_form(client: OAuthClientInformationFull) -> str:
    """Checks the client, and gives as JSON what is used of it. That holds no secret."""
    redirects = client.redirect_uris or []
    if not 1 <= len(redirects) <= MAX_REDIRECTS:
        raise RegistrationError(
            "invalid_redirect_uri", f"redirect_uris: give 1 to {MAX_REDIRECTS} addresses."
        )
    for url in redirects:
        safe = url.scheme == "https" or (url.scheme == "http" and is_on_loopback(url))
        plain = url.fragment is None and not (url.username or url.password)
        if not (safe and plain and len(str(url)) <= MAX_URL):
            raise RegistrationError(
                "invalid_redirect_uri",
                "redirect_uris: each is https, or http on localhost, with no fragment or password "
                f"and at most {MAX_URL:,} characters.",
            )
    # No control or direction marks, which could disguise the words around the name.
    name = "".join(filter(str.isprintable, " ".join((client.client_name or "").split())))
    name = (name.strip() or redirects[0].host or "")[:MAX_NAME]
    return client.model_copy(update={"client_name": name}).model_dump_json(include=_KEPT)


def is_document(client_id: str) -> bool:
    return client_id.startswith("https://")


async def fetch_document(http: SafeHttpClient, url: str) -> str:
    """A client-id metadata document, in its stored form."""

    def refused(cause: str) -> RegistrationError:
        return RegistrationError("invalid_client_metadata", f"client_id: {cause}")

    try:
        parts = urlsplit(url)
    except ValueError:
        raise refused("this is no URL.") from None
    if not parts.path.strip("/") or "#" in url or {".", ".."} & set(parts.path.split("/")):
        raise refused("the URL needs a path, and has no fragment, . or .. in it.")
    try:
        reply = await http.request(
            "GET",
            url,
            headers={"Accept": "application/json"},
            max_bytes=MAX_BYTES,
            timeout=SECONDS,
            follow_redirects=False,
        )
    except FetchError as error:
        raise refused(f"its document could not be fetched. {error}") from None
    if reply.status != 200:
        raise refused(f"its host replied HTTP {reply.status}.")
    try:
        client = Client.model_validate_json(reply.content)
    except ValidationError as error:
        raise refused(f"its document is not valid. {stringify_pydantic_error(error)}") from None
    if client.client_id != url or not client.client_name:
        raise refused("its document must hold this same client_id, and a client_name.")
    if client.client_secret or client.token_endpoint_auth_method not in (None, "none"):
        raise refused("its document must have token_endpoint_auth_method none, and no secret.")
    client.token_endpoint_auth_method = "none"
    return stored_form(client)


def _without_port(url: AnyUrl) -> tuple[str | None, ...]:
    path = url.path or "/"
    return url.scheme, url.username, url.password, url.host, path, url.query, url.fragment
