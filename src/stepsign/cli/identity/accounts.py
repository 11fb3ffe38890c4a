"""`stepsign user` and `stepsign agent`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated

import typer
from rich.console import Console
from sqlalchemy import Connection

from stepsign.auth import accounts
from stepsign.cli.common import Db, PublicUrl, settings_with
from stepsign.cli.database import existing, writing
from stepsign.cli.display import rendered
from stepsign.cli.identity.roles import warn_of_unknown
from stepsign.core.actors import Caller, Kind
from stepsign.core.errors import StepsignError
from stepsign.engine.people import cases_of
from stepsign.store.identity import dids
from stepsign.store.identity.accounts import active, everyone

user = typer.Typer()
agent = typer.Typer()

Roles = Annotated[
    list[str] | None,
    typer.Option("--role", help="Such as manager or procurement:manager. May be repeated."),
]
Did = Annotated[
    str | None,
    typer.Option("--did", metavar="DID", help="It signs its calls as this DID, and has no token."),
]


@user.command("add")
def add_user(name: str, roles: Roles = None, db: Db = None) -> None:
    """Add a person, and print their token."""
    with writing(db) as connection:
        token = accounts.add_caller(connection, name, "person", roles or [], datetime.now(UTC))
    print(token)
    warn_of_unknown(roles, db)


@agent.command("add")
def add_agent(
    name: str,
    person: Annotated[
        str | None,
        typer.Option("--for", help="The person it acts for. [default: the organisation]"),
    ] = None,
    roles: Roles = None,
    did: Did = None,
    db: Db = None,
) -> None:
    """Add an agent, and print its token or DID."""
    with writing(db) as connection:
        token = accounts.add_caller(
            connection, name, "agent", roles or [], datetime.now(UTC), person, did
        )
        _tell_limits(accounts.find(connection, name, "agent"), roles)
    print(token)
    warn_of_unknown(roles, db)


@user.command("rotate")
def rotate_user(name: str, db: Db = None) -> None:
    """Print a new token, and end the old one.

    Sessions and links end too. This also lets in again one who was revoked.
    """
    _rotate(name, "person", None, db)


@agent.command("rotate")
def rotate_agent(name: str, did: Did = None, db: Db = None) -> None:
    """Print a new token, and end the old one.

    An agent with a DID keeps it, or takes that of --did. This also lets in again one that was
    revoked.
    """
    _rotate(name, "agent", did, db)


def _rotate(name: str, kind: Kind, did: str | None, db: str | None) -> None:
    with _existing(db) as connection:
        token = accounts.rotate(connection, name, kind, datetime.now(UTC), did)
    print(token)


@user.command()
def link(name: str, public_url: PublicUrl = None, db: Db = None) -> None:
    """Print a link that logs a person in once, within an hour."""
    url = settings_with(public_url=public_url).url
    with _existing(db) as connection:
        address = accounts.login_link(connection, name, url, datetime.now(UTC))
    print(address)


@contextmanager
def _existing(db: str | None) -> Iterator[Connection]:
    """Only adding a caller may make a database. Elsewhere a mistyped path must be told."""
    with existing(db, older=True), writing(db) as connection:
        yield connection


def _tell_limits(caller: Caller, roles: list[str] | None) -> None:
    if unusable := accounts.checked_roles(roles or []) - caller.roles:
        lacking = ", ".join(sorted(unusable))
        typer.echo(f"Limited, because {caller.actor.acts_for} lacks it: {lacking}", err=True)


def _add_upkeep(group: typer.Typer, kind: Kind) -> None:
    """The commands that are the same for people and for agents."""

    @group.command("list")
    def list_(db: Db = None) -> None:
        """List each one, with the roles that they can use."""
        with _existing(db) as connection:
            callers, admitted = everyone(connection), set(active(connection))
            named = dids.by_name(connection) if kind == "agent" else {}
        rows = [
            {
                "name": caller.actor.name,
                "for": caller.actor.acts_for,
                "roles": " ".join(sorted(caller.roles)),
                "access": "active" if caller in admitted else "revoked",
            }
            for caller in callers
            if caller.actor.kind == kind
        ]
        Console().print(rendered(rows or f"There is no {kind} yet."))
        for name, did in sorted(named.items()):  # too long for a column
            print(f"{name} signs as {did}")

    @group.command()
    def revoke(name: str, db: Db = None) -> None:
        """End all access. The record of what they did stays.

        Revoking a person also revokes the agents that act for them.
        """
        with _existing(db) as connection:
            names = accounts.revoke(connection, name, kind)
            left = len(cases_of(connection, names[0]))
        print(f"Revoked: {', '.join(names)}")
        if left:
            print(
                f"Open cases that are theirs or wait for them: {left}. An admin hands them over at "
                f"/hand-over, or with: stepsign hand-over {shlex.quote(names[0])} SUCCESSOR"
            )

    @group.command("roles")
    def roles_(
        name: str,
        roles: Roles = None,
        clear: Annotated[bool, typer.Option("--clear", help="Take all roles away.")] = False,
        db: Db = None,
    ) -> None:
        """Print the roles that they can use. With --role, replace them first."""
        if roles and clear:
            raise StepsignError("Give --role or --clear, not both.")
        with _existing(db) as connection:
            if roles or clear:
                accounts.set_roles(connection, name, kind, roles or [])
            caller = accounts.find(connection, name, kind)
        print(" ".join(sorted(caller.roles)))
        _tell_limits(caller, roles)
        warn_of_unknown(roles, db)


_add_upkeep(user, "person")
_add_upkeep(agent, "agent")
