"""What a step's own code is given, and what happens when it is wrong."""

import pytest
from pydantic import BaseModel, Field

from stepsign import Case, Counter, DefinitionError, Process, Query, Search
from stepsign.testing import Harness


class Note(BaseModel):
    text: str


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        (lambda case, later: case[later], "Read it from a later step"),
        (lambda case, later: case.draw(Counter("n")), "Add the counter n"),
        (lambda case, later: case.settings(Note), "settings=Note"),
        (lambda case, later: {"text": "a"}, "must return a Note"),
    ],
)
def test_a_mistake_at_run_time_states_its_fix_and_writes_nothing(db, wrong, fix):
    process = Process("p")

    @process.compute("first")
    def first(case: Case, answer: Note) -> Note:
        return wrong(case, later)

    later = process.ask("later", Note)
    with Harness(process, db=db) as harness:
        with pytest.raises(DefinitionError, match=fix):
            harness.agent("bot").open({"text": "a"})
        assert harness.sql("SELECT * FROM cases") == []


def test_a_check_that_says_false_lets_nothing_through():
    process = Process("p")
    process.ask("first", Note, check=lambda case, answer: answer.text == "right")
    with Harness(process) as harness, pytest.raises(DefinitionError, match="Yield a Problem"):
        harness.agent("bot").open({"text": "wrong"})


def test_a_short_list_is_refused_in_plain_words():
    class Notes(BaseModel):
        notes: list[Note] = Field(min_length=2)

    process = Process("p")
    process.ask("first", Notes)
    with Harness(process) as harness:
        (error,) = harness.agent("bot").open({"notes": []}).errors
    assert (error.code, error.message) == ("missing", "This list is too short. Give at least 2.")


def test_the_next_form_draws_on_results_queries_and_texts(db, tmp_path):
    (tmp_path / "de.toml").write_text('[messages]\n"Ask {who}." = "Frag {who}."\n')
    process = Process("p", texts=tmp_path)
    clerks = Query(lambda db, case, answer: db.holders("clerk"))

    @process.compute("chosen", needs=[clerks])
    def chosen(case: Case, answer: Note) -> Note:
        return Note(text=case[clerks][0].name)

    process.ask(
        "found",
        Note,
        role="clerk",
        check=lambda case, answer: None,
        assignee=lambda case: case[chosen].text,
        hint=lambda case: case.text("Ask {who}.", who=case[chosen].text),
        search=lambda case: Search(case[chosen].text, ["the staff list"]),
    )
    with Harness(process, db=db, language="de") as harness:
        harness.person("another", "q:clerk")
        clerk = harness.person("clerk", "p:clerk")
        reply = harness.agent("bot").open({"text": "a"})
        (form,) = reply.open
        assert (form["trigger"], form["instructions"]) == ("search", "Frag clerk.")
        assert form["search"] == {"query": "clerk", "targets": ["the staff list"]}
        assert harness.sql("SELECT person FROM waiting") == [{"person": "clerk"}]
        assert clerk.send(reply.case_id, {"text": "b"}).state == "completed"
