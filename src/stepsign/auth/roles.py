"""Roles that no process asks for. Such a one is mistyped, or still to come."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from stepsign.core.actors import ADMIN, AUDITOR


def spellings(by_process: Mapping[str, Iterable[str]]) -> set[str]:
    """Each role as it can be given: for all processes, or for one."""
    return {ADMIN, AUDITOR} | {
        spelling
        for process, roles in by_process.items()
        for role in (*roles, ADMIN, AUDITOR)
        for spelling in (role, f"{process}:{role}")
    }


def warnings(roles: Iterable[str], known: Collection[str]) -> list[str]:
    return [
        f"no process has the role {role}. The nearest is {nearest}."
        for role in sorted(set(roles).difference(known))
        for nearest in get_close_matches(role, sorted(known), n=1, cutoff=0)
    ]
