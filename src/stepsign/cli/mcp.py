"""`stepsign mcp` and `stepsign mcp config`."""

import asyncio
import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from stepsign.cli.common import Db, given, split_flags
from stepsign.cli.loader import load_processes
from stepsign.core.errors import StepsignError
from stepsign.protocols.mcp.stdio_proxy import endpoint, proxy
from stepsign.settings.model import load_settings
from stepsign.store.database import sqlite_path


def mcp(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[config] [PROCESS]...", help="Built-in names or .py files. [default: all]"
        ),
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Reach this running server, and open no database.")
    ] = None,
    token: Annotated[
        str | None, typer.Option(envvar="STEPSIGN_TOKEN", help="Whom to act as. Or: STEPSIGN_TOKEN")
    ] = None,
    db: Db = None,
    folder: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Run here, where stepsign.toml is."),
    ] = None,
    brief: Annotated[bool, typer.Option("--brief", help="Reply with only what is new.")] = False,
) -> None:
    """Serve MCP on stdio, for an assistant that starts its servers itself.

    On a database and with no token, it acts as an agent with every working role, and cannot sign.
    Any setting is a flag too. With `config` first, it prints the mcpServers JSON for the rest.
    """
    words, token = words or [], (token or "").strip() or None
    wants_config = words[:1] == ["config"]
    names, flags = split_flags(words[wants_config:])
    if url and (names or flags or db):
        raise StepsignError("With --url, that server has the processes, --db and the settings.")
    if folder:
        os.chdir(folder)
    stdout = _take_stdout()
    if wants_config:
        entry = _remote_entry(url) if url else _local_entry(names, flags | given(db=db))
        entry["args"] += ["--brief"] if brief else []
        if token:
            entry["env"]["STEPSIGN_TOKEN"] = token
        servers = {"mcpServers": {"stepsign": {"command": sys.executable, **entry}}}
        print(json.dumps(servers, indent=2, ensure_ascii=False), file=stdout, flush=True)
    elif url:
        asyncio.run(proxy(endpoint(url, brief), token, stdout))
    else:
        _serve(names, flags | given(db=db), token, stdout, brief)


def _take_stdout() -> TextIO:
    """From here on, whatever a process or its children print goes to stderr."""
    stdout = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return stdout


def _serve(
    names: list[str], flags: dict[str, Any], token: str | None, stdout: TextIO, brief: bool
) -> None:
    from stepsign.app import wire  # slow, and --url needs none of these
    from stepsign.ops import logs
    from stepsign.protocols.mcp.stdio import serve

    processes = load_processes(names)
    settings = load_settings(processes, flags)
    logs.configure(settings)
    # No first person is made here: their token would land in a log that the assistant can read.
    engine = wire(processes, settings)

    async def run() -> None:
        async with engine.serving():
            await serve(engine, token, stdout, brief)

    with closing(engine.store):
        asyncio.run(run())


def _remote_entry(url: str) -> dict[str, Any]:
    return {
        "args": ["-m", "stepsign", "mcp", "--url", str(endpoint(url))],
        "env": {"STEPSIGN_TOKEN": "the token from: stepsign agent add NAME"},
    }


def _local_entry(names: list[str], flags: dict[str, Any]) -> dict[str, Any]:
    """An assistant starts its servers in a folder of its own, and passes on few variables."""
    db = load_settings(load_processes(names), flags).db
    env = {name: value for name, value in os.environ.items() if name.startswith("STEPSIGN_")}
    args = [str(Path(name).resolve()) if name.endswith(".py") else name for name in names]
    args += ["--folder", str(Path.cwd())]
    if path := sqlite_path(db):
        args += ["--db", str(path.resolve())]
    else:
        env["STEPSIGN_DB"] = db  # other users of the machine can read a command line
    for name, value in flags.items():
        if name != "db":
            written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            args.append(f"--{name.replace('_', '-')}={written}")
    return {"args": ["-m", "stepsign", "mcp", *args], "env": env}
