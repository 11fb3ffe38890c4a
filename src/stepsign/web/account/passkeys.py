"""Passkeys on the account page, and what any page asks of a person's device."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import StringConstraints, TypeAdapter
from starlette.responses import Response
from starlette.routing import Route

from stepsign.core.errors import BadRequest
from stepsign.core.hashing import Json, fingerprint
from stepsign.core.passkeys.enrolments import Enrolments
from stepsign.core.passkeys.keys import Assertion, challenge, confirmation, decoded
from stepsign.engine.engine import Engine
from stepsign.http.base_url import with_host_name
from stepsign.web.context import PageContext
from stepsign.web.routing import OUT_OF_DATE, page_route

MAX_CREDENTIAL = 20_000  # characters

_BYTES = TypeAdapter(
    Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", max_length=4_000)]
)


@dataclass(frozen=True)
class Ceremony:
    """What a button asks of the device. `static/passkeys.js` does the asking."""

    method: str  # of navigator.credentials
    options: str
    nonce: str = ""


def passkey_routes(engine: Engine) -> list[Route]:
    def route(path: str, act: Callable[[PageContext], Awaitable[None]]) -> Route:
        async def handler(page: PageContext) -> Response:
            await act(page)
            return page.redirect("/account#passkeys")

        return page_route(engine, f"/account/passkeys{path}", handler, "POST")

    return [route("", _enrol), route("/confirm", _confirm), route("/remove", _remove)]


async def passkeys_section(page: PageContext) -> str:
    known, name = await page.engine.passkeys.enrolments(), page.caller.actor.name
    others = (e for e in known.by_id.values() if e.waits and e.key.person != name)
    asked = ((each, signing(page, known, confirmation(each.key, name))) for each in others)
    return page.html(
        "account/passkeys.html",
        mine=known.held_by(name),
        confirmers=sorted({key.person for key in known.counting} - {name}),
        is_first=not known.counting,
        to_confirm=[(each, ceremony) for each, ceremony in asked if ceremony],
        adding=_adding(page, known),
        origin=origin(page),
    )


def origin(page: PageContext) -> str:
    """A page is served only under a host of our own, so its Host header can be trusted."""
    public = page.engine.settings.public_url
    address = urlsplit(with_host_name(str(public or page.request.url).lower()))
    return f"{address.scheme}://{address.netloc}"


def signing(page: PageContext, known: Enrolments, statement: Json) -> Ceremony | None:
    """None if the reader has no passkey that counts here."""
    from webauthn import generate_authentication_options, options_to_json  # slow to import
    from webauthn.helpers import structs

    whose, nonce = (page.caller.actor.name, _host(page)), token_urlsafe(16)
    if not (keys := [key for key in known.counting if (key.person, key.host) == whose]):
        return None
    options = generate_authentication_options(
        rp_id=_host(page),
        challenge=challenge(statement, nonce),
        allow_credentials=[structs.PublicKeyCredentialDescriptor(decoded(k.id)) for k in keys],
        user_verification=structs.UserVerificationRequirement.REQUIRED,
    )
    return Ceremony("get", options_to_json(options), nonce)


def sent_assertion(page: PageContext) -> Assertion:
    try:
        sent = json.loads(_credential(page))
        signed = (sent["response"][n] for n in ("clientDataJSON", "authenticatorData", "signature"))
        id, nonce, *parts = map(
            _BYTES.validate_python, (sent["id"], page.form.get("nonce"), *signed)
        )
    except (ValueError, LookupError, TypeError, RecursionError):
        raise BadRequest(OUT_OF_DATE) from None
    return Assertion(id, nonce, origin(page), *parts)


def _adding(page: PageContext, known: Enrolments) -> Ceremony:
    from webauthn import generate_registration_options, options_to_json
    from webauthn.helpers import structs

    name = page.caller.actor.name
    held = [structs.PublicKeyCredentialDescriptor(decoded(e.key.id)) for e in known.held_by(name)]
    options = generate_registration_options(
        rp_id=_host(page),
        rp_name="stepsign",
        user_name=name,
        challenge=_enrolling(page),
        exclude_credentials=held,
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.PREFERRED,
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        ),
    )
    return Ceremony("create", options_to_json(options))


async def _enrol(page: PageContext) -> None:
    label, credential = _text(page, "label"), _credential(page)
    await page.engine.passkeys.enrol(page.caller, label, credential, _enrolling(page), origin(page))


async def _confirm(page: PageContext) -> None:
    id, code = _text(page, "id"), _text(page, "code")
    await page.engine.passkeys.confirm(page.caller, id, code, sent_assertion(page))


async def _remove(page: PageContext) -> None:
    await page.engine.passkeys.remove(page.caller, _text(page, "id"))


def _enrolling(page: PageContext) -> bytes:
    """The challenge is the session's, so a passkey that was made in another is refused."""
    return bytes.fromhex(fingerprint(["stepsign enrolment 1", page.csrf]))


def _host(page: PageContext) -> str:
    return urlsplit(origin(page)).hostname or ""


def _credential(page: PageContext) -> str:
    return _text(page, "credential")[:MAX_CREDENTIAL]


def _text(page: PageContext, name: str) -> str:
    value = page.form.get(name)
    return value if isinstance(value, str) else ""
