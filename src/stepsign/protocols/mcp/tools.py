"""The operations as tools, and the typed tools that are made from forms."""

from collections.abc import Awaitable, Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext

from stepsign.core.actors import Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import form_schema
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import BadRequest
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import file_list, layout_of
from stepsign.engine.engine import Engine
from stepsign.engine.views.data_parts import way_of
from stepsign.engine.views.text import TRIGGERS
from stepsign.protocols.operations import CASE_SCHEMA, OPERATIONS, Operation, Result

Context = ServerRequestContext[Any, Any]

_START, _ANSWER = OPERATIONS["start_case"], OPERATIONS["answer_step"]
_BRIEF_BY_DEFAULT = ("list_processes", "start_case", "answer_step", "cancel_case")
# The brief address lists only these, however many processes are served. The rest can be called.
BRIEFLY_LISTED = {
    "list_processes": "List the processes' names.",
    "start_case": "Open a case, with its first answer or to get that form. A refusal opens it too: "
    "go on with answer_step.",
    "answer_step": 'Answer an open step: {"step": NAME, ...fields}, with an item\'s "round". '
    '`errors` say how to mend it. To redo an earlier step: {"send_back": NAME, "comment": WHY}.',
    "get_case": 'Get a whole case. With detail "brief", get just its last result and open forms: '
    "use that after a signature, or if a step is open whose form you lack.",
    "list_cases": "List cases. With mine, the steps that wait for you, for up to `wait` seconds.",
    "cancel_case": "Cancel a case for good.",
    "list_records": "List the records of a register, such as vendors.",
    "ask_user": "Show your user the flat form of an open `human` step.",
}


@dataclass(frozen=True)
class Call:
    engine: Engine
    caller: Caller
    base_url: str
    brief: bool = False
    text_only: bool = False  # for a host that would show its model both copies

    async def run(self, operation: str, arguments: Json) -> Result:
        if self.brief and operation in _BRIEF_BY_DEFAULT and not arguments.get("detail"):
            arguments = arguments | {"detail": "brief"}
        return await OPERATIONS[operation](self.engine, self.caller, self.base_url, arguments)


@dataclass(frozen=True)
class Tool:
    listed: types.Tool
    run: Callable[[Call, Json], Awaitable[Result]]


def tools_of(engine: Engine) -> dict[str, Tool]:
    """Where two would have one name, the first keeps it: answer_step still reaches every step."""
    tools: dict[str, Tool] = {}
    for tool in _all(engine):
        tools.setdefault(tool.listed.name, tool)
    return tools


def briefly_listed(tool: types.Tool) -> types.Tool:
    def short(schema: Json) -> Json:
        kept: Json = {
            key: schema[key] for key in ("type", "anyOf", "enum", "required") if key in schema
        }
        if "items" in schema:
            kept["items"] = short(schema["items"])
        if "properties" in schema:
            kept["properties"] = {
                field: short(each)
                for field, each in schema["properties"].items()
                if field != "detail" or tool.name not in _BRIEF_BY_DEFAULT
            }
        return kept

    changes = {"description": BRIEFLY_LISTED[tool.name], "input_schema": short(tool.input_schema)}
    return tool.model_copy(update=changes | {"output_schema": None})


def _all(engine: Engine) -> Iterator[Tool]:
    served = engine.processes.values()
    yield from (_general(o) for o in OPERATIONS.values() if any(map(o.applies_to, served)))
    yield from map(_starting, engine.processes.values())
    if engine.settings.mcp_step_tools:
        for process in engine.processes.values():
            asked = (s for s in process.steps.values() if way_of(process, s)["trigger"] != "none")
            yield from (_answering(process, spec) for spec in asked)


