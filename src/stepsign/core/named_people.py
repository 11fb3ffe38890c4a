"""The people whom `person=` names, and whether they can do what waits for them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from stepsign.core import permissions
from stepsign.core.actors import NO_ONE, Caller, name_key, same_name
from stepsign.core.case.signatures import missing_roles, role_and_person
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.i18n.text import Text


@dataclass(frozen=True)
class Unfit:
    person: str
    reason: str


def _waited_for(process: ConfiguredProcess, case: CaseState, key: str) -> list[tuple[str, str]]:
    """The role and the name of each named person for whom an open step waits."""
    step = case.position.open[key]
    if step.proposal:
        wanted = list(map(role_and_person, missing_roles(step.proposal)))
    elif step.invited:
        wanted = [("", step.invited[0])]
    else:
        named = step.person and not step.working
        wanted = [(process.step(key).role or "", step.person)] if named else []
    return [(role, case.in_place_of(person)) for role, person in wanted if person]


def unfit(
    process: ConfiguredProcess, case: CaseState, key: str, active: Mapping[str, Caller]
) -> Iterator[Unfit]:
    """Those for whom an open step waits in vain. `active` is by `name_key`."""
    proposal, seen = case.position.open[key].proposal, set[str]()
    for role, person in _waited_for(process, case, key):
        account = active.get(name_key(person))
        name = account.actor.name if account else person
        if account is None or account.actor.kind != "person":
            yield Unfit(person, Text("There is no active person named {name}.", name=name))
        elif role and not account.holds(role, case.process):
            yield Unfit(person, Text("{name} lacks the role {role}.", name=name, role=role))
        elif proposal and name in permissions.interested(case, proposal):
            reason = Text(
                "{name} cannot sign what they opened, answered or took over. If they are the "
                "right signer, someone else must do that.",
                name=name,
            )
            yield Unfit(person, reason)
        elif proposal and name in seen | permissions.barred(case, proposal):
            yield Unfit(person, Text("{name} cannot give two signatures here.", name=name))
        seen.add(name)


def field_with(person: str, answer: object, path: str = "") -> str | None:
    """The path of the field that holds this name."""
    if isinstance(answer, str):
        return path if same_name(answer.strip() or NO_ONE, person) else None
    if not isinstance(answer, dict | list):
        return None
    inside = answer.items() if isinstance(answer, dict) else enumerate(answer)
    found = (field_with(person, value, f"{path}.{name}".lstrip(".")) for name, value in inside)
    return next(filter(None, found), None)
