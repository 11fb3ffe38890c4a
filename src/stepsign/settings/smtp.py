"""The mail server through which letters go."""

from email.utils import parseaddr
from typing import Literal, Self

from pydantic import BaseModel, Field, SecretStr, model_validator


class Smtp(BaseModel, extra="forbid"):
    host: str = Field(min_length=1)
    port: int = Field(587, ge=1, le=65535)
    sender: str
    user: str | None = None
    password: SecretStr | None = None
    security: Literal["starttls", "tls", "none"] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if "@" not in parseaddr(self.sender)[1] or not self.sender.isprintable():
            raise ValueError("give sender as an address, such as Purchasing <buy@example.com>")
        if bool(self.user) != bool(self.password):
            raise ValueError("give both user and password, or neither")
        return self

    @property
    def encryption(self) -> str:
        """Only a server on this machine goes without, unless `security` says so."""
        if self.host in ("localhost", "127.0.0.1", "::1"):
            return self.security or "none"
        return self.security or ("tls" if self.port == 465 else "starttls")
