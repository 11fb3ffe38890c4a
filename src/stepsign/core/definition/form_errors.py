"""pydantic's errors as problems, with texts that can be translated."""

import re
from typing import Any

from pydantic_core import ErrorDetails

from stepsign.core.errors import Problem
from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

_PASSED_CODES = {"ambiguous", "unit_mismatch"}


def problem_of(detail: ErrorDetails) -> Problem:
    path, kind, context = ".".join(map(str, detail["loc"])), detail["type"], detail.get("ctx", {})
    if kind == "missing":
        return Problem(path, "missing", Text("This field is required. Give its value."))
    if kind == "model_type":  # pydantic's text names the Python class
        return Problem(path, "invalid", Text("Give an object with the fields that the form lists."))
    if kind == "too_short":
        fix = Text("This list is too short. Give at least {least}.", least=context["min_length"])
        return Problem(path, "missing", fix)
    message = detail["msg"].removeprefix("Value error, ")
    # A validator's own text comes in the context.
    error = context.get("error")
    said = (context.get("message"), *(error.args if isinstance(error, Exception) else ()))
    if own := next((text for text in said if isinstance(text, Text)), None):
        message = own
    elif text := _text_of(kind, context):
        message = Text.rendered(message, text.source, "en")  # programs get pydantic's English
    return Problem(path, kind if kind in _PASSED_CODES else "invalid", message)


def _text_of(kind: str, context: dict[str, Any]) -> Text | None:
    match kind, context:
        case "greater_than", {"gt": limit}:
            return Text("Input should be greater than {limit}", limit=limit)
        case "greater_than_equal", {"ge": limit}:
            return Text("Input should be greater than or equal to {limit}", limit=limit)
        case "less_than", {"lt": limit}:
            return Text("Input should be less than {limit}", limit=limit)
        case "less_than_equal", {"le": limit}:
            return Text("Input should be less than or equal to {limit}", limit=limit)
        case "string_too_long", {"max_length": count}:
            return Text(
                "String should have at most {count} character",
                "String should have at most {count} characters",
                count=count,
            )
        case "string_too_short", {"min_length": count}:
            return Text(
                "String should have at least {count} character",
                "String should have at least {count} characters",
                count=count,
            )
        case "too_long", {"max_length": count}:
            return Text(
                "List should have at most {count} item",
                "List should have at most {count} items",
                count=count,
            )
        case "string_pattern_mismatch", {"pattern": pattern}:
            return Text("String should match pattern '{pattern}'", pattern=pattern)
        case "literal_error" | "enum", {"expected": expected}:
            return Text("Input should be {choice}", choice=either(expected.rsplit(" or ", 1)))
    return _EXPECTED.get(re.sub("_(type|parsing|from_float|from_date(time)?_parsing)$", "", kind))


# By the type that was expected: int stands for int_type, int_parsing and int_from_float.
_EXPECTED = {
    "string": Text("Input should be a valid string"),
    "int": Text("Input should be a valid integer"),
    "float": Text("Input should be a valid number"),
    "finite_number": Text("Input should be a finite number"),
    "decimal": Text("Input should be a valid decimal"),
    "bool": Text("Input should be a valid boolean"),
    "list": Text("Input should be a valid list"),
    "dict": Text("Input should be a valid dictionary"),
    "date": Text("Input should be a valid date"),
    "datetime": Text("Input should be a valid datetime"),
    "timezone_aware": Text("Input should have timezone info"),
    "url": Text("Input should be a valid URL"),
}
