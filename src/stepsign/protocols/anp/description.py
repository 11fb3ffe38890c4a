"""What ANP publishes: each process's Agent Description, and the list of them."""

from collections.abc import Iterable
from typing import Any

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import form_schema
from stepsign.core.hashing import Json
from stepsign.protocols.operations import CASE_SCHEMA, OPERATIONS, Operation

WELL_KNOWN = "/.well-known/agent-descriptions"
ANP_VERSION = "1.0.0"

GUIDE = """\
A case is one run of this process, and one call moves it one step. Call start_case once, then \
answer_step for each form in the result's `open`. Write amounts as text with their currency or \
unit: "5.32 CNY/kg". A step's `trigger` says where its answer comes from: search (real sources; \
the server never estimates), human (the person you work for), agent (decide it yourself), auto \
(send {"proceed": true}) or none (send nothing: the case goes on by itself). A step may be open \
once for each `item` of a list: answer one at a time, with its "round". \
A refused answer moves nothing, and `errors` says how to mend it."""

_SECURITY: Json = {
    "didwba_sc": {
        "scheme": "didwba",
        "in": "header",
        "name": "Signature",
        "description": "An RFC 9421 signature that covers @method, @target-uri and "
        "content-digest, by a DID that this server's admin has let in.",
    },
    "bearer_sc": {
        "scheme": "bearer",
        "in": "header",
        "name": "Authorization",
        "description": "In place of a signature: a token from this server's admin.",
    },
}


def collection(processes: Iterable[ConfiguredProcess], base_url: str) -> Json:
    return {
        "@context": {
            "@vocab": "https://schema.org/",
            "did": "https://w3id.org/did#",
            "ad": "https://agent-network-protocol.com/ad#",
        },
        "@type": "CollectionPage",
        "url": base_url + WELL_KNOWN,
        "items": [
            {
                "@type": "ad:AgentDescription",
                "name": process.texts.title,
                "@id": f"{base_url}/agents/{process.name}/ad.json",
            }
            for process in processes
        ],
    }


def agent_description(process: ConfiguredProcess, base_url: str, did: str) -> Json:
    root, words, signed = f"{base_url}/agents/{process.name}", process.texts, _sign_offs(process)
    return {
        "protocolType": "ANP",
        "protocolVersion": ANP_VERSION,
        "type": "AgentDescription",
        "url": f"{root}/ad.json",
        "name": words.title,
        "did": did,
        "description": words.description or words.title,
        "securityDefinitions": _SECURITY,
        "security": "didwba_sc",
        "Infomations": [  # as the specification spells it
            {
                "type": "Information",
                "description": "This agent's A2A card, which lists its steps. A2A can also "
                "stream or push the news of a case.",
                "url": f"{root}/.well-known/agent-card.json",
            }
        ],
        "interfaces": [
            {
                "type": "StructuredInterface",
                "protocol": "openrpc",
                "version": process.version,
                "description": f"{GUIDE} {signed}".strip(),
                "humanAuthorization": bool(signed),
                "content": _openrpc(process, f"{root}/anp"),
            }
        ],
    }


def _sign_offs(process: ConfiguredProcess) -> str:
    steps = [
        f"{name} ({', '.join(signer.role for signer in signers)})"
        for name in process.steps
        if (signers := process.signers.get(name))
    ]
    if not steps:
        return ""
    return (
        f"People may have to sign these steps, and an agent cannot: {'; '.join(steps)}. The case "
        "then waits in the state auth-required: pass on the `url` given, and call get_case later."
    )


def _openrpc(process: ConfiguredProcess, url: str) -> Json:
    return {
        "openrpc": "1.3.2",
        "info": {
            "title": process.texts.title,
            "version": process.version,
            "x-anp-protocol-type": "ANP",
            "x-anp-protocol-version": ANP_VERSION,
        },
        "servers": [{"name": process.name, "url": url}],
        "methods": [_method(process, o) for o in OPERATIONS.values() if o.applies_to(process)],
    }


def _method(process: ConfiguredProcess, operation: Operation[Any]) -> Json:
    required = operation.schema.get("required", [])
    schemas = {k: v for k, v in operation.schema["properties"].items() if k != "process"}
    if operation.name == "start_case":
        first = form_schema(process, process.first, False)
        schemas["answer"] = schemas["answer"] | {"anyOf": [first, {"type": "string"}]}
    gives_a_case = operation.name.endswith(("_case", "_step"))
    return {
        "name": operation.name,
        "description": operation.description,
        "paramStructure": "by-name",
        "params": [
            {"name": name, "required": name in required, "schema": schemas[name]}
            # OpenRPC wants the required ones first.
            for name in sorted(schemas, key=lambda name: name not in required)
        ],
        "result": {"name": "result", "schema": CASE_SCHEMA if gives_a_case else {"type": "object"}},
    }
