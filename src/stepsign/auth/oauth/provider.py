"""The MCP SDK's OAuth handlers, on this server's storage. It is slow to import."""

import base64
import hmac
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import Any
from urllib.parse import unquote

from mcp.server.auth import provider as sdk
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.settings import ClientRegistrationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl
from starlette.datastructures import URL, QueryParams
from starlette.requests import Request
from starlette.responses import Response

from stepsign.auth.oauth import clients
from stepsign.auth.oauth.addresses import is_own_resource
from stepsign.auth.oauth.assistants import Assistants
from stepsign.auth.oauth.grants import ACCESS_LIFETIME, Tokens
from stepsign.store.identity.oauth import Grant, Terms, hashed

_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


@dataclass(frozen=True)
class Asked:
    """A valid request for a person's consent."""

    client_id: str
    params: sdk.AuthorizationParams
    client_name: str
    issuer: str

    @property
    def is_local(self) -> bool:
        return clients.is_on_loopback(self.params.redirect_uri)

    @property
    def publisher(self) -> str | None:
        """The host of the client's document, which is all that is proved about a client."""
        return AnyUrl(self.client_id).host if clients.is_document(self.client_id) else None

    def terms(self, roles: list[str]) -> Terms:
        params = self.params
        return Terms(
            client_name=self.client_name,
            redirect_uri=str(params.redirect_uri),
            redirect_uri_given=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
            resource=params.resource or self.issuer,
            scopes=params.scopes or [],
            roles=roles,
        )

    def reply(self, **fields: str) -> str:
        url, state = str(self.params.redirect_uri), self.params.state
        return sdk.construct_redirect_uri(url, **fields, state=state, iss=self.issuer)


@dataclass(frozen=True)
class Invalid:
    cause: str
    reply: str | None = None  # tells the client, if the redirect is its own


async def read_request(assistants: Assistants, base: str, request: Request) -> Asked | Invalid:
    """From the query, both when the consent page is drawn and when its form comes back."""
    client_id = request.query_params.get("client_id", "")
    if clients.is_document(client_id) and _is_id(client_id) and request.method != "POST":
        try:
            document = await clients.fetch_document(assistants.http, client_id)
        except sdk.RegistrationError as error:
            return Invalid(error.error_description or error.error)
        await assistants.register(client_id, document, None)
    provider = Provider(assistants, base)
    reply = await AuthorizationHandler(provider).handle(Request({**request.scope, "method": "GET"}))
    if provider.asked:
        return provider.asked
    if back := reply.headers.get("location"):
        cause = QueryParams(URL(back).query)["error_description"]
        return Invalid(cause, sdk.construct_redirect_uri(back, iss=base))
    return Invalid(json.loads(bytes(reply.body))["error_description"])


async def register(assistants: Assistants, base: str, request: Request) -> Response:
    options = ClientRegistrationOptions(enabled=True)
    return await RegistrationHandler(Provider(assistants, base), options).handle(request)


async def token(assistants: Assistants, base: str, request: Request) -> Response:
    provider = await _for_client(assistants, base, request)
    reply: Response = await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)
    return reply


async def revoke(assistants: Assistants, base: str, request: Request) -> Response:
    provider = await _for_client(assistants, base, request)
    return await RevocationHandler(provider, ClientAuthenticator(provider)).handle(request)


async def _for_client(assistants: Assistants, base: str, request: Request) -> "Provider":
    form = await request.form()
    secret, header = str(form.get("client_secret", "")), request.headers.get("authorization", "")
    if header.startswith("Basic "):
        with suppress(ValueError):
            secret = unquote(base64.b64decode(header[6:]).decode().partition(":")[2]) or secret
    resources = tuple(str(each) for each in form.getlist("resource") if each)
    return Provider(assistants, base, secret, resources)


@dataclass
class Provider(sdk.OAuthAuthorizationServerProvider[Any, Any, Any]):
    """For one request: the SDK does not pass on its secret or its resources."""

    assistants: Assistants
    base: str
    secret: str = ""
    resources: tuple[str, ...] = ()
    asked: Asked | None = None

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        found = await self.assistants.client(client_id) if _is_id(client_id) else None
        if found is None:
            return None
        document, secret_hash = found
        client = clients.Client.model_validate_json(document)
        if secret_hash:  # the SDK compares plain secrets, so it gets the one sent if that is right
            right = hmac.compare_digest(hashed(self.secret), secret_hash)
            client.client_secret = self.secret if right else token_hex()
        return client

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        document = clients.stored_form(client_info)
        await self.assistants.register(client_info.client_id, document, client_info.client_secret)

    async def authorize(
        self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams
    ) -> str:
        if params.resource and not is_own_resource(params.resource, self.base):
            raise sdk.AuthorizeError("invalid_target", self._wrong_resource)
        if not _CHALLENGE.fullmatch(params.code_challenge):
            raise sdk.AuthorizeError("invalid_request", "code_challenge: send it as S256 gives it.")
        if len(" ".join(params.scopes or ())) > clients.MAX_URL:
            raise sdk.AuthorizeError("invalid_scope", "scope: it is too long. None is needed.")
        self.asked = Asked(client.client_id, params, client.client_name or "", self.base)
        return self.base  # not followed: the page asks the person

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        if not (grant := await self.assistants.by_code(authorization_code)):
            return None
        return sdk.AuthorizationCode(
            code=authorization_code,
            scopes=grant.terms.scopes,
            expires_at=math.inf,  # the exchange checks that, by the server's own clock
            client_id=grant.client_id,
            code_challenge=grant.terms.code_challenge,
            redirect_uri=grant.terms.redirect_uri,
            redirect_uri_provided_explicitly=grant.terms.redirect_uri_given,
            resource=grant.terms.resource,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        self._check_resources(authorization_code.resource)
        return _issued(await self.assistants.redeem(authorization_code.code))

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> sdk.RefreshToken | None:
        grant = await self.assistants.by_refresh_token(refresh_token)
        return sdk.RefreshToken(token=refresh_token, **_about(grant)) if grant else None

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        self._check_resources(refresh_token.resource)
        return _issued(await self.assistants.refresh(refresh_token.token))

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        grant = await self.assistants.by_access_token(token)
        return sdk.AccessToken(token=token, **_about(grant)) if grant else None

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        if agent := token.subject:
            await self.assistants.revoke(agent, by=agent)

    def _check_resources(self, granted: str | None) -> None:
        if any(each != granted and not is_own_resource(each, self.base) for each in self.resources):
            raise sdk.TokenError("invalid_target", self._wrong_resource)

    @property
    def _wrong_resource(self) -> str:
        return f"resource: this server gives tokens only for itself, as {self.base}/mcp."


def _is_id(client_id: str) -> bool:
    return len(client_id) <= clients.MAX_URL and client_id.isprintable()


def _about(grant: Grant) -> dict[str, Any]:
    return {
        "client_id": grant.client_id,
        "scopes": grant.terms.scopes,
        "resource": grant.terms.resource,
        "subject": grant.agent,
    }


def _issued(tokens: Tokens | None) -> OAuthToken:
    if tokens is None:
        raise sdk.TokenError(
            "invalid_grant", "It was used, has expired or was revoked. Ask for consent again."
        )
    seconds = int(ACCESS_LIFETIME.total_seconds())
    return OAuthToken(access_token=tokens.access, refresh_token=tokens.refresh, expires_in=seconds)
