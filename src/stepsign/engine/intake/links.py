"""Files that a message gives by their URL."""

import asyncio
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from stepsign.core.errors import Problem
from stepsign.core.files import File, file_of
from stepsign.core.storable import storable
from stepsign.engine.messages import Link, Message, twin_files
from stepsign.i18n.joining import sentences
from stepsign.i18n.text import Text
from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.client import MAX_BYTES, SECONDS, SafeHttpClient


async def with_linked_files(message: Message, http: SafeHttpClient) -> Message:
    """Together they get the bytes and the time of one fetch."""
    if not message.links or message.problems:
        return message
    files, clock = dict(message.files), asyncio.get_running_loop().time
    room, deadline = MAX_BYTES - sum(file.size for file in files), clock() + SECONDS
    for link in message.links:
        try:
            file, content = await _fetch(link, http, max(room, 0), max(deadline - clock(), 0))
        except FetchError as error:
            fix = sentences(error.args[0], Text("Attach the file's bytes in place of its URL."))
            return replace(message, links=(), problems=(Problem(link.field, "invalid", fix),))
        files[file], room = content, room - file.size
    return replace(message, links=(), files=files, problems=twin_files(message.data, files))


async def _fetch(link: Link, http: SafeHttpClient, room: int, seconds: float) -> tuple[File, bytes]:
    reply = await http.request("GET", link.url, max_bytes=room, timeout=seconds)
    if reply.status != 200:
        why = Text("The file's URL gives HTTP {status}.", status=reply.status)
        raise FetchError("unreachable", why)
    name = link.name or unquote(urlsplit(link.url).path.rpartition("/")[2])
    meant = file_of(name, link.media_type, b"").media_type
    if reply.media_type == "text/html" and meant.startswith(("image/", "application/pdf")):
        raise FetchError("unreachable", Text("The file's URL gives a web page, such as a login."))
    served = "" if reply.media_type == "application/octet-stream" else reply.media_type
    name, media_type = storable((name, link.media_type or served))
    return file_of(name, media_type, reply.content), reply.content
