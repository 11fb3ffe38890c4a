"""`stepsign check`."""

from typing import Annotated

import typer

from stepsign.cli.authoring.diagram import mermaid, notes, openings
from stepsign.cli.common import split_flags
from stepsign.cli.display import plain
from stepsign.cli.loader import load_processes, located
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.core.schema.tables import ENTRY_COLUMNS, KEY_COLUMNS, plan_tables
from stepsign.engine.configure import configure
from stepsign.settings.model import load_settings


def check(
    processes: Annotated[
        list[str], typer.Argument(metavar="PROCESS...", help="Built-in names or .py files.")
    ],
) -> None:
    """Check a process, and print its steps, tables and a Mermaid diagram.

    It opens no database, and takes settings as `serve` does.
    """
    names, flags = split_flags(processes)
    if not names:
        raise StepsignError("Name what to check: stepsign check FILE.py")
    loaded = load_processes(names)
    with located(names):
        served = configure(loaded, load_settings(loaded, flags))
        reports = ["\n".join(_report(process)) for process in served.values()]
    print(plain("\n\n".join(reports)).plain)


def _report(process: ConfiguredProcess) -> list[str]:
    lines = [f"{process.name} ({process.texts.title}): no mistakes found."]
    if base := process.definition._base:
        lines.append(f"It is derived from {base.name}.")
    lines += [*(f"A case opens {opening}." for opening in openings(process)), "", "Steps"]
    width = max(map(len, process.steps))
    for name, spec in process.steps.items():
        lines.append(
            f"{process.numbers[name]:>4}. {name:{width}}  {'; '.join(notes(process, spec))}"
        )
    shared = (*KEY_COLUMNS, *ENTRY_COLUMNS)
    lines += ["", f"Tables (a step's also has {', '.join(shared)})"]
    for name, fields in process.layouts.items():
        for table in plan_tables(f"{process.name}_{name}", fields):
            own = (column for column in table.columns if column not in shared)
            lines.append(f"  {table.name}: {', '.join(own)}")
    return [*lines, "", "```mermaid", *mermaid(process), "```"]
