"""This server's OAuth addresses. `base` is its own, with any prefix."""

from urllib.parse import quote, unquote

from pydantic import AnyHttpUrl, ValidationError

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
SERVER_METADATA = "/.well-known/oauth-authorization-server"
AUTHORIZE, TOKEN = "/oauth/authorize", "/oauth/token"
REGISTER, REVOKE = "/oauth/register", "/oauth/revoke"


def challenge(base: str, path: str) -> str:
    """For a 401 at this path. A client may use only metadata of the very address that it called."""
    path = "" if path == "/" else path
    url = quote(f"{base}{RESOURCE_METADATA}{path}", safe=":/[]%")  # a prefix may be any text
    return f'Bearer resource_metadata="{url}"'


def is_own_resource(resource: str, base: str) -> bool:
    """The server, `/mcp` or an agent's endpoint. Another path on this host may be another app's."""
    try:
        asked, own = AnyHttpUrl(resource), AnyHttpUrl(base)
    except ValidationError:
        return False
    path, prefix = (unquote(url.path or "").rstrip("/") for url in (asked, own))
    return (
        (asked.scheme, asked.host, asked.port) == (own.scheme, own.host, own.port)
        and asked.fragment is None
        and (path in (prefix, f"{prefix}/mcp") or path.startswith(f"{prefix}/agents/"))
    )
