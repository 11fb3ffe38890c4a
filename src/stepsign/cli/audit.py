"""`stepsign audit`."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from stepsign.audit import bundle
from stepsign.audit.accounts import account_problems
from stepsign.audit.bundle import KEY_PATTERN, bundle_problems, read_bundle
from stepsign.audit.passkeys import Pin, enrolment_problems, read_pin
from stepsign.audit.verify import count_cases, export_pin, snapshot, verify_all, verify_case
from stepsign.cli.cases import CaseId
from stepsign.cli.common import Db
from stepsign.cli.database import case_id_of, existing
from stepsign.cli.display import plain
from stepsign.core.errors import StepsignError
from stepsign.progress import with_progress
from stepsign.store.identity import secrets

audit = typer.Typer()

Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A new file. [default: standard output]")
]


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
    passkeys: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Pinned by `stepsign audit passkeys`.")
    ] = None,
    db: Db = None,
) -> None:
    """Check the ledgers of cases and accounts, and their rows. Exits with 1 on a fault."""
    if bundle and (case or db):
        raise StepsignError("--bundle is checked on its own. Leave out CASE and --db.")
    pin = read_pin(_read(passkeys, "--passkeys")) if passkeys else None
    if bundle:
        _verify_bundle(bundle, key, pin)
        return
    if key is not None:
        raise StepsignError("--key checks who signed a bundle. Add --bundle FILE.")
    with existing(db) as database:
        with snapshot(database) as (connection, _):
            total = count_cases(connection) if case is None else 1
            found = account_problems(connection) if case is None else []
            of_accounts = list(dict.fromkeys(found + enrolment_problems(connection, pin)))
        if case is None:
            _report(with_progress(verify_all(database, pin), total, "Verifying"), of_accounts)
        else:
            _report([verify_case(database, case_id_of(database, case), pin)], of_accounts)


@audit.command()
def export(
    case: CaseId,
    out: Out = None,
    db: Db = None,
) -> None:
    """Write a case's ledger and files as a bundle, signed with the server's key."""
    with existing(db) as database:
        made = bundle.export(database, case_id_of(database, case), datetime.now(UTC))
    _write(made.as_file(), out)
    if out:
        typer.echo(f"Wrote {out}, signed with the key {made.public_key}", err=True)


@audit.command("passkeys")
def pin_passkeys(out: Out = None, db: Db = None) -> None:
    """Write the passkeys, the rule and the steps' signers, to keep and to verify against."""
    with existing(db) as database:
        pin = export_pin(database)
    _write(pin.as_file(), out)
    typer.echo(plain(f"{pin.rule}{f', since {pin.since}' if pin.since else ''}."), err=True)
    for each in pin.passkeys:
        typer.echo(plain(f"{each.person}  {each.code}"), err=True)
    for process, steps in pin.steps.items():
        for name, step in steps.items():
            signers = (f"{s.role} if {s.if_field}" if s.if_field else s.role for s in step.signers)
            needed = ", ".join(signers) or "only the process's code knows when it needs a signer"
            typer.echo(plain(f"{process} {name}: {needed}"), err=True)
    typer.echo(f"Earlier approvals and steps, taken as they stand: {len(pin.earlier):,}", err=True)


@audit.command("key")
def public_key(db: Db = None) -> None:
    """Print the public key that verifies this server's bundles."""
    with existing(db) as database, database.writing() as connection:
        key = secrets.signing_key(connection, database.cipher)
    print(secrets.public_hex(key))


def _read(path: Path, flag: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StepsignError(f"{flag}: cannot read {path}: {error.strerror}.") from None


def _write(text: str, out: Path | None) -> None:
    if out is None:
        typer.echo(text, nl=False)
        return
    try:
        with out.open("x", encoding="ascii") as file:  # an earlier one is evidence
            file.write(text)
    except OSError as error:
        raise StepsignError(f"--out: cannot write {out}: {error.strerror}.") from None


def _verify_bundle(path: Path, key: str | None, pin: Pin | None) -> None:
    if key is not None and not re.fullmatch(KEY_PATTERN, key := key.strip().lower()):
        raise StepsignError("--key: give the 64 hex digits that `stepsign audit key` prints.")
    bundle = read_bundle(_read(path, "--bundle"))
    _report([(bundle.case_id, bundle_problems(bundle, key, pin))])
    print(plain(f"Case {bundle.case_id}, exported at {bundle.exported_at}"))
    print(f"Ledger entries: {len(bundle.ledger)}. Files: {len(bundle.files)}.")
    print(f"Last hash {bundle.ledger[-1].hash}\nSigned by {bundle.public_key}")
    if key is None:
        print("Anyone can make a key. To prove that this is the server's, give it as --key.")
    if bundle.passkeys and not pin:
        print("The bundle names its own passkeys. To check it against yours, give --passkeys.")


def _report(findings: Iterable[tuple[str, list[str]]], of_accounts: Sequence[str] = ()) -> None:
    checked = failed = 0
    if of_accounts:
        _print_fault("the accounts", of_accounts)
    for case_id, problems in findings:
        checked += 1
        if problems:
            failed += 1
            _print_fault(f"case {case_id}", problems)
    counted = f"Checked {checked:,} {'case' if checked == 1 else 'cases'}"
    if of_accounts:
        print(f"{counted}: {failed:,} with faults. The accounts have faults.")
    else:
        print(f"{counted}: {failed:,} with faults." if failed else f"{counted}: no faults.")
    if failed or of_accounts:
        raise typer.Exit(1)


def _print_fault(where: str, problems: Sequence[str]) -> None:
    lines = [f"FAULT in {where}", *(f"  {problem}" for problem in problems)]
    print(*(plain(line.replace("\n", " ")) for line in lines), sep="\n", flush=True)
