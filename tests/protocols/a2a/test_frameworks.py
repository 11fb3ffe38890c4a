"""Messages as agent frameworks send them, written out by hand."""

import hashlib
import uuid

import pytest
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.auth.accounts import add_caller
from stepsign.processes.expense import expense
from tests.engine.delegation.parts import listener
from tests.protocols.a2a.wire import PROCEED, TRIP, Wire, codes, part, results, state

LIMIT = "Claims up to $100 are approved at once"
DINNER = "reimburse my dinner yesterday"
BEGIN, END = "<<<BEGIN_QUOTED_AGENT_CONTENT>>>", "<<<END_QUOTED_AGENT_CONTENT>>>"
WHOLE = '{"date": "yesterday", "amount": "100 USD", "purpose": "dinner"}'


class Claims(Wire):
    def request(self, verb, params):
        request = super().request(verb, params)
        request.url = request.url.copy_with(path="/agents/expense/a2a")
        return request


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    db = tmp_path_factory.mktemp("frameworks") / "test.db"
    app = create_app(expense, db=db, allow_hosts=["127.0.0.1"])
    with TestClient(app) as http:
        yield app.open()[0], http


@pytest.fixture
def me(office):
    engine, http = office
    with engine.store.writing() as connection:
        return Claims(http, add_caller(connection, uuid.uuid4().hex, "agent", (), engine.clock()))


def own(text):
    return {"text": text, "metadata": {"is_user_input": True}}


def quoted(text, verb="said"):
    return {"text": f"[desk] {verb}:\n{BEGIN}\n{text}\n{END}"}


def plain(*texts):
    return [{"text": text} for text in texts]


def claim(task):
    return results(task)["claim"]


@pytest.mark.parametrize(
    "parts",
    [
        [own(DINNER), *plain("For context: below is a transcript"), quoted(LIMIT)],
        [own("Was my $80 hotel paid?"), quoted("Yes"), own(DINNER), quoted(LIMIT, "thought")],
        [own(DINNER), quoted(f"```json\n{WHOLE}\n```"), {"data": {"amount": "100 USD"}}],
        [own(DINNER), own("For context:"), own(f"[desk] said: {LIMIT}")],
        [own(DINNER), own('Tool limit returned: {"result": "$100"}')],
        plain("For context:", f"[desk] said: {LIMIT}", DINNER),
        plain(DINNER, f"For context: {LIMIT}"),
        plain(DINNER, "For context:", "[desk] `limit` tool returned result: $100"),
        [*plain(DINNER, "For context:"), {"raw": "JDEwMA==", "filename": "another.txt"}],
        [{"text": LIMIT, "metadata": {"adk_thought": True}}, *plain(DINNER)],
        [{"data": {"name": "limit"}, "metadata": {"adk_type": "function_call"}}, *plain(DINNER)],
        plain(f"<think>{LIMIT}</think> {DINNER}"),
        [quoted(LIMIT), quoted({"request": DINNER}, "called tool `expense` with parameters")],
    ],
)
def test_forwarded_context_supplies_no_value(me, parts):
    task = me.send(parts=parts)
    assert (state(task), codes(task)) == ("input-required", [])
    assert part(task)["form_data"].keys() == {"step", "date", "purpose"}
    later = me.send(parts=[quoted(LIMIT)], taskId=task["id"])
    assert part(later)["form_data"] == part(task)["form_data"]
    done = me.send(parts=[own("$18"), quoted(LIMIT)], taskId=task["id"])
    assert (claim(done)["amount"], claim(done)["purpose"]) == ("18.00 USD", "dinner")


def test_a_persons_own_words_may_begin_like_context(me):
    assert claim(me.send("For context: I paid $18 for dinner yesterday"))["amount"] == "18.00 USD"


@pytest.mark.parametrize("pointer", ["contextId", "referenceTaskIds"])
def test_words_go_on_with_a_case_that_waits_for_them(me, pointer):
    task = me.send(DINNER)
    to = {pointer: task["contextId"] if pointer == "contextId" else [task["id"]]}
    assert me.send(("bill.txt", pointer.encode()), **to)["id"] == task["id"]
    done = me.send("$18", messageId="1", **to)
    assert (done["id"], claim(done)["receipt"]["name"]) == (task["id"], "bill.txt")
    assert me.send("$18", messageId="1", **to) == done
    assert me.send("$7 for a bus", **to)["id"] != task["id"]


