"""`stepsign serve`."""

import gc
import json
from typing import Annotated, Any

import typer

from stepsign.cli.common import Db, given
from stepsign.core.errors import StepsignError


def serve(
    processes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PROCESS]...", help="Built-in names or .py files. [default: all]"),
    ] = None,
    host: Annotated[str | None, typer.Option(help="[default: 127.0.0.1]")] = None,
    port: Annotated[int | None, typer.Option(help="[default: 10002]")] = None,
    db: Db = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where callers reach this server.")
    ] = None,
    open: Annotated[
        bool | None, typer.Option("--open", help="Let local agents in with no token.")
    ] = None,
    reload: Annotated[
        bool, typer.Option("--reload", help="Restart at each save. Cases are kept.")
    ] = False,
) -> None:
    """Serve processes to agents and people.

    Any other setting is a flag too, such as --language zh-TW or --procurement.NAME VALUE.
    """
    names, flags = split_flags(processes or [])
    options = given(host=host, port=port, db=db, public_url=public_url, open=open)
    if reload:
        from stepsign.cli.reload import serve_reloading

        serve_reloading(names, processes or [], options)
        return
    gc.disable()  # what is loaded now stays for good, so looking for garbage only delays the start
    from stepsign.cli.loader import load_processes
    from stepsign.server import run
    from stepsign.settings.model import load_settings

    loaded = load_processes(names)
    gc.freeze()
    gc.enable()
    run(loaded, load_settings(loaded, flags | options))


def split_flags(words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Plain words, and settings written as `--name value` or `--section.name=value`."""
    names: list[str] = []
    flags: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        if not word.startswith("--"):
            names.append(word)
            continue
        flag, equals, inline = word.partition("=")
        value = inline if equals else next(rest, None)
        if value is None:
            raise StepsignError(f"{flag} is not a flag, or lacks its value.")
        *sections, name = flag[2:].replace("-", "_").split(".")
        place = flags
        for section in sections:
            place = place.setdefault(section, {})
            if not isinstance(place, dict):
                raise StepsignError(f"{flag}: --{section} is a setting, and has none inside it.")
        try:
            place[name] = json.loads(value) if value.startswith(("[", "{")) else value
        except ValueError as error:
            raise StepsignError(f"{flag}: give a list or table as JSON: {error}") from None
    return names, flags
