from datetime import UTC, datetime

from stepsign.processes.travel import sandbox

YEAR = datetime.now(UTC).year + 1
TRIP = {
    "traveller": "Traveller A",
    "origin": "北京",
    "destination": "上海",
    "date": f"{YEAR}-03-02",
    "nights": 2,
}
GO = {"proceed": True}


def held(harness):
    return sandbox.bookings(harness.sql(sandbox.LEDGER_SQL))


def finish(agent, reply):
    while reply.state == "input-required":
        assert not reply.errors
        reply = agent.send(reply.case_id, {"step": reply.step, **GO})
    return reply
