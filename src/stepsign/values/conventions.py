"""What every reader shares: conventions, problems, clean text and the tie to pydantic."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from stepsign.i18n.joining import sentences
from stepsign.i18n.text import Text

MAX_LENGTH = 200

_LOOKALIKES = str.maketrans("−–—’‘ʼ", "---'''", "\u200b\u200e\u200f\u2060\ufeff")


@dataclass(frozen=True)
class Conventions:
    """Decides text that has several readings. Without a decision such text is refused."""

    currency: str | None = None
    date_order: Literal["DMY", "MDY"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    ton: Literal["metric", "short", "long"] | None = None
    jin: Literal[500, 600] | None = None


NO_CONVENTIONS = Conventions()
# Answers are validated with the server's conventions as the context, and stored values with none.
NOT_AN_ANSWER = Conventions()


class ValueProblem(ValueError):
    """A value that cannot be read or used. The message says the fix."""

    def __init__(self, code: Literal["invalid", "ambiguous", "unit_mismatch"], message: str):
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def ambiguous(text: str, readings: str, fix: str) -> ValueProblem:
    cause = Text("{text!r} may mean {readings}.", text=text, readings=readings)
    return ValueProblem("ambiguous", sentences(cause, fix))


def unreadable(text: str, wanted: str, example: str) -> ValueProblem:
    fix = Text("Write {wanted}, such as '{example}'.", wanted=wanted, example=example)
    return ValueProblem("invalid", sentences(Text("Cannot read {text!r}.", text=text), fix))


def fold(text: str) -> str:
    """Turn full-width characters and typographic spaces into plain ones."""
    if text.isascii():
        return text
    # NFKC alone would turn 10² into 102.
    return "".join(
        char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char)
        for char in text
    ).translate(_LOOKALIKES)


def clean(text: object, example: str) -> str:
    if not isinstance(text, str):
        raise ValueProblem(
            "invalid", Text("Write this as a string, such as '{example}'.", example=example)
        )
    if len(text) > MAX_LENGTH:
        fix = Text("Write it like '{example}'.", example=example)
        limit = Text("A value has at most {most} characters.", most=MAX_LENGTH)
        raise ValueProblem("invalid", sentences(limit, fix))
    return " ".join(fold(text).split())


def has_chinese(text: str) -> bool:
    return any("\u4e00" <= char <= "\u9fff" for char in text)


def any_of(names: Iterable[str]) -> str:
    """A pattern for the longest of these names that does not stop inside a Latin word."""
    ordered = sorted(names, key=lambda name: (-len(name), name))
    latin = "|".join(re.escape(name) for name in ordered if re.search("[a-zA-Z]$", name))
    other = "|".join(re.escape(name) for name in ordered if not re.search("[a-zA-Z]$", name))
    return f"(?:{other or '(?!)'}|(?:{latin})(?![a-zA-Zäöüß²³]))"


def field_schema(
    read: Callable[[Any, Conventions], Any], write: Callable[[Any], str]
) -> CoreSchema:
    """A pydantic schema that reads with the conventions of the validation context."""

    def validate(value: Any, info: core_schema.ValidationInfo) -> Any:
        conventions = info.context if isinstance(info.context, Conventions) else NOT_AN_ANSWER
        try:
            return read(value, conventions)
        except ValueProblem as problem:
            raise PydanticCustomError(
                problem.code, "{message}", {"message": problem.message}
            ) from None

    def serialize(value: Any, info: core_schema.SerializationInfo) -> Any:
        return write(value) if info.mode_is_json() else value

    return core_schema.with_info_plain_validator_function(
        validate,
        serialization=core_schema.plain_serializer_function_ser_schema(serialize, info_arg=True),
    )
