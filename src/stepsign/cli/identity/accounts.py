"""`stepsign user` and `stepsign agent`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer
from rich.console import Console
from sqlalchemy import Connection

from stepsign.auth import accounts, profiles
from stepsign.cli.common import Db, PublicUrl, settings_with
from stepsign.cli.database import existing, writing
from stepsign.cli.display import rendered
from stepsign.cli.identity.roles import warn_of_unknown
from stepsign.core.actors import Caller, Kind
from stepsign.core.errors import Refused, StepsignError
from stepsign.engine.people import cases_of
from stepsign.store.identity import dids
from stepsign.store.identity.accounts import active, everyone, token_ends
from stepsign.store.identity.ledger import COMMAND_LINE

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
Days = Annotated[
    int | None,
    typer.Option(min=1, max=accounts.MAX_TOKEN_DAYS, help="The token expires after so many days."),
]


@user.command("add")
def add_user(name: str, roles: Roles = None, days: Days = None, db: Db = None) -> None:
    """Add a person, and print their token."""
    with writing(db) as connection:
        token = accounts.add_caller(
            connection, name, "person", roles or [], datetime.now(UTC), expires_at=_end(days)
        )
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
    days: Days = None,
    db: Db = None,
) -> None:
    """Add an agent, and print its token or DID."""
    with writing(db) as connection:
        token = accounts.add_caller(
            connection,
            name,
            "agent",
            roles or [],
            datetime.now(UTC),
            person,
            did,
            expires_at=_end(days, did),
        )
        _tell_limits(accounts.find(connection, name, "agent"), roles)
    print(token)
    warn_of_unknown(roles, db)


@user.command("rotate")
def rotate_user(name: str, days: Days = None, db: Db = None) -> None:
    """Print a new token, and end the old one.

    Sessions and links end too. This also lets in again one who was revoked.
    """
    _rotate(name, "person", None, days, db)


@agent.command("rotate")
def rotate_agent(name: str, did: Did = None, days: Days = None, db: Db = None) -> None:
    """Print a new token, and end the old one.

    An agent with a DID keeps it, or takes that of --did. This also lets in again one that was
    revoked.
    """
    _rotate(name, "agent", did, days, db)


def _rotate(name: str, kind: Kind, did: str | None, days: int | None, db: str | None) -> None:
    with _existing(db) as connection:
        held = dids.by_name(connection).get(accounts.find(connection, name, kind).actor.name)
        end = _end(days, did or held)
        token = accounts.rotate(connection, name, kind, datetime.now(UTC), did, expires_at=end)
    print(token)


def _end(days: int | None, did: str | None = None) -> datetime | None:
    if days and did:
        raise StepsignError("--days: an agent with a DID has no token that could expire.")
    return datetime.now(UTC) + timedelta(days=days) if days else None


@user.command()
def edit(
    name: str,
    display_name: str | None = None,
    email: str | None = None,
    language: str | None = None,
    subject: Annotated[str | None, typer.Option(help="Their id at the company login.")] = None,
    issuer: Annotated[
        str | None, typer.Option(help="Of --subject: a URL, or host. [default: login.issuer]")
    ] = None,
    db: Db = None,
) -> None:
    """Set a person's display name, address, language or company login. "" removes one."""
    given = {"display_name": display_name, "email": email, "language": language}
    typed, now = {k: v for k, v in given.items() if v is not None}, datetime.now(UTC)
    if not typed and subject is None:
        raise StepsignError("Give --display-name, --email, --language or --subject.")
    login = settings_with().login
    issuer = (issuer or (login.issuer if login else "")).rstrip("/")
    if subject and not issuer:
        raise StepsignError("--subject needs the setting login.issuer, or --issuer.")
    try:
        with _existing(db) as connection:
            name = accounts.find(connection, name, "person").actor.name
            profiles.edit(connection, name, typed, COMMAND_LINE, now)
            if subject is not None:
                accounts.link(connection, name, issuer, subject, COMMAND_LINE, now)
    except Refused as refused:
        problem = refused.problems[0]
        raise StepsignError(f"--{problem.field.replace('_', '-')}: {problem.message}") from None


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
            ends = token_ends(connection)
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
        for name in (caller.actor.name for caller in callers if caller.actor.kind == kind):
            if end := ends.get(name):
                state = "is valid until" if end > datetime.now(UTC) else "expired at"
                print(f"The token of {name} {state} {end:%Y-%m-%d %H:%M} UTC")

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
