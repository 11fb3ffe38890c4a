"""Telling an admin of a role that no process asks for. It may be one that is still to come."""

from difflib import get_close_matches

import typer

from stepsign.auth.accounts import checked_roles
from stepsign.cli.database import existing
from stepsign.cli.loader import load_processes
from stepsign.core.actors import ADMIN, AUDITOR
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.settings.model import load_settings
from stepsign.store import definitions

Roles = dict[str, frozenset[str]]  # by process


def warn_of_unknown(roles: list[str] | None, db: str | None) -> None:
    if not (given := checked_roles(roles or [])):
        return
    with existing(db) as database, database.reading() as connection:
        known = _spellings(definitions.roles(connection))
    if given - known:  # only then, since the built-in processes are slow to load
        known |= _spellings(_built_in())
    for role in sorted(given - known):
        [nearest] = get_close_matches(role, sorted(known), n=1, cutoff=0)
        typer.echo(f"Warning: no process has the role {role}. The nearest is {nearest}.", err=True)


def _spellings(by_process: Roles) -> set[str]:
    return {ADMIN, AUDITOR} | {
        spelling
        for process, roles in by_process.items()
        for role in (*roles, ADMIN, AUDITOR)
        for spelling in (role, f"{process}:{role}")
    }


def _built_in() -> Roles:
    processes = load_processes([])
    try:
        settings = load_settings(processes, {})
    except StepsignError:  # `serve` reports it
        settings = load_settings(processes, {}, ambient=False)
    return {p.name: ConfiguredProcess(p, settings.of(p), {}, {}).roles for p in processes}
