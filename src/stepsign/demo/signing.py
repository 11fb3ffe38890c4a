"""Who gives a demo's signatures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import httpx

from stepsign.core.canonical import Json
from stepsign.demo.client import bearing
from stepsign.demo.stage import Stage

Decide = Callable[[Json, Json], bool]  # given the case and its sign-off: approve, or else reject


@dataclass(frozen=True)
class Signers:
    people: Mapping[str, Sequence[str]]  # their roles, by name
    decide: Decide

    def sign(self, stage: Stage, case_id: str, role: str) -> str:
        """Returns once a holder of the role has decided, with their name."""
        name = next(name for name, roles in self.people.items() if role in roles)
        address = f"{stage.url}/api/cases/{case_id}"
        options = bearing(stage.tokens[name])
        case = httpx.get(address, **options).raise_for_status().json()
        part = next(part for part in case["open"] if part["type"] == "signoff")
        verdict = {
            "step": part["step"]["name"],
            "digest": part["digest"],
            "decision": "approve" if self.decide(case, part) else "reject",
            "acknowledge": [w["acknowledge"] for w in part["warnings"] if w["acknowledge"]],
        }
        httpx.post(f"{address}/signatures", json=verdict, **options).raise_for_status()
        return name


def sample_signers(roles: Sequence[str]) -> Signers:
    return Signers({f"sample {role} signer": [role] for role in roles}, lambda case, part: True)
