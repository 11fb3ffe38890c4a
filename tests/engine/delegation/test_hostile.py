from contextlib import ExitStack

import pytest

from stepsign.engine.agents.delegation import read
from stepsign.outbound.a2a import AgentError
from stepsign.outbound.a2a_parts import Content
from stepsign.testing import Harness
from tests.engine.delegation.parts import (
    Job,
    Made,
    buyer,
    card,
    listener,
    result,
    settle,
    start,
    task,
)

TOKEN = "a-secret-token"


@pytest.fixture
def run():
    """Delegates to an agent that gives `reply` to every call, and gives our settled reply."""
    with ExitStack() as stack:

        def delegate(reply, own_card=None):
            def respond(request):
                if not request.rpc:
                    return own_card or card(mock.url)
                return reply(request.rpc) if callable(reply) else reply

            mock = stack.enter_context(listener(respond))
            agents = {"maker": {"url": mock.url, "token": TOKEN}}
            harness = stack.enter_context(Harness(buyer, agents=agents))
            return settle(harness, *start(harness)), mock

        yield delegate


def test_a_bare_message_is_the_result(run):
    reply, mock = run(result({"message": {"messageId": "m", "parts": [{"text": "<b>\0made"}]}}))
    assert reply.results["work"] == {"task_id": "", "text": "<b>made"}
    assert mock.seen[-1].headers["authorization"] == f"Bearer {TOKEN}"


THOUGHT = {"text": "Maybe 99 EUR?", "metadata": {"adk_thought": True}}
LOOKUP = {"data": {"text": "99 EUR"}, "metadata": {"adk_type": "function_response"}}
TOTAL = {"text": "Total 1250 EUR"}


def made(*artifacts):
    return {"artifacts": [{"parts": parts} for parts in artifacts]}


@pytest.mark.parametrize(
    "told",
    [
        made([{"text": "Total 12"}, {"text": "50 EUR"}]),
        made([THOUGHT, LOOKUP, TOTAL], [THOUGHT]),
        made([{"text": "<think>99?</think>\n"}, TOTAL]),
        made([{"text": 'Here:\n```json\n{"text": "Total 12'}, {"text": '50 EUR"}\n```'}]),
        {"history": [{"role": "ROLE_AGENT", "parts": [part]} for part in (TOTAL, THOUGHT)]},
    ],
    ids=["chunks", "thoughts", "reasoning", "fenced", "history"],
)
def test_the_result_is_read_as_frameworks_send_it(run, told):
    assert run(task("COMPLETED", **told))[0].results["work"]["text"] == "Total 1250 EUR"


def test_a_code_block_is_the_result_only_if_there_is_just_one():
    block = '```json\n{"item": "bolt"}\n```'
    assert read("maker", Content(f"Done.\n{block}", []), Job).item == "bolt"
    assert read("maker", Content(f"Use:\n{block}", []), Made).text == f"Use:\n{block}"
    with pytest.raises(AgentError, match="item: Field required"):
        read("maker", Content(f"{block} or {block}", []), Job)


@pytest.mark.parametrize(
    "refusal",
    [
        (200, {"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": why}}, {})
        for code, why in [(-32602, "Invalid params"), (-32603, "Unknown contextId")]
    ]
    + [(404, b"", {}), task("REJECTED", "No such context id.")],
)
def test_an_agent_may_take_only_its_own_contexts(run, refusal):
    def reply(call):
        return refusal if "contextId" in call["params"]["message"] else task("COMPLETED", "made")

    assert run(reply)[0].results["work"] == {"task_id": "t1", "text": "made"}


def test_a_lost_task_in_the_agents_own_context_is_called_off():
    lost = [None]

    def respond(request):
        if not request.rpc:
            return card(mock.url)
        if request.rpc["method"] == "CancelTask":
            return result(task("CANCELED")[1]["result"]["task"])
        if "contextId" in request.rpc["params"].get("message", {"contextId": ""}):
            return 400, b"", {}
        return lost.pop() if lost else task("WORKING")

    with listener(respond) as mock, Harness(buyer, agents={"maker": {"url": mock.url}}) as harness:
        agent, reply = start(harness)
        assert settle(harness, agent, agent.cancel(reply.case_id)).state == "canceled"
    calls = [request.rpc["method"] for request in mock.seen if request.rpc]
    assert calls == ["SendMessage"] * 3 + ["CancelTask"]


@pytest.mark.parametrize("state", ["FAILED", "REJECTED", "CANCELED"])
def test_a_task_that_ends_badly_is_a_refusal(run, state):
    reply, mock = run(task(state, "No steel.\x1b[2J" + "x" * 50_000))
    said = reply.errors[0].message
    assert f"t1 as {state.lower()}. No steel.[2J" in said and len(said) < 7_000
    assert reply.step == "work" and len(mock.seen) == 2


def test_nothing_goes_to_another_origin(run):
    with listener(lambda request: card("")) as other:
        away = (307, b"", {"location": other.url})
        for reply, own_card in [(None, card(other.url)), (None, away), (away, None)]:
            assert "agents.maker.url" in run(reply, own_card)[0].errors[0].message
        assert not other.seen


@pytest.mark.parametrize(
    ("reply", "own_card", "words"),
    [
        (None, (200, b"<html>", {}), "no valid A2A card"),
        (None, (404, b"", {}), "has no card"),
        (None, (200, b" " * 2_100_000, {}), "over 2,000,000 bytes"),
        ((200, b"[" * 100_000, {}), None, "no valid A2A reply"),
        ((401, b"", {}), None, "agents.maker.token"),
        (None, None, "broke off"),
        (task("COMPLETED", id="t\0"), None, "no valid A2A reply"),
        (task("COMPLETED", artifacts=[{"parts": [{"data": {}}]}]), None, "text: Field required"),
    ],
    ids=["html", "no card", "huge", "deep", "token", "dropped", "bad id", "wrong shape"],
)
def test_a_bad_agent_gives_a_clear_failure_that_can_be_retried(run, reply, own_card, words):
    if words.startswith("text"):  # it is read again on each attempt
        reply[1]["result"] |= reply[1]["result"]["task"]
    ours, mock = run(reply, own_card)
    assert ours.step == "work" and words in ours.errors[0].message and TOKEN not in ours.text
    sent = (r.rpc["params"] for r in mock.seen if r.rpc.get("method") == "SendMessage")
    assert len({params["message"]["messageId"] for params in sent}) <= 1


def test_a_nul_in_a_result_is_replaced_as_in_any_effect(run):
    ours, _ = run(result({"message": {"parts": [{"data": {"text": "a\0b"}}]}}), None)
    assert ours.state == "completed" and "a\ufffdb" in ours.text


def test_an_agent_that_is_not_set_is_named():
    with Harness(buyer) as harness:
        assert "Set agents.maker.url" in settle(harness, *start(harness)).errors[0].message
