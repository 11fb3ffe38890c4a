"""Records that outlive a case: a process of one step, whose completed cases are their versions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from unicodedata import normalize

from pydantic import BaseModel, Field, create_model

from stepsign.core.definition import validation
from stepsign.core.definition.process import Process
from stepsign.core.definition.steps import Background, Check, Signers, Step, StepSpec
from stepsign.core.errors import DefinitionError, Problem, Refused
from stepsign.core.keys import key_in
from stepsign.core.schema.fields import as_model, layout_of
from stepsign.core.schema.indexes import IndexPlan
from stepsign.i18n.text import Text

if TYPE_CHECKING:
    from stepsign.core.case.records import Version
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
        key: str | Sequence[str],
        role: str | Sequence[str],
        aliases: Callable[[M], Iterable[str]] | None = None,
        headers: Mapping[str, Sequence[str]] | None = None,
        check: Check[M] | None = None,
        signers: Signers[M] = (),
        title: str = "",
        description: str = "",
        settings: type[BaseModel] | None = None,
        texts: Path | None = None,
        beside: Process | None = None,
    ) -> None:
        """A holder of `role` sends the whole record, or sends it with `retired` to retire it."""
        super().__init__(
            name,
            title=title,
            description=description,
            settings=settings,
            texts=texts,
            beside=beside,
        )
        self._key_fields = [key] if isinstance(key, str) else list(key)
        _check(record, self._key_fields)
        roles = list(role) if isinstance(role, list | tuple) and role else [role]
        for each in roles:
            validation.check_role(each)
        self._record, self._key, self._check = record, " ".join(self._key_fields), check
        self._aliases, self._headers = aliases, headers or {}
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
            role=str(roles[0]),
            other_roles=tuple(map(str, roles[1:])),
            headline=self._headline,
        )
        self._stages.append([self._checked(spec)])
        self.change: Step[M] = Step(name, STEP)  # for `posts`

    def background(self, make: Background[M]) -> Background[M]:
        """Decorates `(db, case, record) -> Summary`, for a record's page and its signers."""
        validation.check_function("A background", make, "db", "case", "record")
        self._specs[STEP] = self._stages[0][0] = replace(self._specs[STEP], background=make)
        return make

    def derive(self, name: str, **_: Any) -> Process:
        raise DefinitionError(f"Declare {name} as a Register of its own, with a larger model.")

    def _add(self, spec: StepSpec, after: object = None) -> None:
        raise DefinitionError(f"The register {self.name} has its one step. Use a Process for more.")

    def _key_in(self, values: Mapping[str, object]) -> str:
        return key_in(values, self._key)

    def _key_index(self) -> IndexPlan:
        """For a record's history. One field is short enough for any index."""
        return IndexPlan(f"{self.name}_{STEP}", (self._key_fields[0],))

    def _index_plans(self) -> list[IndexPlan]:
        return [*super()._index_plans(), self._key_index()]

    def _check_key(self, given: BaseModel) -> None:
        for place, name in enumerate(self._key_fields):
            part = normalize("NFKC", str(getattr(given, name)))
            if len(part) > MAX_KEY or not any(map(str.isalnum, part)):
                fix = Text("Give a letter or digit, and at most {most} characters.", most=MAX_KEY)
                raise Refused(Problem(name, "invalid", fix))
            if place and "/" in part:  # or two keys could read alike
                raise Refused(Problem(name, "invalid", Text("Write this without a slash.")))

    def _work(self, case: Case, given: Any) -> BaseModel:
        self._check_key(given)
        key = self._key_in(dict(given))
        current = case._version_of(self, key)
        if given.retired and current is None:
            fix = Text("There is no record {key} to retire. Check its spelling.", key=key)
            raise Refused(Problem(self._key_fields[0], "invalid", fix))
        problems: Iterable[Problem] = (self._check(case, given) or ()) if self._check else ()
        if problems := list(problems) or list(self._taken(case, given, current)):
            raise Refused(*problems)
        values: dict[str, Any] = dict(given, version=current.number + 1 if current else 1)
        if current:  # other tables hold the key as it was first spelt
            values |= {name: current.values[name] for name in self._key_fields}
        return self._version.model_construct(**values)

    def _aliases_of(self, record: Any) -> list[str]:
        return sorted(set(filter(None, self._aliases(record) if self._aliases else ())))

    def _taken(self, case: Case, given: Any, current: Version | None) -> Iterable[Problem]:
        for alias in () if given.retired else self._aliases_of(given):
            other = case._registers(self).aliased(self, alias)
            if other and self._in_use(other, alias) and not (current and other.key == current.key):
                fix = Text(
                    "{alias} stands for the record {key} already. Change that record, or use "
                    "another name.",
                    alias=alias,
                    key=self._key_in(other.values),
                )
                yield Problem("", "duplicate", fix)

    def _in_use(self, found: Version | None, alias: str | None = None) -> M | None:
        """The record's own values must bear out an alias: the index of them is in no ledger."""
        record = as_model(self._record, found.values) if found and not found.retired else None
        return record if record and (alias is None or alias in self._aliases_of(record)) else None

    def _headline(self, record: BaseModel) -> str:
        texts = (v for name, v in record if isinstance(v, str) and name not in self._key_fields)
        return f"{self._key_in(dict(record))} {next(texts, '')}".strip()


def _check(record: object, key: list[str]) -> None:
    if not (isinstance(record, type) and issubclass(record, BaseModel)):
        raise DefinitionError(f"A register's record is a pydantic model, not {record!r}.")
    fields = {field.name: field for field in layout_of(record)}
    fit = {name for name, f in fields.items() if f.required and f.kind in ("text", "integer")}
    if not key or not fit.issuperset(key):
        raise DefinitionError(f"Give key= a required text or integer field of {record.__name__}.")
    if taken := fields.keys() & {"retired", "version"}:
        raise DefinitionError(f"Each record gains the field {min(taken)}. Rename yours.")
