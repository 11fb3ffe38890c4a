"""`stepsign passkey`."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer

from stepsign.auth import accounts, passkeys
from stepsign.cli.common import Db
from stepsign.cli.database import existing
from stepsign.cli.display import plain
from stepsign.store.identity.passkeys import enrolments

passkey = typer.Typer()

Name = Annotated[str, typer.Argument(help="Whose it is.")]
Code = Annotated[str, typer.Argument(help="As their account page shows it.")]

_now = partial(datetime.now, UTC)


@passkey.command("list")
def list_passkeys(db: Db = None) -> None:
    """List people's passkeys, and who confirmed each."""
    with existing(db) as database, database.reading() as connection:
        known = enrolments(connection)
    print(f"{known.rule}.")
    for each in known.by_id.values():
        if not each.removed_at:
            state = f"confirmed by {each.confirmed_by}" if each.counts else "waits"
            print(plain(f"{each.key.person}  {each.key.code}  {state}  {each.label}".rstrip()))
    if not any(each.removed_at is None for each in known.by_id.values()):
        print("No one has a passkey. A person adds one on the page /account.")


@passkey.command()
def confirm(name: Name, code: Code, db: Db = None) -> None:
    """Confirm the very first passkey. People confirm all others."""
    with existing(db) as database, database.writing() as connection:
        person = accounts.find(connection, name, "person").actor.name
        passkeys.confirm_first(connection, person, code, _now)
    print(f"{person} can sign with this passkey, and confirm those of others.")


@passkey.command()
def remove(name: Name, code: Code, db: Db = None) -> None:
    """Remove a passkey that is lost, or a leaver's. What it has signed stands."""
    with existing(db) as database, database.writing() as connection:
        person = accounts.find(connection, name, "person").actor.name
        passkeys.remove(connection, person, code, _now)
    print("Removed.")
