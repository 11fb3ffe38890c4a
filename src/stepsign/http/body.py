"""Limits on what a caller may send. Each is far above real use."""

import asyncio
import json
import math
from typing import Any

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from stepsign.core.errors import StepsignError
from stepsign.core.storable import UNSTORABLE
from stepsign.http.quota import USAGE, Totals, Usage
from stepsign.i18n.text import Text

MAX_BODY = 10 * 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 250_000
BODY_SECONDS = 30
BYTES_A_SECOND = 50_000  # each such part that arrives earns the body one more second
SLOW_SECONDS = 1
MAX_FORM_FIELDS = 50_000
MAX_FILE_INPUTS = 5_000  # a browser sends the empty ones too
# A page carries a file on in base64, under a name that begins so. It counts as the file's own size.
CARRIED_FILE, CARRIED_UPLOAD = "_file:", "_upload:"

_BODY = "stepsign.body"


class TooLarge(StepsignError):
    def __init__(self) -> None:
        super().__init__(Text("The request is over 10 MB. Send smaller files."))


class TooSlow(StepsignError):
    def __init__(self) -> None:
        super().__init__(Text("The request took too long to arrive. Send it again."))


class Malformed(StepsignError):
    """Not JSON."""


class Unacceptable(StepsignError):
    """JSON, but past a limit."""


async def read_body(request: Request, most: int = MAX_BODY) -> bytes:
    """Keeps it, since a signature's check reads it before the route does."""
    if _BODY in request.scope:
        return bytes(request.scope[_BODY])
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most:
        raise TooLarge
    usage = request.scope.get(USAGE) or Usage(Totals(), request.scope)
    usage.hold("requests", 1)
    try:
        request.scope[_BODY] = body = await _receive(request, usage, most)
    except ClientDisconnect:
        raise Unacceptable(Text("The request was cut off. Send it again.")) from None
    finally:
        usage.hold("slow bodies", 0)
    return body


async def _receive(request: Request, usage: Usage, most: int) -> bytes:
    """Only slow bodies count as such, so that a burst of whole requests is not refused."""
    began, body, slow = asyncio.get_running_loop().time(), bytearray(), False
    while True:
        seconds = BODY_SECONDS + len(body) / BYTES_A_SECOND if slow else SLOW_SECONDS
        try:
            async with asyncio.timeout_at(began + seconds):
                message = await request.receive()
        except TimeoutError:
            if slow:
                raise TooSlow from None
            usage.hold("slow bodies", 1)
            slow = True
            continue
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if len(body) > most:
            raise TooLarge
        usage.hold("bytes", len(body))
        if not message.get("more_body"):
            return bytes(body)


def replayed(request: Request, body: bytes) -> Request:
    """The request, with a body that was read and can be read again."""

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    return Request(request.scope, receive)


async def read_form(request: Request) -> FormData:
    most = MAX_BODY * 4 // 3
    whole = replayed(request, body := await read_body(request, most))
    try:
        form = await whole.form(
            max_files=MAX_FILE_INPUTS, max_fields=MAX_FORM_FIELDS, max_part_size=most
        )
    except HTTPException as error:
        raise Unacceptable(Text("This form cannot be read: {cause}", cause=error.detail)) from None
    size = len(body)
    for name, value in form.multi_items():
        if isinstance(value, str) and name.startswith((CARRIED_FILE, CARRIED_UPLOAD)):
            size -= len(value) // 4
        check_text(name + (value if isinstance(value, str) else value.filename or ""))
    if size > MAX_BODY:
        await form.close()
        raise TooLarge
    return form


def parse_json(source: bytes | str) -> Any:
    too_deep = Unacceptable(f"The JSON is nested more than {MAX_DEPTH} deep. Flatten it.")
    try:
        parsed = json.loads(source)
    except json.JSONDecodeError as error:
        raise Malformed(f"This is not valid JSON: {error}.") from None
    except UnicodeDecodeError:
        raise Malformed("This is not valid JSON: send it as UTF-8.") from None
    except ValueError:
        raise Unacceptable("A number has too many digits.") from None
    except RecursionError:
        raise too_deep from None
    level, seen = [parsed], 0
    for _ in range(MAX_DEPTH + 1):
        seen += len(level)
        if seen > MAX_VALUES:
            raise Unacceptable(f"The JSON holds more than {MAX_VALUES:,} values. Send fewer.")
        containers = [value for value in level if _holds_more(value)]
        if not containers:
            return parsed
        level = [value for container in containers for value in _members(container)]
    raise too_deep


def check_text(text: str) -> str:
    if UNSTORABLE.search(text):
        raise Unacceptable(Text("Text holds a NUL or half of a surrogate pair. Remove it."))
    return text


def _holds_more(value: Any) -> bool:
    """Whether it is a container. Anything else is checked here."""
    if (kind := type(value)) is str:
        check_text(value)
    elif kind in (int, float) and not -1e300 < value < 1e300:
        what = "NaN" if isinstance(value, float) and math.isnan(value) else "out of range"
        raise Unacceptable(f"A number is {what}. Send amounts as text, with a currency or unit.")
    return kind is dict or kind is list


def _members(container: dict[str, Any] | list[Any]) -> list[Any]:
    if isinstance(container, list):
        return container
    check_text("".join(container))
    return list(container.values())
