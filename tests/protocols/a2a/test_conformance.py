"""What the specification asks for, and a conversation does not show."""

import pytest

from tests.protocols.a2a.wire import TRIP, Wire, results

CARD = "/agents/trip/.well-known/agent-card.json"


def test_a_card_is_sent_again_only_if_it_differs(http):
    first = http.get(CARD)
    tag = first.headers["etag"]
    assert first.headers["cache-control"] == "private, max-age=60"
    for held in (tag, f'"older", W/{tag}'):
        again = http.get(CARD, headers={"If-None-Match": held})
        assert (again.status_code, again.content, again.headers["etag"]) == (304, b"", tag)
    other = http.get(CARD.replace("trip", "other"), headers={"If-None-Match": tag})
    assert other.status_code == 200
    assert other.headers["etag"] != tag


@pytest.mark.parametrize("binding", ["1.0", "rest"])
def test_a_list_holds_artifacts_only_if_asked(http, token, binding):
    agent = Wire(http, token("agent"), binding)
    agent.send(TRIP)
    for params in ({}, {"includeArtifacts": False}):
        assert "artifacts" not in agent.result("list", **params)["tasks"][0]
    assert list(results(agent.result("list", includeArtifacts=True)["tasks"][0])) == ["request"]


@pytest.mark.parametrize(
    ("binding", "media_type"), [("1.0", "application/json"), ("rest", "application/a2a+json")]
)
def test_replies_and_errors_of_a_binding_have_one_media_type(http, token, binding, media_type):
    agent = Wire(http, token("agent"), binding)
    responses = [
        agent.call("send", message=agent.message(TRIP)),
        agent.call("get", id="none"),
        agent.post("{"),
        Wire(http, None, binding).call("list"),
    ]
    assert {response.headers["content-type"] for response in responses} == {media_type}
