"""What a form offers beside a file field: a sheet's template, and a choice of its columns."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from stepsign.core.errors import NotFound, Problem
from stepsign.http.body import Malformed, Unacceptable, parse_json
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.forms.widgets import Control
from stepsign.web.localised import LocalisedProcess


@dataclass(frozen=True)
class Picker:
    path: str
    columns: dict[str, str]  # what to call each, by name
    headings: list[str]  # those of the sheet
    picked: dict[str, Any]


def take_pickers(
    process: LocalisedProcess, step: str, form: Control, problems: Sequence[Problem]
) -> dict[str, Picker]:
    """By file field. Each takes the place of the control for the field that it fills.

    A refusal gives the sheet's headings, as its value `headings`.
    """
    sources = (problem.message.source for problem in problems if isinstance(problem.message, Text))
    headings = [heading for source in sources for heading in _headings(source)]
    controls, pickers = {child.path: child for child in form.children}, {}
    for name in controls:
        upload, picked = process.texts.upload(step, name), {}
        if field := controls.get(upload.picked_in):
            form.children.remove(field)
            with suppress(Malformed, Unacceptable):
                picked = found if isinstance(found := parse_json(field.value), dict) else {}
            others = {n: process.texts.label(n) for n in picked if n not in upload.columns}
            offered = dict.fromkeys([*headings, *map(str, picked.values())])
            pickers[name] = Picker(field.path, upload.columns | others, list(offered), picked)
    return pickers


def _headings(source: dict[str, Any]) -> Iterator[str]:
    for name, argument in source.get("arguments", {}).items():
        if name == "headings" and isinstance(argument, list):
            yield from map(str, argument)
        elif isinstance(argument, dict):
            yield from _headings(argument)


async def template(page: PageContext) -> Response:
    """An empty sheet, with headings in the reader's language."""
    path = page.request.path_params
    if path["process"] not in page.engine.processes:
        raise NotFound
    texts, sheet = page.process(path["process"]).texts, io.StringIO()
    if not (columns := texts.upload(path["step"], path["field"]).columns):
        raise NotFound
    # Excel needs the mark to read UTF-8, and in German it splits at semicolons.
    csv.writer(sheet, delimiter=";" if page.language == "de" else ",").writerow(columns.values())
    name = quote(f"{texts.step(path['step']).title}.csv", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(sheet.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")
