"""The order survives kill -9.

A start takes seconds, so the server is killed at five points. With KILL_EVERYWHERE=1 it is killed
after every message and every signature.
"""

import os
from dataclasses import replace

from tests.end_to_end.current_client import connect
from tests.scenario import play

# The open step, the state and an error code, if any.
KILL_POINTS = {
    ("s01_requisition", "input-required"),
    ("s04_quotes", "input-required", "no_evidence"),
    ("s09_award", "auth-required"),
    ("s14_inspection", "input-required"),
    ("s16_report", "input-required"),  # just paid
}


def test_the_order_survives_kills_between_messages(server, token, sign, moves):
    everywhere, kills = os.environ.get("KILL_EVERYWHERE"), []

    def kill(reply):
        point = (reply.at, reply.state, *reply.errors[:1])
        if not everywhere and point not in KILL_POINTS:
            return
        server.restart()
        kills.append(point)
        message, stored = client.just_sent, replace(reply, errors=())
        assert client.get(reply.case_id) == stored
        if message is not None:
            # A client whose reply was lost in the crash sends its message again.
            assert client.send_message(message) == reply
            assert client.get(reply.case_id) == stored

    with connect(server, token) as client:
        play(moves, client, sign, between=kill)
    signatures = sum(bool(move.signed_by) for move in moves)
    assert len(kills) == (len(moves) + signatures if everywhere else len(KILL_POINTS))
