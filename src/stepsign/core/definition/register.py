"""Records that outlive a case: a process of one step, whose completed cases are their versions."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from unicodedata import normalize

from pydantic import BaseModel, Field, create_model

from stepsign.core.definition.process import Process
from stepsign.core.definition.steps import Check, Signers, StepSpec
from stepsign.core.errors import DefinitionError, Problem, Refused
from stepsign.core.schema.fields import layout_of
from stepsign.i18n.text import Text

if TYPE_CHECKING:
    from stepsign.core.case.view import Case

M = TypeVar("M", bound=BaseModel)

STEP = "record"
MAX_KEY = 200  # characters


class Register(Process, Generic[M]):
    """Served as a process of its name. Other steps read it with `case.record(register, key)`."""

    def __init__(
        self,
        name: str,
        record: type[M],
        *,
        key: str,
        role: str,
        check: Check[M] | None = None,
        signers: Signers[M] = (),
        title: str = "",
        description: str = "",
        settings: type[BaseModel] | None = None,
        texts: Path | None = None,
    ) -> None:
        """A holder of `role` sends the whole record, or sends it with `retired` to retire it."""
        super().__init__(name, title=title, description=description, settings=settings, texts=texts)
        _check(record, key)
        self._record, self._key, self._check = record, key, check
        retired = Field(False, description=Text("True takes this record out of use."))
        self._form = form = create_model(record.__name__, __base__=record, retired=(bool, retired))
        # If another change overtakes this one, its result differs, and it is proposed anew.
        self._version = create_model(record.__name__, __base__=form, version=(int, ...))
        spec = StepSpec(
            STEP,
            form,
            self._version,
            self._work,
            None,
            signers,
            role=role,
            headline=self._headline,
        )
        self._stages.append([self._checked(spec)])

    def derive(self, name: str, **_: Any) -> Process:
        raise DefinitionError(f"Declare {name} as a Register of its own, with a larger model.")

    def _add(self, spec: StepSpec, after: object = None) -> None:
        raise DefinitionError(f"The register {self.name} has its one step. Use a Process for more.")

    def _work(self, case: Case, given: Any) -> BaseModel:
        key = str(getattr(given, self._key))
        if len(normalize("NFKC", key)) > MAX_KEY or not any(map(str.isalnum, key)):
            fix = Text("Give a letter or digit, and at most {most} characters.", most=MAX_KEY)
            raise Refused(Problem(self._key, "invalid", fix))
        current = case._version_of(self, key)
        if given.retired and current is None:
            fix = Text("There is no record {key} to retire. Check its spelling.", key=key)
            raise Refused(Problem(self._key, "invalid", fix))
        problems: Iterable[Problem] = (self._check(case, given) or ()) if self._check else ()
        if problems := list(problems):
            raise Refused(*problems)
        values: dict[str, Any] = dict(given, version=current.number + 1 if current else 1)
        if current:  # other tables hold the key as it was first spelt
            values[self._key] = current.values[self._key]
        return self._version.model_construct(**values)

    def _headline(self, record: BaseModel) -> str:
        texts = (value for name, value in record if isinstance(value, str) and name != self._key)
        return f"{getattr(record, self._key)} {next(texts, '')}".strip()


def _check(record: object, key: str) -> None:
    if not (isinstance(record, type) and issubclass(record, BaseModel)):
        raise DefinitionError(f"A register's record is a pydantic model, not {record!r}.")
    fields = {field.name: field for field in layout_of(record)}
    if key not in fields or not fields[key].required or fields[key].kind not in ("text", "integer"):
        raise DefinitionError(f"Give key= a required text or integer field of {record.__name__}.")
    if taken := fields.keys() & {"retired", "version"}:
        raise DefinitionError(f"Each record gains the field {min(taken)}. Rename yours.")
