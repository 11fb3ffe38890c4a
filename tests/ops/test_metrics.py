from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from stepsign.store.jobs.outbox import Job
from tests.ops.waiting import eventually
from tests.protocols.a2a.wire import PROCEED, TRIP


def samples(text):
    return {
        (sample.name, *(sample.labels[name] for name in sorted(sample.labels))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_steps_refusals_and_requests_are_counted_without_users_text(serve):
    agent = serve().agent("clerk")
    task = agent.send(TRIP)
    agent.send(PROCEED | {"mystery": 1}, taskId=task["id"])
    agent.http.get(f"/api/cases/{task['id']}", headers=agent.headers)
    agent.http.get("/mystery")

    text = agent.http.get("/metrics", headers=agent.headers).text
    found = samples(text)
    assert found["stepsign_steps_total", "trip", "request"] == 1
    assert found["stepsign_refusals_total", "invalid", "trip"] == 1
    assert found["stepsign_requests_total", "/api/cases/{case}", "200"] == 1
    assert found["stepsign_request_seconds_count", "/agents/trip/a2a"] == 2
    assert found["stepsign_effects_in_doubt",] == 0
    assert found["stepsign_database_up",] == 1
    assert task["id"] not in text and "mystery" not in text


def test_a_job_that_keeps_failing_is_backlog(serve):
    site = serve()
    agent = site.agent()

    async def fail(job):
        raise OSError

    site.engine.worker.handlers["doomed"] = fail
    site.engine.hooks.append(
        lambda _, change: [
            Job(change.case.id, "doomed", "now", change.now),
            Job(change.case.id, "doomed", "later", change.now + timedelta(days=1)),
        ]
    )
    agent.send(TRIP)
    assert (
        eventually(
            lambda: samples(site.http.get("/metrics", headers=agent.headers).text).get(
                ("stepsign_outbox_backlog", "doomed")
            )
        )
        == 1
    )


@pytest.mark.parametrize(
    ("client", "public_url", "status"),
    [("127.0.0.1", None, 200), ("elsewhere", None, 401), ("127.0.0.1", "http://localhost", 401)],
)
def test_only_this_machine_reads_with_no_token(serve, client, public_url, status):
    app = serve(public_url=public_url).http.app
    reply = TestClient(app, "http://localhost", client=(client, 1)).get("/metrics")
    assert reply.status_code == status
