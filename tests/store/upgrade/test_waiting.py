"""A proposal waits for its signature while the process changes."""

import pytest
from pydantic import create_model

from stepsign import Case, Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.testing import Client, Harness

Ask = create_model("Ask", item=str)
SIGNED = {"lines": [{"item": "Plate"}], "sums": {"EUR": "5"}}
WARNING = ("The account is new.", "account")


def version(grown, result, warning):
    more = {"grade": (str, "")} if grown else {}
    line = create_model("Line", item=str, **more)
    model = create_model("Paid", lines=list[line], sums=dict[str, str], **more)
    process = Process("pay")

    @process.compute("pay", signers=[Signer("manager")])
    def pay(case: Case, answer: Ask) -> model:
        case.warn(process.warning[0], acknowledge=process.warning[1])
        return model(**result)

    process.warning = warning
    return process


@pytest.mark.parametrize(
    ("changed", "warning", "stands"),
    [
        ({"grade": "A", "lines": [{"item": "Plate", "grade": "B"}]}, WARNING, True),
        ({}, ("No one has paid to this account.", "account"), True),
        ({}, ("The payee is new.", "payee"), False),
        ({"lines": [{"item": "Bar"}]}, WARNING, False),
        ({"lines": [{"item": "Plate"}] * 2}, WARNING, False),
        ({"sums": {"EUR": "5", "USD": "7"}}, WARNING, False),
    ],
)
def test_only_a_change_to_what_was_signed_proposes_anew(db, changed, warning, stands):
    with Harness(version(False, SIGNED, WARNING), db=db) as old:
        case = old.agent("bot").open({"item": "Plate"}).case_id
        boss = old.person("boss", "manager")
    with Harness(version(True, SIGNED | changed, warning), db=db) as new:
        reply = Client(new, boss._caller).sign(case, acknowledge=["account"])
        assert [error.code for error in reply.errors] == ([] if stands else ["stale"])
        assert reply.results == ({"pay": SIGNED} if stands else {})
        assert not any(faults for _, faults in verify_all(new._engine.store))


def test_within_one_version_other_words_are_another_warning(db):
    with Harness(process := version(False, SIGNED, WARNING), db=db) as harness:
        case = harness.agent("bot").open({"item": "Plate"}).case_id
        process.warning = ("The account is another vendor's.", "account")
        reply = harness.person("boss", "manager").sign(case, acknowledge=["account"])
        assert [error.code for error in reply.errors] == ["stale"]
