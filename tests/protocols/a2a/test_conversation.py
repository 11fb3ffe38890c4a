import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.protocols.a2a.wire import (
    PROCEED,
    TRIP,
    Wire,
    codes,
    events,
    fault,
    part,
    results,
    sign,
    state,
)
from tests.protocols.a2a.wire import unwrapped as event_of


def test_a_case_runs_from_its_first_form_to_its_end(agent, http, token):
    task = agent.send("Hello")
    assert (state(task), codes(task)) == ("input-required", [])
    assert part(task)["form_data"] == {"step": "request"}
    assert "per_night" in task["status"]["message"]["parts"][0]["text"]
    task = agent.send(TRIP, taskId=task["id"])
    assert (part(task)["trigger"], list(results(task))) == ("auto", ["request"])
    task = agent.send(PROCEED, taskId=task["id"])
    assert (state(task), part(task)["proposal"]) == ("auth-required", {"total": "240.30 EUR"})
    assert sign(http, token("person", "manager"), task).status_code == 200
    content = b"%PDF\x00\xff"
    task = agent.send({"receipt": "收據.pdf"}, ("收據.pdf", content), taskId=task["id"])
    assert state(task) == "completed"
    assert results(task)["receipt"]["receipt"]["sha256"] == hashlib.sha256(content).hexdigest()
    assert agent.get(task) == task
    late = agent.call("send", message=agent.message(PROCEED, taskId=task["id"]))
    assert fault(late) == "UNSUPPORTED_OPERATION"
    assert fault(agent.call("subscribe", id=task["id"])) == "UNSUPPORTED_OPERATION"
    assert fault(agent.call("cancel", id=task["id"])) == "TASK_NOT_CANCELABLE"


@pytest.mark.parametrize("wrapping", ["%s", "\ufeff %s\n", "Here it is:\n```json\n%s\n```"])
def test_an_answer_may_be_json_in_text(agent, wrapping):
    assert results(agent.send(wrapping % json.dumps(TRIP)))["request"]["city"] == "高雄"


def test_a_refusal_keeps_the_callers_values(agent):
    task = agent.send(TRIP | {"nights": "many", "colour": "red"})
    assert sorted(codes(task)) == [("colour", "invalid"), ("nights", "invalid")]
    assert part(task)["form_data"] == TRIP | {"nights": "many"}
    assert (state(task), results(task)) == ("input-required", {})


def test_a_stream_gives_the_task_the_result_and_the_next_form(agent):
    response = agent.call("stream", message=agent.message(TRIP))
    task, added, moved = map(event_of, events(response.text.splitlines()))
    assert added["artifact"]["name"] == "request"
    assert moved["status"] == agent.get(task)["status"]
    assert moved.get("final", False) is (agent.binding == "0.3")


def test_a_repeat_gets_the_first_reply_even_after_the_case_has_moved(agent):
    first = agent.send(TRIP, messageId="1")
    second = agent.send(PROCEED, taskId=first["id"], messageId="1")
    assert state(second) == "auth-required"
    assert agent.send(TRIP, messageId="1") == first
    assert agent.send(PROCEED, taskId=first["id"], messageId="1") == second
    assert codes(agent.send(TRIP, taskId=first["id"])) == [("step", "wrong_step")]


def test_repeats_sent_at_once_open_one_case(agent):
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: agent.send(TRIP, messageId="1"), range(6)))
    assert replies == [replies[0]] * 6


def test_an_idempotency_key_finds_its_callers_case(agent, http, token):
    key = {"metadata": {"idempotencyKey": "trip-7"}}
    first = agent.send(TRIP, **key)
    assert agent.send(TRIP, **key) == first
    assert agent.result("send", message=agent.message(TRIP), **key) == first
    changed = agent.send(TRIP | {"nights": 9}, **key)
    assert (changed["id"], results(changed)) == (first["id"], results(first))
    assert Wire(http, token("agent")).send(TRIP, **key)["id"] != first["id"]
    assert agent.send(TRIP)["id"] != first["id"]


def test_a_dropped_task_id_never_opens_a_second_case(agent):
    one, two = agent.send(TRIP), agent.send(TRIP)
    assert codes(agent.send(PROCEED)) == [("taskId", "wrong_step")]
    both = agent.send(PROCEED, referenceTaskIds=[one["id"], two["id"]])
    assert codes(both) == [("taskId", "wrong_step")]
    assert agent.send(PROCEED, contextId=one["contextId"])["id"] == one["id"]
    assert agent.send(PROCEED | {"step": "cost"}, referenceTaskIds=[two["id"]])["id"] == two["id"]


def test_a_greeting_in_the_same_context_does_not_hide_the_case(agent):
    chat = {"contextId": agent.send("Hello")["contextId"]}
    task = agent.send(TRIP, **chat)
    moved = agent.send(PROCEED, **chat)
    assert (moved["id"], state(moved)) == (task["id"], "auth-required")
    agent.send(TRIP, **chat)
    assert codes(agent.send(PROCEED, **chat)) == [("taskId", "wrong_step")]


def test_cancel_ends_a_case(agent):
    task = agent.send(TRIP)
    assert state(agent.result("cancel", id=task["id"])) == "canceled"
    assert state(agent.get(task)) == "canceled"


@pytest.mark.parametrize("binding", ["1.0", "rest"])
def test_the_list_is_paged_filtered_and_scoped(http, token, binding):
    mine = Wire(http, token("agent"), binding)
    assert mine.result("list")["tasks"] == []
    ids = [mine.send(TRIP, contextId=f"{binding}-{n % 2}")["id"] for n in range(5)]
    seen, cursor = [], ""
    for _ in range(3):
        page = mine.result("list", pageSize=2, pageToken=cursor)
        seen, cursor = seen + [task["id"] for task in page["tasks"]], page["nextPageToken"]
    assert (seen, cursor, page["totalSize"]) == (ids[::-1], "", 5)
    mine.result("cancel", id=ids[0])
    (ended,) = mine.result("list", status="TASK_STATE_CANCELED", includeArtifacts=True)["tasks"]
    assert list(results(ended)) == ["request"]
    for roles, total in [((), 0), (("auditor",), 2), (("trip:clerk",), 2), (("other:clerk",), 0)]:
        other = Wire(http, token("agent", *roles), binding)
        assert other.result("list", contextId=f"{binding}-1")["totalSize"] == total
    for bad in ({"pageToken": "x"}, {"pageSize": 101}, {"pageSize": -1}):
        assert fault(mine.call("list", **bad)) == "INVALID_PARAMS"


def test_files_that_cannot_be_taken_are_refused(http, token):
    agent = Wire(http, token("agent", "clerk"))
    task = agent.send(PROCEED, taskId=agent.send(TRIP)["id"])
    sign(http, token("person", "manager"), task)
    answer, to = {"receipt": "a.pdf"}, {"taskId": task["id"]}
    assert codes(agent.send(answer, **to))[0][0] == "receipt"
    twins = agent.send(answer, ("a.pdf", b"1"), ("a.pdf", b"2"), **to)
    assert codes(twins) == [("parts", "ambiguous")]
    assert state(agent.send(("a.pdf", bytes(7_000_000)), **to)) == "completed"
