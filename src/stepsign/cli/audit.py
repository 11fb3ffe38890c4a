"""`stepsign audit`."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from stepsign.audit import bundle
from stepsign.audit.bundle import KEY_PATTERN, bundle_problems, read_bundle
from stepsign.audit.verify import verify_all, verify_case
from stepsign.cli.cases import CaseId
from stepsign.cli.common import Db
from stepsign.cli.database import case_id_of, existing
from stepsign.cli.display import plain
from stepsign.core.errors import StepsignError
from stepsign.store.identity import secrets

audit = typer.Typer()


@audit.command()
def verify(
    case: Annotated[
        str | None, typer.Argument(metavar="[CASE]", help="Its id, or the start. [default: all]")
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check an export, with no database.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="PUBLIC_KEY", help="Who must have signed the bundle.")
    ] = None,
    db: Db = None,
) -> None:
    """Check each case's ledger, and its rows against it. Exits with 1 on a fault."""
    if bundle and (case or db):
        raise StepsignError("--bundle is checked on its own. Leave out CASE and --db.")
    if bundle:
        _verify_bundle(bundle, key)
        return
    if key is not None:
        raise StepsignError("--key checks who signed a bundle. Add --bundle FILE.")
    with existing(db) as database:
        if case is None:
            _report(verify_all(database))
        else:
            _report([verify_case(database, case_id_of(database, case))])


@audit.command()
def export(
    case: CaseId,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file. [default: standard output]")
    ] = None,
    db: Db = None,
) -> None:
    """Write a case's ledger and files as a bundle, signed with the server's key."""
    with existing(db) as database:
        made = bundle.export(database, case_id_of(database, case), datetime.now(UTC))
    # ASCII survives any editor, mailer or shell redirection.
    text = f"{made.model_dump_json(indent=1, ensure_ascii=True)}\n"
    if out is None:
        typer.echo(text, nl=False)
        return
    try:
        with out.open("x", encoding="ascii") as file:  # an earlier bundle is evidence
            file.write(text)
    except OSError as error:
        raise StepsignError(f"--out: cannot write {out}: {error.strerror}.") from None
    typer.echo(f"Wrote {out}, signed with the key {made.public_key}", err=True)


@audit.command("key")
def public_key(db: Db = None) -> None:
    """Print the public key that verifies this server's bundles."""
    with existing(db) as database, database.writing() as connection:
        key = secrets.signing_key(connection)
    print(secrets.public_hex(key))


def _verify_bundle(path: Path, key: str | None) -> None:
    if key is not None and not re.fullmatch(KEY_PATTERN, key := key.strip().lower()):
        raise StepsignError("--key: give the 64 hex digits that `stepsign audit key` prints.")
    try:
        bundle = read_bundle(path.read_bytes())
    except OSError as error:
        raise StepsignError(f"--bundle: cannot read {path}: {error.strerror}.") from None
    _report([(bundle.case_id, bundle_problems(bundle, key))])
    print(plain(f"Case {bundle.case_id}, exported at {bundle.exported_at}"))
    print(f"Ledger entries: {len(bundle.ledger)}. Files: {len(bundle.files)}.")
    print(f"Last hash {bundle.ledger[-1].hash}\nSigned by {bundle.public_key}")
    if key is None:
        print("Anyone can make a key. To prove that this is the server's, give it as --key.")


def _report(findings: Iterable[tuple[str, list[str]]]) -> None:
    checked = failed = 0
    for case_id, problems in findings:
        checked += 1
        if problems:
            failed += 1
            lines = [f"FAULT in case {case_id}", *(f"  {problem}" for problem in problems)]
            print(*(plain(line.replace("\n", " ")) for line in lines), sep="\n", flush=True)
    counted = f"Checked {checked:,} {'case' if checked == 1 else 'cases'}"
    print(f"{counted}: {failed:,} with faults." if failed else f"{counted}: no faults.")
    if failed:
        raise typer.Exit(1)
