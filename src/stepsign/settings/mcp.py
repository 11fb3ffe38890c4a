"""An entry of the `mcp_servers` setting, in the shape that MCP hosts share."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, Secret, SecretStr, model_validator

_SHORTEST_SECRET = 8  # blanking out "1" or "true" would garble every message


class McpServer(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
    command: str | None = None
    args: list[str] = Field(default=[], repr=False)
    env: dict[str, SecretStr] = {}
    cwd: Path | None = None
    url: Secret[HttpUrl] | None = None
    headers: dict[str, SecretStr] = {}

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == (self.url is not None):
            raise ValueError("give either command or url")
        if self.command and (self.headers or self.type not in (None, "stdio")):
            raise ValueError("headers and an http type go with url; give a command env")
        if self.url and (self.args or self.env or self.cwd or self.type == "stdio"):
            raise ValueError("args, env, cwd and stdio go with command; give a url headers")
        return self

    @property
    def secrets(self) -> list[str]:
        """What no message or log line may show, longest first."""
        found = [value.get_secret_value() for value in self.env.values()]
        for header in self.headers.values():
            found += [header.get_secret_value(), header.get_secret_value().rpartition(" ")[2]]
        if self.url:
            url = self.url.get_secret_value()
            found += [str(url), url.password or "", *(value for _, value in url.query_params())]
        return sorted((s for s in found if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)
