"""The OpenID provider at which people log in."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, Field, SecretStr, field_validator, model_validator

from stepsign.core.actors import ROLE
from stepsign.settings.network import words_of

Words = Annotated[list[str], BeforeValidator(words_of)]


class Login(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    issuer: str
    client_id: str = Field(min_length=1)
    client_secret: SecretStr | None = None
    roles: dict[str, Words] = {}  # by group
    groups_claim: str = "groups"
    scopes: Words = []
    require_group: bool = False
    hours: float = Field(12, gt=0, le=720)  # for which a login vouches for the groups

    @field_validator("issuer")
    @classmethod
    def _secure(cls, issuer: str) -> str:
        url = urlsplit(issuer := issuer.strip().removesuffix("/.well-known/openid-configuration"))
        local = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
        if not (local or (url.scheme == "https" and url.hostname)):
            raise ValueError("give the provider's https address, such as https://id.example.com")
        return issuer.rstrip("/")

    @field_validator("roles")
    @classmethod
    def _well_formed(cls, roles: dict[str, list[str]]) -> dict[str, list[str]]:
        for role in (role for given in roles.values() for role in given):
            if not ROLE.fullmatch(role.lower()):
                raise ValueError(f"write {role!r} as manager or procurement:manager")
        return roles

    @model_validator(mode="after")
    def _lets_someone_in(self) -> Self:
        if self.require_group and not self.roles:
            raise ValueError("require_group would let no one in: name the groups in login.roles")
        return self