def _general(operation: Operation[Any]) -> Tool:
    listed = types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=operation.schema,
        output_schema=CASE_SCHEMA if operation.name.endswith(("_case", "_step")) else None,
        annotations=types.ToolAnnotations(
            read_only_hint=operation.read_only,
            destructive_hint=operation.name in ("answer_step", "cancel_case"),
        ),
    )
    return Tool(listed, lambda call, given: call.run(operation.name, given))


def _starting(process: ConfiguredProcess) -> Tool:
    form, words = _Typed(process, process.first, _START, repeated=False), process.texts
    description = [
        f"Open a new case: {words.title}.",
        words.description,
        words.step(process.first.name).instructions,
        "Go on with answer_step, also if this answer is refused.",
    ]

    async def run(call: Call, given: Json) -> Result:
        return await call.run(_START.name, form.arguments(given) | {"process": process.name})

    return Tool(form.listed(f"start_{process.name}", words.title, description), run)


def _answering(process: ConfiguredProcess, spec: StepSpec) -> Tool:
    form, words = _Typed(process, spec, _ANSWER, repeated=True), process.texts.step(spec.name)
    description = [
        f"Answer step {process.numbers[spec.name]} of {process.name}, once it is open: "
        f"{words.title}.",
        f"Trigger: {spec.trigger}. Action: {spec.verb}. {TRIGGERS[spec.trigger]}",
        "It opens once for each item of a list. Give the item's `round`." if spec.each else "",
        words.instructions,
    ]

    async def run(call: Call, given: Json) -> Result:
        arguments = form.arguments(given)
        if isinstance(case_id := arguments.get("case_id"), str):
            found = (await call.engine.queries.get(call.caller, case_id)).process
            if found is not process:
                raise BadRequest(f"case_id: this is a case of {found.name}, not of {process.name}.")
        return await call.run(_ANSWER.name, arguments)

    return Tool(form.listed(f"{process.name}_{spec.name}", words.title, description), run)


class _Typed:
    """A form's fields beside an operation's own arguments, which take a `_` if a name is taken."""

    def __init__(
        self, process: ConfiguredProcess, spec: StepSpec, operation: Operation[Any], repeated: bool
    ) -> None:
        self._step, self._operation = spec.name, operation
        self._form = deepcopy(form_schema(process, spec, repeated))
        del self._form["properties"]["step"]
        self._own = {
            f"_{name}" if name in self._form["properties"] else name: name
            for name in operation.schema["properties"]
            if name not in ("process", "answer", "detail")
        }
        # A form's own list of files takes attachments too, so `files` works on every tool.
        self._lists_files = file_list(layout_of(spec.form)) == "files"
        if self._lists_files:
            listed, attachment = (
                self._form["properties"]["files"],
                operation.schema["properties"]["files"]["items"],
            )
            listed["items"] = {"anyOf": [listed["items"], attachment]}

    def listed(self, name: str, title: str, description: list[str]) -> types.Tool:
        source = self._operation.schema
        own = {shown: source["properties"][name] for shown, name in self._own.items()}
        required = [shown for shown, name in self._own.items() if name in source["required"]]
        schema = self._form | {
            "properties": self._form["properties"] | own,
            "required": required + [name for name in self._form["required"] if name != "step"],
        }
        return types.Tool(
            name=name,
            title=title,
            description="\n".join(filter(None, description)),
            input_schema=schema,
            output_schema=CASE_SCHEMA,
            annotations=_general(self._operation).listed.annotations,
        )

    def arguments(self, given: Json) -> Json:
        fields = {name: value for name, value in given.items() if name not in self._own}
        own = {name: given[shown] for shown, name in self._own.items() if shown in given}
        if self._lists_files and isinstance(listed := fields.get("files"), list):
            fields["files"] = [each for each in listed if not _is_attachment(each)]
            if isinstance(attached := own.get("files") or [], list):
                own["files"] = [*attached, *filter(_is_attachment, listed)]
        return own | {"answer": fields | {"step": self._step}}


def _is_attachment(value: object) -> bool:
    return isinstance(value, dict) and "base64" in value
