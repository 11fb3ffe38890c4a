"""`stepsign serve`."""

import gc
from typing import Annotated

import typer

from stepsign.cli.common import Db, Processes, given, split_flags
from stepsign.cli.loader import load_processes
from stepsign.settings.model import load_settings


def serve(
    processes: Processes = None,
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
    workers: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="Processes, on PostgreSQL.")
    ] = 1,
) -> None:
    """Serve processes to agents and people.

    Any other setting is a flag too, such as --language zh-TW or --procurement.NAME VALUE.
    """
    names, flags = split_flags(processes or [])
    options = given(host=host, port=port, db=db, public_url=public_url, open=open)
    if reload:
        from stepsign.cli.reload import serve_reloading

        serve_reloading(names, processes or [], options | {"workers": workers})
        return
    gc.disable()  # what is loaded now stays for good, so looking for garbage only delays the start
    from stepsign.server import run

    loaded = load_processes(names)
    gc.freeze()
    gc.enable()
    run(loaded, load_settings(loaded, flags | options), workers)
