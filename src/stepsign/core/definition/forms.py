"""A step's form: as JSON Schema for the caller, and reading the caller's answer into it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.form_errors import problem_of
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, Refused, refusal
from stepsign.core.files import File
from stepsign.core.hashing import MAX_LEVELS, Json, is_shallow
from stepsign.core.schema.fields import Field, file_list, layout_of
from stepsign.i18n.process_texts import humanised
from stepsign.i18n.text import Text
from stepsign.values import Conventions

# A2A carries every number as a double, which is exact only this far.
MAX_INTEGER = 2**53 - 1
MAX_EXPONENT = 100  # a table holds every digit of 1e999999999


@cache
def form_schema(process: ConfiguredProcess, spec: StepSpec, repeated: bool) -> Json:
    """JSON Schema with no `$ref`. The result is shared: do not change it."""
    texts, step, model = process.texts, spec.name, spec.form
    source = model.model_json_schema()
    definitions = source.pop("$defs", {})

    def plain(schema: Json, field: Field) -> Json:
        schema = dict(schema)
        if options := schema.pop("anyOf", None):  # optional, or a number that may be a string
            kept = [option for option in options if option.get("type") != "null"]
            return plain({**kept[-1], **schema}, field)
        if field.kind == "file":
            given: Json = {key: schema[key] for key in ("title", "description") if key in schema}
            hint = texts.catalogue.text("The name of a file that is attached to the message.")
            return {"type": "string", "format": "file", "description": hint, **given}
        if reference := schema.pop("$ref", None):
            target = definitions[reference.rpartition("/")[2]]
            return plain({k: v for k, v in target.items() if k != "title"} | schema, field)
        if schema.get("default", ...) is None:
            del schema["default"]
        if field.kind == "list":
            schema["items"] = plain(schema["items"], field.fields[0])
        if field.kind == "group":
            schema["properties"] = {
                child.name: labelled(plain(schema["properties"][child.name], child), child.name)
                for child in field.fields
            }
            # Key order is lost on the way through protobuf.
            schema["propertyOrder"] = [child.name for child in field.fields]
            schema["additionalProperties"] = False
        return schema

    def labelled(schema: Json, name: str) -> Json:
        declared = schema.get("title", "")
        title = texts.label(name, "" if declared.lower() == humanised(name).lower() else declared)
        if described := schema.get("description"):
            schema = schema | {"description": texts.catalogue.gettext(described)}
        return schema | {"title": title}

    form = plain(source, Field(step, "group", fields=layout_of(model)))
    address: Json = {
        "step": {"type": "string", "const": step, "title": texts.catalogue.text("Step")}
    }
    if repeated:
        address["round"] = {"type": "integer", "minimum": 1, "title": texts.catalogue.text("Round")}
    form.pop("description", None)
    return form | {
        "title": texts.step(step).title,
        "properties": address | form["properties"],
        "propertyOrder": [*address, *form["propertyOrder"]],
        "required": ["step", *form.get("required", ())],
    }


def read_answer(
    spec: StepSpec,
    data: Json,
    files: Sequence[File],
    earlier: Sequence[File],
    conventions: Conventions,
) -> tuple[BaseModel, list[File]]:
    """The answer as the step's form, with its files, or a refusal of each bad field.

    It may name the `files` that came with it, or the `earlier` ones of a stored answer.
    """
    if len({file.name for file in files}) < len(files):
        raise refusal("", "ambiguous", Text("Two attached files have the same name. Rename one."))
    layout = layout_of(spec.form)
    tidier = _Tidier([*earlier, *files])
    values = tidier.group(layout, data, "")
    # A lone attachment needs no naming where the form has one place for it.
    places = [field.name for field in layout if field.kind == "file" and field.name not in values]
    spare = [file for file in files if file not in tidier.named]
    if name := file_list(layout):
        listed = values.get(name, [])
        if isinstance(listed, list) and (listed or spare):
            values[name] = list(dict.fromkeys([*listed, *spare]))
    elif len(places) == len(spare) == 1:
        values[places[0]] = spare[0]
    problems = tidier.problems
    try:
        answer = spec.form.model_validate(values, context=conventions, extra="forbid")
    except ValidationError as error:
        known = {problem.field for problem in problems}
        found = (problem_of(detail) for detail in error.errors(include_url=False))
        raise Refused(*problems, *(p for p in found if p.field not in known)) from None
    if problems:
        raise Refused(*problems)
    return answer, list(dict.fromkeys([*files, *(f for f in earlier if f in tidier.named)]))


class _Tidier:
    """Makes blank mean absent, finds named files, and stops what pydantic would let through."""

    def __init__(self, files: Sequence[File]) -> None:
        self.files = {key: file for file in files for key in (file.name, file.sha256)}
        self.named: set[File] = set()
        self.problems: list[Problem] = []

    def group(self, fields: tuple[Field, ...], values: Json, path: str) -> Json:
        known = {field.name: field for field in fields}
        tidy = {}
        for name, value in values.items():
            if name not in known:
                self._refuse(
                    path + name, Text("No such field. The fields are: {names}.", names=list(known))
                )
            elif (value := self._value(known[name], value, path + name)) is not None:
                tidy[name] = value
        return tidy

    def _value(self, field: Field, value: Any, path: str) -> Any:
        if isinstance(value, str):
            value = value.strip() or None
        if value is None:
            return None
        if field.kind == "group" and isinstance(value, dict):
            return self.group(field.fields, value, f"{path}.")
        if field.kind == "list" and isinstance(value, list):
            return [self._value(field.fields[0], v, f"{path}.{n}") for n, v in enumerate(value)]
        if field.kind == "file":
            return self._file(value, path)
        if fix := _why_invalid(field, value):
            self._refuse(path, fix)
        return value

    def _file(self, value: Any, path: str) -> File | None:
        key = value.get("sha256") if isinstance(value, dict) else value
        if isinstance(key, str) and key in self.files:
            self.named.add(self.files[key])
            return self.files[key]
        self._refuse(
            path, Text("Attach the file to this message as a file part, and give its name.")
        )
        return None

    def _refuse(self, path: str, message: str) -> None:
        self.problems.append(Problem(path, "invalid", message))


def _why_invalid(field: Field, value: Any) -> str | None:
    if isinstance(value, bool) and field.kind not in ("boolean", "json"):
        return Text("This is not a true-or-false field. Give its value.")
    if field.kind in ("date", "datetime") and not isinstance(value, str):
        return Text('Give the date as text, such as "2024-01-15".')
    if field.kind == "integer" and _too_large(value):
        return Text("Give a whole number of at most {most}.", most=str(MAX_INTEGER))
    if field.kind == "datetime" and value.replace(".", "", 1).lstrip("+-").isdigit():
        # pydantic would read 20240115 as seconds since 1970.
        return Text('Give a date and time, such as "2024-01-15T09:30+08:00".')
    if field.kind == "datetime" and _off_the_calendar(value):
        return Text("Give a moment that lies in the years 1 to 9999 in UTC too.")
    if field.kind == "json" and not is_shallow(value):
        return Text("Nest this at most {most} deep.", most=MAX_LEVELS)
    if field.kind == "decimal" and _too_long(value):
        return Text("Give a number within {most} digits of the decimal point.", most=MAX_EXPONENT)
    return None


def _too_large(value: Any) -> bool:
    try:
        return abs(float(value)) > MAX_INTEGER
    except OverflowError:
        return True
    except (TypeError, ValueError):
        return False  # not a number at all, which pydantic reports


def _too_long(value: Any) -> bool:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return False  # the field's own reader decides
    first = number.adjusted()
    last = first - len(number.as_tuple().digits) + 1
    return first > MAX_EXPONENT or last < -MAX_EXPONENT


def _off_the_calendar(text: str) -> bool:
    """Tables hold UTC, and some clients send the first or last day there is for "not set"."""
    try:
        moment = datetime.fromisoformat(text)
        moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        return True
    except ValueError:
        pass  # the field's own reader decides
    return False
