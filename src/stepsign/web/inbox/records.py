"""A register's change in the inbox: the form that starts from a record, and what it changes."""

from contextlib import suppress

from stepsign.core.case.records import Version
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.register import STEP
from stepsign.core.errors import NotFound, Problem
from stepsign.core.files import by_name
from stepsign.core.hashing import Json
from stepsign.engine.messages import Message
from stepsign.http.body import check_text
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.forms.parse import FormAnswer

MAX_SUGGESTED = 2_000  # records


def may_change(page: PageContext, register: ConfiguredProcess) -> bool:
    roles = (register.first.role or "", *register.first.other_roles)
    return any(page.caller.holds(role, register.name) for role in roles)


async def current_version(page: PageContext, process: str, values: Json) -> Version | None:
    """Of the record that these values are for, if the process is a register."""
    if page.process(process).key_fields:
        with suppress(NotFound):
            key = check_text(page.process(process).key_in(values))
            return await page.engine.queries.version(page.caller, process, key)
    return None


async def suggested(page: PageContext, register: str) -> list[str]:
    """The names of the records in use, for a reader who may see them."""
    if register not in page.registers:
        return []
    found = await page.engine.queries.records(page.caller, register, "", MAX_SUGGESTED)
    key = page.process(register).key_fields[0]
    in_use = (each.values for each in found if not each.values.get("retired"))
    return sorted({str(values.get("name") or values[key]) for values in in_use})


async def prefilled(page: PageContext, process: str) -> FormAnswer | None:
    """The record that the address names, with its files."""
    query, queries = page.request.query_params, page.engine.queries
    if "key" not in query:
        return None
    version = await queries.version(page.caller, process, check_text(query["key"]))
    if version is None:
        raise NotFound
    seen = await queries.get(page.caller, version.case_id)
    done = next(e.submission for e in seen.case.standing if e.step == STEP and e.submission)
    files = {file: (await queries.file(seen, file.sha256))[1] for file in done.files}
    values = by_name(version.values) | {"retired": "retire" in query}
    return FormAnswer(values, files, base=version.case_id)


async def overwrites(page: PageContext, opening: Message) -> Problem | None:
    """A form holds the whole record, so it must start from the version that it replaces."""
    current = await current_version(page, opening.process, opening.data or {})
    own = page.engine.commands.case_id(page.caller, opening)  # a repeat finds its own version
    if current is None or current.case_id in (page.form.get("_base"), own):
        return None
    fix = Text(
        "This record exists already, or has changed since you opened the form. Change it from its "
        "page in the register."
    )
    return Problem(page.process(opening.process).key_fields[0], "duplicate", fix)


def beyond(values: Json, shown: Json) -> Json:
    """The values that say more than `shown` does."""
    known = {"proceed": True} | shown
    return {name: value for name, value in values.items() if value not in (None, known.get(name))}
