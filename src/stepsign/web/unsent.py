"""A form that was sent after its login ran out. It travels through the login in hidden inputs.

Nothing is kept on the server, so any replica can take the next request.
"""

from base64 import b64decode, b64encode
from contextlib import suppress
from io import BytesIO

from starlette.datastructures import FormData, Headers, UploadFile

from stepsign.http.body import CARRIED_UPLOAD

_TYPED = "_typed:"  # apart from the login's own fields, which a process may have too


async def packed(form: FormData) -> list[tuple[str, str]]:
    inputs = []
    for name, value in form.multi_items():
        if isinstance(value, str):
            inputs.append((name if name.startswith("_") else _TYPED + name, value))
        elif value.filename:
            parts = (
                value.filename.encode(),
                (value.content_type or "").encode(),
                await value.read(),
            )
            inputs.append((CARRIED_UPLOAD + name, ",".join(b64encode(p).decode() for p in parts)))
    return inputs


def carried(login: FormData) -> list[tuple[str, str]]:
    """What `packed` put in the login's form."""
    return [(n, v) for n, v in login.multi_items() if n.startswith("_") and isinstance(v, str)]


def unpacked(form: FormData) -> FormData:
    """The form as it was first sent."""
    if not any(name.startswith(_TYPED) for name in form):
        return form
    items: list[tuple[str, str | UploadFile]] = []
    for name, value in carried(form):
        if not name.startswith(CARRIED_UPLOAD):
            items.append((name.removeprefix(_TYPED), value))
            continue
        with suppress(ValueError):  # the form then asks for the file again
            filename, media_type, content = map(b64decode, value.split(","))
            headers = Headers(raw=[(b"content-type", media_type)])
            upload = UploadFile(BytesIO(content), filename=filename.decode(), headers=headers)
            items.append((name.removeprefix(CARRIED_UPLOAD), upload))
    return FormData(items)
