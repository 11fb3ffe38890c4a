"""What several commands share: their flags, and the settings that those give."""

import json
from typing import Annotated, Any

import typer

from stepsign.core.errors import StepsignError
from stepsign.settings.model import Settings, load_settings

Db = Annotated[
    str | None, typer.Option(metavar="PATH_OR_URL", help="The database. [default: stepsign.db]")
]
PublicUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where the server is. [default: as for `serve`]")
]
Processes = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PROCESS]...", help="Built-in names or .py files. [default: all]"),
]


def given(**flags: Any) -> dict[str, Any]:
    """The flags that were set. The others come from the environment or stepsign.toml."""
    return {name: value for name, value in flags.items() if value is not None}


def settings_with(**flags: Any) -> Settings:
    return load_settings([], given(**flags))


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
