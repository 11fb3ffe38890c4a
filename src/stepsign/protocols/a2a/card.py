"""A process's Agent Card."""

import json
from typing import Any

from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import a2a_pb2 as pb
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stepsign.auth.did.documents import key_id
from stepsign.auth.did.keys import own_did
from stepsign.auth.oauth.addresses import AUTHORIZE, SERVER_METADATA, TOKEN
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json, canonical
from stepsign.engine.views.data_parts import way_of

MODES = ["text", "text/plain", "application/json"]

GUIDE = """\
How to work with this agent. A task is one case, and one message moves it one step. Send any \
message with no task id to open a case. Each reply names the open step and gives its form (JSON \
Schema) in a data part, and the same in words. Answer on that task with one flat JSON object, \
{"step": NAME, ...fields}, in a data part or as the whole of a text part; attach files as file \
parts. Write amounts as text with their currency or unit: "5.32 CNY/kg", "50 sheet".

Each step has an `action`, a verb for what to do, and a `trigger`:
- search: look it up in real sources; `search` gives the query and where to look. The server has \
no data of its own and never estimates.
- human: ask the person you work for, and pass on what they say.
- agent: decide it yourself, from what the case shows.
- auto: the server does the work, but only once you release its gate with {"proceed": true}.
- none: send nothing. The server runs the step, or it waits for a time, an event or another case.

A step may be open once for each `item` of a list. Answer one at a time, with its "round".

A refused answer leaves the task where it was, with `errors` that say how to mend it. In the \
state auth-required a person must sign at the `url` given: an agent cannot, so pass the link on \
and wait. To answer an earlier step of yours anew, send {"send_back": NAME, "comment": WHY}. To \
retry safely, resend a message with the same messageId; give every new message a new one. Each \
finished step adds an artifact of its name that holds its result.

To read far less, put "detail": "brief" in each message's metadata. A reply then holds only what \
is new: the last result, the errors, and a form only when it opens. Getting the task gives all."""


def agent_card(
    process: ConfiguredProcess,
    base_url: str,
    *,
    needs_token: bool,
    key: Ed25519PrivateKey | None = None,
) -> Json:
    url, words = f"{base_url}/agents/{process.name}", process.texts
    steps = "\n".join(
        f"{process.numbers[name]}. {name}: {words.step(name).title} "
        + "({trigger}, {action})".format_map(way_of(process, spec))
        for name, spec in process.steps.items()
    )
    summary = words.description or words.title
    interfaces = [
        ("a2a", "JSONRPC", "1.0"),
        ("rest", "HTTP+JSON", "1.0"),
        ("a2a", "JSONRPC", "0.3"),
    ]
    card = pb.AgentCard(
        name=words.title,
        description=f"{summary}\n\n{GUIDE}",
        version=process.version,
        supported_interfaces=[
            pb.AgentInterface(url=f"{url}/{path}", protocol_binding=binding, protocol_version=v)
            for path, binding, v in interfaces
        ],
        capabilities=pb.AgentCapabilities(streaming=True, push_notifications=True),
        default_input_modes=[*MODES, "*/*"],
        default_output_modes=MODES,
        skills=[
            pb.AgentSkill(
                id=process.definition._skill,
                name=words.title,
                description=f"{summary}\n{steps}",
                tags=[process.name, *dict.fromkeys(spec.verb for spec in process.steps.values())],
                examples=[words.title, json.dumps({"step": process.first.name})],
            )
        ],
    )
    if needs_token:
        card.security_schemes["bearer"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes["bearer"].SetInParent()
        oauth = card.security_schemes["oauth"].oauth2_security_scheme
        oauth.oauth2_metadata_url = base_url + SERVER_METADATA
        flow = oauth.flows.authorization_code
        flow.authorization_url, flow.token_url = base_url + AUTHORIZE, base_url + TOKEN
        # The SDK loses `pkce_required` as it reads a card, and the signature would then fail.
        oauth.description = "Needs PKCE with S256."
        flow.scopes["agent"] = "Act for a person, with the roles that they choose."  # 0.3 needs one
        card.security_requirements.add().schemes["oauth"].SetInParent()
    return _signed(card, key, own_did(key, base_url)) if key else agent_card_to_dict(card)


def _signed(card: pb.AgentCard, key: Any, did: str) -> Json:
    """Twice: as it is served, and as the SDKs read it, without the fields for 0.3."""
    from a2a.utils.signing import create_agent_card_signer  # PyJWT is slow to import
    from jwt import api_jws

    header: Any = {"alg": "EdDSA", "typ": "JOSE", "kid": key_id(did)}
    served = agent_card_to_dict(card)
    # With no numbers and only ASCII keys, this is RFC 8785's form.
    token = api_jws.encode(canonical(served).encode(), key, "EdDSA", header)
    protected, _, signature = token.split(".")
    (as_read,) = create_agent_card_signer(key, header)(card).signatures
    signatures = [(protected, signature), (as_read.protected, as_read.signature)]
    return served | {"signatures": [{"protected": p, "signature": s} for p, s in signatures]}
