"""Calling a running server's JSON API as a person."""

from typing import Annotated, Any
from urllib.parse import urlencode

import httpx
import typer

from stepsign.cli.common import settings_with
from stepsign.core.errors import StepsignError

Url = Annotated[str | None, typer.Option(help="The server. [default: the local one]")]
Token = Annotated[
    str | None, typer.Option(envvar="STEPSIGN_TOKEN", help="Yours. Asked for if not given.")
]


class Api:
    def __init__(self, url: str | None, token: str | None) -> None:
        self._url = f"{(url or settings_with().url).rstrip('/')}/api"
        self._token = (token or typer.prompt("Your token", hide_input=True)).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise StepsignError("That is not a token. Copy it again, with nothing around it.")

    def call(self, method: str, path: str, body: object = None, timeout: float = 60) -> Any:
        address, headers = self._url + path, {"Authorization": f"Bearer {self._token}"}
        try:
            response = httpx.request(method, address, json=body, headers=headers, timeout=timeout)
            reply = response.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError):
            raise StepsignError(f"No stepsign answered at {address}. Check --url.") from None
        if response.is_error:
            raise StepsignError(" ".join(error["message"] for error in reply["errors"]))
        return reply

    def whole_id(self, typed: str) -> str:
        """`stepsign cases` prints only the start of an id."""
        start = typed.strip().lower()
        listed = self.call("GET", f"/cases?{urlencode({'q': start})}")["cases"] if start else []
        found: list[str] = [case["id"] for case in listed if case["id"].startswith(start)]
        if len(found) != 1:
            many = "Several ids start with" if found else "No case that you may see starts with"
            raise StepsignError(f"{many} {start!r}. Give the whole id.")
        return found[0]
