"""A report's rows as of a day: a page of them, or all in a file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import IO, Any

from pydantic import BaseModel
from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Report
from stepsign.core.errors import BadRequest, DefinitionError, NotFound
from stepsign.core.hashing import Json
from stepsign.engine.views import sheets
from stepsign.i18n.text import Text
from stepsign.store.query_reader import QueryReader
from stepsign.values import Money, Quantity, UnitPrice, ValueProblem
from stepsign.values.dates import read_day

MEDIA_TYPES = {"csv": "text/csv", "xlsx": sheets.XLSX, "json": "application/json"}


@dataclass
class Tally:
    """Of the rows that have passed. Each currency has sums of its own."""

    count: int = 0
    totals: dict[str, dict[str, Money]] = field(default_factory=dict)


@dataclass(frozen=True)
class Asked:
    process: ConfiguredProcess
    report: Report[Any]
    as_of: date
    since: date | None
    final: bool  # the day is over

    @classmethod
    def of(
        cls, process: ConfiguredProcess, report: Report[Any], now: datetime, as_of: str, since: str
    ) -> "Asked":
        """The days are as they were typed. By default it is today, and since the beginning."""
        today = now.astimezone(process.timezone).date()
        last, first = _day(process, "as_of", as_of) or today, _day(process, "since", since)
        if first and not report._spans:
            raise BadRequest(Text("This report is of one day. Give no first day."), "since")
        if first and first > last:
            raise BadRequest(Text("The first day is after the last. Swap them."), "since")
        return cls(process, report, last, first, last < today)

    @property
    def title(self) -> str:
        return self.process.catalogue.gettext(self.report._title)

    def file_name(self, format: str) -> str:
        parts = (self.report.name.replace("_", "-"), self.since, self.as_of)
        return f"{'-'.join(str(part) for part in parts if part)}.{format}"

    def page(self, db: Connection, skip: int, size: int) -> tuple[list[BaseModel], Tally]:
        """The tally is of all rows."""
        tally = Tally()
        return [row for row in self._rows(db, tally) if skip < tally.count <= skip + size], tally

    def as_json(self, rows: Iterable[BaseModel], tally: Tally) -> Json:
        totals = [
            {name: str(sums[name]) for name in self.report._totals if name in sums}
            for _, sums in sorted(tally.totals.items())
        ]
        return {
            "process": self.process.name,
            "report": self.report.name,
            "title": self.title,
            "since": self.since and str(self.since),
            "as_of": str(self.as_of),
            "final": self.final,
            "count": tally.count,
            "totals": totals,
            "rows": [row.model_dump(mode="json") for row in rows],
        }

    def write(self, db: Connection, format: str, file: IO[bytes]) -> None:
        """But for JSON, a row at a time."""
        tally = Tally()
        rows = self._rows(db, tally)
        if format == "csv":
            sheets.write_csv(file, self._sheet(rows))
        elif format == "xlsx":
            about = self.process.catalogue.gettext("Totals"), self._totals(tally)
            sheets.write_xlsx(file, [(self.title, self._sheet(rows)), about])
        elif format == "json":
            file.write(json.dumps(self.as_json(list(rows), tally), ensure_ascii=False).encode())
        elif render := self.report._formats.get(format):
            file.writelines(f"{line}\n".encode() for line in render(rows))
        else:
            offered = [*MEDIA_TYPES, *self.report._formats]
            raise BadRequest(Text("Choose a format of: {names}.", names=offered), "format")

    def values(self, row: BaseModel) -> list[object]:
        """With each choice under its label."""
        choice, choices = self.process.texts.choice, self.report._choices
        return [choice(value) if value and name in choices else value for name, value in row]

    def _rows(self, db: Connection, tally: Tally) -> Iterator[BaseModel]:
        process, report = self.process, self.report
        given = {
            "db": QueryReader(db, process.definition, process.served),
            "as_of": self.as_of,
            "since": self.since,
            "text": process.catalogue.text,
            "settings": process.settings,
        }
        for row in report._rows(**{name: given[name] for name in report._takes}):
            if type(row) is not report._row:
                raise DefinitionError(f"{report.name} must give {report._row.__name__} rows.")
            tally.count += 1
            for name in report._totals:
                if (amount := getattr(row, name)) is not None:
                    sums = tally.totals.setdefault(amount.currency, {})
                    sums[name] = sums[name] + amount if name in sums else amount
            yield row

    def _sheet(self, rows: Iterable[BaseModel]) -> sheets.Rows:
        """Figures are bare numbers. A row's currency, and each quantity's unit, have a column."""
        fields, label = self.report._layout, self.process.texts.label
        catalogue, first = self.process.catalogue, self.report._first_amount
        headings = []
        for each in fields:
            headings += [catalogue.gettext("Currency")] * (each.name == first) + [label(each.name)]
            headings += [catalogue.gettext("Unit")] * (each.kind == "quantity")
        yield headings
        for row in rows:
            cells: list[object] = []
            for each, value in zip(fields, self.values(row), strict=True):
                if each.name == first:
                    cells.append(self._currency(row))
                if isinstance(value, Quantity):
                    cells += [value.amount, catalogue.unit(value.unit, value.amount)]
                else:
                    cells += [_bare(value), *[None] * (each.kind == "quantity")]
            yield cells

    def _totals(self, tally: Tally) -> sheets.Rows:
        names, gettext = self.report._totals, self.process.catalogue.gettext
        days = {gettext("First day"): self.since} if self.since else {}
        days[gettext("As of")] = self.as_of
        yield [*days, gettext("Currency"), *map(self.process.texts.label, names)]
        for currency, sums in sorted(tally.totals.items()) or [("", {})]:
            yield [*days.values(), currency, *(_bare(sums.get(name)) for name in names)]

    def _currency(self, row: BaseModel) -> str | None:
        found = {value.currency for _, value in row if isinstance(value, Money)}
        if len(found) > 1:
            raise DefinitionError(f"A row of {self.report.name} has two currencies. Split it.")
        return next(iter(found), None)


def offered(process: ConfiguredProcess, caller: Caller) -> dict[str, Report[Any]]:
    return {r.name: r for r in process.reports if permissions.sees_report(process, caller, r)}


def named(
    processes: Mapping[str, ConfiguredProcess], caller: Caller, process: str, name: str
) -> tuple[ConfiguredProcess, Report[Any]]:
    """With no process, of the only one that has such a report."""
    found = [
        (each, report)
        for each in processes.values()
        if process in ("", each.name)
        and (report := offered(each, caller).get(name.replace("-", "_")))
    ]
    if not found:
        raise NotFound(Text("There is no such report, or you may not see it."))
    if found[1:]:
        raise BadRequest(f"process: choose from {', '.join(p.name for p, _ in found)}.", "process")
    return found[0]


def listed(processes: Iterable[ConfiguredProcess], caller: Caller) -> Json:
    reports = [
        {
            "process": process.name,
            "report": name,
            "title": process.catalogue.gettext(report._title),
            "description": process.catalogue.gettext(report._description),
            "takes_since": report._spans,
            "columns": [each.name for each in report._layout],
            "formats": [*MEDIA_TYPES, *report._formats],
        }
        for process in processes
        for name, report in offered(process, caller).items()
    ]
    return {"reports": reports}


def _day(process: ConfiguredProcess, name: str, typed: str) -> date | None:
    try:
        return read_day(typed, process.conventions) if typed.strip() else None
    except ValueProblem as problem:
        raise BadRequest(problem.message, name) from None


def _bare(value: object) -> object:
    if isinstance(value, Money):
        return value.amount
    return str(value) if isinstance(value, UnitPrice | datetime) else value
