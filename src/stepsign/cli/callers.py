"""`stepsign user` and `stepsign agent`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from stepsign.cli.common import Db, writing

user = typer.Typer(help="People: they answer steps and sign.", no_args_is_help=True)
agent = typer.Typer(help="Agents: they answer steps and never sign.", no_args_is_help=True)

Roles = Annotated[
    list[str] | None,
    typer.Option("--role", help="Such as manager or procurement:manager. May be repeated."),
]


@user.command("add")
def add_user(name: str, roles: Roles = None, db: Db = None) -> None:
    """Add a person, and print their token."""
    from stepsign.engine.access import add_caller

    with writing(db) as connection:
        token = add_caller(connection, name, "person", roles or [], datetime.now(UTC))
    print(token)


@agent.command("add")
def add_agent(
    name: str,
    person: Annotated[
        str | None,
        typer.Option("--for", help="The person it acts for. [default: the organisation]"),
    ] = None,
    roles: Roles = None,
    db: Db = None,
) -> None:
    """Add an agent, and print its token."""
    from stepsign.engine.access import add_caller

    with writing(db) as connection:
        token = add_caller(connection, name, "agent", roles or [], datetime.now(UTC), person)
    print(token)
