"""Telling an admin of a role that no process asks for. It may be one that is still to come."""

import typer

from stepsign.auth.accounts import checked_roles
from stepsign.auth.roles import spellings, warnings
from stepsign.cli.database import existing
from stepsign.cli.loader import load_processes
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.settings.model import load_settings
from stepsign.store import definitions


def warn_of_unknown(roles: list[str] | None, db: str | None) -> None:
    if not (given := checked_roles(roles or [])):
        return
    with existing(db) as database, database.reading() as connection:
        known = spellings(definitions.roles(connection))
    if given - known:  # only then, since the built-in processes are slow to load
        known |= spellings(_built_in())
    for warning in warnings(given, known):
        typer.echo(f"Warning: {warning}", err=True)


def _built_in() -> dict[str, frozenset[str]]:
    processes = load_processes([])
    try:
        settings = load_settings(processes, {})
    except StepsignError:  # `serve` reports it
        settings = load_settings(processes, {}, ambient=False)
    return {p.name: ConfiguredProcess(p, settings.of(p), {}, {}).roles for p in processes}
