"""`stepsign cases` and `stepsign show`: read from the database, with no server."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from sqlalchemy import Connection

from stepsign.cli.common import Db
from stepsign.cli.database import case_id_of, existing
from stepsign.cli.display import plain, rendered
from stepsign.cli.loader import load_processes
from stepsign.core.case.state import CaseState, OpenStep
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.engine.configure import configure
from stepsign.engine.messages import outcome_of
from stepsign.engine.views.case_json import offered, record, summaries
from stepsign.processes import BUILT_IN
from stepsign.settings.model import load_settings
from stepsign.store import definitions
from stepsign.store.case_search import Filter
from stepsign.store.cases import load

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, as the API gives it.")]
CaseId = Annotated[str, typer.Argument(metavar="CASE", help="Its id, or the start of it.")]


def cases(
    search: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help="Part of a number, name, item, headline or id."),
    ] = None,
    process: str | None = None,
    state: Annotated[str | None, typer.Option(help="Such as auth-required or completed.")] = None,
    step: Annotated[str | None, typer.Option(help="Cases that wait at this step.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50,
    page: Annotated[str, typer.Option(metavar="TOKEN", help="Go on after an earlier list.")] = "",
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """List cases, the latest change first."""
    wanted = Filter(process, state, step, search=" ".join(search or ()))
    with existing(db) as database, database.reading() as connection:
        found = summaries(connection, None, wanted, limit, page)
    if as_json:
        _print_json(found)
        return
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, show_lines=True)
    for title in ("Case", "Headline and opener", "State and step", "Changed (UTC)"):
        table.add_column(title, overflow="fold", no_wrap=title in ("Case", "State and step"))
    for case in found["cases"]:
        cells = (
            [case["id"][:8], case["process"]],
            [case["headline"], case["opener"]["name"]],
            [case["state"], *case["steps"]],
            _moment(case["updated_at"]).split(),
        )
        table.add_row(*(plain("\n".join(lines)) for lines in cells))
    Console().print(table if found["cases"] else "No cases found.")
    if found["next_page"]:
        print(f"For more, add: --page {found['next_page']}")


def show(
    case: CaseId,
    as_json: AsJson = False,
    code: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Your process, for the forms and documents in --json."),
    ] = None,
    db: Db = None,
) -> None:
    """Show a case: its steps, what it waits for, and all that happened."""
    with existing(db) as database, database.reading() as connection:
        state = load(connection, case_id_of(database, case))
        assert state  # a case is never deleted
        found = record(connection, state)
        if as_json:
            _print_json(found | _offered(connection, state, code))
            return
    console = Console()
    for title, *parts in _sections(found, state):
        console.rule(plain(title, "bold"), align="left", style="dim")
        console.print(*(rendered(part) for part in parts if part), sep="\n")
        console.print()


def _offered(connection: Connection, case: CaseState, code: str | None) -> Json:
    """As the server gives them, or null where the code that it runs is not at hand."""
    loaded = load_processes([code or case.process]) if code or case.process in BUILT_IN else []
    settings = load_settings(loaded, {})
    # The setting may also name steps of the server's other processes.
    steps = {name for p in loaded for s in p._specs for name in (s, f"{p.name}:{s}")}
    own = [name for name in settings.people_only if name in steps]
    process = configure(loaded, settings.model_copy(update={"people_only": own})).get(case.process)
    if not process or process.layouts != definitions.installed(connection).get(case.process):
        if code:
            raise StepsignError(f"--code: {code} is not the {case.process} that was last served.")
        return {"open": None, "documents": None}
    return offered(outcome_of(connection, process, case), settings.url)


def _sections(case: Json, state: CaseState) -> Iterator[tuple[Any, ...]]:
    about = {
        "case": case["id"],
        "process": case["process"],
        "state": f"{case['state']}: {case['reason']}" if case["reason"] else case["state"],
        "opened": f"{_moment(case['opened_at'])} UTC by {_who(case['opener'])}",
    }
    if parent := state.position.parent:
        about["parent"] = f"{parent.case_id} ({parent.process})"
    yield case["headline"] or case["process"], about
    several = {turn["step"] for turn in case["entries"] + case["waiting"] if turn["round"] > 1}

    def named(turn: Json) -> str:
        return f"{turn['step']}, round {turn['round']}" if turn["step"] in several else turn["step"]

    for entry in case["entries"]:
        if entry["submission"]:
            title = f"{entry['step']} (superseded)" if entry["superseded_by"] else named(entry)
            yield title, *_submitted(entry)
    for open_step, stored in zip(case["waiting"], state.position.open.values(), strict=True):
        if held := open_step["proposal"]:
            roles = ", ".join(held["missing_roles"])
            yield f"{named(open_step)} waits for a signature: {roles}", *_submitted(held)
        elif awaited := _awaited(stored):
            yield f"{named(open_step)} waits {awaited}", {"since": _moment(open_step["since"])}
        elif effect := open_step["effect"]:
            status = effect["status"].replace("_", " ")
            yield f"{named(open_step)}: {status}", {"note": effect["note"] or None}, effect["plan"]
        else:
            person = state.position.successors.get(stored.person or "", stored.person)
            waiting = {"since": _moment(open_step["since"]), "in charge": person or stored.assignee}
            yield f"{named(open_step)} waits for an answer", waiting, open_step["draft"]
    yield "Ledger", {str(event["seq"]): _told(event) for event in case["ledger"]}


def _awaited(step: OpenStep) -> str | None:
    """Where no caller is waited for."""
    if step.event_key is not None:
        return f"for the event {step.event_key}"
    if step.due:
        return f"until {_moment(step.due.isoformat())} UTC"
    return (
        f"for the case {step.run.child}" if step.working and step.run and step.run.child else None
    )


def _submitted(holder: Json) -> tuple[Json, ...]:
    done = holder["submission"]
    signed = [
        f"{_moment(s['at'])} by {s['by']}"
        + (f" for {', '.join(s['on_behalf_of'])}" if s["on_behalf_of"] else "")
        + (f": {s['comment']}" if s["comment"] else "")
        for s in holder["signatures"]
    ]
    about = {
        "entered": f"{_moment(done['at'])} by {_who(done['by'])}",
        "signed": signed,
        "warnings": [warning["text"] for warning in done["warnings"]],
        "files": [file["name"] for file in done["files"]],
    }
    return about, done["result"]


def _told(event: Json) -> str:
    data, actor = event["data"], event["actor"]
    words = (_moment(event["at"]), event["kind"].replace("_", " "), event["step"])
    line = " ".join(filter(None, words)) + (f" by {actor['name']}" if actor else "")
    errors = (f"{e['field'] or 'message'}: {e['message']}" for e in data.get("errors", ()))
    notes = filter(None, (*map(data.get, ("comment", "reason", "message", "error")), *errors))
    return "\n".join([line, *(f"  {note}" for note in notes)])


def _who(actor: Json) -> str:
    person = f" for {actor['acts_for']}" if actor["acts_for"] else ""
    return f"{actor['name']} ({actor['kind']}{person})"


def _moment(written: str) -> str:
    return f"{datetime.fromisoformat(written).astimezone(UTC):%Y-%m-%d %H:%M}"


def _print_json(value: Json) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False, indent=2).encode())
