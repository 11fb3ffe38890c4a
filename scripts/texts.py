"""`make texts`: bring each gettext catalogue into line with the texts that the code uses."""

import ast
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

from babel.messages import Catalog, pofile
from jinja2 import Environment
from jinja2.ext import extract_from_ast

import stepsign
from stepsign import Process
from stepsign.cli.loader import load_processes
from stepsign.core.actors import ADMIN, AUDITOR
from stepsign.core.case.events import STOPS
from stepsign.core.commands.effects import interrupted
from stepsign.engine.configure import configure
from stepsign.i18n.catalogue import LOCALE, Language, catalogue
from stepsign.i18n.process_texts import humanised
from stepsign.settings.model import load_settings
from stepsign.values.units import UNITS
from stepsign.web.localised import allowed

SOURCE = Path(stepsign.__file__).parent
APART = ("processes", "cli", "demo", "agent")  # with catalogues of their own, or in English
TRANSLATED = [language for language in get_args(Language) if language != "en"]
# The functions that take an id, and which of their arguments hold it and its plural.
TAKERS = {
    "Text": slice(2),
    "gettext": slice(2),
    "_": slice(2),
    "plural": slice(2),
    "text": slice(1),
}
TAKERS |= {"say": slice(1), "refuse": slice(2, 3), "stop": slice(2, 3)}


class Id(NamedTuple):
    forms: tuple[str, ...]  # the English text, and its plural if it has one
    context: str | None = None


def ids_by_folder() -> dict[Path, set[Id]]:
    own = [p for p in SOURCE.rglob("*.py") if p.relative_to(SOURCE).parts[0] not in APART]
    shared = {*_in_code(own), *_in_templates(), *(Id((unit, unit), "unit") for unit in UNITS)}
    shared |= {Id((humanised(role),)) for role in (ADMIN, AUDITOR)}
    shared |= {Id((wording,)) for wording in catalogue("en").reworded.values()}
    found = {LOCALE: shared}
    for process in load_processes([]):
        for spec, status in product(process._specs.values(), STOPS):
            for name, field in interrupted(spec, status).form.model_fields.items():
                shared |= {Id((text,)) for text in (humanised(name), field.description) if text}
        folder = process._leader._texts
        assert folder, f"{process.name} has no folder of texts"
        used = {*_in_code(folder.parent.rglob("*.py")), *_declared(process)}
        found[folder] = found.get(folder, set()) | used
    return {folder: set(filter(_has_words, ids)) for folder, ids in found.items()}


def read(path: Path) -> Catalog:
    if not path.exists():
        return Catalog(path.stem.replace("-", "_"))
    with path.open("rb") as file:
        return pofile.read_po(file, path.stem.replace("-", "_"))


def updated(path: Path, ids: set[Id]) -> Catalog:
    """A text that is used no more turns obsolete. It stays, since old records may hold its id."""
    catalog, template = read(path), Catalog()
    for forms, context in ids:
        template.add(forms if len(forms) > 1 else forms[0], context=context)
    obsolete = dict(catalog.obsolete)
    catalog.update(template, no_fuzzy_matching=True, update_creation_date=False)
    kept = {key: old for key, old in (obsolete | catalog.obsolete).items() if old.string}
    for message in catalog:
        message.flags.clear()
        if old := kept.pop(catalog._key_for(message.id, message.context), None):
            message.string = message.string or old.string
    catalog.obsolete = kept
    return catalog


def write(path: Path, catalog: Catalog) -> None:
    forms = f"Plural-Forms: {catalog.plural_forms}"
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n{forms}\\n"\n\n'
    with path.open("wb") as file:
        file.write(header.encode())
        pofile.write_po(file, catalog, width=0, omit_header=True, sort_output=True)


def _has_words(id: Id) -> bool:
    return bool(re.sub(r"{\w+}", "", id.forms[0]))


def _in_code(paths: Any) -> Iterator[Id]:
    for path in paths:
        code = path.read_text("utf-8")
        for call in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", getattr(call.func, "id", ""))
            if name in TAKERS and not (name == "text" and "sqlalchemy" in code):  # that is SQL
                given = (getattr(argument, "value", None) for argument in call.args[TAKERS[name]])
                if forms := tuple(each for each in given if isinstance(each, str)):
                    yield Id(forms)


def _in_templates() -> Iterator[Id]:
    for path in (SOURCE / "web/templates").rglob("*.html"):
        for _, _, given in extract_from_ast(Environment().parse(path.read_text("utf-8")), ["_"]):
            if forms := tuple(filter(None, given if isinstance(given, tuple) else (given,))):
                yield Id(forms)


def _declared(process: Process) -> Iterator[Id]:
    """Its titles, instructions and roles, and its fields' labels, descriptions and choices."""
    configured = configure([process], load_settings([process], {}, ambient=False))[process.name]
    texts, schemas = configured.texts, []
    found = [texts.title, texts.description, *map(humanised, configured.roles)]
    labels = {field for file in texts.english for field in file.fields}
    for file in texts.english:
        found += file.for_people.values()
        for upload in (upload for step in file.steps.values() for upload in step.uploads.values()):
            found.append(upload.reads)
            yield from (Id((heading,), "column") for heading in upload.columns.values())
    for name, spec in configured.steps.items():
        step = texts.step(name)
        found += [step.title, step.instructions, step.for_people, step.button]
        models = [spec.form, spec.result, *([spec.effect.plan] if spec.effect else ())]
        models += [reply.form for reply in spec.reply_forms]
        schemas += [model.model_json_schema() for model in models]
        schemas += [spec.preview._adapter.json_schema()] if spec.preview else []
    for report in configured.reports:
        found += [report._title, report._description]
        schemas.append(report._row.model_json_schema())
    definitions = {name: model for each in schemas for name, model in each.get("$defs", {}).items()}
    for model in (*schemas, *(m for each in schemas for m in each.get("$defs", {}).values())):
        for field, about in model.get("properties", {}).items() if model["title"] != "File" else ():
            labels |= {field, *map(str, allowed(about, definitions))}
            found.append(about.get("description", ""))
    yield from (Id((text,)) for text in found if text)
    yield from (Id((texts.label(field),), f"field {field}") for field in labels)


def main() -> None:
    for folder, ids in ids_by_folder().items():
        for language in TRANSLATED:
            path = folder / f"{language}.po"
            write(path, catalog := updated(path, ids))
            if lacking := sum(1 for m in catalog if m.id and not (m.string and all(m.string))):
                print(f"{path}: {lacking} to translate")


if __name__ == "__main__":
    main()
