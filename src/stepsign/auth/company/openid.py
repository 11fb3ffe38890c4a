"""OpenID Connect's code flow with PKCE, by Authlib."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from stepsign.auth.company.identity import Identity, NotLetIn
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text
from stepsign.settings.cipher import fernet
from stepsign.settings.login import Login

if TYPE_CHECKING:
    from authlib.integrations.starlette_client import StarletteOAuth2App

log = logging.getLogger(__name__)

FLOW_SECONDS = 900
TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Answer:
    who: Identity
    in_a_group: bool  # of those in the settings


class Provider:
    """What a login must remember is sealed and left with the browser, for any replica to read."""

    def __init__(self, settings: Login, key: bytes) -> None:
        self.settings = settings
        self._seal = fernet(key)

    @cached_property
    def _client(self) -> "StarletteOAuth2App":
        from authlib.integrations.starlette_client import OAuth  # slow to import

        secret = self.settings.client_secret
        return OAuth().register(
            "company",
            client_id=self.settings.client_id,
            client_secret=secret and secret.get_secret_value(),
            server_metadata_url=f"{self.settings.issuer}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "timeout": TIMEOUT_SECONDS},
        )

    async def begin(self, callback: str, next: str) -> tuple[str, str, str]:
        """Gives the provider's page, the state, and the sealed flow."""
        with _asking():
            offered = (await self._client.load_server_metadata()).get("scopes_supported") or ()
            usual = ["profile", "email", *(["groups"] if "groups" in offered else [])]
            scope = " ".join(dict.fromkeys(["openid", *(self.settings.scopes or usual)]))
            flow = await self._client.create_authorization_url(callback, scope=scope)
        url, kept = flow.pop("url"), json.dumps(flow | {"callback": callback, "next": next})
        return url, flow["state"], self._seal.encrypt(kept.encode()).decode()

    def destination(self, sealed: str) -> str:
        """Where the person was going, however long the login took."""
        return str(self._opened(sealed, None).get("next", ""))

    async def finish(self, sealed: str, state: str, code: str) -> Answer:
        if (flow := self._opened(sealed, FLOW_SECONDS)).get("state") != state:
            raise NotLetIn(Text("This login took too long, or began elsewhere. Try again."))
        with _asking():
            claims = await self._claims(flow, code)
            groups = claims.get(self.settings.groups_claim) or []
            groups = [groups] if isinstance(groups, str) else groups
            known = [group for group in map(str, groups) if group in self.settings.roles]
            said = {name: value for name, value in claims.items() if isinstance(value, str)}
            unverified = claims.get("email_verified") in (False, "false")
            who = Identity(
                claims["sub"],
                name=said.get("preferred_username"),
                display_name=said.get("name"),
                email=None if unverified else said.get("email"),
                language=said.get("locale"),
                roles=[role for group in known for role in self.settings.roles[group]],
            )
        return Answer(who, bool(known))

    def _opened(self, sealed: str, seconds: int | None) -> Json:
        from cryptography.fernet import InvalidToken

        try:
            flow: Json = json.loads(self._seal.decrypt(sealed.encode(), seconds))
        except InvalidToken:
            flow = {}
        return flow

    async def _claims(self, flow: Json, code: str) -> Json:
        """Those of the ID token, and what it leaves to userinfo."""
        client = self._client
        token = await client.fetch_access_token(
            flow["callback"], code=code, code_verifier=flow["code_verifier"]
        )
        if (claims := await client.parse_id_token(token, flow["nonce"])) is None:
            raise ValueError("it sent no ID token")
        lacking = {self.settings.groups_claim, "email", "name"} - claims.keys()
        if lacking and "userinfo_endpoint" in client.server_metadata:
            token["userinfo"] = claims  # Authlib holds the two subjects against each other
            return {**await client.userinfo(token=token), **claims}
        return dict(claims)


@contextmanager
def _asking() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from httpx2 import HTTPError
    from joserfc.errors import JoseError

    garbled = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)
    try:
        yield
    except (AuthlibBaseError, JoseError, HTTPError, *garbled) as error:
        log.warning("A login at the OpenID provider failed: %r", f"{type(error).__name__}: {error}")
        failed = Text("The company login failed. Try again. An admin finds the cause in the log.")
        raise NotLetIn(failed) from None
