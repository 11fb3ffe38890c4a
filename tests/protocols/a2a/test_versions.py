"""Replies that are written as JSON are just what the SDK's own classes would give."""

import pytest
from a2a.compat.v0_3.conversions import to_compat_message, to_compat_task
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict, ParseDict

from stepsign.protocols.a2a.compat import as_old, as_proto
from tests.protocols.a2a.wire import PROCEED, TRIP, Wire, part


@pytest.fixture
def replies(http, token):
    agent = Wire(http, token("agent", "clerk"))
    opened = agent.send("Hello")
    later = [TRIP | {"nights": "x"}, TRIP, {"send_back": "request", "comment": "x"}, TRIP, PROCEED]
    tasks = [opened, *(agent.send(data, taskId=opened["id"]) for data in later)]
    link = {"url": "http://127.0.0.1/a.pdf", "filename": "a.pdf", "mediaType": "application/pdf"}
    tasks[-1]["artifacts"][-1]["parts"].append(link)
    return [*({"task": task} for task in tasks), {"message": agent.send(PROCEED)}]


def test_protobuf_reads_and_writes_them_unchanged(replies):
    for reply in replies:
        parsed = ParseDict(reply, pb.SendMessageResponse())
        assert MessageToDict(parsed) == reply
        ((kind, content),) = reply.items()
        assert as_proto(content, type(getattr(parsed, kind))()) == getattr(parsed, kind)


def test_the_old_version_is_the_sdks(replies):
    for reply in replies:
        parsed = ParseDict(reply, pb.SendMessageResponse())
        old = to_compat_task(parsed.task) if "task" in reply else to_compat_message(parsed.message)
        assert as_old(reply) == old.model_dump(mode="json", by_alias=True, exclude_none=True)


def test_numbers_are_read_alike_on_every_binding(http, token):
    own = token("agent", "clerk")
    callers = [Wire(http, own, binding) for binding in ("1.0", "0.3", "rest")]
    repeats = [each.send(TRIP | {"nights": 3.0}, messageId="one") for each in callers]
    assert len({task["id"] for task in repeats}) == 1
    refused = [each.send(TRIP | {"nights": [2**60 + 1, 0.5, None]}) for each in callers]
    for task in refused:
        assert part(task)["form_data"]["nights"] == [2.0**60, 0.5, None]
