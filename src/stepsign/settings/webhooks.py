"""An entry of the `step_webhooks` setting."""

from base64 import b64decode
from typing import Self

from pydantic import BaseModel, ConfigDict, HttpUrl, Secret, SecretStr, model_validator

_SHORTEST_KEY = 24  # bytes, as Standard Webhooks asks


class StepWebhook(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: Secret[HttpUrl]
    secret: SecretStr

    @property
    def key(self) -> bytes:
        written = self.secret.get_secret_value().strip().removeprefix("whsec_")
        try:
            return b64decode(written, validate=True)
        except ValueError:
            return b""

    @model_validator(mode="after")
    def _usable_secret(self) -> Self:
        if len(self.key) < _SHORTEST_KEY:
            raise ValueError("secret must be 24 or more bytes in base64: openssl rand -base64 32")
        return self
