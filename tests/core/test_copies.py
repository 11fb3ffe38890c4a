"""Whoever reads a long result may change it, and no one else sees that."""

from datetime import UTC, datetime

import pytest
from pydantic import BaseModel, ConfigDict, JsonValue, PrivateAttr, field_validator

from stepsign import Process
from stepsign.core import pieces
from stepsign.core.actors import Actor
from stepsign.core.case.results import LONG, result_of
from stepsign.core.case.state import Submission
from stepsign.core.schema.copies import copied
from stepsign.testing import Harness
from stepsign.values import Money


class Note(BaseModel):
    words: str = ""


class Fixed(BaseModel):
    model_config = ConfigDict(frozen=True)
    number: int = 0


class Holder(BaseModel):
    model_config = ConfigDict(frozen=True)
    note: Note | None = Note()


class Marked(BaseModel):
    _marks: list[int] = PrivateAttr(default_factory=list)


class Whole(BaseModel):
    title: str = ""
    notes: list[Note] = [Note()]
    fixed: list[Fixed] = [Fixed()]
    holders: list[Holder] = [Holder()]
    grid: list[list[int]] = [[1]]
    free: JsonValue = {"list": []}
    marked: Marked = Marked()


@pytest.mark.parametrize(
    "change",
    [
        lambda whole: setattr(whole, "title", "new"),
        lambda whole: setattr(whole.notes[0], "words", "new"),
        lambda whole: whole.fixed.clear(),
        lambda whole: setattr(whole.holders[0].note, "words", "new"),
        lambda whole: whole.grid[0].append(2),
        lambda whole: whole.free["list"].append(2),
        lambda whole: whole.marked._marks.append(2),
    ],
)
def test_a_change_to_a_copy_stays_in_it(change):
    whole = Whole()
    copy = copied(whole)
    assert copy == whole
    change(copy)
    assert copy != whole == Whole()
    assert whole.model_dump(exclude_unset=True) == {}


def test_a_model_that_fits_no_table_is_copied_too():
    class Scores(BaseModel):
        scores: list[float]

    given = Scores(scores=[0.5])
    copied(given).scores.clear()
    assert given.scores == [0.5]


def test_a_long_result_is_validated_once_and_each_reader_gets_its_own():
    validated = []

    class Notes(BaseModel):
        notes: list[Note]

        @field_validator("notes")
        @classmethod
        def _count(cls, notes):
            validated.append(len(notes))
            return notes

    stored = {"notes": [{"words": "old"}] * LONG}
    submission = Submission(Actor("bot", "agent"), datetime.now(UTC), {}, stored)
    for _ in range(3):
        read = result_of(submission, Notes)
        assert read.model_dump() == stored
        read.notes[0].words = "new"
        read.notes.pop()
    assert validated == [LONG]


class Row(BaseModel):
    number: int
    price: Money | None = None


class Rows(BaseModel):
    rows: list[Row]


def test_long_lists_are_stored_whole_whichever_columns_they_fill():
    process = Process("lists")
    process.ask("rows", Rows)
    process.ask("note", Note)
    empty = [{"number": n} for n in range(pieces.LONG + 1)]
    with Harness(process) as harness:
        agent = harness.agent("bot")
        for rows in (empty, [*empty, {"number": 0, "price": "5 EUR"}], empty):
            reply = agent.open({"rows": rows}).accepted()
        stored = harness.sql("SELECT COUNT(*) AS n, MAX(price) AS price FROM lists_rows_rows")
        assert stored == [{"n": 3 * len(empty) + 1, "price": "5.00"}]
        reply.results["rows"]["rows"].clear()
        assert reply.results["rows"]["rows"] == []
        assert len(agent.get(reply.case_id).results["rows"]["rows"]) == len(empty)
