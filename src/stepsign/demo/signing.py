"""Who gives a demo's signatures."""

from collections.abc import Mapping, Sequence

import httpx

from stepsign.core.hashing import Json
from stepsign.demo.client import bearing
from stepsign.demo.server import Stage

USER = "you"


def people(roles: Sequence[str], unattended: bool) -> Mapping[str, Sequence[str]]:
    """Each signer's roles, by name."""
    return {_sample(role): [role] for role in roles} if unattended else {USER: roles}


def sign_as_sample(stage: Stage, case_id: str, part: Json) -> str:
    """Approves what waits, and gives the signer's name."""
    name = _sample(part["roles"][0])
    verdict = {
        "step": part["step"]["name"],
        "digest": part["digest"],
        "decision": "approve",
        "acknowledge": [w["acknowledge"] for w in part["warnings"] if w["acknowledge"]],
    }
    address = f"{stage.url}/api/cases/{case_id}/signatures"
    httpx.post(address, json=verdict, **bearing(stage.tokens[name])).raise_for_status()
    return name


def _sample(role: str) -> str:
    return f"sample {role} signer"