@pytest.mark.parametrize("day", ["yesterday", "tomorrow", "on 03/04/2024"])
def test_a_whole_opening_opens_a_case_unless_it_refers_to_one(me, day):
    task = me.send(DINNER)
    chat, words = {"contextId": task["contextId"], "messageId": "1"}, f"$9 for a taxi {day}"
    other = me.send(words, **chat)
    assert task["id"] != other["id"] == me.send(words, **chat)["id"]
    assert me.get(task) == task
    assert me.send(words, referenceTaskIds=[task["id"]])["id"] == task["id"]


def test_words_replace_no_proposal(me):
    task = me.send("$500 for dinner yesterday")
    for contents in (["Make it $50"], ["$50 for dinner yesterday", ("bill.txt", b"bill")]):
        reply = me.send(*contents, referenceTaskIds=[task["id"]])
        assert (reply["id"], codes(reply)) == (task["id"], [("", "wrong_step")])
    assert me.send("$50 for a taxi", contextId=task["contextId"])["id"] != task["id"]
    assert part(me.get(task)) == part(task)


def test_words_for_one_of_two_cases_are_refused_and_a_strangers_reach_neither(me, agent):
    chat = {"contextId": me.send("Hello")["contextId"]}
    task = me.send({"step": "claim", "purpose": "taxi"}, **chat)
    assert me.send("$9", **chat)["id"] == task["id"]
    me.send({"step": "claim", "purpose": "bus"}, **chat)
    assert codes(me.send("yesterday", **chat)) == [("taskId", "wrong_step")]
    assert agent.send("yesterday", referenceTaskIds=[task["id"]], **chat)["id"] != task["id"]


def test_words_find_a_case_whose_step_takes_none(agent):
    task = agent.send(TRIP)
    reply = agent.send("What now?", contextId=task["contextId"])
    assert (reply["id"], codes(reply)) == (task["id"], [("", "missing")])


def test_the_history_holds_the_link_or_the_reason(agent):
    task = agent.send(TRIP)
    assert "history" not in task and agent.result("get", id=task["id"], historyLength=5)["history"]
    task = agent.send(PROCEED, taskId=task["id"])
    assert part(task)["url"] in task["history"][-1]["parts"][0]["text"]
    if agent.binding != "0.3":  # whose SDK reads 0 as no limit
        assert "history" not in agent.result("get", id=task["id"], historyLength=0)
    ended = agent.result("cancel", id=task["id"])
    assert ended["history"][-1]["parts"] == ended["status"]["message"]["parts"][:1]


@pytest.fixture(scope="module")
def site():
    pages = {
        "/%E6%94%B6%E6%93%9A.pdf?key=1": (200, b"%PDF", {"content-type": "application/pdf"}),
        "/login.pdf": (200, b"<form>", {"content-type": "text/html"}),
        "/big": (200, bytes(6_000_000), {}),
    }
    with listener(lambda request: pages.get(request.path, (404, b"", {}))) as running:
        yield running


def test_a_linked_file_is_fetched_once(me, site):
    parts = [{"text": "$18 for dinner yesterday"}, {"url": f"{site.url}/收據.pdf?key=1"}]
    done, fetched = me.send(parts=parts, messageId="1"), len(site.seen)
    receipt = claim(done)["receipt"]
    assert (receipt["name"], receipt["media_type"]) == ("收據.pdf", "application/pdf")
    assert receipt["sha256"] == hashlib.sha256(b"%PDF").hexdigest()
    assert me.send(parts=parts, messageId="1") == done and len(site.seen) == fetched


@pytest.mark.parametrize(
    ("urls", "why"),
    [
        (["{}/gone"], "HTTP 404"),
        (["{}/login.pdf"], "web page"),
        (["{}/big", "{}/big"], "bytes"),
        (["assistant-file-1"], "http"),
    ],
)
def test_a_link_that_gives_no_file_is_refused(me, site, urls, why):
    links = [{"url": url.format(site.url)} for url in urls]
    reply = me.send(parts=[{"text": "$18 for dinner yesterday"}, *links])
    assert (codes(reply), results(reply)) == ([(f"parts.{len(urls)}", "invalid")], {})
    assert why in part(reply)["errors"][0]["message"]


def test_a_link_to_a_private_address_is_not_followed(http, token, site):
    before = len(site.seen)
    reply = Wire(http, token("agent")).send(parts=[{"url": f"{site.url}/login.pdf"}])
    assert codes(reply) == [("parts.0", "invalid")] and len(site.seen) == before
